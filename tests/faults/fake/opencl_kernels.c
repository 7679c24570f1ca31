/* The fake ICD loader's programs, kernels and events. */
#include "opencl.h"

#include <stdio.h>
#include <string.h>

enum { MOST_ARGUMENTS = 16, LEAST_PARAMETER_BYTES = 1024, RESULT_ARGUMENT = 2 };

typedef struct program_object {
    object base;
    const char *source; /* borrowed until it is built */
    cl_device_id device;
    fake_code code;
    const char *log;
} program_object;

typedef struct kernel_object {
    object base;
    cl_device_id device;
    fake_code code;
    cl_mem result;
    struct {
        const fake_trace *setter; /* each thread has its own */
        size_t size;
        bool is_local;
    } arguments[MOST_ARGUMENTS];
} kernel_object;

typedef struct event_object {
    object base;
    int follows; /* so many of the trace's launches */
} event_object;

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **strings,
                                     const size_t *lengths, cl_int *code) {
    *code = count == 1 && !lengths ? injected(__func__) : CL_INVALID_VALUE;
    program_object *program = create_object(sizeof *program, PROGRAM, context, code);
    if (program)
        program->source = strings[0];
    return (cl_program)program;
}

cl_program clCreateProgramWithBinary(cl_context context, cl_uint num_devices,
                                     const cl_device_id *devices, const size_t *lengths,
                                     const unsigned char **binaries, cl_int *statuses,
                                     cl_int *code) {
    fake_code built = {.format = -1};
    if (num_devices == 1 && devices && lengths[0] == sizeof built)
        memcpy(&built, binaries[0], sizeof built);
    *code = built.format == fake.binary_format ? injected(__func__) : CL_INVALID_BINARY;
    if (statuses)
        statuses[0] = *code;
    program_object *program = create_object(sizeof *program, PROGRAM, context, code);
    if (program)
        program->code = built;
    return (cl_program)program;
}

cl_int clBuildProgram(cl_program handle, cl_uint num_devices, const cl_device_id *devices,
                      const char *options, void (*notify)(cl_program, void *), void *user_data) {
    MAY_FAIL();
    program_object *program = (program_object *)handle;
    if (num_devices != 1 || !options || notify || user_data)
        return CL_INVALID_VALUE;
    program->device = devices[0];
    snprintf(trace.options, sizeof trace.options, "%s", options);
    if (program->source)
        program->log = fake_build(program->source, "opencl", &program->code);
    return program->log ? CL_BUILD_PROGRAM_FAILURE : CL_SUCCESS;
}

cl_int clGetProgramBuildInfo(cl_program handle, cl_device_id device, cl_program_build_info what,
                             size_t room, void *value, size_t *size) {
    MAY_FAIL();
    const program_object *program = (program_object *)handle;
    if (device != program->device || what != CL_PROGRAM_BUILD_LOG || !program->log)
        return CL_INVALID_VALUE;
    return answer((reply){room, value, size}, program->log, strlen(program->log) + 1);
}

/* As in a context whose first device is another, for which nothing is built. */
cl_int clGetProgramInfo(cl_program handle, cl_program_info what, size_t room, void *value,
                        size_t *size) {
    MAY_FAIL();
    program_object *program = (program_object *)handle;
    const reply to = {room, value, size};
    const cl_device_id devices[] = {(cl_device_id)program, program->device};
    const size_t sizes[] = {0, sizeof program->code};
    if (what == CL_PROGRAM_DEVICES)
        return answer(to, devices, sizeof devices);
    if (what == CL_PROGRAM_BINARY_SIZES)
        return answer(to, sizes, sizeof sizes);
    if (what != CL_PROGRAM_BINARIES || room != 2 * sizeof(void *))
        return CL_INVALID_VALUE;
    if (((void **)value)[1])
        memcpy(((void **)value)[1], &program->code, sizeof program->code);
    return CL_SUCCESS;
}

cl_int clReleaseProgram(cl_program program) {
    return release_object(program, PROGRAM, __func__);
}

cl_kernel clCreateKernel(cl_program handle, const char *name, cl_int *code) {
    const program_object *program = (program_object *)handle;
    *code = !program->device || program->log ? CL_INVALID_PROGRAM_EXECUTABLE
            : !name                          ? CL_INVALID_VALUE
                                             : injected(__func__);
    kernel_object *kernel = create_object(sizeof *kernel, KERNEL, program->base.context, code);
    if (kernel) {
        kernel->device = program->device;
        kernel->code = program->code;
    }
    return (cl_kernel)kernel;
}

cl_int clGetKernelWorkGroupInfo(cl_kernel handle, cl_device_id device,
                                cl_kernel_work_group_info what, size_t room, void *value,
                                size_t *size) {
    MAY_FAIL();
    const kernel_object *kernel = (kernel_object *)handle;
    const reply to = {room, value, size};
    if (device != kernel->device)
        return CL_INVALID_DEVICE;
    if (what == CL_KERNEL_WORK_GROUP_SIZE)
        return ANSWER(to, size_t, (size_t)fake_group_limit(&kernel->code));
    return what == CL_KERNEL_LOCAL_MEM_SIZE
               ? ANSWER(to, cl_ulong, (cl_ulong)fake_own_local_bytes(&kernel->code))
               : CL_INVALID_VALUE;
}

cl_int clSetKernelArg(cl_kernel handle, cl_uint index, size_t size, const void *value) {
    MAY_FAIL();
    kernel_object *kernel = (kernel_object *)handle;
    if (index >= MOST_ARGUMENTS || size == 0)
        return size ? CL_INVALID_ARG_INDEX : CL_INVALID_ARG_SIZE;
    kernel->arguments[index].setter = &trace;
    kernel->arguments[index].size = size;
    kernel->arguments[index].is_local = !value;
    if (index == RESULT_ARGUMENT && value)
        kernel->result = *(const cl_mem *)value;
    return CL_SUCCESS;
}

cl_int clReleaseKernel(cl_kernel kernel) {
    return release_object(kernel, KERNEL, __func__);
}

cl_int clReleaseEvent(cl_event event) {
    return release_object(event, EVENT, __func__);
}

/* Sets how many launches a command with this wait list follows. */
static cl_int check_command(const queue_object *queue, cl_uint wait_count,
                            const cl_event *wait_list, const cl_event *event, int *follows) {
    if (!fake_is(queue, QUEUE))
        return CL_INVALID_COMMAND_QUEUE;
    if ((wait_count == 0) != (wait_list == NULL))
        return CL_INVALID_EVENT_WAIT_LIST;
    const bool in_order = !(queue->properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    *follows = in_order ? trace.launches : trace.barrier_after;
    for (cl_uint i = 0; i < wait_count; i++) {
        const event_object *awaited = (event_object *)wait_list[i];
        if (!fake_is(awaited, EVENT))
            return CL_INVALID_EVENT_WAIT_LIST;
        if (awaited->base.context != queue->base.context)
            return CL_INVALID_CONTEXT;
        if (event == &wait_list[i])
            fake_violate("a command's event must not be in its wait list");
        if (awaited->follows > *follows)
            *follows = awaited->follows;
    }
    return CL_SUCCESS;
}

static cl_int give_event(const queue_object *queue, int follows, cl_event *event) {
    cl_int code = CL_SUCCESS;
    trace.unflushed = true;
    if (!event)
        return code;
    event_object *made = create_object(sizeof *made, EVENT, queue->base.context, &code);
    made->follows = follows;
    *event = (cl_event)made;
    return code;
}

static unsigned checked_local_bytes(const kernel_object *kernel) {
    size_t local_bytes = 0, parameter_bytes = 0;
    for (int i = 0; i < MOST_ARGUMENTS && kernel->arguments[i].setter; i++) {
        if (kernel->arguments[i].setter != &trace)
            fake_violate("a kernel must be enqueued with the arguments of its own thread");
        *(kernel->arguments[i].is_local ? &local_bytes : &parameter_bytes) +=
            kernel->arguments[i].size;
    }
    if (parameter_bytes > LEAST_PARAMETER_BYTES)
        fake_violate("a kernel's arguments must fit the 1024 bytes that every device takes");
    return (unsigned)local_bytes;
}

cl_int clEnqueueNDRangeKernel(cl_command_queue handle, cl_kernel kernel_handle, cl_uint dimensions,
                              const size_t *offset, const size_t *work_items,
                              const size_t *group_size, cl_uint wait_count,
                              const cl_event *wait_list, cl_event *event) {
    MAY_FAIL();
    const queue_object *queue = (queue_object *)handle;
    const kernel_object *kernel = (kernel_object *)kernel_handle;
    int follows;
    const cl_int code = check_command(queue, wait_count, wait_list, event, &follows);
    if (code != CL_SUCCESS)
        return code;
    if (kernel->base.context != queue->base.context)
        return CL_INVALID_CONTEXT;
    if (kernel->device != queue->device)
        return CL_INVALID_PROGRAM_EXECUTABLE;
    if (dimensions != 1 || offset || *work_items % *group_size != 0)
        fake_violate("a grid must be whole groups along one dimension");
    if (!fake_launch(&kernel->code, *work_items / *group_size, (unsigned)*group_size,
                     checked_local_bytes(kernel)))
        return CL_OUT_OF_RESOURCES;
    if (handle == trace.forbidden_queue)
        fake_violate("a self-test must keep off the caller's queue");
    if (kernel->code.flawed && fake.flaw.miscompiled)
        spoil_buffer(kernel->result);
    trace.unordered += follows < trace.launches - 1;
    return give_event(queue, trace.launches, event);
}

static cl_int enqueue_marker(cl_command_queue handle, cl_uint wait_count, const cl_event *wait_list,
                             cl_event *event, bool is_barrier) {
    int follows;
    const cl_int code =
        check_command((queue_object *)handle, wait_count, wait_list, event, &follows);
    if (code != CL_SUCCESS)
        return code;
    follows = wait_count ? follows : trace.launches;
    if (is_barrier)
        trace.barrier_after = follows;
    return give_event((queue_object *)handle, follows, event);
}

cl_int clEnqueueMarkerWithWaitList(cl_command_queue queue, cl_uint wait_count,
                                   const cl_event *wait_list, cl_event *event) {
    MAY_FAIL();
    return enqueue_marker(queue, wait_count, wait_list, event, false);
}

cl_int clEnqueueBarrierWithWaitList(cl_command_queue queue, cl_uint wait_count,
                                    const cl_event *wait_list, cl_event *event) {
    MAY_FAIL();
    return enqueue_marker(queue, wait_count, wait_list, event, true);
}
