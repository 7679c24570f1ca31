#include "index_layouts.h"

#include "base/error.h"

#include <inttypes.h>

static const struct {
    const char *name;
    const char *extent; /* what its indices count through */
    nnpool_dtype narrow, wide;
    const char *types;
} layouts[] = {
    [NNPOOL_PLANE_INDICES] = {"plane", "plane", NNPOOL_I32, NNPOOL_I64, "int64 or int32"},
    [NNPOOL_WINDOW_INDICES] = {"window", "window", NNPOOL_U8, NNPOOL_U16, "uint8 or uint16"},
    [NNPOOL_TENSOR_INDICES] = {"tensor", "tensor", NNPOOL_I64, NNPOOL_I64, "int64"},
    [NNPOOL_TENSOR_COLUMN_MAJOR_INDICES] = {"tensor", "tensor", NNPOOL_I64, NNPOOL_I64, "int64"},
    [NNPOOL_INTERLEAVED_INDICES] = {"interleaved", "batch item", NNPOOL_I32, NNPOOL_I64,
                                    "int64 or int32"},
    [NNPOOL_INTERLEAVED_BATCH_INDICES] = {"interleaved", "tensor", NNPOOL_I32, NNPOOL_I64,
                                          "int64 or int32"},
};

Numbering nnp_numbering(nnpool_index_layout layout, const Pool *pool, int64_t channels) {
    const bool in_window = layout == NNPOOL_WINDOW_INDICES;
    const bool by_columns = layout == NNPOOL_TENSOR_COLUMN_MAJOR_INDICES;
    const bool in_tensor = layout == NNPOOL_TENSOR_INDICES || by_columns;
    const bool with_batch = layout == NNPOOL_INTERLEAVED_BATCH_INDICES;
    const bool interleaved = layout == NNPOOL_INTERLEAVED_INDICES || with_batch;
    const int64_t plane = input_volume(pool);
    return (Numbering){.order = in_window    ? IN_WINDOW
                                : by_columns ? COLUMN_MAJOR
                                             : ROW_MAJOR,
                       .numbers = in_window ? window_volume(pool) : plane,
                       .per_item = in_tensor || with_batch ? channels * plane : 0,
                       .per_channel = in_tensor ? plane : interleaved,
                       .per_element = plain_divider(interleaved ? channels : 1)};
}

static int64_t index_count(nnpool_index_layout layout, const Pool *pool, int64_t batch,
                           int64_t channels) {
    const Numbering numbering = nnp_numbering(layout, pool, channels);
    return numbering.per_item ? batch * numbering.per_item
                              : numbering.numbers * numbering.per_element.value;
}

nnpool_status nnp_narrowest_index(nnpool_index_layout layout, const Pool *pool, int64_t batch,
                                  int64_t channels, nnpool_dtype *dtype) {
    const int64_t count = index_count(layout, pool, batch, channels);
    const bool in_window = layout == NNPOOL_WINDOW_INDICES;
    NNP_REQUIRE(!in_window || count - 1 <= UINT16_MAX,
                "a window of %" PRId64 " taps is too large for window indices: uint16 holds 65536",
                count);
    *dtype = count - 1 <= (in_window ? UINT8_MAX : INT32_MAX) ? layouts[layout].narrow
                                                              : layouts[layout].wide;
    return NNPOOL_OK;
}

nnpool_status nnp_check_index_type(const char *name, nnpool_dtype dtype, nnpool_index_layout layout,
                                   const Pool *pool, int64_t batch, int64_t channels) {
    NNP_REQUIRE(dtype == layouts[layout].narrow || dtype == layouts[layout].wide,
                "%s.dtype = %s must be %s for %s indices", name, nnpool_dtype_name(dtype),
                layouts[layout].types, layouts[layout].name);
    nnpool_dtype narrowest;
    NNP_TRY(nnp_narrowest_index(layout, pool, batch, channels, &narrowest));
    NNP_REQUIRE(dtype == narrowest || dtype == layouts[layout].wide,
                "%s.dtype = %s is too narrow for a %s of %" PRId64 " elements; use %s", name,
                nnpool_dtype_name(dtype), layouts[layout].extent,
                index_count(layout, pool, batch, channels), nnpool_dtype_name(narrowest));
    return NNPOOL_OK;
}
