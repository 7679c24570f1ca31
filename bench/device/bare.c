#include "bare.h"

#include "api/context.h"
#include "base/error.h"

#ifdef NNP_HAS_CUDA
#include "backend/cuda/loader.h"

#include <stdlib.h>

/* The back end's submit also checks the current context, which is nnpool's cost, not CUDA's. */
static nnpool_status launch_on_driver(void *state, size_t turn) {
    (void)turn;
    bench_bare *bare = state;
    return NNP_CU(cuLaunchKernel, bare->function, 1, 1, 1, bare->empty.group_size, 1, 1, 0, NULL,
                  bare->arguments, NULL);
}

static nnpool_status load_on_driver(bench_bare *bare) {
    nnp_binary cubin;
    NNP_TRY(bench_arena_compile(bare->arena, BENCH_EMPTY_KERNEL, &cubin));
    CUmodule module = NULL;
    const nnpool_status status = NNP_CU(cuModuleLoadData, &module, cubin.data);
    free(cubin.data);
    NNP_TRY(status);
    bare->module = module;
    CUfunction function = NULL;
    NNP_TRY(NNP_CU(cuModuleGetFunction, &function, module, bench_entries[BENCH_EMPTY_KERNEL]));
    bare->function = function;
    return NNPOOL_OK;
}

static nnpool_status use_driver(bench_bare *bare) {
    NNP_TRY(NNP_CU(cuCtxPushCurrent, nnpool_native_context(bare->arena->ctx)));
    bare->pushed = true;
    bare->name = "cuLaunchKernel";
    bare->launch = launch_on_driver;
    return load_on_driver(bare);
}
#endif

static nnpool_status launch_on_backend(void *state, size_t turn) {
    (void)turn;
    bench_bare *bare = state;
    const nnpool_context *ctx = bare->arena->ctx;
    return ctx->session->backend->submit(ctx->session,
                                         &(nnp_submission){.launch_at = nnp_launch_in_array,
                                                           .launches = &bare->empty,
                                                           .launch_count = 1});
}

nnpool_status bench_bare_open(bench_arena *arena, bench_bare *bare) {
    *bare = (bench_bare){.launch = launch_on_backend,
                         .name = "clSetKernelArg and clEnqueueNDRangeKernel",
                         .arena = arena};
#ifdef NNP_HAS_CUDA
    if (nnpool_context_device(arena->ctx)->backend == NNPOOL_CUDA)
        NNP_TRY(use_driver(bare));
#endif
    NNP_TRY(bench_arena_empty_launch(arena, &bare->empty));
    for (int i = 0; i < bare->empty.arg_count; i++) {
        nnp_arg *arg = &bare->empty.args[i];
        bare->arguments[i] = arg->kind == NNP_ARG_VALUE ? (void *)arg->value : &arg->memory;
    }
    return NNPOOL_OK;
}

void bench_bare_close(const bench_bare *bare) {
    nnpool_wait(bare->arena->ctx, NULL);
#ifdef NNP_HAS_CUDA
    CUcontext popped;
    if (bare->module)
        nnp_cu.cuModuleUnload(bare->module);
    if (bare->pushed)
        nnp_cu.cuCtxPopCurrent(&popped);
#endif
}
