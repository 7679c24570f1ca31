#include "staging.h"

#include "failure.h"

#include <stdlib.h>

bool nnpt_is_staged(const nnpt_call *call) {
    return call->views[NNPT_SOURCE].gpu == NNPT_HOST &&
           nnpool_context_device(call->ctx)->backend != NNPOOL_CPU;
}

/* The elements from a view's first to its last, so that the copy keeps its strides. */
static nnpool_tensor span_of(const nnpool_tensor *tensor) {
    int64_t elements = tensor->rank > 0;
    for (int a = 0; a < tensor->rank && elements > 0; a++)
        elements = tensor->shape[a] ? elements + (tensor->shape[a] - 1) * tensor->strides[a] : 0;
    return NNPOOL_TENSOR(.dtype = tensor->dtype, .rank = 1, .shape = {elements});
}

static void *first_element(const nnpt_view *view) {
    return (void *)((uintptr_t)view->tensor.memory + view->tensor.byte_offset);
}

/* The copies are aligned, wherever the host's tensors begin. */
static nnpool_status bind_copies(nnpt_call *copied) {
    for (nnpt_view *view = copied->views; view < copied->views + NNPT_ROLES; view++) {
        view->tensor.memory = NULL;
        view->tensor.byte_offset = 0;
    }
    return nnpt_bind(copied);
}

static nnpool_status run_on_copies(const nnpt_call *call, nnpt_call *copied,
                                   nnpool_tensor spans[NNPT_ROLES]) {
    for (int role = 0; role < NNPT_ROLES; role++) {
        const nnpt_view *host = &call->views[role];
        if (spans[role].shape[0] > 0)
            NNPT_TRY(nnpt_checked(nnpool_alloc(call->ctx, &spans[role], NNPOOL_CHANNELS_FIRST)));
        if (spans[role].memory && role < NNPT_RESULT)
            NNPT_TRY(nnpt_checked(nnpool_upload(call->ctx, &spans[role], first_element(host))));
        copied->views[role].tensor.memory = spans[role].memory;
    }
    NNPT_TRY(nnpt_submit(copied));
    for (int role = NNPT_RESULT; role < NNPT_ROLES; role++) {
        if (spans[role].memory)
            NNPT_TRY(nnpt_checked(
                nnpool_download(call->ctx, &spans[role], first_element(&call->views[role]))));
    }
    return NNPOOL_OK;
}

nnpool_status nnpt_submit_staged(const nnpt_call *call) {
    nnpt_call copied = *call;
    NNPT_TRY(bind_copies(&copied));
    nnpool_tensor spans[NNPT_ROLES];
    for (int role = 0; role < NNPT_ROLES; role++)
        spans[role] = span_of(&call->views[role].tensor);
    const nnpool_status status = run_on_copies(call, &copied, spans);
    for (int role = 0; role < NNPT_ROLES; role++)
        nnpool_free(call->ctx, &spans[role]);
    free(copied.bound);
    return status;
}
