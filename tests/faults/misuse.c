/* Handles that are not what a call needs. Each is refused, and the context goes on. */
#include "api/context.h"
#include "rig.h"
#include "validate/call.h"

#include <string.h>

static void assert_job_refused(job *j, const char *phrase) {
    assert_refused(trace_job(j), NNPOOL_INVALID, phrase);
    ck_assert_int_eq(trace.launches, 0);
}

/* Puts the memory in the place of each tensor of each job in turn, and of the workspace. */
static void assert_refused_everywhere(nnpool_context *ctx, void *memory, const char *phrase) {
    for (int kind = 0; kind < JOB_KINDS; kind++) {
        job j;
        assert_ok(start_job(ctx, (job_kind)kind, &j));
        /* A conversion reads only the shape of x, and an empty tensor has no memory to check. */
        const int first = kind == CONVERT_JOB ? JOB_INDICES : kind == EMPTY_JOB ? JOB_TENSORS : 0;
        for (nnpool_tensor *tensor = j.tensors + first; tensor < j.tensors + JOB_TENSORS;
             tensor++) {
            void *own = tensor->memory;
            tensor->memory = memory;
            if (own)
                assert_job_refused(&j, phrase);
            tensor->memory = own;
        }
        assert_ok(nnpool_workspace_size(ctx, j.pass, &j.pool, &j.args, &j.args.workspace_size));
        j.args.workspace = memory;
        if (j.args.workspace_size)
            assert_job_refused(&j, phrase);
        j.args.workspace = NULL;
        j.args.workspace_size = 0;
        assert_ok(run_job(&j));
        free_job(&j);
    }
    unsigned char host[8] = {0};
    const nnpool_tensor bytes = NNPOOL_TENSOR(.dtype = NNPOOL_U8, .rank = 1, .shape = {sizeof host},
                                              .strides = {1}, .memory = memory);
    assert_refused(nnpool_upload(ctx, &bytes, host), NNPOOL_INVALID, phrase);
    assert_refused(nnpool_download(ctx, &bytes, host), NNPOOL_INVALID, phrase);
}

START_TEST(a_host_pointer_is_refused)
{
    _Alignas(16) int host[4] = {0};
    nnpool_context *ctx = NULL;
    assert_ok(nnpool_open(backend, &ctx));
    assert_refused_everywhere(ctx, host, on_cuda() ? "is it a host pointer?" : "is not a cl_mem");
    nnpool_close(ctx);
}
END_TEST

START_TEST(a_workspace_of_no_possible_size_is_refused)
{
    job j;
    open_job(TWO_STAGE_JOB, NULL, &j);
    j.args.workspace = j.tensors[FULL].memory;
    j.args.workspace_size = SIZE_MAX;
    assert_job_refused(&j, "workspace_size = ");
    finish_job(&j);
}
END_TEST

START_TEST(memory_of_another_device_is_refused)
{
    fake.opencl.devices = 2;
    fake.cuda.capabilities[1] = 90;
    nnpool_context *ctx = NULL, *other = NULL;
    assert_ok(nnpool_open(on_cuda() ? "cuda:1" : "opencl:1", &ctx));
    assert_ok(nnpool_open(on_cuda() ? "cuda:0" : "opencl:0", &other));
    nnpool_tensor foreign = allocate_bytes(other, 1 << 28);
    assert_refused_everywhere(ctx, foreign.memory,
                              on_cuda() ? "memory of another GPU" : "of this OpenCL context");
    nnpool_free(other, &foreign);
    nnpool_close(other);
    nnpool_close(ctx);
}
END_TEST

#ifdef NNP_HAS_CUDA

START_TEST(memory_of_a_peer_is_taken)
{
    fake.cuda.capabilities[1] = 90;
    fake.cuda.has_peer_access = true;
    backend = "cuda:1";
    job j;
    open_job(STAGED_JOB, NULL, &j);
    nnpool_context *owner = j.ctx;
    assert_ok(nnpool_open("cuda:0", &j.ctx));
    assert_ok(run_job(&j));
    nnpool_close(j.ctx);
    j.ctx = owner;
    finish_job(&j);
}
END_TEST

#endif
#ifdef NNP_HAS_OPENCL

START_TEST(a_small_buffer_or_an_image_is_refused)
{
    nnpool_context *ctx = NULL;
    assert_ok(nnpool_open("opencl", &ctx));
    fake.opencl.makes_images = _i;
    nnpool_tensor unfit = allocate_bytes(ctx, _i ? 1 << 28 : 3);
    fake.opencl.makes_images = false;
    assert_refused_everywhere(ctx, unfit.memory, _i ? "is an image" : "its memory has 3");
    nnpool_free(ctx, &unfit);
    nnpool_close(ctx);
}
END_TEST

/* The device may work on the host's memory, or on an aligned copy of it. */
START_TEST(wrapped_host_memory_is_only_as_aligned_as_both_pointer_and_offset)
{
    static const struct {
        size_t skew, offset;
        int alignment; /* 0: refused */
    } cases[] = {{0, 0, 16}, {0, 8, 8}, {8, 0, 8}, {8, 8, 8}, {4, 12, 4}, {2, 2, 0}, {2, 0, 0}};
    static _Alignas(16) char host[4096];
    backend = "opencl";
    job j;
    open_job(GENERIC_JOB, NULL, &j);
    cl_int code;
    nnpool_tensor x = j.tensors[FULL];
    j.args.x = &x;
    for (int i = 0; i < COUNT_OF(cases); i++) {
        x.memory = nnp_cl.clCreateBuffer(nnpool_native_context(j.ctx), CL_MEM_USE_HOST_PTR,
                                         sizeof host / 2, host + cases[i].skew, &code);
        x.byte_offset = cases[i].offset;
        nnp_call call;
        const nnpool_status status =
            nnp_read_call(j.ctx->session, j.pass, &j.pool, &j.args, false, &call);
        if (cases[i].alignment) {
            assert_ok(status);
            ck_assert_int_eq(call.problem.alignment[SOURCE], cases[i].alignment);
        } else {
            assert_refused(status, NNPOOL_INVALID, "x is not aligned", "host pointer");
        }
        nnp_cl.clReleaseMemObject(x.memory);
    }
    finish_job(&j);
}
END_TEST

START_TEST(a_queue_or_an_event_from_elsewhere_is_refused)
{
    backend = "opencl";
    fake.opencl.devices = 2;
    job j;
    open_job(TWO_STAGE_JOB, NULL, &j);
    nnpool_context *other = NULL, *joined = NULL;
    assert_ok(nnpool_open("opencl:0", &other));
    j.args.stream = nnpool_native_stream(other);
    assert_job_refused(&j, "CL_INVALID_CONTEXT");

    cl_device_id device;
    cl_int code;
    nnp_cl.clGetCommandQueueInfo(j.args.stream, CL_QUEUE_DEVICE, sizeof(cl_device_id), &device,
                                 NULL);
    j.args.stream = nnp_cl.clCreateCommandQueue(nnpool_native_context(j.ctx), device, 0, &code);
    assert_job_refused(&j, "on another device");
    nnp_cl.clReleaseCommandQueue(j.args.stream);
    j.args.stream = NULL;

    cl_event foreign;
    nnp_cl.clEnqueueMarkerWithWaitList(nnpool_native_stream(other), 0, NULL, &foreign);
    j.args.wait_list = &foreign;
    j.args.wait_count = 1;
    assert_job_refused(&j, "CL_INVALID_CONTEXT");
    nnp_cl.clReleaseEvent(foreign);
    j.args.wait_count = 0;

    assert_refused(nnpool_join_opencl(j.tensors[FULL].memory, NULL, &joined), NNPOOL_INVALID,
                   "not a cl_command_queue");
    assert_ok(run_job(&j));
    nnpool_close(other);
    finish_job(&j);
}
END_TEST

#endif

static job inherited;

static bool use_after_fork(long closed) {
    nnpool_context *ctx = NULL;
    trace = (fake_trace){0};
    assert_refused(nnpool_open(backend, &ctx), NNPOOL_NO_DEVICE, "fork()", backend);
    assert_refused(nnpool_probe(on_cuda() ? NNPOOL_CUDA : NNPOOL_OPENCL), NNPOOL_NO_DEVICE,
                   "fork()");
    if (!closed) {
        const long objects = fake_live_objects();
        assert_refused(run_job(&inherited), NNPOOL_NO_DEVICE, "fork()");
        assert_refused(nnpool_wait(inherited.ctx, NULL), NNPOOL_NO_DEVICE, "fork()");
        assert_refused(nnpool_alloc(inherited.ctx, &inherited.tensors[FULL], NNPOOL_CHANNELS_FIRST),
                       NNPOOL_NO_DEVICE, "fork()");
        assert_refused(nnpool_upload(inherited.ctx, &inherited.tensors[FULL], &ctx),
                       NNPOOL_NO_DEVICE, "fork()");
        finish_job(&inherited);
        ck_assert_int_eq(fake_live_objects(), objects);
    }
    ck_assert_int_eq(trace.objects_made + trace.launches, 0);
    /* The other GPU back end has not been started, and cpu needs no starting. */
    const char *started = backend;
    assert_ok(nnpool_open("auto", &ctx));
    return strncmp(nnpool_context_device(ctx)->selector, started, strlen(started)) != 0;
}

START_TEST(a_forked_child_is_refused_the_parents_driver)
{
    open_job(STAGED_JOB, NULL, &inherited);
    assert_ok(run_job(&inherited));
    if (_i)
        finish_job(&inherited);
    ck_assert(await_child(start_child(use_after_fork, _i)));
    if (_i)
        open_job(STAGED_JOB, NULL, &inherited);
    assert_ok(run_job(&inherited));
    finish_job(&inherited);
}
END_TEST

START_TEST(more_threads_than_a_machine_can_start_do_no_harm)
{
    backend = "cpu";
    job j;
    open_job(STAGED_JOB, &NNPOOL_OPTIONS(.cpu_threads = INT_MAX), &j);
    assert_ok(run_job(&j));
    finish_job(&j);
}
END_TEST

void misuse_suite(Suite *suite) {
    add_on_each_backend(suite, a_host_pointer_is_refused, 1);
    add_on_each_backend(suite, a_workspace_of_no_possible_size_is_refused, 1);
    add_on_each_backend(suite, memory_of_another_device_is_refused, 1);
    add_on_each_backend(suite, a_forked_child_is_refused_the_parents_driver, 2);
#ifdef NNP_HAS_CUDA
    add_test(suite, memory_of_a_peer_is_taken, 1);
#endif
#ifdef NNP_HAS_OPENCL
    add_test(suite, a_small_buffer_or_an_image_is_refused, 2);
    add_test(suite, wrapped_host_memory_is_only_as_aligned_as_both_pointer_and_offset, 1);
    add_test(suite, a_queue_or_an_event_from_elsewhere_is_refused, 1);
#endif
    add_test(suite, more_threads_than_a_machine_can_start_do_no_harm, 1);
}
