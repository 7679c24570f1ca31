/* The fake ICD loader's contexts, queues and buffers. */
#include "opencl.h"

#include <stdlib.h>

typedef struct buffer_object {
    object base;
    cl_mem_flags flags;
    cl_mem_object_type type;
    void *host;
    fake_memory memory;
} buffer_object;

static void hold(object *held) {
    atomic_fetch_add_explicit(&held->references, 1, memory_order_relaxed);
}

static void drop(object *dropped) {
    while (dropped && atomic_fetch_sub(&dropped->references, 1) == 1) {
        object *context = (object *)dropped->context;
        if (dropped->tag == BUFFER)
            free(((buffer_object *)dropped)->memory.bytes);
        fake_destroy(dropped);
        dropped = context;
    }
}

void *create_object(size_t size, int tag, cl_context context, cl_int *code) {
    if (*code == CL_SUCCESS && tag != CONTEXT && !fake_is(context, CONTEXT))
        *code = CL_INVALID_CONTEXT;
    if (*code != CL_SUCCESS)
        return NULL;
    object *made = fake_create(size, tag);
    made->context = context;
    hold(made);
    if (context)
        hold((object *)context);
    return made;
}

cl_int release_object(void *handle, int tag, const char *function) {
    if (fake_is(handle, tag))
        drop(handle);
    else
        fake_violate("only a live object may be released");
    return injected(function);
}

static cl_int retain_object(void *handle, const char *function) {
    const cl_int code = injected(function);
    if (code == CL_SUCCESS)
        hold(handle);
    return code;
}

cl_context clCreateContext(const cl_context_properties *properties, cl_uint num_devices,
                           const cl_device_id *devices,
                           void (*notify)(const char *, const void *, size_t, void *),
                           void *user_data, cl_int *code) {
    const bool valid = properties && num_devices && devices && (notify || !user_data);
    *code = valid ? injected(__func__) : CL_INVALID_VALUE;
    return create_object(sizeof(object), CONTEXT, NULL, code);
}

cl_int clRetainContext(cl_context context) {
    return retain_object(context, __func__);
}

cl_int clReleaseContext(cl_context context) {
    return release_object(context, CONTEXT, __func__);
}

cl_command_queue clCreateCommandQueue(cl_context context, cl_device_id device,
                                      cl_command_queue_properties properties, cl_int *code) {
    *code = injected(__func__);
    queue_object *queue = create_object(sizeof *queue, QUEUE, context, code);
    if (queue) {
        queue->device = device;
        queue->properties = properties;
    }
    return (cl_command_queue)queue;
}

cl_int clRetainCommandQueue(cl_command_queue queue) {
    return retain_object(queue, __func__);
}

cl_int clReleaseCommandQueue(cl_command_queue queue) {
    return release_object(queue, QUEUE, __func__);
}

cl_int clGetCommandQueueInfo(cl_command_queue handle, cl_command_queue_info what, size_t room,
                             void *value, size_t *size) {
    MAY_FAIL();
    const queue_object *queue = (queue_object *)handle;
    const reply to = {room, value, size};
    return !fake_is(queue, QUEUE)        ? CL_INVALID_COMMAND_QUEUE
           : what == CL_QUEUE_CONTEXT    ? ANSWER(to, cl_context, queue->base.context)
           : what == CL_QUEUE_DEVICE     ? ANSWER(to, cl_device_id, queue->device)
           : what == CL_QUEUE_PROPERTIES ? ANSWER(to, cl_bitfield, queue->properties)
                                         : CL_INVALID_VALUE;
}

static cl_int flush(cl_command_queue queue) {
    trace.unflushed = false;
    return fake_is(queue, QUEUE) ? CL_SUCCESS : CL_INVALID_COMMAND_QUEUE;
}

cl_int clFlush(cl_command_queue queue) {
    MAY_FAIL();
    return flush(queue);
}

cl_int clFinish(cl_command_queue queue) {
    MAY_FAIL();
    trace.barrier_after = trace.launches;
    return flush(queue);
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host,
                      cl_int *code) {
    *code = !host != !(flags & CL_MEM_USE_HOST_PTR) ? CL_INVALID_HOST_PTR
            : size                                  ? injected(__func__)
                                                    : CL_INVALID_BUFFER_SIZE;
    buffer_object *buffer = create_object(sizeof *buffer, BUFFER, context, code);
    if (buffer) {
        buffer->flags = flags;
        buffer->host = host;
        buffer->type = fake.opencl.makes_images ? CL_MEM_OBJECT_IMAGE2D : CL_MEM_OBJECT_BUFFER;
        buffer->memory.size = size;
    }
    return (cl_mem)buffer;
}

cl_int clReleaseMemObject(cl_mem buffer) {
    return release_object(buffer, BUFFER, __func__);
}

cl_int clGetMemObjectInfo(cl_mem handle, cl_mem_info what, size_t room, void *value, size_t *size) {
    MAY_FAIL();
    const buffer_object *buffer = (buffer_object *)handle;
    const reply to = {room, value, size};
    return !fake_is(buffer, BUFFER)              ? CL_INVALID_MEM_OBJECT
           : what == CL_MEM_CONTEXT              ? ANSWER(to, cl_context, buffer->base.context)
           : what == CL_MEM_TYPE                 ? ANSWER(to, cl_mem_object_type, buffer->type)
           : what == CL_MEM_SIZE                 ? ANSWER(to, size_t, buffer->memory.size)
           : what == CL_MEM_FLAGS                ? ANSWER(to, cl_mem_flags, buffer->flags)
           : what == CL_MEM_HOST_PTR             ? ANSWER(to, void *, buffer->host)
           : what == CL_MEM_ASSOCIATED_MEMOBJECT ? ANSWER(to, cl_mem, NULL)
                                                 : CL_INVALID_VALUE;
}

void spoil_buffer(cl_mem handle) {
    fake_memory *memory = &((buffer_object *)handle)->memory;
    for (size_t i = 0; memory->bytes && i < memory->size; i++)
        memory->bytes[i] = 0x40;
}

static cl_int copy(cl_command_queue queue, cl_mem handle, size_t offset, size_t size,
                   const void *from, void *to) {
    buffer_object *buffer = (buffer_object *)handle;
    if (!fake_is(buffer, BUFFER))
        return CL_INVALID_MEM_OBJECT;
    if (queue == trace.forbidden_queue)
        fake_violate("a self-test must keep off the caller's queue");
    trace.copy_queue = queue;
    return fake_copy(&buffer->memory, offset, size, from, to) ? flush(queue) : CL_INVALID_VALUE;
}

/* These two serve only blocking copies without events. */

cl_int clEnqueueReadBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                           size_t size, void *host, cl_uint wait_count, const cl_event *wait_list,
                           cl_event *event) {
    MAY_FAIL();
    return blocking && !wait_count && !wait_list && !event
               ? copy(queue, buffer, offset, size, NULL, host)
               : CL_INVALID_VALUE;
}

cl_int clEnqueueWriteBuffer(cl_command_queue queue, cl_mem buffer, cl_bool blocking, size_t offset,
                            size_t size, const void *host, cl_uint wait_count,
                            const cl_event *wait_list, cl_event *event) {
    MAY_FAIL();
    return blocking && !wait_count && !wait_list && !event
               ? copy(queue, buffer, offset, size, host, NULL)
               : CL_INVALID_VALUE;
}
