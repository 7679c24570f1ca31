#include "base/files.h"

#include <dirent.h>
#include <fcntl.h>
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

bool nnp_is_plain_or_absent(const char *path) {
    struct stat status;
    return stat(path, &status) != 0 || S_ISREG(status.st_mode);
}

bool nnp_rename_over(const char *from, const char *to) {
    return rename(from, to) == 0;
}

static bool is_own_file(const struct stat *status) {
    return S_ISREG(status->st_mode) && status->st_uid == geteuid() &&
           (status->st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

void *nnp_read_own_file(const char *path, size_t *size) {
    /* Opening a pipe would otherwise wait for its writer. */
    const int file = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return NULL;
    struct stat status;
    void *data = NULL;
    if (fstat(file, &status) == 0 && is_own_file(&status) && status.st_size > 0 &&
        status.st_size <= NNP_MOST_FILE_BYTES)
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
    if (close(file) == 0 && whole && nnp_rename_over(draft, path))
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

void nnp_visit_own_files(const char *folder, nnp_file_visitor *visit, void *state) {
    DIR *entries = opendir(folder);
    if (!entries)
        return;
    for (const struct dirent *entry; (entry = readdir(entries));) {
        struct stat status;
        if (fstatat(dirfd(entries), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            is_own_file(&status))
            visit(state, entry->d_name, (uint64_t)status.st_size,
                  (double)status.st_mtim.tv_sec + 1e-9 * (double)status.st_mtim.tv_nsec);
    }
    (void)closedir(entries);
}
