/* The caller's own OpenCL context, queues, events and buffers. */
#include "suites.h"

#include <CL/cl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <time.h>

#define assert_cl(call) ck_assert_int_eq(call, CL_SUCCESS)

static cl_device_id device_under_test(void) {
    cl_device_id device = NULL;
    assert_cl(clGetCommandQueueInfo(nnpool_native_stream(test_context(DEFAULT_CONTEXT)),
                                    CL_QUEUE_DEVICE, sizeof(cl_device_id), &device, NULL));
    return device;
}

static cl_context create_context(void) {
    cl_device_id device = device_under_test();
    cl_int error;
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &error);
    assert_cl(error);
    return context;
}

static cl_command_queue create_queue(cl_context context, cl_command_queue_properties properties) {
    cl_int error;
    cl_command_queue queue = clCreateCommandQueue(context, device_under_test(), properties, &error);
    assert_cl(error);
    return queue;
}

static cl_mem create_buffer(cl_context context, size_t bytes, void *contents) {
    cl_int error;
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, bytes, contents, &error);
    assert_cl(error);
    return buffer;
}

START_TEST(a_joined_queue_runs_on_the_callers_buffers)
{
    cl_context context = create_context();
    cl_command_queue queue = create_queue(context, 0);
    nnpool_context *ctx = NULL;
    assert_ok(nnpool_join_opencl(queue, &NNPOOL_OPTIONS(.generic_only = 1), &ctx));
    ck_assert_ptr_eq(nnpool_native_context(ctx), context);
    ck_assert_ptr_eq(nnpool_native_stream(ctx), queue);
    ck_assert_int_eq(nnpool_context_device(ctx)->backend, NNPOOL_OPENCL);
    ck_assert_str_eq(nnpool_context_device(ctx)->name, test_device()->name);

    float values[] = {1, 5, 7, 2, -1, -1};
    cl_mem buffer = create_buffer(context, sizeof values, values);
    nnpool_tensor x = NNPOOL_TENSOR(.dtype = NNPOOL_F32, .rank = 2, .shape = {1, 4},
                                    .strides = {4, 1}, .memory = buffer);
    nnpool_tensor y = x;
    y.shape[1] = 2;
    y.byte_offset = 4 * sizeof(float);
    assert_ok(nnpool_forward(ctx, &NNPOOL_DESC(.op = NNPOOL_MAX, .dims = 1, .kernel = {2}),
                             &NNPOOL_ARGS(.x = &x, .y = &y)));
    assert_cl(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL));
    ck_assert_float_eq(values[4], 5);
    ck_assert_float_eq(values[5], 7);

    nnpool_close(ctx);
    assert_cl(clFinish(queue)); /* the caller's reference is still good */
    assert_cl(clReleaseMemObject(buffer));
    assert_cl(clReleaseCommandQueue(queue));
    assert_cl(clReleaseContext(context));
}
END_TEST

/* One launch; two with temporary memory between them; an unpool that has to mend strays. */
static test_case staged_case(int index) {
    static const variant_name names[] = {MAX_FORWARD, AVG_FORWARD, UNPOOL};
    test_case c =
        make_case(index == 1 ? &wide_problem : &stem_problem, names[index], CHANNELS_FIRST);
    c.indices = INDICES_STRAY;
    return c;
}

/* Returns 0, and reports a skip, if the device has no such queues. */
static cl_command_queue_properties require_out_of_order(void) {
    cl_command_queue_properties offered = 0;
    assert_cl(clGetDeviceInfo(device_under_test(), CL_DEVICE_QUEUE_PROPERTIES, sizeof offered,
                              &offered, NULL));
    if (!(offered & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE))
        skip_test("the device has no out-of-order queues");
    return offered & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
}

START_TEST(a_joined_queue_is_retained_and_may_be_out_of_order)
{
    cl_command_queue_properties properties = require_out_of_order();
    if (!properties)
        return;
    cl_context context = create_context();
    cl_command_queue queue = create_queue(context, properties);
    nnpool_context *ctx = NULL;
    assert_ok(nnpool_join_opencl(queue, NULL, &ctx));
    assert_cl(clReleaseCommandQueue(queue));
    assert_cl(clReleaseContext(context));
    for (int i = 0; i < 3; i++) {
        test_case c = staged_case(i);
        trial *t = create_trial(&c);
        call *staged = stage_call(ctx, t);
        assert_ok(submit_call(staged));
        verify_call(staged); /* a download follows the work without a wait */
        destroy_call(staged);
        destroy_trial(t);
    }
    nnpool_close(ctx);
}
END_TEST

/* A user event that opens when told, or by itself after a while, so that a call that wrongly waits
 * for it fails instead of hanging. */
typedef struct gate {
    cl_event event;
    sem_t told;
    pthread_t keeper;
    bool gave_up;
} gate;

static void *keep_gate(void *argument) {
    gate *g = argument;
    struct timespec deadline = {.tv_sec = time(NULL) + 15};
    g->gave_up = sem_timedwait(&g->told, &deadline) != 0;
    clSetUserEventStatus(g->event, CL_COMPLETE);
    return NULL;
}

static void close_gate(gate *g, cl_context context) {
    cl_int error;
    g->event = clCreateUserEvent(context, &error);
    assert_cl(error);
    ck_assert_int_eq(sem_init(&g->told, 0, 0), 0);
    ck_assert_int_eq(pthread_create(&g->keeper, NULL, keep_gate, g), 0);
}

static void open_gate(gate *g) {
    sem_post(&g->told);
    pthread_join(g->keeper, NULL);
    sem_destroy(&g->told);
    assert_cl(clReleaseEvent(g->event));
    ck_assert_msg(!g->gave_up, "a warm call waited for its wait list");
}

/* The input arrives by a copy on another queue, behind a gate. Only the wait list orders the call
 * after the copy, and only the returned event orders the download after the call. */
static void run_behind_a_gate(call *c, cl_command_queue queue) {
    cl_context context = nnpool_native_context(c->ctx);
    cl_command_queue copy_queue = create_queue(context, 0);
    size_t bytes = c->input.bytes;
    cl_mem source = create_buffer(context, bytes, c->input.image);
    void *zeros = allocate(bytes, 1);
    assert_ok(nnpool_upload(c->ctx, &c->input.allocation, zeros));
    free(zeros);

    gate g;
    cl_event copied = NULL, done = NULL;
    cl_int progress = CL_COMPLETE;
    close_gate(&g, context);
    cl_int error = clEnqueueCopyBuffer(copy_queue, source, c->input.tensor.memory, 0, 0, bytes, 1,
                                       &g.event, &copied);
    c->args.wait_list = &copied;
    c->args.wait_count = 1;
    c->args.event = &done;
    nnpool_status status = submit_call(c);
    if (done)
        clGetEventInfo(done, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof progress, &progress, NULL);
    open_gate(&g);
    assert_cl(error);
    assert_ok(status);
    ck_assert_msg(progress > CL_RUNNING, "the call did not wait for its wait list");

    cl_command_queue ran_on = NULL;
    assert_cl(
        clGetEventInfo(done, CL_EVENT_COMMAND_QUEUE, sizeof(cl_command_queue), &ran_on, NULL));
    ck_assert_ptr_eq(ran_on, queue);
    assert_cl(clFlush(copy_queue));
    assert_cl(clWaitForEvents(1, &done));
    verify_call(c);
    assert_cl(clReleaseEvent(done));
    assert_cl(clReleaseEvent(copied));
    assert_cl(clReleaseMemObject(source));
    assert_cl(clReleaseCommandQueue(copy_queue));
}

/* The fourth case is an empty batch, whose event must still follow the wait list. */
START_TEST(a_call_takes_a_queue_a_wait_list_and_an_event)
{
    cl_command_queue_properties properties = _i < 4 ? 0 : require_out_of_order();
    if (_i >= 4 && !properties)
        return;
    nnpool_context *ctx = test_context(DEFAULT_CONTEXT);
    cl_command_queue queue = create_queue(nnpool_native_context(ctx), properties);
    test_case c = staged_case(_i % 4 % 3);
    c.batch = _i % 4 == 3 ? 0 : c.batch;
    trial *t = create_trial(&c);
    call *staged = stage_call(ctx, t);
    staged->args.stream = queue;
    complete_call(staged);
    reset_call(staged);
    run_behind_a_gate(staged, queue);
    destroy_call(staged);
    destroy_trial(t);
    assert_cl(clReleaseCommandQueue(queue));
}
END_TEST

START_TEST(a_buffer_must_allow_what_the_pass_does_with_it)
{
    nnpool_context *ctx = test_context(DEFAULT_CONTEXT);
    const nnpool_desc pool = NNPOOL_DESC(.op = NNPOOL_AVG, .dims = 1, .kernel = {1});
    nnpool_tensor readable =
        NNPOOL_TENSOR(.dtype = NNPOOL_F32, .rank = 2, .shape = {1, 4}, .strides = {4, 1});
    nnpool_tensor writable = readable;
    readable.memory = clCreateBuffer(nnpool_native_context(ctx), CL_MEM_READ_ONLY, 16, NULL, NULL);
    writable.memory = clCreateBuffer(nnpool_native_context(ctx), CL_MEM_WRITE_ONLY, 16, NULL, NULL);
    size_t bytes;
    assert_ok(nnpool_workspace_size(ctx, NNPOOL_BACKWARD, &pool,
                                    &NNPOOL_ARGS(.dy = &readable, .dx = &writable), &bytes));
    assert_refused(nnpool_forward(ctx, &pool, &NNPOOL_ARGS(.x = &writable, .y = &readable)),
                   NNPOOL_INVALID, "x is read", "CL_MEM_WRITE_ONLY");
    assert_refused(nnpool_forward(ctx, &pool, &NNPOOL_ARGS(.x = &readable, .y = &readable)),
                   NNPOOL_INVALID, "y is written", "CL_MEM_READ_ONLY");
    assert_refused(nnpool_backward(ctx, &pool,
                                   &NNPOOL_ARGS(.dy = &readable, .dx = &writable, .accumulate = 1)),
                   NNPOOL_INVALID, "dx is read", "CL_MEM_WRITE_ONLY");
    assert_cl(clReleaseMemObject(readable.memory));
    assert_cl(clReleaseMemObject(writable.memory));
}
END_TEST

void opencl_suite(void) {
    run_test(a_buffer_must_allow_what_the_pass_does_with_it, 1);
    run_test(a_joined_queue_runs_on_the_callers_buffers, 1);
    run_test(a_joined_queue_is_retained_and_may_be_out_of_order, 1);
    run_test(a_call_takes_a_queue_a_wait_list_and_an_event, 8);
}
