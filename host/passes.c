/* The public passes: check the call, then hand it to the host's loops or to the dispatcher. */
#include "context.h"
#include "cpu/pool.h"
#include "dispatch.h"
#include "error.h"

#include <string.h>

typedef enum intent { RUN, PREPARE, PREPARE_FIXED } intent;

static void give_report(const nnpool_report *report, nnpool_report *to) {
    const size_t known = to->struct_size < sizeof *to ? to->struct_size : sizeof *to;
    const size_t first = offsetof(nnpool_report, family);
    memcpy((char *)to + first, (const char *)report + first, known - first);
}

static nnpool_status serve(nnpool_context *ctx, nnpool_pass pass, const nnpool_desc *pool,
                           const nnpool_args *args, intent goal) {
    nnp_call call;
    NNP_TRY(nnp_read_call(ctx, pass, pool, args, goal != RUN, &call));
    nnpool_report report = NNPOOL_REPORT(.family = nnp_is_empty(&call.problem) ? "none" : "cpu");
    if (ctx->dispatcher && goal == RUN)
        NNP_TRY(nnp_run(ctx->dispatcher, &call, &report));
    else if (ctx->dispatcher)
        NNP_TRY(nnp_prepare(ctx->dispatcher, &call.problem, goal == PREPARE_FIXED, &report));
    else if (goal == RUN)
        nnp_cpu_run(&call, ctx->options.cpu_threads);
    if (call.args.report)
        give_report(&report, call.args.report);
    return NNPOOL_OK;
}

nnpool_status nnpool_forward(nnpool_context *ctx, const nnpool_desc *pool,
                             const nnpool_args *args) {
    return serve(ctx, NNPOOL_FORWARD, pool, args, RUN);
}

nnpool_status nnpool_backward(nnpool_context *ctx, const nnpool_desc *pool,
                              const nnpool_args *args) {
    return serve(ctx, NNPOOL_BACKWARD, pool, args, RUN);
}

nnpool_status nnpool_double_backward(nnpool_context *ctx, const nnpool_desc *pool,
                                     const nnpool_args *args) {
    return serve(ctx, NNPOOL_DOUBLE_BACKWARD, pool, args, RUN);
}

nnpool_status nnpool_unpool(nnpool_context *ctx, const nnpool_desc *pool, const nnpool_args *args) {
    return serve(ctx, NNPOOL_UNPOOL, pool, args, RUN);
}

nnpool_status nnpool_unpool_backward(nnpool_context *ctx, const nnpool_desc *pool,
                                     const nnpool_args *args) {
    return serve(ctx, NNPOOL_UNPOOL_BACKWARD, pool, args, RUN);
}

nnpool_status nnpool_prepare(nnpool_context *ctx, nnpool_pass pass, const nnpool_desc *pool,
                             const nnpool_args *args, unsigned flags) {
    NNP_REQUIRE((flags & ~NNPOOL_FIXED_SHAPE) == 0, "flags = %u must be 0 or NNPOOL_FIXED_SHAPE",
                flags);
    return serve(ctx, pass, pool, args, flags ? PREPARE_FIXED : PREPARE);
}

nnpool_status nnpool_workspace_size(nnpool_context *ctx, nnpool_pass pass, const nnpool_desc *pool,
                                    const nnpool_args *args, size_t *bytes) {
    nnp_call call;
    NNP_TRY(nnp_read_call(ctx, pass, pool, args, true, &call));
    NNP_REQUIRE(bytes, "bytes is NULL");
    *bytes = ctx->dispatcher ? nnp_scratch_bytes(ctx->dispatcher, &call.problem) : 0;
    return NNPOOL_OK;
}
