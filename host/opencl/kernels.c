#include "kernels.h"

#include "error.h"

#include <stdlib.h>

typedef struct opencl_kernel {
    cl_kernel handle;
    nnp_mutex arguments; /* held from the first clSetKernelArg until the kernel is enqueued */
    size_t group_limit;
} opencl_kernel;

static nnpool_status build(const nnp_session *session, cl_program program, const char *entry) {
    cl_device_id device = nnp_opencl_device(session);
    const cl_int code = nnp_cl.clBuildProgram(program, 1, &device, NNP_OPENCL_OPTIONS, NULL, NULL);
    if (code != CL_BUILD_PROGRAM_FAILURE)
        return nnp_opencl_check(code, "clBuildProgram");
    size_t size = 0;
    nnp_cl.clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = calloc(size + 1, 1);
    if (log)
        nnp_cl.clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    nnp_set_message("%s did not compile for %s:\n%s", entry, session->device.name, log ? log : "");
    free(log);
    return NNPOOL_COMPILE_FAILED;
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
    nnpool_status status = nnp_opencl_check(code, "clCreateKernel");
    if (status == NNPOOL_OK)
        status = NNP_CL(clGetKernelWorkGroupInfo, kernel->handle, nnp_opencl_device(session),
                        CL_KERNEL_WORK_GROUP_SIZE, sizeof(size_t), &kernel->group_limit, NULL);
    if (status == NNPOOL_OK)
        *made = (nnp_kernel *)kernel;
    else
        nnp_opencl_unload(session, (nnp_kernel *)kernel);
    return status;
}

/* A program has a binary for each device of its context, of which only ours was built. Leaves the
 * binary empty if the driver gives none. */
static void copy_binary(const nnp_session *session, cl_program program, nnp_binary *binary) {
    enum { MOST_DEVICES = 64 };
    cl_device_id devices[MOST_DEVICES] = {0};
    size_t sizes[MOST_DEVICES] = {0};
    void *data[MOST_DEVICES] = {0};
    nnp_cl.clGetProgramInfo(program, CL_PROGRAM_DEVICES, sizeof devices, devices, NULL);
    nnp_cl.clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof sizes, sizes, NULL);
    int ours = 0;
    while (ours < MOST_DEVICES - 1 && devices[ours] != nnp_opencl_device(session))
        ours++;
    data[ours] = sizes[ours] ? malloc(sizes[ours]) : NULL;
    if (data[ours] && nnp_cl.clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof data, data,
                                              NULL) == CL_SUCCESS)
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
    return (int)((const opencl_kernel *)kernel)->group_limit;
}

static nnpool_status set_arguments(cl_kernel kernel, const nnp_launch *launch, cl_mem temporary) {
    const cl_uint count = (cl_uint)launch->arg_count;
    for (cl_uint i = 0; i < count; i++) {
        const nnp_arg *arg = &launch->args[i];
        cl_mem memory = arg->kind == NNP_ARG_TEMPORARY ? temporary : arg->memory;
        if (arg->kind == NNP_ARG_VALUE)
            NNP_TRY(NNP_CL(clSetKernelArg, kernel, i, arg->size, arg->value));
        else
            NNP_TRY(NNP_CL(clSetKernelArg, kernel, i, sizeof(cl_mem), &memory));
    }
    return launch->local_bytes ? NNP_CL(clSetKernelArg, kernel, count, launch->local_bytes, NULL)
                               : NNPOOL_OK;
}

static nnpool_status enqueue(cl_command_queue queue, const nnp_launch *launch, cl_mem temporary,
                             cl_uint wait_count, const cl_event *wait_list, cl_event *done) {
    opencl_kernel *kernel = (opencl_kernel *)launch->kernel;
    const size_t group_size = launch->group_size;
    const size_t work_items = group_size * launch->groups;
    nnp_lock(&kernel->arguments);
    nnpool_status status = set_arguments(kernel->handle, launch, temporary);
    if (status == NNPOOL_OK)
        status = NNP_CL(clEnqueueNDRangeKernel, queue, kernel->handle, 1, NULL, &work_items,
                        &group_size, wait_count, wait_count ? wait_list : NULL, done);
    nnp_unlock(&kernel->arguments);
    return status;
}

/* On an out-of-order queue each launch waits for the one before. */
static nnpool_status enqueue_all(cl_command_queue queue, const nnp_submission *submission,
                                 cl_mem temporary) {
    cl_command_queue_properties properties = 0;
    if (submission->launch_count > 1)
        NNP_TRY(NNP_CL(clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES, sizeof properties,
                       &properties, NULL));
    const bool chained = (properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0;
    cl_event previous = NULL;
    for (int i = 0; i < submission->launch_count; i++) {
        const bool last = i == submission->launch_count - 1;
        cl_event done = NULL;
        const nnpool_status status = enqueue(queue, &submission->launches[i], temporary,
                                             i == 0 ? (cl_uint)submission->wait_count : chained,
                                             i == 0 ? submission->wait_list : &previous,
                                             last      ? submission->event
                                             : chained ? &done
                                                       : NULL);
        if (previous)
            nnp_cl.clReleaseEvent(previous);
        previous = done;
        NNP_TRY(status);
    }
    return NNPOOL_OK;
}

nnpool_status nnp_opencl_submit(nnp_session *session, const nnp_submission *submission) {
    cl_command_queue queue = submission->stream ? submission->stream : session->native_stream;
    if (submission->launch_count == 0 && (submission->event || submission->wait_count))
        return NNP_CL(clEnqueueMarkerWithWaitList, queue, (cl_uint)submission->wait_count,
                      submission->wait_count ? submission->wait_list : NULL, submission->event);
    cl_mem temporary = NULL;
    if (submission->temporary_bytes) {
        cl_int code;
        temporary = nnp_cl.clCreateBuffer(session->native_context, CL_MEM_READ_WRITE,
                                          submission->temporary_bytes, NULL, &code);
        NNP_TRY(nnp_opencl_check(code, "clCreateBuffer"));
    }
    const nnpool_status status = enqueue_all(queue, submission, temporary);
    if (temporary) /* it lives on until the kernels that use it have run */
        nnp_cl.clReleaseMemObject(temporary);
    return status;
}
