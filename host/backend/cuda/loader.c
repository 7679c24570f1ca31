#include "loader.h"

#include "base/error.h"
#include "compiler.h"

#include <limits.h>
#include <stdio.h>

enum { MOST_DEVICES = 64, OLDEST_DRIVER = 12000 };

nnp_cuda_api nnp_cu;

static struct {
    nnp_device devices[MOST_DEVICES];
    size_t count;
    char why_none[512];
} found;

static nnpool_status status_of(CUresult code) {
    switch (code) {
    case CUDA_ERROR_OUT_OF_MEMORY:
        return NNPOOL_OUT_OF_MEMORY;
    case CUDA_ERROR_INVALID_HANDLE:
    case CUDA_ERROR_INVALID_CONTEXT:
    case CUDA_ERROR_CONTEXT_IS_DESTROYED:
    case CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED:
    case CUDA_ERROR_STREAM_CAPTURE_INVALIDATED:
    case CUDA_ERROR_STREAM_CAPTURE_IMPLICIT:
        return NNPOOL_INVALID;
    case CUDA_ERROR_DEVICE_UNAVAILABLE: /* another process has it to itself */
        return NNPOOL_NO_DEVICE;
    case CUDA_ERROR_INVALID_IMAGE:
    case CUDA_ERROR_NO_BINARY_FOR_GPU:
    case CUDA_ERROR_INVALID_PTX:
    case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
    case CUDA_ERROR_JIT_COMPILER_NOT_FOUND:
        return NNPOOL_COMPILE_FAILED;
    case CUDA_ERROR_NOT_SUPPORTED:
        return NNPOOL_UNSUPPORTED;
    default:
        return NNPOOL_DEVICE_ERROR;
    }
}

nnpool_status nnp_cuda_fail(CUresult code, const char *function) {
    const char *name = NULL;
    const char *meaning = NULL;
    nnp_cu.cuGetErrorName(code, &name);
    nnp_cu.cuGetErrorString(code, &meaning);
    return NNP_FAIL(status_of(code), "%s failed with %s (%d): %s", function,
                    name ? name : "an error", (int)code, meaning ? meaning : "unknown");
}

#define ASK(id, what, answer) NNP_CU(cuDeviceGetAttribute, answer, CU_DEVICE_ATTRIBUTE_##what, id)

static nnpool_status describe(int number, nnp_device *device) {
    CUdevice id;
    NNP_TRY(NNP_CU(cuDeviceGet, &id, number));
    *device = (nnp_device){.info = {.backend = NNPOOL_CUDA, .is_gpu = 1, .has_f64 = 1},
                           .compile_options = NNP_NVRTC_OPTIONS,
                           .number = number,
                           .handle = id,
                           .vendor = "NVIDIA"};
    size_t memory_bytes;
    int cache_bytes, major, minor, integrated;
    NNP_TRY(NNP_CU(cuDeviceGetName, device->name, sizeof device->name - 1, id));
    NNP_TRY(NNP_CU(cuDeviceTotalMem, &memory_bytes, id));
    NNP_TRY(ASK(id, MAX_THREADS_PER_BLOCK, &device->limits.group_size));
    NNP_TRY(ASK(id, MAX_SHARED_MEMORY_PER_BLOCK, &device->limits.local_bytes));
    NNP_TRY(ASK(id, MULTIPROCESSOR_COUNT, &device->limits.compute_units));
    NNP_TRY(ASK(id, L2_CACHE_SIZE, &cache_bytes));
    NNP_TRY(ASK(id, COMPUTE_CAPABILITY_MAJOR, &major));
    NNP_TRY(ASK(id, COMPUTE_CAPABILITY_MINOR, &minor));
    NNP_TRY(ASK(id, INTEGRATED, &integrated));
    device->info.compute_units = device->limits.compute_units;
    device->info.memory_bytes = memory_bytes;
    device->info.cache_bytes = (uint64_t)cache_bytes;
    device->limits.compute_capability = 10 * major + minor;
    device->limits.inline_ptx = true;
    device->discrete = !integrated;
    device->maker = "nvidia";
    (void)snprintf(device->selector, sizeof device->selector, "cuda:%d", number);
    return NNPOOL_OK;
}

#define SYMBOL(function) {NNP_SYMBOL_NAME(function), offsetof(nnp_cuda_api, function)},

static nnpool_status load_driver(int *version, int *device_count) {
    static const nnp_symbol symbols[] = {NNP_CUDA_FUNCTIONS(SYMBOL)};
    if (!nnp_load_library(NNP_CUDA_LIBRARY, symbols, sizeof symbols / sizeof *symbols, &nnp_cu))
        return NNP_FAIL(NNPOOL_NO_DEVICE, "its driver did not load: %s", nnpool_last_error());
    NNP_TRY(NNP_CU(cuInit, 0));
    NNP_TRY(NNP_CU(cuDriverGetVersion, version));
    NNP_REQUIRE(*version >= OLDEST_DRIVER,
                "its driver is for CUDA %d, and nnpool needs 12 or later", *version / 1000);
    NNP_TRY(NNP_CU(cuDeviceGetCount, device_count));
    NNP_REQUIRE(*device_count > 0, "its driver finds no GPU");
    return NNPOOL_OK;
}

/* Each major version drops old GPUs, for which an older NVRTC may be installed too. */
static nnpool_status load_nvrtc(int driver, int oldest_capability, int *version) {
    NNP_TRY(nnp_nvrtc_load(driver / 1000, version));
    while (!nnp_nvrtc_target(oldest_capability) &&
           nnp_nvrtc_load(*version / 1000 - 1, version) == NNPOOL_OK)
        continue;
    return NNPOOL_OK;
}

/* `nvrtc` is its version, or 0 if it does not serve the GPU. */
static void list_device(const nnp_device *gpu, int driver, int nvrtc) {
    nnp_device *device = &found.devices[found.count++];
    char compiler[32] = "no NVRTC";
    if (nvrtc)
        (void)snprintf(compiler, sizeof compiler, "NVRTC %d.%d", NNP_MAJOR_AND_MINOR(nvrtc));
    *device = *gpu;
    device->why_no_compiler = nvrtc ? NULL : found.why_none;
    (void)snprintf(device->driver, sizeof device->driver, "CUDA %d.%d, %s, sm_%d",
                   NNP_MAJOR_AND_MINOR(driver), compiler, device->limits.compute_capability);
    nnp_link_device_strings(device);
}

/* A GPU that cannot be described is passed over, and the others keep CUDA's numbers. The thread's
 * message says why there is none, or why one has no compiler. */
static void list_usable_devices(void) {
    static nnp_device gpus[MOST_DEVICES];
    int driver, nvrtc, count, described = 0, oldest_capability = INT_MAX;
    if (load_driver(&driver, &count) != NNPOOL_OK)
        return;
    for (int number = 0; number < count && number < MOST_DEVICES; number++) {
        if (describe(number, &gpus[described]) == NNPOOL_OK)
            oldest_capability =
                (int)lesser(oldest_capability, gpus[described++].limits.compute_capability);
    }
    const bool has_nvrtc = described && load_nvrtc(driver, oldest_capability, &nvrtc) == NNPOOL_OK;
    for (const nnp_device *gpu = gpus; has_nvrtc && gpu < gpus + described; gpu++) {
        if (nnp_nvrtc_target(gpu->limits.compute_capability))
            list_device(gpu, driver, nvrtc);
    }
    for (const nnp_device *gpu = gpus; gpu < gpus + described; gpu++) {
        if (has_nvrtc && nnp_nvrtc_target(gpu->limits.compute_capability))
            continue;
        if (has_nvrtc)
            nnp_set_message("NVRTC %d.%d does not compile for %s (sm_%d); NNPOOL_NVRTC can name "
                            "an older one",
                            NNP_MAJOR_AND_MINOR(nvrtc), gpu->name, gpu->limits.compute_capability);
        list_device(gpu, driver, 0);
    }
}

static void find_devices(void) {
    list_usable_devices();
    (void)snprintf(found.why_none, sizeof found.why_none, "CUDA is absent: %s",
                   nnpool_last_error());
}

nnpool_status nnp_cuda_list(const nnp_device **devices, size_t *count) {
    static nnp_once once = NNP_ONCE_INIT;
    nnp_run_once(&once, find_devices);
    *devices = found.devices;
    *count = found.count;
    return found.count ? NNPOOL_OK : NNP_FAIL(NNPOOL_NO_DEVICE, "%s", found.why_none);
}
