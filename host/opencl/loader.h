/* The OpenCL ICD loader, opened at run time, and its devices. */
#ifndef NNP_OPENCL_LOADER_H
#define NNP_OPENCL_LOADER_H

#include "backend.h"
#include "platform.h"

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
    X(clGetKernelInfo)              \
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

/* Also serves a caller's sub-device, which is in no list. */
nnpool_status nnp_opencl_describe(cl_device_id id, nnp_device *device);

/* Turns what an OpenCL function returned into a status and a message. */
nnpool_status nnp_opencl_check(cl_int code, const char *function);

#define NNP_CL(function, ...) nnp_opencl_check(nnp_cl.function(__VA_ARGS__), #function)

#endif
