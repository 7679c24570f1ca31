/* The CUDA back end, through the driver API. */
#include "compiler.h"
#include "session.h"

#include <stdlib.h>

/* ---- Sessions ---- */

static nnpool_status join_current(CUcontext context, nnp_session **joined) {
    CUdevice id;
    const nnp_device *devices;
    size_t count;
    NNP_TRY(NNP_CU(cuCtxGetDevice, &id));
    NNP_TRY(nnp_cuda_list(&devices, &count));
    while (count > 0 && devices[count - 1].handle != id)
        count--;
    if (count == 0)
        return NNP_FAIL(NNPOOL_NO_DEVICE,
                        "cuda_context is on device %d, which nnpool does not list", id);
    cuda_session *session = malloc(sizeof *session);
    if (!session)
        return NNP_FAIL_NO_MEMORY("a context");
    *session = (cuda_session){.base = {.backend = &nnp_cuda_backend,
                                       .device = devices[count - 1],
                                       .native_context = context}};
    nnp_link_device_strings(&session->base.device);
    nnp_mutex_init(&session->temporaries.mutex);
    *joined = &session->base;
    return NNPOOL_OK;
}

static nnpool_status join_context(void *native, nnp_session **session) {
    CUcontext context = native;
    if (!context)
        NNP_TRY(NNP_CU(cuCtxGetCurrent, &context));
    NNP_REQUIRE(context, "cuda_context is NULL, and this thread has no current context");
    bool pushed;
    NNP_TRY(enter(context, &pushed));
    return leave(pushed, join_current(context, session));
}

static nnpool_status open_device(const nnp_device *device, nnp_session **session) {
    CUcontext context;
    NNP_TRY(NNP_CU(cuDevicePrimaryCtxRetain, &context, (CUdevice)device->handle));
    const nnpool_status status = join_context(context, session);
    if (status == NNPOOL_OK)
        ((cuda_session *)*session)->retains_primary = true;
    else
        nnp_cu.cuDevicePrimaryCtxRelease((CUdevice)device->handle);
    return status;
}

static void close_session(nnp_session *base) {
    cuda_session *session = (cuda_session *)base;
    bool pushed;
    enter(base->native_context, &pushed);
    nnp_cuda_free_temporaries(&session->temporaries);
    leave(pushed, NNPOOL_OK);
    if (session->retains_primary)
        nnp_cu.cuDevicePrimaryCtxRelease((CUdevice)base->device.handle);
    free(session);
}

static nnpool_status wait_for_stream(nnp_session *session, void *stream) {
    bool pushed;
    NNP_TRY(enter(session->native_context, &pushed));
    return leave(pushed, NNP_CU(cuStreamSynchronize, stream));
}

/* ---- Memory ---- */

static nnpool_status alloc_memory(nnp_session *session, size_t bytes, void **memory) {
    bool pushed;
    CUdeviceptr pointer = 0;
    NNP_TRY(enter(session->native_context, &pushed));
    const nnpool_status status = leave(pushed, NNP_CU(cuMemAlloc, &pointer, bytes));
    *memory = (void *)(uintptr_t)pointer;
    return status == NNPOOL_OK
               ? status
               : NNP_FAIL(status, "cannot allocate %zu bytes: %s", bytes, nnpool_last_error());
}

static void free_memory(nnp_session *session, void *memory) {
    bool pushed;
    enter(session->native_context, &pushed);
    leave(pushed, NNP_CU(cuMemFree, (uintptr_t)memory));
}

/* For all but the device's own memory. A kernel that touches what it cannot reach ends the whole
 * CUDA context. */
static nnpool_status require_reachable(CUstream stream, const char *name, void *memory,
                                       unsigned memory_type) {
    if (memory_type == 0) {
        /* Memory that a graph allocates is unknown while that graph is being captured. */
        CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
        if (stream)
            NNP_TRY(NNP_CU(cuStreamIsCapturing, stream, &capture));
        NNP_REQUIRE(capture == CU_STREAM_CAPTURE_STATUS_ACTIVE,
                    "%s.memory = %p is not CUDA memory; is it a host pointer?", name, memory);
        return NNPOOL_OK;
    }
    CUdeviceptr reached = 0;
    const CUresult code = nnp_cu.cuPointerGetAttribute(
        &reached, CU_POINTER_ATTRIBUTE_DEVICE_POINTER, (uintptr_t)memory);
    if (code != CUDA_ERROR_INVALID_VALUE)
        NNP_TRY(nnp_cuda_check(code, "cuPointerGetAttribute"));
    NNP_REQUIRE(reached == (uintptr_t)memory, "%s.memory = %p is %s that this GPU cannot reach",
                name, memory,
                memory_type == CU_MEMORYTYPE_HOST ? "host memory" : "memory of another GPU");
    return NNPOOL_OK;
}

/* A view may span several mappings of one reservation, so its size is not checked. */
static nnpool_status locate(nnp_session *session, void *stream, const char *name, void *memory,
                            nnp_location *location) {
    CUpointer_attribute what[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
                                  CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
    unsigned memory_type = 0;
    int number = -1;
    void *answers[] = {&memory_type, &number};
    NNP_TRY(NNP_CU(cuPointerGetAttributes, 2, what, answers, (uintptr_t)memory));
    *location = (nnp_location){.address = (uintptr_t)memory, .bytes = UINT64_MAX};
    if (memory_type == CU_MEMORYTYPE_DEVICE && number == session->device.number)
        return NNPOOL_OK;
    bool pushed;
    NNP_TRY(enter(session->native_context, &pushed));
    return leave(pushed, require_reachable(stream, name, memory, memory_type));
}

static nnpool_status upload(nnp_session *session, void *memory, size_t offset, const void *host,
                            size_t bytes) {
    bool pushed;
    NNP_TRY(enter(session->native_context, &pushed));
    NNP_TRY(leave(pushed, NNP_CU(cuMemcpyHtoD, (uintptr_t)memory + offset, host, bytes)));
    /* From pageable memory the copy may still be on its way. */
    return wait_for_stream(session, NULL);
}

static nnpool_status download(nnp_session *session, void *stream, void *memory, size_t offset,
                              void *host, size_t bytes) {
    bool pushed;
    NNP_TRY(enter(session->native_context, &pushed));
    NNP_TRY(
        leave(pushed, NNP_CU(cuMemcpyDtoHAsync, host, (uintptr_t)memory + offset, bytes, stream)));
    return wait_for_stream(session, stream);
}

/* ---- Kernels ---- */

static void unload(nnp_session *session, nnp_kernel *kernel) {
    CUmodule module = ((cuda_kernel *)kernel)->module;
    free(kernel);
    if (!module)
        return;
    bool pushed;
    enter(session->native_context, &pushed);
    const capture_rules rules = relax_capture_rules();
    nnp_cu.cuModuleUnload(module); /* the thread's message may be that of a failed load */
    leave(pushed, restore_capture_rules(rules, NNPOOL_OK));
}

static nnpool_status load_module(const nnp_binary *binary, const char *entry, cuda_kernel *kernel) {
    CUmodule module;
    NNP_TRY(NNP_CU(cuModuleLoadData, &module, binary->data));
    kernel->module = module;
    NNP_TRY(NNP_CU(cuModuleGetFunction, &kernel->function, module, entry));
    NNP_TRY(NNP_CU(cuFuncGetAttribute, &kernel->group_limit,
                   CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, kernel->function));
    return NNP_CU(cuFuncGetAttribute, &kernel->local_limit,
                  CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, kernel->function);
}

static nnpool_status load(nnp_session *session, const nnp_binary *binary, const char *entry,
                          nnp_kernel **loaded) {
    bool pushed;
    NNP_TRY(enter(session->native_context, &pushed));
    cuda_kernel *kernel = calloc(1, sizeof *kernel);
    if (!kernel)
        return leave(pushed, NNP_FAIL_NO_MEMORY("a kernel"));
    const capture_rules rules = relax_capture_rules();
    const nnpool_status status =
        leave(pushed, restore_capture_rules(rules, load_module(binary, entry, kernel)));
    if (status == NNPOOL_OK)
        *loaded = (nnp_kernel *)kernel;
    else
        unload(session, (nnp_kernel *)kernel);
    return status;
}

static nnpool_status compile(nnp_session *session, const char *source, const char *entry,
                             nnp_kernel **kernel, nnp_binary *binary) {
    nnp_binary code;
    NNP_TRY(nnp_nvrtc_compile(source, entry, session->device.limits.compute_capability, &code));
    const nnpool_status status = load(session, &code, entry, kernel);
    if (status == NNPOOL_OK && binary)
        *binary = code;
    else
        free(code.data);
    return status;
}

static int group_limit(const nnp_kernel *kernel) {
    return ((const cuda_kernel *)kernel)->group_limit;
}

static int local_limit(const nnp_kernel *kernel) {
    return ((const cuda_kernel *)kernel)->local_limit;
}

const nnp_backend nnp_cuda_backend = {.name = "cuda",
                                      .list = nnp_cuda_list,
                                      .open = open_device,
                                      .join = join_context,
                                      .open_architecture = nnp_cuda_open_architecture,
                                      .close = close_session,
                                      .alloc = alloc_memory,
                                      .free = free_memory,
                                      .locate = locate,
                                      .upload = upload,
                                      .download = download,
                                      .wait = wait_for_stream,
                                      .compile = compile,
                                      .load = load,
                                      .unload = unload,
                                      .group_limit = group_limit,
                                      .local_limit = local_limit,
                                      .submit = nnp_cuda_submit};
