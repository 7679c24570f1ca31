/* The kinds of types and of operators. */
#ifndef NNP_TYPES_H
#define NNP_TYPES_H

#include <nnpool/nnpool.h>

#include <stdbool.h>

static inline bool nnp_is_integer(nnpool_dtype dtype) {
    return dtype > NNPOOL_BF16;
}

static inline bool nnp_is_signed_integer(nnpool_dtype dtype) {
    return nnp_is_integer(dtype) && dtype != NNPOOL_U8 && dtype != NNPOOL_U16;
}

/* For an integer type of up to 32 bits: how many values it has, and its least and greatest. */
static inline int64_t nnp_integer_count(nnpool_dtype dtype) {
    return INT64_C(1) << 8 * nnpool_dtype_size(dtype);
}

static inline int64_t nnp_least_integer(nnpool_dtype dtype) {
    return nnp_is_signed_integer(dtype) ? -nnp_integer_count(dtype) / 2 : 0;
}

static inline int64_t nnp_greatest_integer(nnpool_dtype dtype) {
    return nnp_least_integer(dtype) + nnp_integer_count(dtype) - 1;
}

/* The operators that have indices, and an unpool. */
static inline bool nnp_is_extreme(nnpool_op op) {
    return op == NNPOOL_MAX || op == NNPOOL_MIN;
}

#endif
