/* A fake CUDA driver. Each GPU has its primary context and one other, and the only stream besides
 * the default ones is always being captured. */
#include "machine.h"

#include <cuda.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MODULE = 0x0cda0001, POOL, ALLOCATION, EVENT };
enum { MOST_PUSHES = 8, MOST_ALLOCATIONS = 256, SLOT_SHIFT = 36 };

typedef struct module_object {
    int tag;
    fake_code code;
} module_object;

typedef struct allocation_object {
    int tag;
    CUdevice device;
    fake_memory memory;
} allocation_object;

/* A context is the count of its references. A pointer's high bits are its slot's number plus 1. */
static atomic_int contexts[2 * FAKE_MOST_GPUS];
static _Atomic(allocation_object *) slots[MOST_ALLOCATIONS];
static atomic_bool slot_is_taken[MOST_ALLOCATIONS];

static _Thread_local CUcontext stack[MOST_PUSHES];
static _Thread_local int depth;
static _Thread_local CUstreamCaptureMode capture_mode;

static CUresult injected(const char *function) {
    if (!fake_strikes(true, function))
        return CUDA_SUCCESS;
    return fault.kind == VENDOR_MEMORY          ? CUDA_ERROR_OUT_OF_MEMORY
           : strstr(function, "cuLaunchKernel") ? CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES
                                                : CUDA_ERROR_UNKNOWN;
}

/* A function that releases something does so even when it is made to fail. */
#define MAY_FAIL()                                \
    do {                                          \
        const CUresult code = injected(__func__); \
        if (code != CUDA_SUCCESS)                 \
            return code;                          \
    } while (0)

#define MAY_FAIL_IN_CONTEXT()                  \
    do {                                       \
        if (depth == 0)                        \
            return CUDA_ERROR_INVALID_CONTEXT; \
        MAY_FAIL();                            \
    } while (0)

/* ---- Devices and contexts ---- */

CUresult cuInit(unsigned flags) {
    MAY_FAIL();
    return flags ? CUDA_ERROR_INVALID_VALUE : (CUresult)fake.cuda.init_error;
}

CUresult cuDriverGetVersion(int *version) {
    MAY_FAIL();
    *version = fake.cuda.driver;
    return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char **name) {
    *name = error == CUDA_ERROR_NO_DEVICE ? "CUDA_ERROR_NO_DEVICE" : NULL;
    return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGetErrorString(CUresult error, const char **meaning) {
    return cuGetErrorName(error, meaning);
}

CUresult cuDeviceGetCount(int *count) {
    MAY_FAIL();
    for (*count = 0; *count < FAKE_MOST_GPUS && fake.cuda.capabilities[*count];)
        ++*count;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
    MAY_FAIL();
    *device = ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device) {
    MAY_FAIL();
    snprintf(name, (size_t)size, "Fake CUDA GPU %d", device);
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device) {
    MAY_FAIL();
    *bytes = (size_t)(device + 1) << 30;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute what, CUdevice device) {
    MAY_FAIL();
    const int capability = fake.cuda.capabilities[device];
    *value = what == CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK         ? FAKE_GROUP_SIZE
             : what == CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK ? FAKE_LOCAL_BYTES
             : what == CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT        ? FAKE_UNITS
             : what == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR    ? capability / 10
             : what == CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR    ? capability % 10
             : what == CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED      ? !fake.cuda.lacks_pools
                                                                       : 0;
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
    MAY_FAIL();
    atomic_fetch_add_explicit(&contexts[device], 1, memory_order_relaxed);
    fake_count_objects(1);
    contexts[FAKE_MOST_GPUS + device] = 1;
    *context = (CUcontext)&contexts[fake.cuda.gives_other_context * FAKE_MOST_GPUS + device];
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
    if (atomic_fetch_sub_explicit(&contexts[device], 1, memory_order_relaxed) <= 0)
        fake_violate("only a retained context may be released");
    fake_count_objects(-1);
    return injected(__func__);
}

static CUdevice current_device(void) {
    return (CUdevice)((atomic_int *)stack[depth - 1] - contexts) % FAKE_MOST_GPUS;
}

CUresult cuCtxGetCurrent(CUcontext *context) {
    MAY_FAIL();
    *context = depth ? stack[depth - 1] : NULL;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device) {
    MAY_FAIL_IN_CONTEXT();
    *device = current_device();
    return CUDA_SUCCESS;
}

/* A pushed context and a relaxed mode count as objects, so that one left behind is a leak. */

CUresult cuCtxPushCurrent(CUcontext context) {
    MAY_FAIL();
    if (depth == MOST_PUSHES || !atomic_load_explicit((atomic_int *)context, memory_order_relaxed))
        return CUDA_ERROR_INVALID_CONTEXT;
    stack[depth++] = context;
    fake_count_objects(1);
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *context) {
    if (depth == 0)
        fake_violate("only a pushed context may be popped");
    else
        *context = stack[--depth];
    fake_count_objects(-1);
    return injected(__func__);
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode) {
    const CUstreamCaptureMode before = capture_mode;
    if (*mode == CU_STREAM_CAPTURE_MODE_RELAXED)
        MAY_FAIL();
    fake_count_objects((*mode == CU_STREAM_CAPTURE_MODE_RELAXED) -
                       (before == CU_STREAM_CAPTURE_MODE_RELAXED));
    capture_mode = *mode;
    *mode = before;
    return CUDA_SUCCESS;
}

static bool is_stream(CUstream stream) {
    return !stream || stream == FAKE_CAPTURING_STREAM;
}

CUresult cuStreamSynchronize(CUstream stream) {
    MAY_FAIL_IN_CONTEXT();
    return stream ? CUDA_ERROR_INVALID_HANDLE : CUDA_SUCCESS;
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status) {
    MAY_FAIL_IN_CONTEXT();
    *status = stream ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE;
    return is_stream(stream) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

/* An event knows its context, and how many of the trace's launches it follows. */
typedef struct event_object {
    int tag;
    CUcontext context;
    int follows;
} event_object;

CUresult cuEventCreate(CUevent *made, unsigned flags) {
    MAY_FAIL_IN_CONTEXT();
    event_object *event = fake_create(sizeof *event, EVENT);
    event->context = stack[depth - 1];
    *made = (CUevent)event;
    return flags == CU_EVENT_DISABLE_TIMING ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuEventRecord(CUevent handle, CUstream stream) {
    MAY_FAIL_IN_CONTEXT();
    event_object *event = (event_object *)handle;
    event->follows = trace.launches;
    return !stream && event->context == stack[depth - 1] ? CUDA_SUCCESS : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent handle, unsigned flags) {
    MAY_FAIL_IN_CONTEXT();
    const event_object *event = (event_object *)handle;
    if (stream || flags || event->context == stack[depth - 1] ||
        trace.wait_count == FAKE_MOST_WAITS)
        return CUDA_ERROR_INVALID_VALUE;
    trace.waits[trace.wait_count++] = (fake_wait){stack[depth - 1], event->follows};
    return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event) {
    fake_destroy(event);
    return injected(__func__);
}

/* ---- Memory ---- */

static CUresult allocate(CUdeviceptr *pointer, size_t size) {
    int slot = 0;
    while (slot < MOST_ALLOCATIONS &&
           atomic_exchange_explicit(&slot_is_taken[slot], true, memory_order_relaxed))
        slot++;
    if (slot == MOST_ALLOCATIONS || size >> SLOT_SHIFT)
        return CUDA_ERROR_OUT_OF_MEMORY;
    allocation_object *allocation = fake_create(sizeof *allocation, ALLOCATION);
    allocation->device = current_device();
    allocation->memory.size = size;
    atomic_store_explicit(&slots[slot], allocation, memory_order_relaxed);
    *pointer = (CUdeviceptr)(slot + 1) << SLOT_SHIFT;
    return CUDA_SUCCESS;
}

static size_t offset_of(CUdeviceptr pointer) {
    return pointer & ((1ULL << SLOT_SHIFT) - 1);
}

static allocation_object *allocation_at(CUdeviceptr pointer) {
    const CUdeviceptr slot = (pointer >> SLOT_SHIFT) - 1;
    return slot < MOST_ALLOCATIONS ? atomic_load_explicit(&slots[slot], memory_order_relaxed)
                                   : NULL;
}

static CUresult release(CUdeviceptr pointer, const char *function) {
    allocation_object *allocation = allocation_at(pointer);
    if (!allocation || offset_of(pointer)) {
        fake_violate("only a live allocation may be freed");
        return CUDA_ERROR_INVALID_VALUE;
    }
    free(allocation->memory.bytes);
    fake_destroy(allocation);
    atomic_store_explicit(&slots[(pointer >> SLOT_SHIFT) - 1], NULL, memory_order_relaxed);
    atomic_store_explicit(&slot_is_taken[(pointer >> SLOT_SHIFT) - 1], false, memory_order_release);
    return injected(function);
}

CUresult cuMemAlloc(CUdeviceptr *pointer, size_t size) {
    MAY_FAIL_IN_CONTEXT();
    return size ? allocate(pointer, size) : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemFree(CUdeviceptr pointer) {
    return release(pointer, __func__);
}

CUresult cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *properties) {
    MAY_FAIL();
    if (fake.cuda.lacks_pools || properties->location.type != CU_MEM_LOCATION_TYPE_DEVICE)
        return CUDA_ERROR_NOT_SUPPORTED;
    *pool = fake_create(sizeof(int), POOL);
    trace.pool_bytes = properties->maxSize;
    return CUDA_SUCCESS;
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute what, void *value) {
    MAY_FAIL();
    return fake_is(pool, POOL) && what && value ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemPoolDestroy(CUmemoryPool pool) {
    fake_destroy(pool);
    return injected(__func__);
}

CUresult cuMemAllocAsync(CUdeviceptr *pointer, size_t size, CUstream stream) {
    MAY_FAIL_IN_CONTEXT();
    trace.stream_allocations++;
    return is_stream(stream) ? allocate(pointer, size) : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *pointer, size_t size, CUmemoryPool pool,
                                 CUstream stream) {
    MAY_FAIL_IN_CONTEXT();
    trace.stream_allocations++;
    return fake_is(pool, POOL) && is_stream(stream) ? allocate(pointer, size)
                                                    : CUDA_ERROR_INVALID_HANDLE;
}

CUresult cuMemFreeAsync(CUdeviceptr pointer, CUstream stream) {
    return is_stream(stream) ? release(pointer, __func__) : CUDA_ERROR_INVALID_HANDLE;
}

static CUresult copy(CUdeviceptr pointer, size_t size, const void *from, void *to) {
    allocation_object *allocation = allocation_at(pointer);
    return allocation && fake_copy(&allocation->memory, offset_of(pointer), size, from, to)
               ? CUDA_SUCCESS
               : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemcpyHtoD(CUdeviceptr pointer, const void *host, size_t size) {
    MAY_FAIL_IN_CONTEXT();
    return copy(pointer, size, host, NULL);
}

CUresult cuMemcpyDtoHAsync(void *host, CUdeviceptr pointer, size_t size, CUstream stream) {
    MAY_FAIL_IN_CONTEXT();
    return stream ? CUDA_ERROR_INVALID_HANDLE : copy(pointer, size, NULL, host);
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *what, void **answers,
                                CUdeviceptr pointer) {
    MAY_FAIL();
    const allocation_object *allocation = allocation_at(pointer);
    for (unsigned i = 0; i < count; i++) {
        if (what[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE)
            *(unsigned *)answers[i] = allocation ? CU_MEMORYTYPE_DEVICE : 0;
        else if (what[i] == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)
            *(int *)answers[i] = allocation ? allocation->device : 0;
        else
            return CUDA_ERROR_INVALID_VALUE;
    }
    return CUDA_SUCCESS;
}

CUresult cuPointerGetAttribute(void *answer, CUpointer_attribute what, CUdeviceptr pointer) {
    MAY_FAIL_IN_CONTEXT();
    const allocation_object *allocation = allocation_at(pointer);
    if (what != CU_POINTER_ATTRIBUTE_DEVICE_POINTER || !allocation ||
        (allocation->device != current_device() && !fake.cuda.has_peer_access))
        return CUDA_ERROR_INVALID_VALUE;
    *(CUdeviceptr *)answer = pointer;
    return CUDA_SUCCESS;
}

/* ---- Kernels. A function is its module. ---- */

CUresult cuModuleLoadData(CUmodule *loaded, const void *image) {
    MAY_FAIL_IN_CONTEXT();
    fake_code built;
    memcpy(&built, image, sizeof built);
    const int capability = fake.cuda.capabilities[current_device()];
    const long target = strtol(strchr(built.target, '_') + 1, NULL, 10);
    const bool is_ptx = strncmp(built.target, "sm_", 3) != 0;
    if (built.format != fake.binary_format)
        return CUDA_ERROR_INVALID_IMAGE;
    if (target > capability || (!is_ptx && target / 10 != capability / 10))
        return CUDA_ERROR_NO_BINARY_FOR_GPU;
    module_object *module = fake_create(sizeof *module, MODULE);
    module->code = built;
    *loaded = (CUmodule)module;
    return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule module) {
    fake_destroy(module);
    return injected(__func__);
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name) {
    MAY_FAIL_IN_CONTEXT();
    *function = (CUfunction)module;
    return name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute what, CUfunction function) {
    MAY_FAIL_IN_CONTEXT();
    const fake_code *built = &((module_object *)function)->code;
    if (what == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)
        *value = fake_group_limit(built);
    else if (what == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
        *value = FAKE_LOCAL_BYTES - fake_own_local_bytes(built);
    else
        return CUDA_ERROR_INVALID_VALUE;
    return CUDA_SUCCESS;
}

static CUresult launch(const CUlaunchConfig *config, CUfunction function, bool has_arguments) {
    if (!is_stream(config->hStream) || !fake_is(function, MODULE))
        return CUDA_ERROR_INVALID_HANDLE;
    if (config->gridDimX > INT32_MAX || !has_arguments ||
        config->gridDimY * config->gridDimZ * config->blockDimY * config->blockDimZ != 1)
        return CUDA_ERROR_INVALID_VALUE;
    return fake_launch(&((module_object *)function)->code, config->gridDimX, config->blockDimX,
                       config->sharedMemBytes)
               ? CUDA_SUCCESS
               : CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
}

CUresult cuLaunchKernel(CUfunction function, unsigned groups, unsigned groups_y, unsigned groups_z,
                        unsigned size, unsigned size_y, unsigned size_z, unsigned local_bytes,
                        CUstream stream, void **arguments, void **extra) {
    MAY_FAIL_IN_CONTEXT();
    const CUlaunchConfig config = {groups, groups_y,    groups_z, size, size_y,
                                   size_z, local_bytes, stream,   NULL, 0};
    return launch(&config, function, arguments && !extra);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **arguments,
                          void **extra) {
    MAY_FAIL_IN_CONTEXT();
    return launch(config, function, arguments && !extra);
}
