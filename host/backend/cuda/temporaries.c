/* Memory for the calls that need some and are given no workspace. */
#include "session.h"

/* What a session's own pool may reserve and keep. More comes from the device's pool. */
static size_t pool_bytes(const nnp_device *device) {
    enum { SHARE = 32, GRANULE = 32 << 20 };
    return (size_t)(device->info.memory_bytes / SHARE / GRANULE + 1) * GRANULE;
}

/* The device's own pool would hand its memory back at every wait, and is the caller's to tune. */
static nnpool_status make_pool(const nnp_device *device, CUmemoryPool *made) {
    int supported = 0;
    NNP_TRY(NNP_CU(cuDeviceGetAttribute, &supported, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED,
                   (CUdevice)device->handle));
    if (!supported)
        return NNP_FAIL(NNPOOL_UNSUPPORTED,
                        "%s has no stream-ordered memory, so this call needs a workspace",
                        device->name);
    CUmemPoolProps properties = {
        .allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
        .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = device->number}};
#if CUDA_VERSION >= 12020 /* without this, a pool reserves twice the device's memory */
    int driver = 0;
    NNP_TRY(NNP_CU(cuDriverGetVersion, &driver));
    properties.maxSize = driver >= 12020 ? pool_bytes(device) : 0;
#endif
    CUmemoryPool pool;
    NNP_TRY(NNP_CU(cuMemPoolCreate, &pool, &properties));
    cuuint64_t kept_bytes = pool_bytes(device);
    nnp_cu.cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &kept_bytes);
    *made = pool;
    return NNPOOL_OK;
}

static nnpool_status take_in_stream_order(cuda_session *session, size_t bytes, CUstream stream,
                                          CUdeviceptr *memory) {
    cuda_temporaries *temporaries = &session->temporaries;
    nnp_lock(&temporaries->mutex);
    const nnpool_status status =
        temporaries->pool ? NNPOOL_OK : make_pool(&session->base.device, &temporaries->pool);
    nnp_unlock(&temporaries->mutex);
    NNP_TRY(status);
    if (bytes <= pool_bytes(&session->base.device)) {
        const CUresult code =
            nnp_cu.cuMemAllocFromPoolAsync(memory, bytes, temporaries->pool, stream);
        if (code != CUDA_ERROR_OUT_OF_MEMORY) /* as other streams' calls can leave it */
            return nnp_cuda_check(code, "cuMemAllocFromPoolAsync");
    }
    return NNP_CU(cuMemAllocAsync, memory, bytes, stream);
}

/* A graph that allocates memory cannot be cloned, nested or instantiated twice. So a captured call
 * that needs little gets memory of its own for good. Leaves `*memory` 0 once there is no more. */
static nnpool_status take_for_good(cuda_temporaries *temporaries, size_t bytes,
                                   CUdeviceptr *memory) {
    enum { ALL_BYTES = 2 << 20, ALIGNMENT = 16 };
    nnp_lock(&temporaries->mutex);
    const nnpool_status status = temporaries->for_graphs
                                     ? NNPOOL_OK
                                     : NNP_CU(cuMemAlloc, &temporaries->for_graphs, ALL_BYTES);
    if (status == NNPOOL_OK && temporaries->given_to_graphs + bytes <= ALL_BYTES) {
        *memory = temporaries->for_graphs + temporaries->given_to_graphs;
        temporaries->given_to_graphs += (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    }
    nnp_unlock(&temporaries->mutex);
    return status;
}

nnpool_status nnp_cuda_take_temporary(cuda_session *session, size_t bytes, CUstream stream,
                                      CUdeviceptr *memory, bool *in_stream_order) {
    enum { FEW_BYTES = 8 << 10 };
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    *memory = 0;
    if (stream && bytes <= FEW_BYTES)
        NNP_TRY(NNP_CU(cuStreamIsCapturing, stream, &capture));
    if (capture == CU_STREAM_CAPTURE_STATUS_ACTIVE)
        NNP_TRY(take_for_good(&session->temporaries, bytes, memory));
    *in_stream_order = *memory == 0;
    return *in_stream_order ? take_in_stream_order(session, bytes, stream, memory) : NNPOOL_OK;
}

void nnp_cuda_free_temporaries(cuda_temporaries *temporaries) {
    if (temporaries->pool)
        nnp_cu.cuMemPoolDestroy(temporaries->pool);
    if (temporaries->for_graphs)
        nnp_cu.cuMemFree(temporaries->for_graphs);
    nnp_mutex_destroy(&temporaries->mutex);
}
