#include "base/files.h"

#include "win32.h"

#include <aclapi.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Local, since neither kernels nor profiles should roam to a machine with another GPU. */
bool nnp_append_user_folder(nnp_text *path, nnp_user_folder which) {
    const char *local = getenv("LOCALAPPDATA");
    if (local)
        nnp_append(path, "%s\\nnpool\\%s", local, which == NNP_CACHE_FOLDER ? "cache" : "profiles");
    return local != NULL;
}

bool nnp_file_exists(const char *path) {
    return GetFileAttributesA(path) != INVALID_FILE_ATTRIBUTES;
}

bool nnp_is_plain_or_absent(const char *path) {
    return !nnp_file_exists(path) ||
           !(GetFileAttributesA(path) & (FILE_ATTRIBUTE_DIRECTORY | FILE_ATTRIBUTE_DEVICE));
}

bool nnp_rename_over(const char *from, const char *to) {
    const bool renamed = MoveFileExA(from, to, MOVEFILE_REPLACE_EXISTING);
    if (!renamed)
        errno = EACCES; /* as rename() says of a file that is protected or in use */
    return renamed;
}

static bool is_in_token(PSID sid, TOKEN_INFORMATION_CLASS field) {
    union {
        PSID sid; /* with which both TOKEN_USER and TOKEN_OWNER begin */
        char room[sizeof(TOKEN_USER) + SECURITY_MAX_SID_SIZE];
    } found;
    HANDLE token;
    DWORD bytes;
    if (!OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token))
        return false;
    const bool known = GetTokenInformation(token, field, &found, sizeof found, &bytes);
    CloseHandle(token);
    return known && EqualSid(sid, found.sid);
}

/* An administrator's new files belong to the group, which is the token's owner. */
static bool is_own_file(const char *path) {
    PSID owner;
    PSECURITY_DESCRIPTOR security;
    if (GetNamedSecurityInfoA(path, SE_FILE_OBJECT, OWNER_SECURITY_INFORMATION, &owner, NULL, NULL,
                              NULL, &security) != ERROR_SUCCESS)
        return false;
    const bool own = owner && (is_in_token(owner, TokenUser) || is_in_token(owner, TokenOwner));
    LocalFree(security);
    return own;
}

static void mark_as_used(const char *path) {
    HANDLE file =
        CreateFileA(path, FILE_WRITE_ATTRIBUTES, FILE_SHARE_READ, NULL, OPEN_EXISTING, 0, NULL);
    if (file == INVALID_HANDLE_VALUE)
        return;
    FILETIME now;
    GetSystemTimeAsFileTime(&now);
    SetFileTime(file, NULL, NULL, &now);
    CloseHandle(file);
}

void *nnp_read_own_file(const char *path, size_t *size) {
    /* While it is open nobody can write or replace it, so the owner is that of what is read. */
    HANDLE file = CreateFileA(path, GENERIC_READ, FILE_SHARE_READ, NULL, OPEN_EXISTING, 0, NULL);
    if (file == INVALID_HANDLE_VALUE)
        return NULL;
    LARGE_INTEGER length;
    void *data = NULL;
    if (is_own_file(path) && GetFileSizeEx(file, &length) && length.QuadPart > 0 &&
        length.QuadPart <= NNP_MOST_FILE_BYTES)
        data = malloc((size_t)length.QuadPart);
    if (data) {
        DWORD bytes = 0;
        ReadFile(file, data, length.LowPart, &bytes, NULL);
        *size = bytes;
        mark_as_used(path);
    }
    CloseHandle(file);
    return data;
}

/* A folder that cannot be made shows when its file cannot be. */
static void make_folders_of(char *path) {
    for (char *slash = strpbrk(path + 1, "/\\"); slash; slash = strpbrk(slash + 1, "/\\")) {
        const char kept = *slash;
        *slash = '\0';
        CreateDirectoryA(path, NULL);
        *slash = kept;
    }
}

static bool write_and_rename(char *draft, const char *path, const void *data, DWORD size) {
    make_folders_of(draft);
    HANDLE file = CreateFileA(draft, GENERIC_WRITE, 0, NULL, CREATE_NEW, 0, NULL);
    if (file == INVALID_HANDLE_VALUE)
        return false;
    DWORD bytes = 0;
    const bool whole = WriteFile(file, data, size, &bytes, NULL) && bytes == size;
    if (CloseHandle(file) && whole && nnp_rename_over(draft, path))
        return true;
    DeleteFileA(draft);
    return false;
}

bool nnp_write_own_file(const char *path, const void *data, size_t size) {
    nnp_text draft = {0};
    nnp_append(&draft, "%s.%06lx", path, GetCurrentThreadId()); /* which no other process has */
    const bool written = !draft.failed && size <= NNP_MOST_FILE_BYTES &&
                         write_and_rename(draft.chars, path, data, (DWORD)size);
    free(draft.chars);
    return written;
}

void nnp_visit_own_files(const char *folder, nnp_file_visitor *visit, void *state) {
    nnp_text path = {0};
    nnp_append(&path, "%s\\*", folder);
    WIN32_FIND_DATAA entry;
    HANDLE search = path.failed ? INVALID_HANDLE_VALUE : FindFirstFileA(path.chars, &entry);
    for (bool more = search != INVALID_HANDLE_VALUE; more; more = FindNextFileA(search, &entry)) {
        const ULARGE_INTEGER bytes = {{entry.nFileSizeLow, entry.nFileSizeHigh}};
        const ULARGE_INTEGER written = {
            {entry.ftLastWriteTime.dwLowDateTime, entry.ftLastWriteTime.dwHighDateTime}};
        path.length = strlen(folder) + 1;
        nnp_append_string(&path, entry.cFileName);
        if (!(entry.dwFileAttributes & (FILE_ATTRIBUTE_DIRECTORY | FILE_ATTRIBUTE_REPARSE_POINT)) &&
            !path.failed && is_own_file(path.chars))
            visit(state, entry.cFileName, bytes.QuadPart, 1e-7 * (double)written.QuadPart);
    }
    if (search != INVALID_HANDLE_VALUE)
        FindClose(search);
    free(path.chars);
}
