/* Launching kernels, in the order of the caller's stream. */
#include "session.h"

static CUresult launch_one(const nnp_launch *launch, CUstream stream, CUdeviceptr temporary) {
    void *arguments[NNP_MAX_ARGS];
    for (int i = 0; i < launch->arg_count; i++) {
        const nnp_arg *arg = &launch->args[i];
        arguments[i] = arg->kind == NNP_ARG_VALUE    ? (void *)arg->value
                       : arg->kind == NNP_ARG_MEMORY ? (void *)&arg->memory
                                                     : (void *)&temporary;
    }
    CUlaunchAttribute early = {.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                               .value = {.programmaticStreamSerializationAllowed = 1}};
    const CUlaunchConfig config = {.gridDimX = launch->groups,
                                   .gridDimY = 1,
                                   .gridDimZ = 1,
                                   .blockDimX = launch->group_size,
                                   .blockDimY = 1,
                                   .blockDimZ = 1,
                                   .sharedMemBytes = launch->local_bytes,
                                   .hStream = stream,
                                   .attrs = &early,
                                   .numAttrs = launch->early};
    return nnp_cu.cuLaunchKernelEx(&config, ((const cuda_kernel *)launch->kernel)->function,
                                   arguments, NULL);
}

static nnpool_status launch_all(const nnp_submission *submission, CUdeviceptr temporary) {
    for (int64_t i = 0; i < submission->launch_count; i++) {
        const nnp_launch launch = submission->launch_at(submission->launches, i);
        const CUresult code = launch_one(&launch, submission->stream, temporary);
        if (code == CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES && submission->refused)
            *submission->refused = i;
        NNP_TRY(nnp_cuda_check(code, "cuLaunchKernelEx"));
    }
    return NNPOOL_OK;
}

static nnpool_status launch_with_temporary(cuda_session *session,
                                           const nnp_submission *submission) {
    CUdeviceptr temporary;
    bool in_stream_order;
    NNP_TRY(nnp_cuda_take_temporary(session, submission->temporary_bytes, submission->stream,
                                    &temporary, &in_stream_order));
    const nnpool_status status = launch_all(submission, temporary);
    if (in_stream_order)
        nnp_cu.cuMemFreeAsync(temporary, submission->stream);
    return status;
}

static nnpool_status launch_in_context(nnp_session *session, const nnp_submission *submission) {
    if (!submission->temporary_bytes)
        return launch_all(submission, 0);
    const capture_rules rules = relax_capture_rules();
    return restore_capture_rules(rules, launch_with_temporary((cuda_session *)session, submission));
}

/* ---- Default streams ----
 *
 * Each context has its own, and none waits for another's. A caller that works in another context of
 * the device, such as a green one, means that one's. So the launches are put between two events. */

static bool is_default(CUstream stream) {
    return !stream || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
}

/* Has one context's stream wait for what the other's holds so far. */
static nnpool_status follow(CUcontext follower, CUcontext leader, CUstream stream) {
    CUevent event;
    bool pushed;
    NNP_TRY(enter(leader, &pushed));
    const nnpool_status made = NNP_CU(cuEventCreate, &event, CU_EVENT_DISABLE_TIMING);
    if (made != NNPOOL_OK)
        return leave(pushed, made);
    nnpool_status status = leave(pushed, NNP_CU(cuEventRecord, event, stream));
    if (status == NNPOOL_OK)
        status = enter(follower, &pushed);
    if (status == NNPOOL_OK)
        status = leave(pushed, NNP_CU(cuStreamWaitEvent, stream, event, 0));
    nnp_cu.cuEventDestroy(event);
    return status;
}

nnpool_status nnp_cuda_submit(nnp_session *session, const nnp_submission *submission) {
    CUcontext own = session->native_context;
    CUcontext current = NULL;
    NNP_TRY(NNP_CU(cuCtxGetCurrent, &current));
    if (current == own)
        return launch_in_context(session, submission);
    CUdevice device;
    /* That fails if the current context has been destroyed, when it has no work either. */
    const bool beside = current && is_default(submission->stream) &&
                        nnp_cu.cuCtxGetDevice(&device) == CUDA_SUCCESS &&
                        device == session->device.handle;
    if (beside)
        NNP_TRY(follow(own, current, submission->stream));
    NNP_TRY(NNP_CU(cuCtxPushCurrent, own));
    NNP_TRY(leave(true, launch_in_context(session, submission)));
    return beside ? follow(current, own, submission->stream) : NNPOOL_OK;
}
