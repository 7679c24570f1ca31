#include "index_check.h"

#include "context.h"
#include "cpu/pool.h"
#include "dispatch.h"
#include "error.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>

static nnpool_status run_on_device(nnpool_context *ctx, const nnp_call *call, nnpool_report *report,
                                   Finding *first) {
    Finding findings[NNP_MOST_FINDINGS];
    const int count = nnp_finding_count(&call->problem);
    NNP_TRY(nnp_run(ctx->dispatcher, call, report));
    NNP_TRY(ctx->backend->download(ctx->session, call->args.stream,
                                   call->view[RESULT].tensor.memory, 0, findings,
                                   (size_t)count * sizeof *findings));
    for (int i = 0; i < count; i++)
        *first = earlier_finding(*first, findings[i]);
    return NNPOOL_OK;
}

/* Freeing CUDA memory waits for the whole device, so a check leaves its memory to the next. It has
 * waited for its own work by then, and checks that run at once each have their own. */
static nnpool_status find_on_device(nnpool_context *ctx, nnp_call *call, nnpool_report *report,
                                    Finding *first) {
    void *memory = atomic_exchange(&ctx->idle_findings, NULL);
    if (!memory)
        NNP_TRY(ctx->backend->alloc(ctx->session, NNP_MOST_FINDINGS * sizeof(Finding), &memory));
    call->view[SOURCE] = (nnp_view){0};
    call->view[RESULT] = (nnp_view){.tensor = {.memory = memory}};
    call->args.event = NULL;
    const nnpool_status status = run_on_device(ctx, call, report, first);
    if (status == NNPOOL_OK)
        memory = atomic_exchange(&ctx->idle_findings, memory);
    if (memory)
        ctx->backend->free(ctx->session, memory);
    return status;
}

static nnpool_status refuse(const nnp_call *call, Finding finding) {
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

nnpool_status nnp_check_indices(nnpool_context *ctx, nnp_call *call, nnpool_report *report) {
    if (nnp_is_empty(&call->problem))
        return NNPOOL_OK;
    NNP_REQUIRE(call->view[INDICES].tensor.memory, "indices.memory is NULL");
    NNP_REQUIRE(call->view[SIDE].tensor.memory || !has_fractional_windows(&call->problem.pool),
                "samples.memory is NULL");
    call->problem = nnp_check_problem(&call->problem);
    Finding first = no_finding();
    if (ctx->dispatcher)
        NNP_TRY(find_on_device(ctx, call, report, &first));
    else
        first = nnp_cpu_check(call);
    return first.position == no_finding().position ? NNPOOL_OK : refuse(call, first);
}
