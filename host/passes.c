/* The public passes: check the call, then hand it to the host's loops or to the dispatcher. */
#include "context.h"
#include "cpu/pool.h"
#include "dispatch.h"
#include "error.h"
#include "index_check.h"

#include <string.h>

static void give_report(const nnpool_report *report, nnpool_report *to) {
    if (!to)
        return;
    const size_t known = to->struct_size < sizeof *to ? to->struct_size : sizeof *to;
    const size_t first = offsetof(nnpool_report, family);
    memcpy((char *)to + first, (const char *)report + first, known - first);
}

static nnpool_report start_report(const nnp_call *call) {
    return NNPOOL_REPORT(.family = nnp_is_empty(&call->problem) ? "none" : "cpu");
}

static nnpool_status serve(nnpool_context *ctx, nnpool_pass pass, const nnpool_desc *pool,
                           const nnpool_args *args) {
    nnp_call call;
    NNP_TRY(nnp_read_call(ctx, pass, pool, args, false, &call));
    nnpool_report report = start_report(&call);
    NNP_TRY(ctx->dispatcher ? nnp_run(ctx->dispatcher, &call, &report)
                            : nnp_cpu_run(&call, ctx->options.cpu_threads));
    give_report(&report, call.args.report);
    return NNPOOL_OK;
}

nnpool_status nnpool_forward(nnpool_context *ctx, const nnpool_desc *pool,
                             const nnpool_args *args) {
    return serve(ctx, NNPOOL_FORWARD, pool, args);
}

nnpool_status nnpool_backward(nnpool_context *ctx, const nnpool_desc *pool,
                              const nnpool_args *args) {
    return serve(ctx, NNPOOL_BACKWARD, pool, args);
}

nnpool_status nnpool_double_backward(nnpool_context *ctx, const nnpool_desc *pool,
                                     const nnpool_args *args) {
    return serve(ctx, NNPOOL_DOUBLE_BACKWARD, pool, args);
}

nnpool_status nnpool_unpool(nnpool_context *ctx, const nnpool_desc *pool, const nnpool_args *args) {
    return serve(ctx, NNPOOL_UNPOOL, pool, args);
}

nnpool_status nnpool_unpool_backward(nnpool_context *ctx, const nnpool_desc *pool,
                                     const nnpool_args *args) {
    return serve(ctx, NNPOOL_UNPOOL_BACKWARD, pool, args);
}

nnpool_status nnpool_convert_indices(nnpool_context *ctx, const nnpool_desc *pool,
                                     const nnpool_args *args) {
    return serve(ctx, NNPOOL_CONVERT_INDICES, pool, args);
}

static nnpool_status require_indices(const nnp_call *call) {
    NNP_REQUIRE(call->args.indices, "indices is NULL: there are none to check");
    return NNPOOL_OK;
}

nnpool_status nnpool_prepare(nnpool_context *ctx, nnpool_pass pass, const nnpool_desc *pool,
                             const nnpool_args *args, unsigned flags) {
    NNP_REQUIRE((flags & ~(NNPOOL_PREPARE_FIXED_SHAPE | NNPOOL_PREPARE_CHECK)) == 0,
                "flags = %u must be 0, NNPOOL_PREPARE_FIXED_SHAPE, NNPOOL_PREPARE_CHECK or both",
                flags);
    nnp_call call;
    NNP_TRY(nnp_read_call(ctx, pass, pool, args, true, &call));
    nnpool_report report = start_report(&call);
    if (flags & NNPOOL_PREPARE_CHECK) {
        NNP_TRY(require_indices(&call));
        const nnp_problem check = nnp_check_problem(&call.problem);
        if (ctx->dispatcher)
            NNP_TRY(nnp_prepare(ctx->dispatcher, &check, false, &report));
    }
    if (ctx->dispatcher)
        NNP_TRY(nnp_prepare(ctx->dispatcher, &call.problem, flags & NNPOOL_PREPARE_FIXED_SHAPE,
                            &report));
    give_report(&report, call.args.report);
    return NNPOOL_OK;
}

nnpool_status nnpool_workspace_size(nnpool_context *ctx, nnpool_pass pass, const nnpool_desc *pool,
                                    const nnpool_args *args, size_t *bytes) {
    nnp_call call;
    NNP_TRY(nnp_read_call(ctx, pass, pool, args, true, &call));
    NNP_REQUIRE(bytes, "bytes is NULL");
    *bytes = ctx->dispatcher ? nnp_scratch_bytes(ctx->dispatcher, &call.problem)
                             : nnp_cpu_scratch_bytes(&call.problem);
    return NNPOOL_OK;
}

nnpool_status nnpool_check_indices(nnpool_context *ctx, nnpool_pass pass, const nnpool_desc *pool,
                                   const nnpool_args *args) {
    nnp_call call;
    NNP_TRY(nnp_read_call(ctx, pass, pool, args, true, &call));
    NNP_TRY(require_indices(&call));
    nnpool_report report = start_report(&call);
    NNP_TRY(nnp_check_indices(ctx, &call, &report));
    give_report(&report, call.args.report);
    return NNPOOL_OK;
}
