#include "staging.h"

#include "failure.h"

/* The elements from a view's first to its last, so that the copy keeps its strides. */
static nnpool_tensor span_of(const nnpool_tensor *tensor) {
    int64_t elements = tensor->rank > 0;
    for (int a = 0; a < tensor->rank && elements > 0; a++)
        elements = tensor->shape[a] ? elements + (tensor->shape[a] - 1) * tensor->strides[a] : 0;
    return NNPOOL_TENSOR(.dtype = tensor->dtype, .rank = 1, .shape = {elements});
}

static nnpool_status run_on_copies(const nnpt_call *call, nnpool_tensor spans[NNPT_ROLES]) {
    nnpt_call copied = *call;
    for (int role = 0; role < NNPT_ROLES; role++) {
        const nnpool_tensor *host = &call->views[role].tensor;
        spans[role] = span_of(host);
        if (spans[role].shape[0] > 0)
            NNPT_TRY(nnpt_checked(nnpool_alloc(call->ctx, &spans[role], NNPOOL_CHANNELS_FIRST)));
        if (spans[role].memory && role < NNPT_RESULT)
            NNPT_TRY(nnpt_checked(nnpool_upload(call->ctx, &spans[role], host->memory)));
        copied.views[role].tensor.memory = spans[role].memory;
    }
    NNPT_TRY(nnpt_submit(&copied));
    for (int role = NNPT_RESULT; role < NNPT_ROLES; role++) {
        if (spans[role].memory)
            NNPT_TRY(nnpt_checked(
                nnpool_download(call->ctx, &spans[role], call->views[role].tensor.memory)));
    }
    return NNPOOL_OK;
}

nnpool_status nnpt_submit_staged(const nnpt_call *call) {
    nnpool_tensor spans[NNPT_ROLES];
    for (int role = 0; role < NNPT_ROLES; role++)
        spans[role] = NNPOOL_TENSOR(.memory = NULL);
    const nnpool_status status = run_on_copies(call, spans);
    for (int role = 0; role < NNPT_ROLES; role++)
        nnpool_free(call->ctx, &spans[role]);
    return status;
}
