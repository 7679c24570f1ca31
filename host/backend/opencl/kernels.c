#include "kernels.h"

#include "memory.h"

#include <stdlib.h>

typedef struct opencl_kernel {
    cl_kernel handle;
    nnp_mutex arguments; /* held from the first clSetKernelArg until the kernel is enqueued */
    int group_limit;
    int local_limit;
} opencl_kernel;

/* ---- Building ---- */

static nnpool_status check_build(cl_int code, const char *function) {
    const nnpool_status status = nnp_opencl_check(code, function);
    return code == CL_OUT_OF_RESOURCES ? NNPOOL_UNSUPPORTED : status;
}

static nnpool_status build(const nnp_session *session, cl_program program, const char *entry) {
    cl_device_id device = nnp_opencl_device(session);
    const cl_int code =
        nnp_cl.clBuildProgram(program, 1, &device, session->device.compile_options, NULL, NULL);
    /* NVIDIA's driver reports its assembler's errors as an invalid binary. */
    if (code != CL_BUILD_PROGRAM_FAILURE && code != CL_INVALID_BINARY)
        return check_build(code, "clBuildProgram");
    size_t size = 0;
    nnp_cl.clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = calloc(size + 1, 1);
    if (log)
        nnp_cl.clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    const nnpool_status status = nnp_fail_to_compile(entry, session->device.name, log);
    free(log);
    return status;
}

/* Until its arguments are set, a kernel's local memory is only what it takes for itself. */
static nnpool_status find_limits(const nnp_session *session, opencl_kernel *kernel) {
    const nnp_limits *most = &session->device.limits;
    size_t group = 0;
    cl_ulong own_bytes = 0;
    NNP_TRY(NNP_CL(clGetKernelWorkGroupInfo, kernel->handle, nnp_opencl_device(session),
                   CL_KERNEL_WORK_GROUP_SIZE, sizeof group, &group, NULL));
    NNP_TRY(NNP_CL(clGetKernelWorkGroupInfo, kernel->handle, nnp_opencl_device(session),
                   CL_KERNEL_LOCAL_MEM_SIZE, sizeof own_bytes, &own_bytes, NULL));
    /* The argument that follows it is aligned to 16 bytes. */
    const int64_t left = (int64_t)most->local_bytes + NNP_OPENCL_SPARE_LOCAL_BYTES -
                         (int64_t)(own_bytes + 15) / 16 * 16;
    kernel->group_limit = group < (size_t)most->group_size ? (int)group : most->group_size;
    kernel->local_limit = left > 0 ? (int)left : 0;
    return NNPOOL_OK;
}

static nnpool_status make_kernel(nnp_session *session, cl_program program, const char *entry,
                                 nnp_kernel **made) {
    NNP_TRY(build(session, program, entry));
    opencl_kernel *kernel = calloc(1, sizeof *kernel);
    if (!kernel)
        return NNP_FAIL_NO_MEMORY("a kernel");
    nnp_mutex_init(&kernel->arguments);
    cl_int code;
    kernel->handle = nnp_cl.clCreateKernel(program, entry, &code);
    nnpool_status status = check_build(code, "clCreateKernel");
    if (status == NNPOOL_OK)
        status = find_limits(session, kernel);
    if (status == NNPOOL_OK)
        *made = (nnp_kernel *)kernel;
    else
        nnp_opencl_unload(session, (nnp_kernel *)kernel);
    return status;
}

/* A program has a binary for each device of its context, of which only ours was built. Leaves the
 * binary empty if the driver gives none. Mesa aborts if offered room for more devices than that. */
static void copy_binary(const nnp_session *session, cl_program program, nnp_binary *binary) {
    enum { MOST_DEVICES = 64 };
    cl_device_id devices[MOST_DEVICES];
    size_t sizes[MOST_DEVICES] = {0};
    void *data[MOST_DEVICES] = {0};
    size_t bytes = 0;
    if (nnp_cl.clGetProgramInfo(program, CL_PROGRAM_DEVICES, sizeof devices, devices, &bytes) !=
        CL_SUCCESS)
        return;
    const size_t count = bytes / sizeof(cl_device_id);
    size_t ours = 0;
    while (ours < count && devices[ours] != nnp_opencl_device(session))
        ours++;
    if (ours == count || nnp_cl.clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES,
                                                 count * sizeof *sizes, sizes, NULL) != CL_SUCCESS)
        return;
    data[ours] = sizes[ours] ? malloc(sizes[ours]) : NULL;
    if (data[ours] && nnp_cl.clGetProgramInfo(program, CL_PROGRAM_BINARIES, count * sizeof *data,
                                              data, NULL) == CL_SUCCESS)
        *binary = (nnp_binary){data[ours], sizes[ours]};
    else
        free(data[ours]);
}

nnpool_status nnp_opencl_compile(nnp_session *session, const char *source, const char *entry,
                                 nnp_kernel **kernel, nnp_binary *binary) {
    cl_int code;
    cl_program program =
        nnp_cl.clCreateProgramWithSource(session->native_context, 1, &source, NULL, &code);
    NNP_TRY(nnp_opencl_check(code, "clCreateProgramWithSource"));
    const nnpool_status status = make_kernel(session, program, entry, kernel);
    if (status == NNPOOL_OK && binary)
        copy_binary(session, program, binary);
    nnp_cl.clReleaseProgram(program);
    return status;
}

nnpool_status nnp_opencl_load(nnp_session *session, const nnp_binary *binary, const char *entry,
                              nnp_kernel **kernel) {
    cl_device_id device = nnp_opencl_device(session);
    const unsigned char *data = binary->data;
    cl_int code;
    cl_program program = nnp_cl.clCreateProgramWithBinary(session->native_context, 1, &device,
                                                          &binary->size, &data, NULL, &code);
    NNP_TRY(nnp_opencl_check(code, "clCreateProgramWithBinary"));
    const nnpool_status status = make_kernel(session, program, entry, kernel);
    nnp_cl.clReleaseProgram(program);
    return status;
}

void nnp_opencl_unload(nnp_session *session, nnp_kernel *kernel) {
    (void)session;
    opencl_kernel *own = (opencl_kernel *)kernel;
    if (own->handle)
        nnp_cl.clReleaseKernel(own->handle);
    nnp_mutex_destroy(&own->arguments);
    free(own);
}

int nnp_opencl_group_limit(const nnp_kernel *kernel) {
    return ((const opencl_kernel *)kernel)->group_limit;
}

int nnp_opencl_local_limit(const nnp_kernel *kernel) {
    return ((const opencl_kernel *)kernel)->local_limit;
}

/* ---- Enqueueing ---- */

static cl_int set_arguments(cl_kernel kernel, const nnp_launch *launch, cl_mem temporary) {
    const cl_uint count = (cl_uint)launch->arg_count;
    cl_int code = CL_SUCCESS;
    for (cl_uint i = 0; i < count && code == CL_SUCCESS; i++) {
        const nnp_arg *arg = &launch->args[i];
        cl_mem memory = arg->kind == NNP_ARG_TEMPORARY ? temporary : arg->memory;
        code = arg->kind == NNP_ARG_VALUE
                   ? nnp_cl.clSetKernelArg(kernel, i, arg->size, arg->value)
                   : nnp_cl.clSetKernelArg(kernel, i, sizeof(cl_mem), &memory);
    }
    if (code == CL_SUCCESS && launch->local_bytes)
        code = nnp_cl.clSetKernelArg(kernel, count, launch->local_bytes, NULL);
    return code;
}

/* `*too_large` is set if the device lacks the resources for the launch. */
static nnpool_status enqueue(cl_command_queue queue, const nnp_launch *launch, cl_mem temporary,
                             cl_uint wait_count, const cl_event *wait_list, cl_event *done,
                             bool *too_large) {
    opencl_kernel *kernel = (opencl_kernel *)launch->kernel;
    const size_t group_size = launch->group_size;
    const size_t work_items = group_size * launch->groups;
    nnp_lock(&kernel->arguments);
    cl_int code = set_arguments(kernel->handle, launch, temporary);
    const bool has_arguments = code == CL_SUCCESS;
    if (has_arguments)
        code =
            nnp_cl.clEnqueueNDRangeKernel(queue, kernel->handle, 1, NULL, &work_items, &group_size,
                                          wait_count, wait_count ? wait_list : NULL, done);
    nnp_unlock(&kernel->arguments);
    *too_large = code == CL_OUT_OF_RESOURCES || code == CL_INVALID_WORK_GROUP_SIZE;
    NNP_REQUIRE(code != CL_INVALID_PROGRAM_EXECUTABLE,
                "stream is a queue on another device than the context's");
    return nnp_opencl_check(code, has_arguments ? "clEnqueueNDRangeKernel" : "clSetKernelArg");
}

/* On an out-of-order queue each launch waits for the one before. `event` may be NULL. */
static nnpool_status enqueue_all(cl_command_queue queue, const nnp_submission *submission,
                                 cl_mem temporary, cl_event *event) {
    cl_command_queue_properties properties = 0;
    if (submission->launch_count > 1)
        NNP_TRY(NNP_CL(clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES, sizeof properties,
                       &properties, NULL));
    const bool chained = (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0;
    cl_event previous = NULL;
    nnpool_status status = NNPOOL_OK;
    for (int64_t i = 0; i < submission->launch_count && status == NNPOOL_OK; i++) {
        const nnp_launch launch = submission->launch_at(submission->launches, i);
        const bool last = i == submission->launch_count - 1;
        cl_event done = NULL;
        bool too_large;
        status =
            enqueue(queue, &launch, temporary, i == 0 ? (cl_uint)submission->wait_count : chained,
                    i == 0 ? submission->wait_list : &previous,
                    last      ? event
                    : chained ? &done
                              : NULL,
                    &too_large);
        /* The caller gets no event for the launches so far, so the queue must order them. */
        const bool ordered =
            status == NNPOOL_OK || !previous ||
            nnp_cl.clEnqueueBarrierWithWaitList(queue, 1, &previous, NULL) == CL_SUCCESS;
        if (too_large && ordered && submission->refused)
            *submission->refused = i;
        if (previous)
            nnp_cl.clReleaseEvent(previous);
        previous = done;
    }
    return status;
}

static nnpool_status enqueue_work(nnp_session *session, cl_command_queue queue,
                                  const nnp_submission *submission, cl_event *event) {
    if (submission->launch_count == 0 && (event || submission->wait_count))
        return NNP_CL(clEnqueueMarkerWithWaitList, queue, (cl_uint)submission->wait_count,
                      submission->wait_count ? submission->wait_list : NULL, event);
    void *temporary = NULL;
    if (submission->temporary_bytes)
        NNP_TRY(nnp_opencl_alloc(session, submission->temporary_bytes, &temporary));
    const nnpool_status status = enqueue_all(queue, submission, temporary, event);
    if (temporary) /* it lives on until the kernels that use it have run */
        nnp_cl.clReleaseMemObject(temporary);
    return status;
}

nnpool_status nnp_opencl_submit(nnp_session *session, const nnp_submission *submission) {
    cl_command_queue queue = nnp_opencl_queue(session, submission->stream);
    if (!submission->event)
        return enqueue_work(session, queue, submission, NULL);
    /* The caller's place for the event may be in its wait list, which OpenCL forbids. */
    cl_event event = NULL;
    NNP_TRY(enqueue_work(session, queue, submission, &event));
    /* Another queue could otherwise wait for it for ever. */
    const nnpool_status status = NNP_CL(clFlush, queue);
    if (status == NNPOOL_OK)
        *(cl_event *)submission->event = event;
    else
        nnp_cl.clReleaseEvent(event);
    return status;
}
