/* The public passes: check the call, then hand it to the context's engine. */
#include "context.h"
#include "validate/call.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static nnpool_status read_call(nnpool_context *ctx, nnpool_pass pass, const nnpool_desc *pool,
                               const nnpool_args *args, bool ahead, nnp_call *call) {
    NNP_TRY(nnp_check_context(ctx));
    return nnp_read_call(ctx->session, pass, pool, args, ahead, call);
}

static void give_report(const nnpool_report *report, nnpool_report *to) {
    if (!to)
        return;
    const size_t known = to->struct_size < sizeof *to ? to->struct_size : sizeof *to;
    const size_t first = offsetof(nnpool_report, family);
    memcpy((char *)to + first, (const char *)report + first, known - first);
}

static nnpool_status serve(nnpool_context *ctx, nnpool_pass pass, const nnpool_desc *pool,
                           const nnpool_args *args) {
    nnp_call call;
    NNP_TRY(read_call(ctx, pass, pool, args, false, &call));
    nnpool_report report = NNPOOL_REPORT(.family = "none");
    NNP_TRY(ctx->engine->ops->run(ctx->engine, &call, &report));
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
    NNP_TRY(read_call(ctx, pass, pool, args, true, &call));
    nnpool_report report = NNPOOL_REPORT(.family = "none");
    if (flags & NNPOOL_PREPARE_CHECK) {
        NNP_TRY(require_indices(&call));
        const nnp_problem check = nnp_check_problem(&call.problem);
        NNP_TRY(ctx->engine->ops->prepare(ctx->engine, &check, false, &report));
    }
    NNP_TRY(ctx->engine->ops->prepare(ctx->engine, &call.problem,
                                      flags & NNPOOL_PREPARE_FIXED_SHAPE, &report));
    give_report(&report, call.args.report);
    return NNPOOL_OK;
}

nnpool_status nnpool_write_bundle(nnpool_context *ctx, const char *path) {
    NNP_TRY(nnp_check_context(ctx));
    NNP_REQUIRE(path, "path is NULL");
    NNP_REQUIRE(ctx->engine->ops->write_bundle, "cpu compiles no kernels, and so has no bundle");
    return ctx->engine->ops->write_bundle(ctx->engine, path);
}

nnpool_status nnpool_workspace_size(nnpool_context *ctx, nnpool_pass pass, const nnpool_desc *pool,
                                    const nnpool_args *args, size_t *bytes) {
    nnp_call call;
    NNP_TRY(read_call(ctx, pass, pool, args, true, &call));
    NNP_REQUIRE(bytes, "bytes is NULL");
    return ctx->engine->ops->scratch_bytes(ctx->engine, &call.problem, bytes);
}

static nnpool_status refuse_index(const nnp_call *call, Finding finding) {
    enum { COORDINATE_CHARS = 13 };
    const nnpool_tensor *indices = &call->view[INDICES].tensor;
    char place[NNPOOL_MAX_RANK * COORDINATE_CHARS];
    int length = 0;
    int64_t inner = call->view[INDICES].elements;
    for (int i = 0; i < indices->rank; i++) {
        inner /= indices->shape[i];
        length += snprintf(place + length, sizeof place - (size_t)length, "[%d]",
                           (int)(finding.position / inner % indices->shape[i]));
    }
    const nnp_problem *problem = &call->problem;
    const bool of_window = problem->index_layout == NNPOOL_WINDOW_INDICES ||
                           problem->converted_layout == NNPOOL_WINDOW_INDICES;
    return NNP_FAIL(NNPOOL_INVALID,
                    "indices%s = %" PRId64 " names no element of its %s (a plane has %" PRId64 ")",
                    place, finding.index, of_window ? "window" : "plane",
                    input_volume(&problem->pool));
}

static nnpool_status check_indices(nnp_engine *engine, nnp_call *call, nnpool_report *report) {
    NNP_REQUIRE(call->view[INDICES].tensor.memory, "indices.memory is NULL");
    NNP_REQUIRE(call->view[SIDE].tensor.memory || !has_fractional_windows(&call->problem.pool),
                "samples.memory is NULL");
    call->problem = nnp_check_problem(&call->problem);
    Finding first;
    NNP_TRY(engine->ops->check(engine, call, report, &first));
    return first.position == no_finding().position ? NNPOOL_OK : refuse_index(call, first);
}

nnpool_status nnpool_check_indices(nnpool_context *ctx, nnpool_pass pass, const nnpool_desc *pool,
                                   const nnpool_args *args) {
    nnp_call call;
    NNP_TRY(read_call(ctx, pass, pool, args, true, &call));
    NNP_TRY(require_indices(&call));
    nnpool_report report = NNPOOL_REPORT(.family = "none");
    if (!nnp_is_empty(&call.problem))
        NNP_TRY(check_indices(ctx->engine, &call, &report));
    give_report(&report, call.args.report);
    return NNPOOL_OK;
}
