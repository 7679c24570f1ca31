#include "files.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

bool nnp_append_user_folder(nnp_text *path, nnp_user_folder which) {
    const char *named = getenv(which == NNP_CACHE_FOLDER ? "XDG_CACHE_HOME" : "XDG_CONFIG_HOME");
    const char *home = getenv("HOME");
    if (named && *named == '/') /* XDG says to ignore a relative path */
        nnp_append(path, "%s/nnpool", named);
    else if (home && *home)
        nnp_append(path, "%s/%s/nnpool", home, which == NNP_CACHE_FOLDER ? ".cache" : ".config");
    else
        return false;
    return true;
}

bool nnp_file_exists(const char *path) {
    return access(path, F_OK) == 0;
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
        (void)futimens(file, NULL); /* most file systems keep no useful time of access */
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

typedef struct listed_file {
    double used;
    uint64_t bytes;
    char name[64];
} listed_file;

static int latest_first(const void *a, const void *b) {
    const double left = ((const listed_file *)a)->used;
    const double right = ((const listed_file *)b)->used;
    return (left < right) - (left > right);
}

/* Gives their number. Out of memory, it leaves some out, which only spares files. */
static size_t list_files(DIR *folder, const char *pattern, listed_file **files) {
    size_t count = 0;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        const size_t length = strlen(entry->d_name);
        struct stat status;
        if (length >= sizeof(*files)->name || fnmatch(pattern, entry->d_name, 0) != 0 ||
            fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
            !is_own_file(&status))
            continue;
        listed_file *longer = realloc(*files, (count + 1) * sizeof *longer);
        if (!longer)
            break;
        *files = longer;
        longer[count] = (listed_file){.used = (double)status.st_mtim.tv_sec +
                                              1e-9 * (double)status.st_mtim.tv_nsec,
                                      .bytes = (uint64_t)status.st_size};
        memcpy(longer[count++].name, entry->d_name, length);
    }
    return count;
}

void nnp_trim_folder(const char *path, const char *pattern, uint64_t most_bytes) {
    DIR *folder = opendir(path);
    if (!folder)
        return;
    listed_file *files = NULL;
    const size_t count = list_files(folder, pattern, &files);
    if (count > 0)
        qsort(files, count, sizeof *files, latest_first);
    uint64_t bytes = 0;
    for (size_t i = 0; i < count; i++) {
        bytes += files[i].bytes;
        if (bytes >= most_bytes)
            (void)unlinkat(dirfd(folder), files[i].name, 0);
    }
    free(files);
    (void)closedir(folder);
}
