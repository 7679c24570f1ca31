#include "call.h"

#include "failure.h"

#include <stdatomic.h>

static const nnpool_tensor *tensor_in(const nnpt_call *call, int role) {
    return call->views[role].tensor.rank ? &call->views[role].tensor : NULL;
}

static nnpool_args args_of(const nnpt_call *call) {
    const nnpool_pass pass = call->request->pass;
    const nnpool_tensor *source = tensor_in(call, NNPT_SOURCE),
                        *result = tensor_in(call, NNPT_RESULT);
    nnpool_args args = pass == NNPOOL_FORWARD || pass == NNPOOL_UNPOOL
                           ? NNPOOL_ARGS(.x = source, .y = result)
                       : pass == NNPOOL_DOUBLE_BACKWARD ? NNPOOL_ARGS(.ddx = source, .ddy = result)
                                                        : NNPOOL_ARGS(.dy = source, .dx = result);
    args.samples = tensor_in(call, NNPT_SAMPLES);
    if (call->request->pool.op == NNPOOL_LP && pass == NNPOOL_BACKWARD)
        args.x = tensor_in(call, NNPT_GUIDE);
    else
        args.indices = tensor_in(call, pass == NNPOOL_FORWARD ? NNPT_INDICES : NNPT_GUIDE);
    return args;
}

static nnpool_status run_pass(const nnpt_call *call, const nnpool_desc *pool,
                              const nnpool_args *args) {
    static nnpool_status (*const passes[])(nnpool_context *, const nnpool_desc *,
                                           const nnpool_args *) = {
        [NNPOOL_FORWARD] = nnpool_forward,
        [NNPOOL_BACKWARD] = nnpool_backward,
        [NNPOOL_DOUBLE_BACKWARD] = nnpool_double_backward,
        [NNPOOL_UNPOOL] = nnpool_unpool,
        [NNPOOL_UNPOOL_BACKWARD] = nnpool_unpool_backward};
    return passes[call->request->pass](call->ctx, pool, args);
}

static nnpool_status check_indices(const nnpt_call *call, const nnpool_desc *pool,
                                   const nnpool_args *args) {
    const nnpool_status status =
        nnpt_checked(nnpool_check_indices(call->ctx, call->request->pass, pool, args));
    if (status != NNPOOL_OK)
        nnpool_torch_failure()->bad_index = status == NNPOOL_INVALID;
    return status;
}

/* The allocator hands the workspace on only to later work on the same stream. */
static nnpool_status run_with_workspace(const nnpt_call *call, const nnpool_desc *pool,
                                        nnpool_args *args) {
    NNPT_TRY(nnpt_checked(
        nnpool_workspace_size(call->ctx, call->request->pass, pool, args, &args->workspace_size)));
    nnpt_view bytes = {
        NNPOOL_TENSOR(.dtype = NNPOOL_U8, .rank = 1, .shape = {(int64_t)args->workspace_size}),
        call->views[NNPT_SOURCE].gpu};
    nnpt_tensor *workspace = NULL;
    NNPT_TRY(nnpt_allocate(&bytes, NNPOOL_CHANNELS_FIRST, &workspace));
    args->workspace = bytes.tensor.memory;
    const nnpool_status status = nnpt_checked(run_pass(call, pool, args));
    nnpt_release(workspace);
    return status;
}

/* Few calls need a workspace, and asking would check every call twice. So each is first offered an
 * empty one, which the library refuses before it does anything. Only a call that has fallen back to
 * other kernels would find memory of its own, so after one of those every call asks. */
static nnpool_status run_on_gpu(const nnpt_call *call, const nnpool_desc *pool, nnpool_args *args) {
    static atomic_bool any_fell_back;
    if (any_fell_back)
        return run_with_workspace(call, pool, args);
    nnpool_report report = NNPOOL_REPORT(.fallback = 0);
    nnpool_args offer = *args;
    offer.workspace = call->views[NNPT_RESULT].tensor.memory;
    offer.report = &report;
    const nnpool_status status = run_pass(call, pool, &offer);
    if (report.fallback)
        any_fell_back = true;
    return status == NNPOOL_INVALID ? run_with_workspace(call, pool, args) : nnpt_checked(status);
}

nnpool_status nnpt_submit(const nnpt_call *call) {
    const int gpu = call->views[NNPT_SOURCE].gpu;
    nnpool_args args = args_of(call);
    nnpool_desc pool = call->request->pool;
    if (args.indices && nnpool_dtype_size(args.indices->dtype) <= 2)
        pool.index_layout = NNPOOL_WINDOW_INDICES;
    if (gpu != NNPT_HOST && nnpt_torch.aoti_torch_get_current_cuda_stream(gpu, &args.stream))
        return nnpt_fail(NNPOOL_DEVICE_ERROR, "PyTorch has no stream on cuda:%d", gpu);
    if (call->request->checks_indices)
        NNPT_TRY(check_indices(call, &pool, &args));
    return gpu == NNPT_HOST ? nnpt_checked(run_pass(call, &pool, &args))
                            : run_on_gpu(call, &pool, &args);
}
