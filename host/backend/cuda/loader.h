/* The CUDA driver, opened at run time, and its devices. */
#ifndef NNP_CUDA_LOADER_H
#define NNP_CUDA_LOADER_H

#include "backend/backend.h"
#include "base/platform.h"

#include <cuda.h>

#define NNP_CUDA_FUNCTIONS(X)            \
    X(cuInit)                            \
    X(cuDriverGetVersion)                \
    X(cuGetErrorName)                    \
    X(cuGetErrorString)                  \
    X(cuDeviceGetCount)                  \
    X(cuDeviceGet)                       \
    X(cuDeviceGetName)                   \
    X(cuDeviceGetAttribute)              \
    X(cuDeviceTotalMem)                  \
    X(cuDevicePrimaryCtxRetain)          \
    X(cuDevicePrimaryCtxRelease)         \
    X(cuCtxGetCurrent)                   \
    X(cuCtxPushCurrent)                  \
    X(cuCtxPopCurrent)                   \
    X(cuCtxGetDevice)                    \
    X(cuStreamSynchronize)               \
    X(cuStreamIsCapturing)               \
    X(cuStreamWaitEvent)                 \
    X(cuEventCreate)                     \
    X(cuEventRecord)                     \
    X(cuEventDestroy)                    \
    X(cuThreadExchangeStreamCaptureMode) \
    X(cuMemAlloc)                        \
    X(cuMemFree)                         \
    X(cuMemcpyHtoD)                      \
    X(cuMemcpyDtoHAsync)                 \
    X(cuPointerGetAttribute)             \
    X(cuPointerGetAttributes)            \
    X(cuMemPoolCreate)                   \
    X(cuMemPoolSetAttribute)             \
    X(cuMemPoolDestroy)                  \
    X(cuMemAllocFromPoolAsync)           \
    X(cuMemAllocAsync)                   \
    X(cuMemFreeAsync)                    \
    X(cuModuleLoadData)                  \
    X(cuModuleGetFunction)               \
    X(cuModuleUnload)                    \
    X(cuFuncGetAttribute)                \
    X(cuLaunchKernel)                    \
    X(cuLaunchKernelEx)

typedef struct nnp_cuda_api {
    NNP_CUDA_FUNCTIONS(NNP_FUNCTION_POINTER)
} nnp_cuda_api;

/* Filled once nnp_cuda_list() has succeeded. */
extern nnp_cuda_api nnp_cu;

nnpool_status nnp_cuda_list(const nnp_device **devices, size_t *count);

/* Turns a driver function's error into a status and a message. */
nnpool_status nnp_cuda_fail(CUresult code, const char *function);

static inline nnpool_status nnp_cuda_check(CUresult code, const char *function) {
    return code == CUDA_SUCCESS ? NNPOOL_OK : nnp_cuda_fail(code, function);
}

#define NNP_CU(function, ...) nnp_cuda_check(nnp_cu.function(__VA_ARGS__), #function)

#endif
