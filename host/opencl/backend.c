/* The OpenCL back end's sessions and memory, and its table. */
#include "error.h"
#include "kernels.h"

#include <inttypes.h>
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

nnpool_status nnp_opencl_alloc(nnp_session *session, size_t bytes, void **memory) {
    /* Some drivers accept any size, and fail or wrap around at the buffer's use. */
    const nnp_device *device = &session->device;
    if (bytes > device->largest_buffer)
        return NNP_FAIL(NNPOOL_OUT_OF_MEMORY,
                        "cannot allocate %zu bytes: %s has %" PRIu64 ", and at most %" PRIu64
                        " in one buffer",
                        bytes, device->name, device->info.memory_bytes, device->largest_buffer);
    cl_int code;
    *memory = nnp_cl.clCreateBuffer(session->native_context, CL_MEM_READ_WRITE, bytes, NULL, &code);
    const nnpool_status status = nnp_opencl_check(code, "clCreateBuffer");
    if (status == NNPOOL_OK)
        return NNPOOL_OK;
    return NNP_FAIL(code == CL_OUT_OF_RESOURCES ? NNPOOL_OUT_OF_MEMORY : status,
                    "cannot allocate %zu bytes: %s", bytes, nnpool_last_error());
}

static void free_memory(nnp_session *session, void *memory) {
    (void)session;
    nnp_cl.clReleaseMemObject(memory);
}

static nnpool_status locate(nnp_session *session, void *stream, const char *name, void *memory,
                            nnp_location *location) {
    (void)stream;
    cl_context context = NULL;
    cl_mem parent = NULL;
    size_t size = 0;
    size_t origin = 0;
    void *host = NULL;
    cl_mem_flags flags = 0;
    cl_mem_object_type type = 0;
    const cl_int code =
        nnp_cl.clGetMemObjectInfo(memory, CL_MEM_CONTEXT, sizeof(cl_context), &context, NULL);
    if (code != CL_INVALID_MEM_OBJECT)
        NNP_TRY(nnp_opencl_check(code, "clGetMemObjectInfo"));
    NNP_REQUIRE(context == session->native_context,
                "%s.memory is not a cl_mem of this OpenCL context", name);
    NNP_TRY(NNP_CL(clGetMemObjectInfo, memory, CL_MEM_TYPE, sizeof type, &type, NULL));
    NNP_REQUIRE(type == CL_MEM_OBJECT_BUFFER, "%s.memory is an image or a pipe, not a buffer",
                name);
    NNP_TRY(NNP_CL(clGetMemObjectInfo, memory, CL_MEM_SIZE, sizeof size, &size, NULL));
    NNP_TRY(NNP_CL(clGetMemObjectInfo, memory, CL_MEM_FLAGS, sizeof flags, &flags, NULL));
    if (flags & CL_MEM_USE_HOST_PTR)
        NNP_TRY(NNP_CL(clGetMemObjectInfo, memory, CL_MEM_HOST_PTR, sizeof host, &host, NULL));
    NNP_TRY(NNP_CL(clGetMemObjectInfo, memory, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof(cl_mem), &parent,
                   NULL));
    if (parent)
        NNP_TRY(NNP_CL(clGetMemObjectInfo, memory, CL_MEM_OFFSET, sizeof origin, &origin, NULL));
    /* A buffer is well aligned. Host memory that it wraps need not be, and a device may work on
     * that or on an aligned copy. */
    *location = (nnp_location){.space = (uintptr_t)(parent ? parent : memory),
                               .address = origin,
                               .bytes = size,
                               .skew = (int)((uintptr_t)host % 16),
                               .read_only = (flags & CL_MEM_READ_ONLY) != 0,
                               .write_only = (flags & CL_MEM_WRITE_ONLY) != 0};
    return NNPOOL_OK;
}

/* The barrier keeps a copy behind earlier work on an out-of-order queue. */

static nnpool_status upload(nnp_session *session, void *memory, size_t offset, const void *host,
                            size_t bytes) {
    NNP_TRY(NNP_CL(clEnqueueBarrierWithWaitList, session->native_stream, 0, NULL, NULL));
    NNP_TRY(NNP_CL(clEnqueueWriteBuffer, session->native_stream, memory, CL_TRUE, offset, bytes,
                   host, 0, NULL, NULL));
    /* A blocking write promises only that `host` has been read. */
    return NNP_CL(clFinish, session->native_stream);
}

static nnpool_status download(nnp_session *session, void *stream, void *memory, size_t offset,
                              void *host, size_t bytes) {
    cl_command_queue queue = nnp_opencl_queue(session, stream);
    NNP_TRY(NNP_CL(clEnqueueBarrierWithWaitList, queue, 0, NULL, NULL));
    return NNP_CL(clEnqueueReadBuffer, queue, memory, CL_TRUE, offset, bytes, host, 0, NULL, NULL);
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
                                        .free = free_memory,
                                        .locate = locate,
                                        .upload = upload,
                                        .download = download,
                                        .wait = wait_for_stream,
                                        .compile = nnp_opencl_compile,
                                        .load = nnp_opencl_load,
                                        .unload = nnp_opencl_unload,
                                        .group_limit = nnp_opencl_group_limit,
                                        .local_limit = nnp_opencl_local_limit,
                                        .submit = nnp_opencl_submit,
                                        .open_aside = open_aside};
