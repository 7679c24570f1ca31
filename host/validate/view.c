#include "view.h"

#include "base/error.h"
#include "problem/window_rules.h"
#include "sized.h"

#include <inttypes.h>

nnpool_status nnp_read_shape(const char *name, const nnpool_tensor *given, nnpool_tensor *tensor) {
    NNP_TRY(nnp_read_sized(name, given, NNP_FIRST_TENSOR_SIZE, tensor, sizeof *tensor));
    NNP_REQUIRE(tensor->rank >= 1 && tensor->rank <= NNPOOL_MAX_RANK,
                "%s.rank = %d must be from 1 to %d", name, tensor->rank, NNPOOL_MAX_RANK);
    int64_t elements = 1; /* were the empty axes not */
    for (int i = 0; i < tensor->rank; i++) {
        NNP_REQUIRE(tensor->shape[i] >= 0, "%s.shape[%d] = %" PRId64 " must not be negative", name,
                    i, tensor->shape[i]);
        elements = capped_product(elements, greater(tensor->shape[i], 1));
    }
    NNP_REQUIRE(elements < NNP_SPAN_LIMIT, "%s.shape has too many elements: 2^59 or more", name);
    return NNPOOL_OK;
}

nnpool_status nnp_check_pool_shape(const char *name, const nnpool_tensor *tensor, int dims) {
    NNP_REQUIRE(tensor->rank == dims + 1 || tensor->rank == dims + 2,
                "%s.rank = %d must be %d, or %d without a batch axis: dims is %d", name,
                tensor->rank, dims + 2, dims + 1, dims);
    for (int i = 0; i < tensor->rank; i++) {
        NNP_REQUIRE(tensor->shape[i] < NNP_SIZE_LIMIT,
                    "%s.shape[%d] = %" PRId64 " must be below 2^31", name, i, tensor->shape[i]);
        NNP_REQUIRE(tensor->shape[i] > 0 || i < tensor->rank - dims,
                    "%s.shape[%d] = 0: only the batch and channel axes may be empty", name, i);
    }
    return NNPOOL_OK;
}

static bool lacks_strides(const nnp_view *view) {
    bool lacks = view->elements > 1 && !(view->tensor.flags & NNPOOL_TENSOR_REPEATS);
    for (int i = 0; lacks && i < view->tensor.rank; i++)
        lacks = view->tensor.strides[i] == 0;
    return lacks;
}

nnpool_status nnp_read_view(const char *name, const nnpool_tensor *given, nnp_view *view) {
    nnpool_tensor *tensor = &view->tensor;
    NNP_TRY(nnp_read_shape(name, given, tensor));
    const int64_t element_bytes = (int64_t)nnpool_dtype_size(tensor->dtype);
    NNP_REQUIRE(element_bytes > 0, "%s.dtype = %d is no nnpool_dtype", name, (int)tensor->dtype);
    view->name = name;
    view->given = given;
    view->elements = 1;
    view->span_bytes = element_bytes;
    for (int i = 0; i < tensor->rank; i++) {
        NNP_REQUIRE(tensor->strides[i] >= 0, "%s.strides[%d] = %" PRId64 " must not be negative",
                    name, i, tensor->strides[i]);
        const int64_t steps = greater(tensor->shape[i] - 1, 0);
        const int64_t reach = capped_product(steps * element_bytes, tensor->strides[i]);
        NNP_REQUIRE(reach < NNP_SPAN_LIMIT - view->span_bytes,
                    "%s.strides[%d] = %" PRId64 " reaches beyond any memory", name, i,
                    tensor->strides[i]);
        view->span_bytes += reach;
        view->elements *= tensor->shape[i];
    }
    if (view->elements == 0)
        view->span_bytes = 0;
    NNP_REQUIRE(tensor->flags <= NNPOOL_TENSOR_REPEATS,
                "%s.flags = %" PRIu64 " must be 0 or NNPOOL_TENSOR_REPEATS", name, tensor->flags);
    NNP_REQUIRE(!lacks_strides(view),
                "%s.strides are all 0; nnpool_make_dense() sets them. For an input that is one "
                "repeated element, put NNPOOL_TENSOR_REPEATS in its flags",
                name);
    return NNPOOL_OK;
}

nnpool_status nnp_locate_view(nnp_session *session, void *stream, nnp_view *view,
                              bool may_be_null) {
    const nnpool_tensor *tensor = &view->tensor;
    nnp_location *location = &view->location;
    *location = (nnp_location){.bytes = UINT64_MAX};
    NNP_REQUIRE(tensor->byte_offset < NNP_SPAN_LIMIT,
                "%s.byte_offset = %zu reaches beyond any memory", view->name, tensor->byte_offset);
    if (view->elements == 0)
        return NNPOOL_OK;
    NNP_REQUIRE(tensor->memory || may_be_null, "%s.memory is NULL", view->name);
    if (tensor->memory)
        NNP_TRY(session->backend->locate(session, stream, view->name, tensor->memory, location));
    NNP_REQUIRE(tensor->byte_offset + (uint64_t)view->span_bytes <= location->bytes,
                "%s needs %" PRId64 " bytes at byte_offset %zu, but its memory has %" PRIu64,
                view->name, view->span_bytes, tensor->byte_offset, location->bytes);
    location->address += tensor->byte_offset;
    const size_t element_bytes = nnpool_dtype_size(tensor->dtype);
    NNP_REQUIRE((size_t)nnp_alignment_of(view) >= element_bytes,
                "%s is not aligned: %s byte_offset %zu must be a multiple of %zu", view->name,
                location->skew ? "each of its buffer's host pointer and" : "its memory plus",
                tensor->byte_offset, element_bytes);
    return NNPOOL_OK;
}
