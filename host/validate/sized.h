/* Reading the public structs that begin with their size, from older and newer callers alike. */
#ifndef NNP_SIZED_H
#define NNP_SIZED_H

#include <nnpool/nnpool.h>
#include <string.h>

/* Where a struct ended in the first release: the least size that any caller passes. */
#define NNP_SIZE_THROUGH(type, field) (offsetof(type, field) + sizeof(((type *)0)->field))
#define NNP_FIRST_OPTIONS_SIZE NNP_SIZE_THROUGH(nnpool_options, no_inline_ptx)
#define NNP_FIRST_TENSOR_SIZE NNP_SIZE_THROUGH(nnpool_tensor, byte_offset)
#define NNP_FIRST_DESC_SIZE NNP_SIZE_THROUGH(nnpool_desc, p)
#define NNP_FIRST_REPORT_SIZE NNP_SIZE_THROUGH(nnpool_report, kernels_loaded)
#define NNP_FIRST_ARGS_SIZE (offsetof(nnpool_args, report) + sizeof(void *))

/* Refuses NULL, and a struct that is smaller than `least`. */
nnpool_status nnp_check_sized(const char *name, const void *given, size_t least);

/* Copies a caller's struct into one of `size` bytes. Fields that the caller does not know become
 * zero; fields that the library does not know must be zero. */
nnpool_status nnp_read_any_size(const char *name, const void *given, size_t least, void *copy,
                                size_t size);

/* The same, and inline for a caller of this very version: a copy of a known size is much quicker.
 */
static inline nnpool_status nnp_read_sized(const char *name, const void *given, size_t least,
                                           void *copy, size_t size) {
    if (!given || *(const size_t *)given != size)
        return nnp_read_any_size(name, given, least, copy, size);
    memcpy(copy, given, size);
    return NNPOOL_OK;
}

#endif
