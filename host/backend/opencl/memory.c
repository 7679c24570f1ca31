#include "memory.h"

#include <inttypes.h>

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

void nnp_opencl_free(nnp_session *session, void *memory) {
    (void)session;
    nnp_cl.clReleaseMemObject(memory);
}

nnpool_status nnp_opencl_locate(nnp_session *session, void *stream, const char *name, void *memory,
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

nnpool_status nnp_opencl_upload(nnp_session *session, void *memory, size_t offset, const void *host,
                                size_t bytes) {
    NNP_TRY(NNP_CL(clEnqueueBarrierWithWaitList, session->native_stream, 0, NULL, NULL));
    NNP_TRY(NNP_CL(clEnqueueWriteBuffer, session->native_stream, memory, CL_TRUE, offset, bytes,
                   host, 0, NULL, NULL));
    /* A blocking write promises only that `host` has been read. */
    return NNP_CL(clFinish, session->native_stream);
}

nnpool_status nnp_opencl_download(nnp_session *session, void *stream, void *memory, size_t offset,
                                  void *host, size_t bytes) {
    cl_command_queue queue = nnp_opencl_queue(session, stream);
    NNP_TRY(NNP_CL(clEnqueueBarrierWithWaitList, queue, 0, NULL, NULL));
    return NNP_CL(clEnqueueReadBuffer, queue, memory, CL_TRUE, offset, bytes, host, 0, NULL, NULL);
}
