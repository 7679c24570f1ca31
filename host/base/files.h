/* The user's folders and files, as the operating system has them. */
#ifndef NNP_FILES_H
#define NNP_FILES_H

#include "text.h"

#include <stdint.h>

/* Appends nnpool's folder in one of the user's, or returns false if the user has no home. */
typedef enum nnp_user_folder { NNP_CACHE_FOLDER, NNP_CONFIG_FOLDER } nnp_user_folder;
bool nnp_append_user_folder(nnp_text *path, nnp_user_folder which);

bool nnp_file_exists(const char *path);

/* False for a folder, a device or a pipe, which no file may be renamed over. */
bool nnp_is_plain_or_absent(const char *path);

/* As rename(), also where `to` exists. */
bool nnp_rename_over(const char *from, const char *to);

enum { NNP_MOST_FILE_BYTES = 1 << 28 };

/* A whole file that only this user can have written, from malloc, or NULL. It counts as used. On
 * Windows, here and below, it is the folder's permissions that keep other users out. */
void *nnp_read_own_file(const char *path, size_t *size);

/* Puts a file in place whole or not at all, making its folders. Only this user can read them. */
bool nnp_write_own_file(const char *path, const void *data, size_t size);

/* Calls `visit` for each of this user's files in a folder. `used` is in seconds. */
typedef void nnp_file_visitor(void *state, const char *name, uint64_t bytes, double used);
void nnp_visit_own_files(const char *folder, nnp_file_visitor *visit, void *state);

#endif
