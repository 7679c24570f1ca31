/* What the CUDA back end takes from the driver's reference, and the fake driver cannot confirm. */
#include "real.h"

#include "api/context.h"
#include "backend/cuda/compiler.h"
#include "backend/cuda/loader.h"

#include <string.h>

#define MORE_FUNCTIONS(X)          \
    X(cuMemAllocHost)              \
    X(cuMemFreeHost)               \
    X(cuMemAllocManaged)           \
    X(cuStreamCreate)              \
    X(cuStreamDestroy)             \
    X(cuStreamBeginCapture)        \
    X(cuStreamEndCapture)          \
    X(cuGraphInstantiateWithFlags) \
    X(cuGraphLaunch)               \
    X(cuGraphExecDestroy)          \
    X(cuGraphDestroy)

typedef struct more_api {
    MORE_FUNCTIONS(NNP_FUNCTION_POINTER)
} more_api;

static more_api more;

#define SYMBOL(function) {NNP_SYMBOL_NAME(function), offsetof(more_api, function)},
#define assert_cuda(call) ck_assert_int_eq(call, CUDA_SUCCESS)

/* A call in a new context, which is current until finish(). */
static call *start(const test_case *problem, variant_name name, const nnpool_options *options) {
    static const nnp_symbol symbols[] = {MORE_FUNCTIONS(SYMBOL)};
    ck_assert(nnp_load_library(NNP_CUDA_LIBRARY, symbols, COUNT_OF(symbols), &more));
    const test_case c = make_case(problem, name, CHANNELS_FIRST);
    call *staged = stage_call(open_context(options), create_trial(&c));
    assert_cuda(nnp_cu.cuCtxPushCurrent(nnpool_native_context(staged->ctx)));
    return staged;
}

static void finish(call *c) {
    nnpool_context *ctx = c->ctx;
    trial *t = (trial *)c->trial;
    CUcontext popped;
    assert_cuda(nnp_cu.cuCtxPopCurrent(&popped));
    destroy_call(c);
    destroy_trial(t);
    nnpool_close(ctx);
}

START_TEST(pinned_and_managed_memory_are_taken)
{
    call *c = start(&stem_problem, MAX_FORWARD, NULL);
    const size_t bytes = c->input.bytes;
    nnpool_tensor x = c->input.tensor;
    CUdeviceptr managed = 0;
    if (_i) {
        assert_cuda(more.cuMemAllocManaged(&managed, bytes, CU_MEM_ATTACH_GLOBAL));
        x.memory = (void *)(uintptr_t)managed;
    } else {
        assert_cuda(more.cuMemAllocHost(&x.memory, bytes));
    }
    memcpy(x.memory, c->input.image, bytes);
    c->args.x = &x;
    complete_call(c);
    assert_cuda(_i ? nnp_cu.cuMemFree(managed) : more.cuMemFreeHost(x.memory));
    finish(c);
}
END_TEST

/* The call loads kernels and takes temporary memory: in the captured stream, and then beside it. */
START_TEST(a_cold_call_does_not_spoil_a_capture)
{
    call *c = start(&wide_problem, AVG_FORWARD, NULL);
    CUstream streams[2];
    CUgraph graph = NULL;
    CUgraphExec executable;
    for (int i = 0; i < COUNT_OF(streams); i++)
        assert_cuda(more.cuStreamCreate(&streams[i], CU_STREAM_NON_BLOCKING));
    c->args.stream = streams[_i];
    assert_cuda(more.cuStreamBeginCapture(streams[0], CU_STREAM_CAPTURE_MODE_GLOBAL));
    const nnpool_status status = submit_call(c);
    const CUresult ended = more.cuStreamEndCapture(streams[0], &graph);
    assert_ok(status);
    assert_cuda(ended);
    assert_cuda(more.cuGraphInstantiateWithFlags(&executable, graph, 0));
    assert_cuda(more.cuGraphLaunch(executable, streams[0]));
    for (int i = 0; i < COUNT_OF(streams); i++) {
        assert_ok(nnpool_wait(c->ctx, streams[i]));
        assert_cuda(more.cuStreamDestroy(streams[i]));
    }
    verify_call(c);
    assert_cuda(more.cuGraphExecDestroy(executable));
    assert_cuda(more.cuGraphDestroy(graph));
    finish(c);
}
END_TEST

/* The context is told of the next capability, which is none that NVRTC knows. */
START_TEST(a_gpu_newer_than_nvrtc_runs_ptx)
{
    call *c = start(&stem_problem, MAX_FORWARD, &NNPOOL_OPTIONS(.cache_dir = ""));
    int *capability = &c->ctx->session->device.limits.compute_capability;
    const int known = nnp_nvrtc_target(*capability);
    if (nnp_nvrtc_target(++*capability) == known)
        complete_call(c);
    else
        skip_test("NVRTC knows the next capability too");
    finish(c);
}
END_TEST

void driver_suite(void) {
    run_test(pinned_and_managed_memory_are_taken, 2);
    run_test(a_cold_call_does_not_spoil_a_capture, 2);
    run_test(a_gpu_newer_than_nvrtc_runs_ptx, 1);
}
