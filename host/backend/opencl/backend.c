/* The OpenCL back end's sessions, and its table. */
#include "base/error.h"
#include "kernels.h"
#include "memory.h"

#include <stdlib.h>

static void close_session(nnp_session *session) {
    nnp_cl.clReleaseCommandQueue(session->native_stream);
    nnp_cl.clReleaseContext(session->native_context);
    free(session);
}

static nnpool_status retain(cl_context context, cl_command_queue queue) {
    NNP_TRY(NNP_CL(clRetainContext, context));
    const nnpool_status status = NNP_CL(clRetainCommandQueue, queue);
    if (status != NNPOOL_OK)
        nnp_cl.clReleaseContext(context);
    return status;
}

static nnpool_status join_queue(void *queue, nnp_session **joined) {
    cl_context context;
    cl_device_id device;
    const cl_int code =
        nnp_cl.clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &context, NULL);
    NNP_REQUIRE(code != CL_INVALID_COMMAND_QUEUE, "queue = %p is not a cl_command_queue", queue);
    NNP_TRY(nnp_opencl_check(code, "clGetCommandQueueInfo"));
    NNP_TRY(
        NNP_CL(clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE, sizeof(cl_device_id), &device, NULL));
    nnp_session *session = malloc(sizeof *session);
    if (!session)
        return NNP_FAIL_NO_MEMORY("a context");
    session->backend = &nnp_opencl_backend;
    session->native_context = context;
    session->native_stream = queue;
    nnpool_status status = nnp_opencl_describe(device, &session->device);
    if (status == NNPOOL_OK)
        status = retain(context, queue);
    if (status == NNPOOL_OK)
        *joined = session;
    else
        free(session);
    return status;
}

static nnpool_status open_queue(cl_context context, cl_device_id device, nnp_session **session) {
    cl_int code;
    cl_command_queue queue = nnp_cl.clCreateCommandQueue(context, device, 0, &code);
    NNP_TRY(nnp_opencl_check(code, "clCreateCommandQueue"));
    const nnpool_status status = join_queue(queue, session);
    nnp_cl.clReleaseCommandQueue(queue);
    return status;
}

static nnpool_status open_device(const nnp_device *device, nnp_session **session) {
    cl_device_id id = (cl_device_id)device->handle;
    cl_platform_id platform;
    NNP_TRY(
        NNP_CL(clGetDeviceInfo, id, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform, NULL));
    const cl_context_properties properties[] = {CL_CONTEXT_PLATFORM,
                                                (cl_context_properties)platform, 0};
    cl_int code;
    cl_context context = nnp_cl.clCreateContext(properties, 1, &id, NULL, NULL, &code);
    NNP_TRY(nnp_opencl_check(code, "clCreateContext"));
    const nnpool_status status = open_queue(context, id, session);
    nnp_cl.clReleaseContext(context);
    return status;
}

static nnpool_status open_aside(nnp_session *session, nnp_session **aside) {
    return open_queue(session->native_context, nnp_opencl_device(session), aside);
}

static nnpool_status wait_for_stream(nnp_session *session, void *stream) {
    return NNP_CL(clFinish, nnp_opencl_queue(session, stream));
}

const nnp_backend nnp_opencl_backend = {.name = "opencl",
                                        .list = nnp_opencl_list,
                                        .open = open_device,
                                        .join = join_queue,
                                        .close = close_session,
                                        .alloc = nnp_opencl_alloc,
                                        .free = nnp_opencl_free,
                                        .locate = nnp_opencl_locate,
                                        .upload = nnp_opencl_upload,
                                        .download = nnp_opencl_download,
                                        .wait = wait_for_stream,
                                        .compile = nnp_opencl_compile,
                                        .load = nnp_opencl_load,
                                        .unload = nnp_opencl_unload,
                                        .group_limit = nnp_opencl_group_limit,
                                        .local_limit = nnp_opencl_local_limit,
                                        .submit = nnp_opencl_submit,
                                        .open_aside = open_aside};
