/* The caller's own CUDA context, streams, memory and graphs. The driver is opened at run time, so
 * that the test program starts where there is none. */
#include "suites.h"

#include "chain.h"

#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* cuda.h turns many of these names into versioned ones, alike in the table and in the look-up. */
#define DRIVER_FUNCTIONS(X)        \
    X(cuDeviceGet)                 \
    X(cuCtxDestroy)                \
    X(cuCtxGetCurrent)             \
    X(cuCtxSetCurrent)             \
    X(cuMemAlloc)                  \
    X(cuMemFree)                   \
    X(cuMemAllocAsync)             \
    X(cuMemFreeAsync)              \
    X(cuMemcpyDtoDAsync)           \
    X(cuMemsetD8Async)             \
    X(cuMemcpyDtoH)                \
    X(cuGraphClone)                \
    X(cuStreamCreate)              \
    X(cuStreamDestroy)             \
    X(cuStreamSynchronize)         \
    X(cuStreamBeginCapture)        \
    X(cuStreamEndCapture)          \
    X(cuGraphInstantiateWithFlags) \
    X(cuGraphLaunch)               \
    X(cuGraphExecDestroy)          \
    X(cuGraphDestroy)
#define QUOTE(name) #name
#define DECLARE(name) __typeof__(name) *(name);
#define LOOK_UP(name) look_up(library, QUOTE(name), &driver.name);

static struct {
    DRIVER_FUNCTIONS(DECLARE)
    /* cuCtxCreate has other parameters in CUDA 13; every driver still exports this form. */
    CUresult (*create_context)(CUcontext *context, unsigned flags, CUdevice device);
} driver;

#define assert_cuda(call) ck_assert_int_eq(driver.call, CUDA_SUCCESS)

static void look_up(void *library, const char *name, void *function) {
    void *address = dlsym(library, name);
    ck_assert_msg(address, "the driver has no %s", name);
    memcpy(function, &address, sizeof address);
}

/* Leaves the thread with no current context. Listing the devices has initialised the driver. */
static void start(void) {
    void *library = dlopen("libcuda.so.1", RTLD_NOW);
    ck_assert_msg(library, "%s", dlerror());
    DRIVER_FUNCTIONS(LOOK_UP)
    look_up(library, "cuCtxCreate_v2", &driver.create_context);
    CUcontext current;
    do {
        assert_cuda(cuCtxSetCurrent(NULL));
        assert_cuda(cuCtxGetCurrent(&current));
    } while (current);
}

/* The new context is current. */
static CUcontext create_context(void) {
    CUdevice device;
    CUcontext context;
    int ordinal = (int)strtol(test_device()->selector + strlen("cuda:"), NULL, 10);
    assert_cuda(cuDeviceGet(&device, ordinal));
    assert_cuda(create_context(&context, 0, device));
    return context;
}

static void assert_current(CUcontext expected) {
    CUcontext current;
    assert_cuda(cuCtxGetCurrent(&current));
    ck_assert_ptr_eq(current, expected);
}

/* With no context current, and then with another one. */
START_TEST(the_current_context_is_left_as_found)
{
    start();
    CUcontext own = _i ? create_context() : NULL;
    nnpool_context *ctx = open_context(NULL);
    assert_current(own);
    ck_assert_ptr_nonnull(nnpool_native_context(ctx));
    ck_assert_ptr_ne(nnpool_native_context(ctx), own);
    ck_assert_ptr_null(nnpool_native_stream(ctx));
    test_case c = make_case(&wide_problem, AVG_FORWARD, CHANNELS_FIRST);
    trial *t = create_trial(&c);
    call *staged = stage_call(ctx, t);
    assert_current(own);
    complete_call(staged);
    assert_current(own);
    destroy_call(staged);
    destroy_trial(t);
    nnpool_close(ctx);
    assert_current(own);
    if (own)
        assert_cuda(cuCtxDestroy(own));
}
END_TEST

/* First the current context is joined, and then one that is named and not current. */
START_TEST(a_joined_context_runs_on_the_callers_memory)
{
    start();
    CUcontext own = create_context();
    test_case c = make_case(&stem_problem, MAX_FORWARD, CHANNELS_FIRST);
    trial *t = create_trial(&c);
    CUdeviceptr memory;
    assert_cuda(cuMemAlloc(&memory, t->input_count * sizeof(float)));
    if (_i)
        assert_cuda(cuCtxSetCurrent(NULL));
    nnpool_context *ctx = NULL;
    assert_ok(nnpool_join_cuda(_i ? own : NULL, NULL, &ctx));
    ck_assert_ptr_eq(nnpool_native_context(ctx), own);
    ck_assert_str_eq(nnpool_context_device(ctx)->name, test_device()->name);

    call *staged = stage_call(ctx, t);
    nnpool_tensor x = staged->input.tensor;
    x.memory = (void *)(uintptr_t)memory;
    x.byte_offset = 0;
    assert_ok(nnpool_upload(ctx, &x, staged->input.image + staged->input.tensor.byte_offset));
    staged->args.x = &x;
    complete_call(staged);
    destroy_call(staged);
    destroy_trial(t);
    nnpool_close(ctx);
    assert_current(_i ? NULL : own);

    assert_cuda(cuCtxSetCurrent(own)); /* closing has left it alive */
    assert_cuda(cuMemFree(memory));
    assert_cuda(cuCtxDestroy(own));
}
END_TEST

START_TEST(joining_needs_a_context)
{
    start();
    nnpool_context *ctx = NULL;
    assert_refused(nnpool_join_cuda(NULL, NULL, &ctx), NNPOOL_INVALID, "current");
    ck_assert_ptr_null(ctx);
}
END_TEST

/* A stream that the default one does not order. The library's context becomes current. */
static CUstream create_stream(nnpool_context *ctx) {
    CUstream stream;
    assert_cuda(cuCtxSetCurrent(nnpool_native_context(ctx)));
    assert_cuda(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
    return stream;
}

/* Calls that take temporary memory run at once on several streams, and must not share any. */
START_TEST(calls_run_on_the_callers_streams)
{
    enum { STREAMS = 4 };
    start();
    nnpool_context *ctx = test_context(DEFAULT_CONTEXT);
    trial *trials[STREAMS];
    call *calls[STREAMS];
    for (int i = 0; i < STREAMS; i++) {
        test_case c = make_case(&wide_problem, AVG_FORWARD, CHANNELS_FIRST);
        c.seed = (uint64_t)i;
        trials[i] = create_trial(&c);
        calls[i] = stage_call(ctx, trials[i]);
        calls[i]->args.stream = create_stream(ctx);
    }
    for (int i = 0; i < 10 * STREAMS; i++)
        assert_ok(submit_call(calls[i % STREAMS]));
    for (int i = 0; i < STREAMS; i++) {
        assert_ok(nnpool_wait(ctx, calls[i]->args.stream));
        verify_call(calls[i]);
        assert_cuda(cuStreamDestroy(calls[i]->args.stream));
        destroy_call(calls[i]);
        destroy_trial(trials[i]);
    }
}
END_TEST

/* The capture always ends before anything is asserted, so that a failure spoils no later test. */
static CUgraphExec end_capture(CUstream stream, nnpool_status status) {
    CUgraph graph = NULL;
    CUgraphExec executable;
    CUresult ended = driver.cuStreamEndCapture(stream, &graph);
    assert_ok(status);
    ck_assert_int_eq(ended, CUDA_SUCCESS);
    assert_cuda(cuGraphInstantiateWithFlags(&executable, graph, 0));
    assert_cuda(cuGraphDestroy(graph));
    return executable;
}

/* Backward reads the indices that forward writes in the same graph. The second problem takes
 * temporary memory. */
START_TEST(a_graph_captures_forward_and_backward)
{
    start();
    nnpool_context *ctx = test_context(DEFAULT_CONTEXT);
    CUstream stream = create_stream(ctx);
    test_case c = make_case(_i ? &wide_problem : &stem_problem, MAX_FORWARD, CHANNELS_FIRST);
    trial *forward_trial = create_trial(&c);
    set_variant(&c, MAX_BACKWARD, NNPOOL_I64);
    c.given_indices = forward_trial->indices;
    trial *backward_trial = create_trial(&c);
    call *forward = stage_call(ctx, forward_trial), *backward = stage_call(ctx, backward_trial);
    backward->args.indices = forward->args.indices;
    forward->args.stream = backward->args.stream = stream;
    assert_ok(nnpool_prepare(ctx, NNPOOL_FORWARD, &forward->pool, &forward->args, 0));
    assert_ok(nnpool_prepare(ctx, NNPOOL_BACKWARD, &backward->pool, &backward->args, 0));

    assert_cuda(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    nnpool_status status = submit_call(forward);
    CUgraphExec executable =
        end_capture(stream, status == NNPOOL_OK ? submit_call(backward) : status);
    assert_nothing_written(forward);
    assert_nothing_written(backward);
    for (int launch = 0; launch < 2; launch++) {
        assert_cuda(cuGraphLaunch(executable, stream));
        assert_cuda(cuStreamSynchronize(stream));
        verify_call(forward);
        verify_call(backward);
        reset_call(forward);
        reset_call(backward);
    }
    assert_cuda(cuGraphExecDestroy(executable));
    assert_cuda(cuStreamDestroy(stream));
    destroy_call(forward);
    destroy_call(backward);
    destroy_trial(forward_trial);
    destroy_trial(backward_trial);
}
END_TEST

/* A graph must keep the order that early launches have on a stream, so the two take turns. */
START_TEST(a_chain_of_calls_keeps_its_order_on_a_stream_and_in_a_graph)
{
    start();
    nnpool_context *ctx = test_context(DEFAULT_CONTEXT);
    CUstream stream = create_stream(ctx);
    const chain links = stage_chain(ctx, _i, stream);
    assert_cuda(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CUgraphExec executable = end_capture(stream, submit_chain(&links));
    for (int run = 0; run < 12; run++) {
        if (run % 2)
            assert_ok(submit_chain(&links));
        else
            assert_cuda(cuGraphLaunch(executable, stream));
        assert_cuda(cuStreamSynchronize(stream));
        verify_chain(&links);
    }
    assert_cuda(cuGraphExecDestroy(executable));
    assert_cuda(cuStreamDestroy(stream));
    destroy_chain(&links);
}
END_TEST

/* The driver does not know such memory until the graph runs. */
START_TEST(a_captured_call_takes_memory_that_the_graph_allocates)
{
    start();
    nnpool_context *ctx = test_context(DEFAULT_CONTEXT);
    CUstream stream = create_stream(ctx);
    test_case c = make_case(&stem_problem, AVG_FORWARD, CHANNELS_FIRST);
    trial *t = create_trial(&c);
    call *forward = run_trial(ctx, t);
    reset_call(forward);
    const size_t bytes = t->input_count * sizeof(float);
    nnpool_tensor copy = forward->input.tensor;
    CUdeviceptr memory = 0;

    assert_cuda(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    assert_cuda(cuMemAllocAsync(&memory, bytes, stream));
    assert_cuda(
        cuMemcpyDtoDAsync(memory, (uintptr_t)copy.memory + copy.byte_offset, bytes, stream));
    copy.memory = (void *)(uintptr_t)memory;
    copy.byte_offset = 0;
    forward->args.x = &copy;
    forward->args.stream = stream;
    const nnpool_status status = submit_call(forward);
    assert_cuda(cuMemFreeAsync(memory, stream));
    CUgraphExec executable = end_capture(stream, status);

    assert_cuda(cuGraphLaunch(executable, stream));
    assert_cuda(cuStreamSynchronize(stream));
    verify_call(forward);
    assert_cuda(cuGraphExecDestroy(executable));
    assert_cuda(cuStreamDestroy(stream));
    destroy_call(forward);
    destroy_trial(t);
}
END_TEST

/* The producer is slow, and the consumer does not wait for nnpool's own context. */
START_TEST(a_call_keeps_its_place_in_the_current_contexts_default_stream)
{
    enum { BALLAST_BYTES = 1 << 30, ROUNDS = 10 };
    start();
    nnpool_context *ctx = test_context(DEFAULT_CONTEXT);
    CUcontext own = create_context();
    CUdeviceptr ballast;
    assert_cuda(cuMemAlloc(&ballast, BALLAST_BYTES));
    const nnpool_desc pool = NNPOOL_DESC(.op = NNPOOL_MAX, .dims = 1, .windows = NNPOOL_GLOBAL);
    nnpool_tensor x = NNPOOL_TENSOR(.dtype = NNPOOL_U8, .rank = 2, .shape = {1, 1 << 28});
    nnpool_tensor y = NNPOOL_TENSOR(.dtype = NNPOOL_U8, .rank = 2, .shape = {1, 1});
    assert_ok(nnpool_alloc(ctx, &x, NNPOOL_CHANNELS_FIRST));
    assert_ok(nnpool_alloc(ctx, &y, NNPOOL_CHANNELS_FIRST));
    for (int round = 1; round <= ROUNDS; round++) {
        unsigned char found = 0;
        for (int i = 0; i < ROUNDS; i++)
            assert_cuda(cuMemsetD8Async(ballast, 0, BALLAST_BYTES, NULL));
        assert_cuda(
            cuMemsetD8Async((uintptr_t)x.memory, (unsigned char)round, (size_t)x.shape[1], NULL));
        assert_ok(nnpool_forward(ctx, &pool, &NNPOOL_ARGS(.x = &x, .y = &y)));
        assert_cuda(cuMemcpyDtoH(&found, (uintptr_t)y.memory, 1));
        ck_assert_int_eq(found, round);
    }
    nnpool_free(ctx, &x);
    nnpool_free(ctx, &y);
    assert_cuda(cuCtxDestroy(own));
}
END_TEST

/* An unpool's flag, and the parts of a window. */
START_TEST(a_graph_of_a_call_that_needs_a_few_bytes_can_be_cloned)
{
    start();
    nnpool_context *ctx = test_context(DEFAULT_CONTEXT);
    CUstream stream = create_stream(ctx);
    test_case c =
        make_case(_i ? &wide_problem : &stem_problem, _i ? AVG_FORWARD : UNPOOL, CHANNELS_FIRST);
    c.indices = INDICES_STRAY;
    trial *t = create_trial(&c);
    call *staged = run_trial(ctx, t);
    size_t bytes = 0;
    assert_ok(nnpool_workspace_size(ctx, c.pass, &staged->pool, &staged->args, &bytes));
    ck_assert_uint_gt(bytes, 0);
    staged->args.stream = stream;
    CUgraph graph;
    CUgraph clone;
    assert_cuda(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    const nnpool_status status = submit_call(staged);
    assert_cuda(cuStreamEndCapture(stream, &graph));
    assert_ok(status);
    assert_cuda(cuGraphClone(&clone, graph));
    CUgraphExec executables[3];
    for (int i = 0; i < COUNT_OF(executables); i++)
        assert_cuda(cuGraphInstantiateWithFlags(&executables[i], i ? graph : clone, 0));
    for (int i = 0; i < COUNT_OF(executables); i++) {
        reset_call(staged);
        assert_cuda(cuGraphLaunch(executables[i], stream));
        assert_cuda(cuStreamSynchronize(stream));
        verify_call(staged);
        assert_cuda(cuGraphExecDestroy(executables[i]));
    }
    assert_cuda(cuGraphDestroy(clone));
    assert_cuda(cuGraphDestroy(graph));
    assert_cuda(cuStreamDestroy(stream));
    destroy_call(staged);
    destroy_trial(t);
}
END_TEST

static double address_space_bytes(void) {
    enum { PAGE_BYTES = 4096 };
    char line[128] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    ck_assert(file && fgets(line, sizeof line, file) && fclose(file) == 0);
    return strtod(line, NULL) * PAGE_BYTES;
}

/* A pool without a bound reserves twice the device's memory. */
START_TEST(contexts_reserve_little_address_space)
{
    nnpool_context *contexts[8];
    const test_case c = make_case(&wide_problem, AVG_FORWARD, CHANNELS_FIRST);
    check_case(test_context(DEFAULT_CONTEXT), &c);
    const double before = address_space_bytes();
    for (int i = 0; i < COUNT_OF(contexts); i++) {
        contexts[i] = open_context(NULL);
        check_case(contexts[i], &c);
    }
    ck_assert_double_lt(address_space_bytes() - before, (double)test_device()->memory_bytes);
    for (int i = 0; i < COUNT_OF(contexts); i++)
        nnpool_close(contexts[i]);
}
END_TEST

void cuda_suite(void) {
    run_test(a_call_keeps_its_place_in_the_current_contexts_default_stream, 1);
    run_test(a_graph_of_a_call_that_needs_a_few_bytes_can_be_cloned, 2);
    run_test(contexts_reserve_little_address_space, 1);
    run_test(the_current_context_is_left_as_found, 2);
    run_test(a_joined_context_runs_on_the_callers_memory, 2);
    run_test(joining_needs_a_context, 1);
    run_test(calls_run_on_the_callers_streams, 1);
    run_test(a_graph_captures_forward_and_backward, 2);
    run_test(a_chain_of_calls_keeps_its_order_on_a_stream_and_in_a_graph, 2);
    run_test(a_captured_call_takes_memory_that_the_graph_allocates, 1);
}
