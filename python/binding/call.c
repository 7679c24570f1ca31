#include "call.h"

#include "failure.h"

static const nnpool_tensor *tensor_in(const nnpt_call *call, int role) {
    return call->views[role].tensor.rank ? &call->views[role].tensor : NULL;
}

static nnpool_args args_of(const nnpt_call *call) {
    const nnpool_pass pass = call->request.pass;
    const nnpool_tensor *source = tensor_in(call, NNPT_SOURCE),
                        *result = tensor_in(call, NNPT_RESULT);
    nnpool_args args = pass == NNPOOL_FORWARD || pass == NNPOOL_UNPOOL
                           ? NNPOOL_ARGS(.x = source, .y = result)
                       : pass == NNPOOL_DOUBLE_BACKWARD ? NNPOOL_ARGS(.ddx = source, .ddy = result)
                                                        : NNPOOL_ARGS(.dy = source, .dx = result);
    args.samples = tensor_in(call, NNPT_SAMPLES);
    if (call->request.pool.op == NNPOOL_LP && pass == NNPOOL_BACKWARD)
        args.x = tensor_in(call, NNPT_GUIDE);
    else
        args.indices = tensor_in(call, pass == NNPOOL_FORWARD ? NNPT_INDICES : NNPT_GUIDE);
    return args;
}

static nnpool_desc pool_of(const nnpt_call *call, const nnpool_args *args) {
    nnpool_desc pool = call->request.pool;
    if (args->indices && nnpool_dtype_size(args->indices->dtype) <= 2)
        pool.index_layout = NNPOOL_WINDOW_INDICES;
    return pool;
}

nnpool_status nnpt_bind(nnpt_call *call) {
    const nnpool_args args = args_of(call);
    const nnpool_desc pool = pool_of(call, &args);
    return nnpt_checked(nnp_bind(call->ctx, call->request.pass, &pool, &args, &call->bound));
}

static nnpool_status check_indices(const nnpt_call *call, void *stream) {
    nnpool_args args = args_of(call);
    args.stream = stream;
    const nnpool_desc pool = pool_of(call, &args);
    const nnpool_status status =
        nnpt_checked(nnpool_check_indices(call->ctx, call->request.pass, &pool, &args));
    if (status != NNPOOL_OK)
        nnpool_torch_failure()->bad_index = status == NNPOOL_INVALID;
    return status;
}

/* The allocator hands the workspace on only to later work on the same stream. */
static nnpool_status run_with_workspace(const nnpt_call *call, void *stream, size_t size) {
    nnpt_view bytes = {
        NNPOOL_TENSOR(.dtype = NNPOOL_U8, .rank = 1, .shape = {(int64_t)size}, .strides = {1}),
        call->views[NNPT_SOURCE].gpu};
    nnpt_tensor *workspace = NULL;
    nnpool_status status = nnpt_allocate(&bytes, &workspace);
    if (status == NNPOOL_OK)
        status = nnpt_checked(nnp_run_bound(call->bound, stream, bytes.tensor.memory, size));
    nnpt_release(workspace);
    return status;
}

nnpool_status nnpt_submit(const nnpt_call *call) {
    const int gpu = call->views[NNPT_SOURCE].gpu;
    void *stream = NULL;
    if (gpu != NNPT_HOST && nnpt_torch.aoti_torch_get_current_cuda_stream(gpu, &stream))
        return nnpt_fail(NNPOOL_DEVICE_ERROR, "PyTorch has no stream on cuda:%d", gpu);
    if (call->request.checks_indices)
        NNPT_TRY(check_indices(call, stream));
    size_t workspace_size = 0;
    if (gpu != NNPT_HOST)
        NNPT_TRY(nnpt_checked(nnp_bound_workspace_size(call->bound, &workspace_size)));
    return workspace_size ? run_with_workspace(call, stream, workspace_size)
                          : nnpt_checked(nnp_run_bound(call->bound, stream, NULL, 0));
}
