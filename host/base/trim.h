/* Keeps a folder to a size. */
#ifndef NNP_TRIM_H
#define NNP_TRIM_H

#include <stdbool.h>
#include <stdint.h>

/* Of this user's files in the folder whose names pass the test, or with NULL of all, deletes those
 * that were used longest ago, until the rest hold fewer than so many bytes. */
void nnp_trim_folder(const char *folder, bool (*is_ours)(const char *name), uint64_t most_bytes);

#endif
