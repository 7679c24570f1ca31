/* The public queries that need no device. */
#include "base/error.h"
#include "problem/index_layouts.h"
#include "problem/types.h"
#include "problem/window_rules.h"
#include "validate/desc.h"
#include "validate/sized.h"
#include "validate/view.h"

#include <inttypes.h>
#include <string.h>

typedef struct query {
    nnpool_desc desc;
    nnpool_tensor x;
    int64_t *size; /* x's spatial sizes */
} query;

static nnpool_status read_query(const nnpool_desc *pool, const nnpool_tensor *x, query *q) {
    NNP_TRY(nnp_read_desc(pool, &q->desc));
    NNP_TRY(nnp_read_shape("x", x, &q->x));
    NNP_TRY(nnp_check_pool_shape("x", &q->x, q->desc.dims));
    q->size = &q->x.shape[q->x.rank - q->desc.dims];
    return NNPOOL_OK;
}

static nnpool_status give_shape(const nnpool_tensor *from, nnpool_tensor *y) {
    NNP_TRY(nnp_check_sized("y", y, NNP_FIRST_TENSOR_SIZE));
    y->rank = from->rank;
    memcpy(y->shape, from->shape, sizeof y->shape);
    return NNPOOL_OK;
}

nnpool_status nnpool_output_shape(const nnpool_desc *pool, const nnpool_tensor *x,
                                  nnpool_tensor *y) {
    query q;
    Pool windows;
    NNP_TRY(read_query(pool, x, &q));
    NNP_TRY(nnp_lay_windows(&q.desc, q.size, &windows));
    for (int i = 0; i < q.desc.dims; i++)
        q.size[i] = windows.axis[AXES - q.desc.dims + i].output.value;
    return give_shape(&q.x, y);
}

nnpool_status nnpool_unpool_shape(const nnpool_desc *pool, const nnpool_tensor *x,
                                  nnpool_tensor *y) {
    query q;
    NNP_TRY(read_query(pool, x, &q));
    NNP_REQUIRE(q.desc.windows == NNPOOL_SLIDING,
                "windows = %d implies no unpooled size: only sliding windows do",
                (int)pool->windows);
    for (int i = 0; i < q.desc.dims; i++) {
        q.size[i] = nnp_covered_size(&q.desc, i, q.size[i]);
        NNP_REQUIRE(q.size[i] >= 1 && q.size[i] < NNP_SIZE_LIMIT,
                    "spatial axis %d would unpool to size %" PRId64
                    ", which must be at least 1 and below 2^31",
                    i, q.size[i]);
    }
    return give_shape(&q.x, y);
}

nnpool_status nnpool_index_dtype(const nnpool_desc *pool, const nnpool_tensor *x,
                                 nnpool_dtype *dtype) {
    query q;
    Pool windows;
    NNP_TRY(read_query(pool, x, &q));
    NNP_REQUIRE(dtype, "dtype is NULL");
    NNP_REQUIRE(nnp_is_extreme(q.desc.op),
                "op = %d has no indices: only NNPOOL_MAX and NNPOOL_MIN do", (int)q.desc.op);
    NNP_TRY(nnp_lay_windows(&q.desc, q.size, &windows));
    const int64_t batch = q.x.rank == q.desc.dims + 2 ? q.x.shape[0] : 1;
    return nnp_narrowest_index(q.desc.index_layout, &windows, batch, q.size[-1], dtype);
}
