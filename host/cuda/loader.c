#include "loader.h"

#include "compiler.h"
#include "error.h"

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
        return NNPOOL_INVALID;
    case CUDA_ERROR_NOT_SUPPORTED:
        return NNPOOL_UNSUPPORTED;
    default:
        return NNPOOL_DEVICE_ERROR;
    }
}

nnpool_status nnp_cuda_check(CUresult code, const char *function) {
    if (code == CUDA_SUCCESS)
        return NNPOOL_OK;
    const char *name = NULL;
    const char *meaning = NULL;
    nnp_cu.cuGetErrorName(code, &name);
    nnp_cu.cuGetErrorString(code, &meaning);
    return NNP_FAIL(status_of(code), "%s failed with %s (%d): %s", function,
                    name ? name : "an error", (int)code, meaning ? meaning : "unknown");
}

static int attribute(CUdevice device, CUdevice_attribute what) {
    int value = 0;
    nnp_cu.cuDeviceGetAttribute(&value, what, device);
    return value;
}

static nnpool_status describe(int number, int driver, int nvrtc, nnp_device *device) {
    CUdevice id;
    size_t memory_bytes = 0;
    NNP_TRY(NNP_CU(cuDeviceGet, &id, number));
    NNP_TRY(NNP_CU(cuDeviceTotalMem, &memory_bytes, id));
    const int compute_units = attribute(id, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    *device = (nnp_device){
        .info = {.backend = NNPOOL_CUDA,
                 .is_gpu = 1,
                 .has_f64 = 1,
                 .compute_units = compute_units,
                 .memory_bytes = memory_bytes,
                 .cache_bytes = (uint64_t)attribute(id, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)},
        .limits = {.group_size = attribute(id, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
                   .local_bytes = attribute(id, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK),
                   .compute_units = compute_units,
                   .ptx = 10 * attribute(id, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                          attribute(id, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)},
        .discrete = !attribute(id, CU_DEVICE_ATTRIBUTE_INTEGRATED),
        .handle = id,
        .vendor = "NVIDIA"};
    NNP_TRY(NNP_CU(cuDeviceGetName, device->name, sizeof device->name, id));
    (void)snprintf(device->selector, sizeof device->selector, "cuda:%d", number);
    (void)snprintf(device->driver, sizeof device->driver, "CUDA %d.%d, NVRTC %d.%d, sm_%d",
                   driver / 1000, driver % 1000 / 10, nvrtc / 1000, nvrtc % 1000 / 10,
                   device->limits.ptx);
    nnp_link_device_strings(device);
    return NNPOOL_OK;
}

#define SYMBOL(function) {NNP_SYMBOL_NAME(function), offsetof(nnp_cuda_api, function)},

static nnpool_status load_and_describe(void) {
    static const nnp_symbol symbols[] = {NNP_CUDA_FUNCTIONS(SYMBOL)};
    if (!nnp_load_library(NNP_CUDA_LIBRARY, symbols, sizeof symbols / sizeof *symbols, &nnp_cu))
        return NNP_FAIL(NNPOOL_NO_DEVICE, "its driver did not load: %s", nnpool_last_error());
    int driver = 0;
    int nvrtc = 0;
    int count = 0;
    NNP_TRY(NNP_CU(cuInit, 0));
    NNP_TRY(NNP_CU(cuDriverGetVersion, &driver));
    NNP_REQUIRE(driver >= OLDEST_DRIVER, "its driver is for CUDA %d, and nnpool needs 12 or later",
                driver / 1000);
    NNP_TRY(NNP_CU(cuDeviceGetCount, &count));
    NNP_REQUIRE(count > 0, "its driver finds no GPU");
    NNP_TRY(nnp_nvrtc_load(driver / 1000, &nvrtc));
    for (int i = 0; i < count && i < MOST_DEVICES; i++, found.count++)
        NNP_TRY(describe(i, driver, nvrtc, &found.devices[i]));
    return NNPOOL_OK;
}

static void find_devices(void) {
    if (load_and_describe() != NNPOOL_OK)
        (void)snprintf(found.why_none, sizeof found.why_none, "%s", nnpool_last_error());
}

nnpool_status nnp_cuda_list(const nnp_device **devices, size_t *count) {
    static nnp_once once = NNP_ONCE_INIT;
    nnp_run_once(&once, find_devices);
    *devices = found.devices;
    *count = found.count;
    return found.count ? NNPOOL_OK
                       : NNP_FAIL(NNPOOL_NO_DEVICE, "CUDA is absent: %s", found.why_none);
}
