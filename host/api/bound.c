#include "bound.h"

#include "context.h"
#include "validate/call.h"

#include <stdlib.h>

struct nnp_bound {
    nnpool_context *ctx;
    nnp_call call;
};

nnpool_status nnp_bind(nnpool_context *ctx, nnpool_pass pass, const nnpool_desc *pool,
                       const nnpool_args *args, nnp_bound **bound) {
    nnp_bound checked = {.ctx = ctx};
    NNP_TRY(nnp_check_context(ctx));
    NNP_TRY(nnp_read_call(ctx->session, pass, pool, args, true, &checked.call));
    *bound = malloc(sizeof checked);
    if (!*bound)
        return NNP_FAIL_NO_MEMORY("a call");
    **bound = checked;
    return NNPOOL_OK;
}

nnpool_status nnp_bound_workspace_size(const nnp_bound *bound, size_t *bytes) {
    nnp_engine *engine = bound->ctx->engine;
    return engine->ops->scratch_bytes(engine, &bound->call.problem, bytes);
}

nnpool_status nnp_run_bound(nnp_bound *bound, void *stream, void *workspace,
                            size_t workspace_size) {
    NNP_TRY(nnp_check_context(bound->ctx));
    nnp_call *call = &bound->call;
    for (nnp_view *view = call->view; view < call->view + NNP_CALL_BUFFERS; view++) {
        view->tensor.memory = view->given ? view->given->memory : NULL;
        NNP_REQUIRE(view->tensor.memory || view->elements == 0, "%s.memory is NULL", view->name);
    }
    call->args.stream = stream;
    call->args.workspace = call->view[SCRATCH].tensor.memory = workspace;
    call->args.workspace_size = workspace_size;
    nnpool_report report = NNPOOL_REPORT(.family = "none");
    return bound->ctx->engine->ops->run(bound->ctx->engine, call, &report);
}
