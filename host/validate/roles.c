#include "roles.h"

#include "base/error.h"
#include "problem/index_layouts.h"
#include "sized.h"

static nnp_roles moving(const char *pass, nnp_flow flow, nnp_role source, nnp_role result) {
    return (nnp_roles){pass, flow, {[SOURCE] = source, [RESULT] = result}};
}

static nnp_roles source_and_result(nnpool_pass pass, nnpool_op op, const nnpool_args *args) {
    const nnp_role x = {"x", args->x};
    const nnp_role y = {"y", args->y};
    const nnp_role dx = {"dx", args->dx};
    const nnp_role dy = {"dy", args->dy};
    switch (pass) {
    case NNPOOL_FORWARD:
        return moving("forward", NNP_FLOW_POOL, x, y);
    case NNPOOL_BACKWARD:
        return moving("backward", NNP_FLOW_BACKWARD, dy, dx);
    case NNPOOL_DOUBLE_BACKWARD:
        return moving("double backward", nnp_is_extreme(op) ? NNP_FLOW_GATHER : NNP_FLOW_POOL,
                      (nnp_role){"ddx", args->ddx}, (nnp_role){"ddy", args->ddy});
    case NNPOOL_UNPOOL:
        return moving("unpool", NNP_FLOW_UNPOOL, x, y);
    case NNPOOL_UNPOOL_BACKWARD:
        return moving("unpool backward", NNP_FLOW_GATHER, dy, dx);
    default:
        return moving("index conversion", NNP_FLOW_CONVERT, x,
                      (nnp_role){"converted", args->converted});
    }
}

static nnpool_status check_operator(nnpool_pass pass, const nnpool_desc *desc,
                                    const nnpool_args *args, const char *name) {
    const bool converts = pass == NNPOOL_CONVERT_INDICES;
    NNP_REQUIRE(nnp_is_extreme(desc->op) || !(nnp_is_unpool(pass) || converts),
                "op = %d: %s needs NNPOOL_MAX or NNPOOL_MIN", (int)desc->op, name);
    NNP_REQUIRE(desc->op != NNPOOL_LP || pass != NNPOOL_DOUBLE_BACKWARD,
                "op = %d: NNPOOL_LP has no double backward", (int)desc->op);
    NNP_REQUIRE(converts || desc->index_layout <= NNPOOL_WINDOW_INDICES,
                "index_layout = %d: %s takes plane or window indices, which "
                "nnpool_convert_indices() converts to and from the others",
                (int)desc->index_layout, name);
    NNP_REQUIRE(!converts || nnp_is_index_layout(args->converted_layout),
                "converted_layout = %d is no nnpool_index_layout", (int)args->converted_layout);
    NNP_REQUIRE(!args->accumulate || pass == NNPOOL_BACKWARD || pass == NNPOOL_UNPOOL_BACKWARD,
                "accumulate = %d must be 0: %s writes no dx", args->accumulate, name);
    return NNPOOL_OK;
}

static nnpool_status check_tensors_given(const nnpool_desc *desc, const nnpool_args *args,
                                         const nnp_roles *roles) {
    const bool indexed = nnp_is_extreme(desc->op);
    const bool backward = roles->flow == NNP_FLOW_BACKWARD;
    NNP_REQUIRE(roles->of[SOURCE].tensor, "%s is NULL: %s reads it", roles->of[SOURCE].name,
                roles->pass);
    NNP_REQUIRE(roles->of[RESULT].tensor, "%s is NULL: %s writes it", roles->of[RESULT].name,
                roles->pass);
    NNP_REQUIRE(!indexed || args->indices || roles->flow == NNP_FLOW_POOL || (backward && args->x),
                "indices is NULL: a %s pool's %s reads them%s",
                desc->op == NNPOOL_MIN ? "min" : "max", roles->pass, backward ? ", or else x" : "");
    NNP_REQUIRE(indexed || !args->indices, "indices must be NULL: %s has none",
                desc->op == NNPOOL_LP ? "an Lp pool" : "an average");
    NNP_REQUIRE(desc->op != NNPOOL_LP || !backward || args->x,
                "x is NULL: an Lp pool's backward reads it");
    NNP_REQUIRE(desc->windows != NNPOOL_FRACTIONAL || args->samples,
                "samples is NULL: they place fractional windows, in every pass");
    return NNPOOL_OK;
}

static nnpool_status check_ordering(const nnp_session *session, const nnpool_args *args) {
    NNP_REQUIRE(!args->stream || session->device.info.backend != NNPOOL_CPU,
                "stream must be NULL: cpu has no streams");
    NNP_REQUIRE(
        (!args->wait_count && !args->event) || session->device.info.backend == NNPOOL_OPENCL,
        "wait_list and event are for OpenCL, and this context is %s", session->backend->name);
    NNP_REQUIRE(args->wait_list || !args->wait_count, "wait_list is NULL, but wait_count = %zu",
                args->wait_count);
    return NNPOOL_OK;
}

nnpool_status nnp_assign_roles(const nnp_session *session, nnpool_pass pass,
                               const nnpool_desc *desc, const nnpool_args *args, nnp_roles *roles) {
    NNP_REQUIRE(pass >= NNPOOL_FORWARD && pass <= NNPOOL_CONVERT_INDICES,
                "pass = %d is no nnpool_pass", (int)pass);
    *roles = source_and_result(pass, desc->op, args);
    roles->of[INDICES] = (nnp_role){"indices", args->indices};
    if (desc->windows == NNPOOL_FRACTIONAL)
        roles->of[SIDE] = (nnp_role){"samples", args->samples};
    if (pass == NNPOOL_BACKWARD && desc->op != NNPOOL_AVG && !args->indices)
        roles->of[NNP_X] = (nnp_role){"x", args->x};
    NNP_TRY(check_operator(pass, desc, args, roles->pass));
    NNP_TRY(check_tensors_given(desc, args, roles));
    NNP_TRY(check_ordering(session, args));
    return args->report ? nnp_check_sized("report", args->report, NNP_FIRST_REPORT_SIZE)
                        : NNPOOL_OK;
}
