/* The OpenCL ICD loader, opened at run time, and its devices. */
#ifndef NNP_OPENCL_LOADER_H
#define NNP_OPENCL_LOADER_H

#include "backend/backend.h"
#include "base/platform.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#define NNP_OPENCL_FUNCTIONS(X)     \
    X(clGetPlatformIDs)             \
    X(clGetPlatformInfo)            \
    X(clGetDeviceIDs)               \
    X(clGetDeviceInfo)              \
    X(clCreateContext)              \
    X(clReleaseContext)             \
    X(clRetainContext)              \
    X(clCreateCommandQueue)         \
    X(clRetainCommandQueue)         \
    X(clReleaseCommandQueue)        \
    X(clGetCommandQueueInfo)        \
    X(clFlush)                      \
    X(clFinish)                     \
    X(clCreateBuffer)               \
    X(clReleaseMemObject)           \
    X(clGetMemObjectInfo)           \
    X(clEnqueueReadBuffer)          \
    X(clEnqueueWriteBuffer)         \
    X(clCreateProgramWithSource)    \
    X(clCreateProgramWithBinary)    \
    X(clBuildProgram)               \
    X(clGetProgramInfo)             \
    X(clGetProgramBuildInfo)        \
    X(clReleaseProgram)             \
    X(clCreateKernel)               \
    X(clGetKernelWorkGroupInfo)     \
    X(clSetKernelArg)               \
    X(clReleaseKernel)              \
    X(clEnqueueNDRangeKernel)       \
    X(clEnqueueMarkerWithWaitList)  \
    X(clEnqueueBarrierWithWaitList) \
    X(clReleaseEvent)

typedef struct nnp_opencl_api {
    NNP_OPENCL_FUNCTIONS(NNP_FUNCTION_POINTER)
} nnp_opencl_api;

/* Filled once nnp_opencl_list() has succeeded. */
extern nnp_opencl_api nnp_cl;

nnpool_status nnp_opencl_list(const nnp_device **devices, size_t *count);

/* Also serves a caller's sub-device, which is in no list. Refuses one that cannot run nnpool. */
nnpool_status nnp_opencl_describe(cl_device_id id, nnp_device *device);

/* A device's limits leave so much local memory to what a compiler may add to a kernel. */
enum { NNP_OPENCL_SPARE_LOCAL_BYTES = 64 };

/* Turns an OpenCL function's error into a status and a message. */
nnpool_status nnp_opencl_fail(cl_int code, const char *function);

static inline nnpool_status nnp_opencl_check(cl_int code, const char *function) {
    return code == CL_SUCCESS ? NNPOOL_OK : nnp_opencl_fail(code, function);
}

static inline cl_device_id nnp_opencl_device(const nnp_session *session) {
    return (cl_device_id)session->device.handle;
}

static inline cl_command_queue nnp_opencl_queue(const nnp_session *session, void *stream) {
    return stream ? stream : session->native_stream;
}

#define NNP_CL(function, ...) nnp_opencl_check(nnp_cl.function(__VA_ARGS__), #function)

#endif
