#include "staging.h"

#include "failure.h"

/* The elements from a view's first to its last, so that the copy keeps its strides. */
static nnpool_tensor span_of(const nnpool_tensor *tensor) {
    int64_t elements = tensor->rank > 0;
    for (int a = 0; a < tensor->rank && elements > 0; a++)
        elements = tensor->shape[a] ? elements + (tensor->shape[a] - 1) * tensor->strides[a] : 0;
    return NNPOOL_TENSOR(.dtype = tensor->dtype, .rank = 1, .shape = {elements});
}

/* The copy has the view's byte_offset, for which the call was bound. */
static nnpool_status allocate_copy(nnpool_context *ctx, const nnpool_tensor *view,
                                   nnpool_tensor *copy) {
    const int64_t elements = copy->shape[0];
    copy->shape[0] += NNP_BOUND_ALIGNMENT;
    NNPT_TRY(nnpt_checked(nnpool_alloc(ctx, copy, NNPOOL_CHANNELS_FIRST)));
    copy->shape[0] = elements;
    copy->byte_offset = view->byte_offset;
    return NNPOOL_OK;
}

static nnpool_status run_on_copies(nnpt_call *call, nnpool_tensor copies[NNPT_ROLES]) {
    void *on_host[NNPT_ROLES];
    for (int role = 0; role < NNPT_ROLES; role++) {
        nnpool_tensor *view = &call->views[role].tensor;
        on_host[role] = (void *)((uintptr_t)view->memory + view->byte_offset);
        if (copies[role].shape[0] > 0)
            NNPT_TRY(allocate_copy(call->ctx, view, &copies[role]));
        if (copies[role].memory && role < NNPT_RESULT)
            NNPT_TRY(nnpt_checked(nnpool_upload(call->ctx, &copies[role], on_host[role])));
        view->memory = copies[role].memory;
    }
    NNPT_TRY(nnpt_submit(call));
    for (int role = NNPT_RESULT; role < NNPT_ROLES; role++) {
        if (copies[role].memory)
            NNPT_TRY(nnpt_checked(nnpool_download(call->ctx, &copies[role], on_host[role])));
    }
    return NNPOOL_OK;
}

nnpool_status nnpt_submit_staged(nnpt_call *call) {
    nnpool_tensor copies[NNPT_ROLES];
    for (int role = 0; role < NNPT_ROLES; role++)
        copies[role] = span_of(&call->views[role].tensor);
    const nnpool_status status = run_on_copies(call, copies);
    for (int role = 0; role < NNPT_ROLES; role++)
        nnpool_free(call->ctx, &copies[role]);
    return status;
}
