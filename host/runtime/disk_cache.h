/* Compiled kernels, kept between runs. Whatever goes wrong here only costs a compile. */
#ifndef NNP_DISK_CACHE_H
#define NNP_DISK_CACHE_H

#include "backend/backend.h"
#include "base/text.h"

/* What a kernel's self-test found. */
typedef enum nnp_verdict { NNP_UNTESTED, NNP_SOUND, NNP_MISCOMPILED } nnp_verdict;

/* `key` is everything that the binary depends on. The binary's data is the caller's to free. */
bool nnp_disk_cache_read(const char *folder, const nnp_text *key, nnp_binary *binary,
                         nnp_verdict *verdict);
void nnp_disk_cache_write(const char *folder, const nnp_text *key, const nnp_binary *binary,
                          nnp_verdict verdict);

/* From $NNPOOL_CACHE_MIB, which must be a number if it is set. */
nnpool_status nnp_disk_cache_limit(uint64_t *most_bytes);

/* Deletes the kernels that were used longest ago, and no file of another kind. */
void nnp_disk_cache_trim(const char *folder, uint64_t most_bytes);

#endif
