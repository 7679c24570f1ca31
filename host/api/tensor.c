/* The public helpers for tensors: dense views, and memory on any back end. */
#include "base/error.h"
#include "context.h"
#include "problem/shared_geometry.h"
#include "validate/overlap.h"
#include "validate/view.h"

#include <string.h>

nnpool_status nnpool_make_dense(nnpool_tensor *tensor, nnpool_layout layout) {
    nnpool_tensor checked;
    NNP_TRY(nnp_read_shape("tensor", tensor, &checked));
    NNP_REQUIRE((unsigned)layout <= NNPOOL_CHANNELS_LAST_UNBATCHED,
                "layout = %d is no nnpool_layout", (int)layout);
    const int innermost = layout == NNPOOL_CHANNELS_FIRST  ? checked.rank - 1
                          : layout == NNPOOL_CHANNELS_LAST ? 1
                                                           : 0;
    NNP_REQUIRE(innermost < checked.rank,
                "tensor.rank = 1 has no channel axis for NNPOOL_CHANNELS_LAST");
    tensor->strides[innermost] = 1;
    int64_t stride = greater(checked.shape[innermost], 1);
    for (int i = checked.rank - 1; i >= 0; i--) {
        if (i != innermost) {
            tensor->strides[i] = stride;
            stride *= greater(checked.shape[i], 1);
        }
    }
    return NNPOOL_OK;
}

nnpool_status nnpool_alloc(nnpool_context *ctx, nnpool_tensor *tensor, nnpool_layout layout) {
    NNP_TRY(nnp_check_context(ctx));
    nnpool_tensor dense; /* a copy, so that a failure leaves the caller's as it was */
    NNP_TRY(nnp_read_shape("tensor", tensor, &dense));
    NNP_TRY(nnpool_make_dense(&dense, layout));
    dense.byte_offset = 0;
    nnp_view view;
    NNP_TRY(nnp_read_view("tensor", &dense, &view));
    void *memory = NULL;
    /* No back end allocates nothing. */
    NNP_TRY(
        ctx->session->backend->alloc(ctx->session, (size_t)greater(view.span_bytes, 1), &memory));
    memcpy(tensor->strides, dense.strides, sizeof dense.strides);
    tensor->memory = memory;
    tensor->byte_offset = 0;
    return NNPOOL_OK;
}

void nnpool_free(nnpool_context *ctx, nnpool_tensor *tensor) {
    if (ctx && tensor && tensor->memory) {
        if (nnp_check_context(ctx) == NNPOOL_OK)
            ctx->session->backend->free(ctx->session, tensor->memory);
        tensor->memory = NULL;
    }
}

static nnpool_status read_copied_view(nnpool_context *ctx, const nnpool_tensor *tensor,
                                      const void *host, nnp_view *view) {
    NNP_TRY(nnp_check_context(ctx));
    NNP_TRY(nnp_read_view("tensor", tensor, view));
    NNP_TRY(nnp_locate_view(ctx->session, NULL, view, false));
    NNP_REQUIRE(host || view->elements == 0, "host is NULL");
    NNP_REQUIRE(view->span_bytes == view->elements * (int64_t)nnpool_dtype_size(tensor->dtype) &&
                    !nnp_overlaps_itself(view),
                "tensor is not dense: its strides leave gaps or repeat elements");
    return NNPOOL_OK;
}

nnpool_status nnpool_upload(nnpool_context *ctx, const nnpool_tensor *tensor, const void *host) {
    nnp_view view;
    NNP_TRY(read_copied_view(ctx, tensor, host, &view));
    if (view.elements == 0)
        return NNPOOL_OK;
    return ctx->session->backend->upload(ctx->session, tensor->memory, tensor->byte_offset, host,
                                         (size_t)view.span_bytes);
}

nnpool_status nnpool_download(nnpool_context *ctx, const nnpool_tensor *tensor, void *host) {
    nnp_view view;
    NNP_TRY(read_copied_view(ctx, tensor, host, &view));
    if (view.elements == 0)
        return NNPOOL_OK;
    return ctx->session->backend->download(ctx->session, NULL, tensor->memory, tensor->byte_offset,
                                           host, (size_t)view.span_bytes);
}
