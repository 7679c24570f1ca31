#include "call.h"

#include "failure.h"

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
    const nnpool_pass pass = call->request->pass;
    const nnpool_status checked = call->request->checks_indices
                                      ? nnpool_check_indices(call->ctx, pass, pool, args)
                                      : NNPOOL_OK;
    if (nnpt_checked(checked) != NNPOOL_OK) {
        nnpool_torch_failure()->bad_index = checked == NNPOOL_INVALID;
        return checked;
    }
    return nnpt_checked(passes[pass](call->ctx, pool, args));
}

/* The allocator hands the workspace on only to later work on the same stream. */
static nnpool_status run_on_gpu(const nnpt_call *call, const nnpool_desc *pool, nnpool_args *args) {
    const int gpu = call->views[NNPT_SOURCE].gpu;
    if (nnpt_torch.aoti_torch_get_current_cuda_stream(gpu, &args->stream))
        return nnpt_fail(NNPOOL_DEVICE_ERROR, "PyTorch has no stream on cuda:%d", gpu);
    NNPT_TRY(nnpt_checked(
        nnpool_workspace_size(call->ctx, call->request->pass, pool, args, &args->workspace_size)));
    nnpt_tensor *workspace = NULL;
    if (args->workspace_size) {
        nnpt_view bytes = {
            NNPOOL_TENSOR(.dtype = NNPOOL_U8, .rank = 1, .shape = {(int64_t)args->workspace_size}),
            gpu};
        NNPT_TRY(nnpt_allocate(&bytes, NNPOOL_CHANNELS_FIRST, &workspace));
        args->workspace = bytes.tensor.memory;
    }
    const nnpool_status status = run_pass(call, pool, args);
    nnpt_release(workspace);
    return status;
}

nnpool_status nnpt_submit(const nnpt_call *call) {
    nnpool_args args = args_of(call);
    nnpool_desc pool = call->request->pool;
    if (args.indices && nnpool_dtype_size(args.indices->dtype) <= 2)
        pool.index_layout = NNPOOL_WINDOW_INDICES;
    return call->views[NNPT_SOURCE].gpu == NNPT_HOST ? run_pass(call, &pool, &args)
                                                     : run_on_gpu(call, &pool, &args);
}
