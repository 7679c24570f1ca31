#include "passes.h"

#include "contexts.h"
#include "failure.h"
#include "known_calls.h"
#include "staging.h"

#include <stdlib.h>
#include <string.h>

/* ---- Once for calls that are alike ---- */

static nnpool_status check_inputs(const nnpt_call *call) {
    const nnpt_view *source = &call->views[NNPT_SOURCE];
    const int dims = call->request.pool.dims;
    if (source->tensor.rank != dims + 1 && source->tensor.rank != dims + 2)
        return nnpt_fail(NNPOOL_INVALID, "the input must have %d or %d axes, not %d", dims + 1,
                         dims + 2, source->tensor.rank);
    for (const nnpt_view *input = source; input < call->views + NNPT_RESULT; input++) {
        if (input->tensor.rank && input->gpu != source->gpu)
            return nnpt_fail(NNPOOL_INVALID, "the %s are not on the input's device",
                             input == &call->views[NNPT_SAMPLES] ? "samples" : "indices");
    }
    return NNPOOL_OK;
}

static nnpool_status shape_result(nnpt_call *call) {
    const nnpt_request *request = &call->request;
    const nnpool_tensor *source = &call->views[NNPT_SOURCE].tensor;
    nnpool_tensor *result = &call->views[NNPT_RESULT].tensor;
    call->views[NNPT_RESULT] = call->views[NNPT_SOURCE];
    result->byte_offset = result->flags = 0;
    if (!request->size[0])
        return nnpt_checked(nnpool_output_shape(&request->pool, source, result));
    memcpy(result->shape + result->rank - request->pool.dims, request->size,
           (size_t)request->pool.dims * sizeof *request->size);
    return NNPOOL_OK;
}

/* But for a max without indices, cpu works on 16-bit floats in lanes of 32 bits. PyTorch's loops do
 * better where they have many channels side by side, or whole planes. A small call would lose more
 * by being handed over. */
static bool is_slower_than_pytorch(const nnpt_call *call, bool channels_last) {
    enum { SMALL_CALL = 1 << 16 };
    const nnpool_desc *pool = &call->request.pool;
    const nnpool_tensor *source = &call->views[NNPT_SOURCE].tensor;
    const nnpool_tensor *result = &call->views[NNPT_RESULT].tensor;
    const bool expands = call->request.pass != NNPOOL_FORWARD;
    const nnpool_tensor *full = expands ? result : source, *pooled = expands ? source : result;
    const bool pytorch_lacks_it =
        pool->op != NNPOOL_MAX && pool->dims == 3 && pool->windows == NNPOOL_SLIDING;
    const bool widens = pool->op != NNPOOL_MAX || expands || call->request.index_dtype;
    return call->views[NNPT_SOURCE].gpu == NNPT_HOST && widens &&
           (source->dtype == NNPOOL_F16 || source->dtype == NNPOOL_BF16) && !pytorch_lacks_it &&
           (channels_last || nnpt_volume_of(pooled, pooled->rank - pool->dims) == 1) &&
           nnpt_volume_of(full, 0) > SMALL_CALL && !*nnpt_named_device();
}

static nnpool_status describe_results(nnpt_call *call) {
    const nnpt_request *request = &call->request;
    const nnpool_tensor *source = &call->views[NNPT_SOURCE].tensor;
    NNPT_TRY(shape_result(call));
    const bool channels_last = request->format == NNPT_AS_SOURCE
                                   ? nnpt_is_channels_last(source, request->pool.dims)
                                   : request->format == NNPT_CHANNELS_LAST;
    if (request->may_decline && is_slower_than_pytorch(call, channels_last))
        return nnpt_fail(NNPOOL_UNSUPPORTED,
                         "on a CPU, PyTorch is faster for this type and layout");
    const nnpool_layout layout = !channels_last ? NNPOOL_CHANNELS_FIRST
                                 : source->rank == request->pool.dims + 2
                                     ? NNPOOL_CHANNELS_LAST
                                     : NNPOOL_CHANNELS_LAST_UNBATCHED;
    NNPT_TRY(nnpt_make_dense(&call->views[NNPT_RESULT].tensor, layout));
    if (request->index_dtype) {
        call->views[NNPT_INDICES] = call->views[NNPT_RESULT];
        call->views[NNPT_INDICES].tensor.dtype = request->index_dtype;
    }
    return NNPOOL_OK;
}

static nnpool_status ready_copy(const nnpt_call *call, nnpt_call *copy) {
    memcpy(copy, call, sizeof *copy);
    for (int role = 0; role < NNPT_RESULT; role++)
        copy->views[role].tensor.memory = NULL;
    NNPT_TRY(check_inputs(copy));
    NNPT_TRY(describe_results(copy));
    return nnpt_is_staged(copy) ? NNPOOL_OK : nnpt_bind(copy);
}

static nnpool_status learn(const nnpt_call *call, nnpt_call **known) {
    *known = malloc(sizeof **known);
    if (!*known) {
        nnpt_fail(NNPOOL_OUT_OF_MEMORY, "there is no memory for a call");
        return NNPOOL_OUT_OF_MEMORY;
    }
    const nnpool_status status = ready_copy(call, *known);
    if (status != NNPOOL_OK)
        free(*known);
    return status;
}

/* ---- In every call ---- */

static nnpool_status run_known(nnpt_call *known, const nnpt_view inputs[NNPT_RESULT],
                               nnpt_tensor *results[NNPT_MOST_RESULTS]) {
    for (int role = 0; role < NNPT_RESULT; role++)
        known->views[role].tensor.memory = inputs[role].tensor.memory;
    NNPT_TRY(nnpt_allocate(&known->views[NNPT_RESULT], &results[0]));
    if (known->request.index_dtype)
        NNPT_TRY(nnpt_allocate(&known->views[NNPT_INDICES], &results[1]));
    return nnpt_is_staged(known) ? nnpt_submit_staged(known) : nnpt_submit(known);
}

nnpool_status nnpt_run(nnpt_call *call, nnpt_tensor *results[NNPT_MOST_RESULTS]) {
    results[0] = results[1] = NULL;
    NNPT_TRY(nnpool_torch_context(call->views[NNPT_SOURCE].gpu, &call->ctx));
    const int slot = nnpt_slot_of(call);
    nnpt_call *known = nnpt_take_known(slot, call);
    if (!known)
        NNPT_TRY(learn(call, &known));
    const nnpool_status status = run_known(known, call->views, results);
    nnpt_keep_known(slot, known);
    for (int i = 0; i < NNPT_MOST_RESULTS && status != NNPOOL_OK; i++) {
        nnpt_release(results[i]);
        results[i] = NULL;
    }
    return status;
}
