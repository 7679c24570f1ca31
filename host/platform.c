#include "platform.h"

#include "error.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

void nnp_mutex_init(nnp_mutex *mutex) {
    pthread_mutex_init(mutex, NULL);
}

void nnp_mutex_destroy(nnp_mutex *mutex) {
    pthread_mutex_destroy(mutex);
}

void nnp_lock(nnp_mutex *mutex) {
    pthread_mutex_lock(mutex);
}

void nnp_unlock(nnp_mutex *mutex) {
    pthread_mutex_unlock(mutex);
}

void nnp_run_once(nnp_once *once, void (*function)(void)) {
    pthread_once(once, function);
}

bool nnp_load_library(const char *file, const nnp_symbol *symbols, size_t count, void *table) {
    void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return NNP_FAIL(false, "%s", dlerror());
    for (size_t i = 0; i < count; i++) {
        if (!dlsym(library, symbols[i].name)) {
            dlclose(library);
            return NNP_FAIL(false, "%s has no function %s", file, symbols[i].name);
        }
    }
    for (size_t i = 0; i < count; i++) {
        void *function = dlsym(library, symbols[i].name);
        memcpy((char *)table + symbols[i].offset, &function, sizeof function);
    }
    return true;
}

void nnp_append_user_cache_dir(nnp_text *path) {
    const char *cache = getenv("XDG_CACHE_HOME");
    const char *home = getenv("HOME");
    if (cache && *cache == '/') /* XDG says to ignore a relative path */
        nnp_append(path, "%s/nnpool", cache);
    else if (home && *home)
        nnp_append(path, "%s/.cache/nnpool", home);
}

static bool is_own_file(const struct stat *status) {
    return S_ISREG(status->st_mode) && status->st_uid == geteuid() &&
           (status->st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

void *nnp_read_own_file(const char *path, size_t *size) {
    enum { MOST_BYTES = 1 << 28 };
    /* Opening a pipe would otherwise wait for its writer. */
    const int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return NULL;
    struct stat status;
    void *data = NULL;
    if (fstat(file, &status) == 0 && is_own_file(&status) && status.st_size > 0 &&
        status.st_size <= MOST_BYTES)
        data = malloc((size_t)status.st_size);
    if (data) {
        const ssize_t bytes = read(file, data, (size_t)status.st_size);
        *size = bytes > 0 ? (size_t)bytes : 0;
    }
    (void)close(file);
    return data;
}

/* A folder that cannot be made shows when its file cannot be. */
static void make_folders_of(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        (void)mkdir(path, S_IRWXU);
        *slash = '/';
    }
}

static bool write_and_rename(char *draft, const char *path, const void *data, size_t size) {
    make_folders_of(draft);
    const int file = mkstemp(draft);
    if (file < 0)
        return false;
    const bool whole = write(file, data, size) == (ssize_t)size;
    if (close(file) == 0 && whole && rename(draft, path) == 0)
        return true;
    (void)unlink(draft);
    return false;
}

bool nnp_write_own_file(const char *path, const void *data, size_t size) {
    struct rlimit most; /* a write past this raises a signal that ends the process */
    if (getrlimit(RLIMIT_FSIZE, &most) == 0 && size > most.rlim_cur)
        return false;
    nnp_text draft = {0};
    nnp_append(&draft, "%s.XXXXXX", path);
    const bool written = !draft.failed && write_and_rename(draft.chars, path, data, size);
    free(draft.chars);
    return written;
}
