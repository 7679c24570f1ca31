/* The types of elements. */
#include "types.h"

static const struct {
    const char *name;
    size_t size;
} dtypes[] = {
    {"unknown", 0},
    [NNPOOL_F32] = {"f32", 4},
    [NNPOOL_F64] = {"f64", 8},
    [NNPOOL_F16] = {"f16", 2},
    [NNPOOL_BF16] = {"bf16", 2},
    [NNPOOL_I64] = {"int64", 8},
    [NNPOOL_I32] = {"int32", 4},
    [NNPOOL_U16] = {"uint16", 2},
    [NNPOOL_U8] = {"uint8", 1},
    [NNPOOL_I8] = {"int8", 1},
    [NNPOOL_I16] = {"int16", 2},
};

static size_t dtype_row(nnpool_dtype dtype) {
    return (size_t)dtype < sizeof dtypes / sizeof *dtypes ? (size_t)dtype : 0;
}

size_t nnpool_dtype_size(nnpool_dtype dtype) {
    return dtypes[dtype_row(dtype)].size;
}

const char *nnpool_dtype_name(nnpool_dtype dtype) {
    return dtypes[dtype_row(dtype)].name;
}
