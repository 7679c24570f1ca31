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
} cuda_kernel;

/* Every driver call on a session stands between these two, which leave the caller's context as it
 * was. leave() passes a status through. */

static nnpool_status enter(void *context, bool *pushed) {
    CUcontext current = NULL;
    NNP_TRY(NNP_CU(cuCtxGetCurrent, &current));
    *pushed = current != context;
    return *pushed ? NNP_CU(cuCtxPushCurrent, context) : NNPOOL_OK;
}

static nnpool_status leave(bool pushed, nnpool_status status) {
    CUcontext popped;
    if (pushed)
        nnp_cu.cuCtxPopCurrent(&popped);
    return status;
}

/* ---- Sessions ---- */

/* The device's default pool would hand its memory back at every wait, and is the caller's to tune.
 */
static CUmemoryPool make_pool(CUdevice device) {
    const CUmemPoolProps properties = {
        .allocType = CU_MEM_ALLOCATION_TYPE_PINNED,
        .location = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = device}};
    cuuint64_t kept_bytes = UINT64_MAX;
    CUmemoryPool pool = NULL;
    if (nnp_cu.cuMemPoolCreate(&pool, &properties) != CUDA_SUCCESS)
        return NULL;
    nnp_cu.cuMemPoolSetAttribute(pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &kept_bytes);
    return pool;
}

static nnpool_status join_current(CUcontext context, nnp_session **joined) {
    CUdevice id;
    const nnp_device *devices;
    size_t count;
    NNP_TRY(NNP_CU(cuCtxGetDevice, &id));
    NNP_TRY(nnp_cuda_list(&devices, &count));
    while (count > 0 && devices[count - 1].handle != id)
        count--;
    NNP_REQUIRE(count > 0, "cuda_context is on device %d, which nnpool does not list", id);
    cuda_session *session = malloc(sizeof *session);
    if (!session)
        return NNP_FAIL_NO_MEMORY("a context");
    *session = (cuda_session){.base = {.device = devices[count - 1], .native_context = context},
                              .temporaries = make_pool(id)};
    nnp_link_device_strings(&session->base.device);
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
    *memory = (void *)(uintptr_t)pointer; /* NOLINT(performance-no-int-to-ptr) */
    return status == NNPOOL_OK
               ? status
               : NNP_FAIL(status, "cannot allocate %zu bytes: %s", bytes, nnpool_last_error());
}

static void free_memory(nnp_session *session, void *memory) {
    bool pushed;
    if (enter(session->native_context, &pushed) == NNPOOL_OK)
        leave(pushed, NNP_CU(cuMemFree, (uintptr_t)memory));
}

/* Memory that a graph allocates is unknown to the driver while that graph is being captured. */
static bool is_capturing(nnp_session *session, CUstream stream) {
    CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
    bool pushed;
    if (stream && enter(session->native_context, &pushed) == NNPOOL_OK)
        leave(pushed, NNP_CU(cuStreamIsCapturing, stream, &capture));
    return capture == CU_STREAM_CAPTURE_STATUS_ACTIVE;
}

/* A view may span several mappings of one reservation, so its size is not checked. */
static nnpool_status locate(nnp_session *session, void *stream, const char *name, void *memory,
                            nnp_location *location) {
    CUpointer_attribute what = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    unsigned memory_type = 0;
    void *answer = &memory_type;
    NNP_TRY(NNP_CU(cuPointerGetAttributes, 1, &what, &answer, (uintptr_t)memory));
    NNP_REQUIRE(memory_type != 0 || is_capturing(session, stream),
                "%s.memory = %p is not CUDA memory; is it a host pointer?", name, memory);
    *location = (nnp_location){.address = (uintptr_t)memory, .bytes = UINT64_MAX};
    return NNPOOL_OK;
}

static nnpool_status upload(nnp_session *session, void *memory, size_t offset, const void *host,
                            size_t bytes) {
    bool pushed;
    NNP_TRY(enter(session->native_context, &pushed));
    NNP_TRY(leave(pushed, NNP_CU(cuMemcpyHtoD, (uintptr_t)memory + offset, host, bytes)));
    /* From pageable memory the copy may still be on its way. */
    return wait_for_stream(session, NULL);
}

static nnpool_status download(nnp_session *session, void *memory, size_t offset, void *host,
                              size_t bytes) {
    bool pushed;
    NNP_TRY(enter(session->native_context, &pushed));
    return leave(pushed, NNP_CU(cuMemcpyDtoH, host, (uintptr_t)memory + offset, bytes));
}

/* ---- Kernels ---- */

static void unload(nnp_session *session, nnp_kernel *kernel) {
    CUmodule module = ((cuda_kernel *)kernel)->module;
    bool pushed;
    if (module && enter(session->native_context, &pushed) == NNPOOL_OK)
        leave(pushed, NNP_CU(cuModuleUnload, module));
    free(kernel);
}

static nnpool_status load_module(const nnp_binary *cubin, const char *entry, cuda_kernel *kernel) {
    NNP_TRY(NNP_CU(cuModuleLoadData, &kernel->module, cubin->data));
    NNP_TRY(NNP_CU(cuModuleGetFunction, &kernel->function, kernel->module, entry));
    return NNP_CU(cuFuncGetAttribute, &kernel->group_limit, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
                  kernel->function);
}

static nnpool_status load(nnp_session *session, const nnp_binary *cubin, const char *entry,
                          nnp_kernel **loaded) {
    bool pushed;
    NNP_TRY(enter(session->native_context, &pushed));
    cuda_kernel *kernel = calloc(1, sizeof *kernel);
    if (!kernel)
        return leave(pushed, NNP_FAIL_NO_MEMORY("a kernel"));
    const nnpool_status status = leave(pushed, load_module(cubin, entry, kernel));
    if (status == NNPOOL_OK)
        *loaded = (nnp_kernel *)kernel;
    else
        unload(session, (nnp_kernel *)kernel);
    return status;
}

static nnpool_status compile(nnp_session *session, const char *source, const char *entry,
                             nnp_kernel **kernel, nnp_binary *binary) {
    nnp_binary cubin;
    NNP_TRY(nnp_nvrtc_compile(source, entry, session->device.limits.ptx, &cubin));
    const nnpool_status status = load(session, &cubin, entry, kernel);
    if (status == NNPOOL_OK && binary)
        *binary = cubin;
    else
        free(cubin.data);
    return status;
}

static int group_limit(const nnp_kernel *kernel) {
    return ((const cuda_kernel *)kernel)->group_limit;
}

static nnpool_status launch_one(const nnp_launch *launch, CUstream stream, CUdeviceptr temporary) {
    void *arguments[NNP_MAX_ARGS];
    for (int i = 0; i < launch->arg_count; i++) {
        const nnp_arg *arg = &launch->args[i];
        arguments[i] = arg->kind == NNP_ARG_VALUE    ? (void *)arg->value
                       : arg->kind == NNP_ARG_MEMORY ? (void *)&arg->memory
                                                     : (void *)&temporary;
    }
    return NNP_CU(cuLaunchKernel, ((const cuda_kernel *)launch->kernel)->function, launch->groups,
                  1, 1, launch->group_size, 1, 1, launch->local_bytes, stream, arguments, NULL);
}

static nnpool_status launch_all(const cuda_session *session, const nnp_submission *submission) {
    CUdeviceptr temporary = 0;
    if (submission->temporary_bytes && !session->temporaries)
        return NNP_FAIL(NNPOOL_UNSUPPORTED,
                        "%s has no stream-ordered memory, so this call needs a workspace",
                        session->base.device.name);
    if (submission->temporary_bytes)
        NNP_TRY(NNP_CU(cuMemAllocFromPoolAsync, &temporary, submission->temporary_bytes,
                       session->temporaries, submission->stream));
    nnpool_status status = NNPOOL_OK;
    for (int i = 0; i < submission->launch_count && status == NNPOOL_OK; i++)
        status = launch_one(&submission->launches[i], submission->stream, temporary);
    if (temporary)
        nnp_cu.cuMemFreeAsync(temporary, submission->stream);
    return status;
}

static nnpool_status submit(nnp_session *session, const nnp_submission *submission) {
    bool pushed;
    NNP_TRY(enter(session->native_context, &pushed));
    return leave(pushed, launch_all((cuda_session *)session, submission));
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
                                      .compile_options = NNP_NVRTC_OPTIONS,
                                      .compile = compile,
                                      .load = load,
                                      .unload = unload,
                                      .group_limit = group_limit,
                                      .submit = submit};
