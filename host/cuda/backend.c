/* The CUDA back end, through the driver API. */
#include "compiler.h"
#include "error.h"
#include "loader.h"

#include <stdlib.h>

typedef struct cuda_session {
    nnp_session base;
    bool retains_primary;
    CUmemoryPool temporaries; /* NULL on a device without stream-ordered memory */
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

static nnpool_status enter(void *context, bool *pushed) {
    CUcontext current = NULL;
    *pushed = false;
    NNP_TRY(NNP_CU(cuCtxGetCurrent, &current));
    if (current != context)
        NNP_TRY(NNP_CU(cuCtxPushCurrent, context));
    *pushed = current != context;
    return NNPOOL_OK;
}

static nnpool_status leave(bool pushed, nnpool_status status) {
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

static capture_rules relax_capture_rules(void) {
    capture_rules rules = {.mode = CU_STREAM_CAPTURE_MODE_RELAXED};
    rules.swapped = nnp_cu.cuThreadExchangeStreamCaptureMode(&rules.mode) == CUDA_SUCCESS;
    return rules;
}

static nnpool_status restore_capture_rules(capture_rules rules, nnpool_status status) {
    if (rules.swapped)
        nnp_cu.cuThreadExchangeStreamCaptureMode(&rules.mode);
    return status;
}

/* ---- Sessions ---- */

/* The default pool would hand its memory back at every wait, and is the caller's to tune. */
static nnpool_status make_pool(const nnp_device *device, CUmemoryPool *made) {
    const CUmemPoolProps properties = {
        .allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
        .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = device->number}};
    cuuint64_t kept_bytes = UINT64_MAX;
    int supported = 0;
    NNP_TRY(NNP_CU(cuDeviceGetAttribute, &supported, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED,
                   (CUdevice)device->handle));
    if (!supported)
        return NNPOOL_OK;
    CUmemoryPool pool;
    NNP_TRY(NNP_CU(cuMemPoolCreate, &pool, &properties));
    nnp_cu.cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &kept_bytes);
    *made = pool;
    return NNPOOL_OK;
}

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
    *session = (cuda_session){.base = {.device = devices[count - 1], .native_context = context}};
    nnp_link_device_strings(&session->base.device);
    const capture_rules rules = relax_capture_rules();
    const nnpool_status status =
        restore_capture_rules(rules, make_pool(&session->base.device, &session->temporaries));
    if (status == NNPOOL_OK)
        *joined = &session->base;
    else
        free(session);
    return status;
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
    if (session->temporaries)
        nnp_cu.cuMemPoolDestroy(session->temporaries);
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
    NNP_TRY(nnp_nvrtc_compile(source, entry, session->device.limits.ptx, &code));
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
    for (int i = 0; i < submission->launch_count; i++) {
        const CUresult code = launch_one(&submission->launches[i], submission->stream, temporary);
        if (code == CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES && submission->refused)
            *submission->refused = i;
        NNP_TRY(nnp_cuda_check(code, "cuLaunchKernelEx"));
    }
    return NNPOOL_OK;
}

static nnpool_status launch_with_temporary(const cuda_session *session,
                                           const nnp_submission *submission) {
    if (!session->temporaries)
        return NNP_FAIL(NNPOOL_UNSUPPORTED,
                        "%s has no stream-ordered memory, so this call needs a workspace",
                        session->base.device.name);
    CUdeviceptr temporary;
    NNP_TRY(NNP_CU(cuMemAllocFromPoolAsync, &temporary, submission->temporary_bytes,
                   session->temporaries, submission->stream));
    const nnpool_status status = launch_all(submission, temporary);
    nnp_cu.cuMemFreeAsync(temporary, submission->stream);
    return status;
}

static nnpool_status submit(nnp_session *session, const nnp_submission *submission) {
    bool pushed;
    NNP_TRY(enter(session->native_context, &pushed));
    if (!submission->temporary_bytes)
        return leave(pushed, launch_all(submission, 0));
    const capture_rules rules = relax_capture_rules();
    return leave(pushed, restore_capture_rules(
                             rules, launch_with_temporary((cuda_session *)session, submission)));
}

const nnp_backend nnp_cuda_backend = {.name = "cuda",
                                      .list = nnp_cuda_list,
                                      .open = open_device,
                                      .join = join_context,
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
                                      .submit = submit};
