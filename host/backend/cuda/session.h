/* What the parts of the CUDA back end share. */
#ifndef NNP_CUDA_SESSION_H
#define NNP_CUDA_SESSION_H

#include "base/error.h"
#include "loader.h"

/* Memory for the calls that need some and are given no workspace. It is made on first need. */
typedef struct cuda_temporaries {
    nnp_mutex mutex;
    CUmemoryPool pool;
    CUdeviceptr for_graphs; /* a few bytes for each captured call, until the session closes */
    size_t given_to_graphs;
} cuda_temporaries;

typedef struct cuda_session {
    nnp_session base;
    bool retains_primary;
    cuda_temporaries temporaries;
} cuda_session;

typedef struct cuda_kernel {
    CUmodule module;
    CUfunction function;
    int group_limit;
    int local_limit;
} cuda_kernel;

/* Driver calls that need a context stand between these two, which leave the caller's as it
 * was. leave() passes a status through. What only releases something is tried even if enter()
 * fails. */

static inline nnpool_status enter(void *context, bool *pushed) {
    CUcontext current = NULL;
    *pushed = false;
    NNP_TRY(NNP_CU(cuCtxGetCurrent, &current));
    if (current != context)
        NNP_TRY(NNP_CU(cuCtxPushCurrent, context));
    *pushed = current != context;
    return NNPOOL_OK;
}

static inline nnpool_status leave(bool pushed, nnpool_status status) {
    CUcontext popped;
    if (pushed)
        nnp_cu.cuCtxPopCurrent(&popped);
    return status;
}

/* While any thread captures a graph, CUDA by default forbids calls that a replay might miss, and
 * such a call ruins the capture. No graph depends on those that stand between these two. */

typedef struct capture_rules {
    CUstreamCaptureMode mode;
    bool swapped;
} capture_rules;

static inline capture_rules relax_capture_rules(void) {
    capture_rules rules = {.mode = CU_STREAM_CAPTURE_MODE_RELAXED};
    rules.swapped = nnp_cu.cuThreadExchangeStreamCaptureMode(&rules.mode) == CUDA_SUCCESS;
    return rules;
}

static inline nnpool_status restore_capture_rules(capture_rules rules, nnpool_status status) {
    if (rules.swapped)
        nnp_cu.cuThreadExchangeStreamCaptureMode(&rules.mode);
    return status;
}

/* ---- temporaries.c. Both need the session's context. ---- */

/* With relaxed capture rules. `*in_stream_order` is set if the caller is to free it on the stream.
 */
nnpool_status nnp_cuda_take_temporary(cuda_session *session, size_t bytes, CUstream stream,
                                      CUdeviceptr *memory, bool *in_stream_order);
void nnp_cuda_free_temporaries(cuda_temporaries *temporaries);

/* ---- architectures.c ---- */

/* The devices must have been listed, since that too may load NVRTC. */
nnpool_status nnp_cuda_open_architecture(const char *name, int compute_units,
                                         nnp_session **session);

/* ---- launches.c ---- */

nnpool_status nnp_cuda_submit(nnp_session *session, const nnp_submission *submission);

#endif
