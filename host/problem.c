#include "problem.h"

#include "context.h"
#include "desc.h"
#include "error.h"
#include "sized.h"
#include "windows.h"

#include <inttypes.h>

enum { WORKSPACE_ALIGNMENT = 16 };

/* What a pass makes of its arguments. */
typedef struct roles {
    const char *pass;
    nnp_flow flow;
    const char *source_name;
    const nnpool_tensor *source;
    const char *result_name;
    const nnpool_tensor *result;
} roles;

static roles roles_of(nnpool_pass pass, nnpool_op op, const nnpool_args *args) {
    switch (pass) {
    case NNPOOL_FORWARD:
        return (roles){"forward", NNP_FLOW_POOL, "x", args->x, "y", args->y};
    case NNPOOL_BACKWARD:
        return (roles){"backward", NNP_FLOW_BACKWARD, "dy", args->dy, "dx", args->dx};
    case NNPOOL_DOUBLE_BACKWARD:
        return (roles){"double backward",
                       op == NNPOOL_MAX ? NNP_FLOW_GATHER : NNP_FLOW_POOL,
                       "ddx",
                       args->ddx,
                       "ddy",
                       args->ddy};
    case NNPOOL_UNPOOL:
        return (roles){"unpool", NNP_FLOW_UNPOOL, "x", args->x, "y", args->y};
    default:
        return (roles){"unpool backward", NNP_FLOW_GATHER, "dy", args->dy, "dx", args->dx};
    }
}

static bool is_unpool(nnpool_pass pass) {
    return pass == NNPOOL_UNPOOL || pass == NNPOOL_UNPOOL_BACKWARD;
}

static nnpool_status check_args(const nnpool_context *ctx, nnpool_pass pass, const roles *role,
                                const nnpool_desc *desc, const nnpool_args *args) {
    NNP_REQUIRE(desc->op == NNPOOL_MAX || !is_unpool(pass), "op = %d: %s needs NNPOOL_MAX",
                (int)desc->op, role->pass);
    NNP_REQUIRE(role->source, "%s is NULL: %s reads it", role->source_name, role->pass);
    NNP_REQUIRE(role->result, "%s is NULL: %s writes it", role->result_name, role->pass);
    NNP_REQUIRE(args->indices || role->flow == NNP_FLOW_POOL || desc->op != NNPOOL_MAX,
                "indices is NULL: a max pool's %s reads them", role->pass);
    NNP_REQUIRE(!args->indices || desc->op == NNPOOL_MAX,
                "indices must be NULL: an average has none");
    NNP_REQUIRE(!args->accumulate || pass == NNPOOL_BACKWARD || pass == NNPOOL_UNPOOL_BACKWARD,
                "accumulate = %d must be 0: %s writes no dx", args->accumulate, role->pass);
    NNP_REQUIRE(!args->stream || ctx->backend != &nnp_cpu_backend,
                "stream must be NULL: cpu has no streams");
    NNP_REQUIRE((!args->wait_count && !args->event) || ctx->backend == &nnp_opencl_backend,
                "wait_list and event are for OpenCL, and this context is %s", ctx->backend->name);
    NNP_REQUIRE(args->wait_list || !args->wait_count, "wait_list is NULL, but wait_count = %zu",
                args->wait_count);
    return args->report ? nnp_check_sized("report", args->report, NNP_FIRST_REPORT_SIZE)
                        : NNPOOL_OK;
}

static nnpool_status check_value_types(const nnpool_context *ctx, const nnp_view *source,
                                       const nnp_view *result) {
    const nnpool_dtype dtype = source->tensor.dtype;
    NNP_REQUIRE(dtype <= NNPOOL_BF16, "%s.dtype = %s must be f32, f64, f16 or bf16", source->name,
                nnpool_dtype_name(dtype));
    NNP_REQUIRE(result->tensor.dtype == dtype, "%s.dtype = %s must be %s, as %s's is", result->name,
                nnpool_dtype_name(result->tensor.dtype), nnpool_dtype_name(dtype), source->name);
    if (dtype == NNPOOL_F64 && !ctx->session->device.info.has_f64)
        return NNP_FAIL(NNPOOL_UNSUPPORTED, "%s.dtype = f64, but %s has no fp64", source->name,
                        ctx->session->device.name);
    return NNPOOL_OK;
}

static nnpool_status check_index_type(const nnpool_desc *desc, const Pool *pool,
                                      nnpool_dtype dtype) {
    const bool plane = desc->index_layout == NNPOOL_PLANE_INDICES;
    NNP_REQUIRE(plane ? dtype == NNPOOL_I64 || dtype == NNPOOL_I32
                      : dtype == NNPOOL_U16 || dtype == NNPOOL_U8,
                "indices.dtype = %s must be %s", nnpool_dtype_name(dtype),
                plane ? "int64 or int32 for plane indices" : "uint8 or uint16 for window indices");
    nnpool_dtype narrowest;
    NNP_TRY(nnp_narrowest_index(pool, desc->index_layout, &narrowest));
    NNP_REQUIRE(nnpool_dtype_size(dtype) >= nnpool_dtype_size(narrowest),
                "indices.dtype = %s is too narrow for a %s of %" PRId64 " elements; use %s",
                nnpool_dtype_name(dtype), plane ? "plane" : "window",
                plane ? input_volume(pool) : window_volume(pool), nnpool_dtype_name(narrowest));
    return NNPOOL_OK;
}

/* A tensor shaped as the windows has the input's rank, batch and channels. */
static nnpool_status check_pooled_shape(const nnp_view *pooled, const nnp_view *input,
                                        const nnp_problem *problem) {
    const int rank = input->tensor.rank;
    for (int i = 0; i < rank; i++) {
        const bool spatial = i >= rank - problem->dims;
        const int64_t size =
            spatial ? problem->pool.axis[AXES - rank + i].output.value : input->tensor.shape[i];
        NNP_REQUIRE(pooled->tensor.shape[i] == size,
                    "%s.shape[%d] = %" PRId64 " must be %" PRId64 ", given %s.shape[%d] = %" PRId64,
                    pooled->name, i, pooled->tensor.shape[i], size, input->name, i,
                    input->tensor.shape[i]);
    }
    return NNPOOL_OK;
}

static nnpool_status read_geometry(nnpool_pass pass, const nnpool_desc *desc, nnp_call *call) {
    nnp_problem *problem = &call->problem;
    const nnp_view *input = &call->view[nnp_writes_inputs(problem->flow) ? RESULT : SOURCE];
    const nnp_view *pooled = &call->view[nnp_writes_inputs(problem->flow) ? SOURCE : RESULT];
    const int first = input->tensor.rank - desc->dims;
    problem->batch = first == 2 ? input->tensor.shape[0] : 1;
    problem->channels = input->tensor.shape[first - 1];
    problem->windows_fit = true;
    if (is_unpool(pass) && desc->index_layout == NNPOOL_PLANE_INDICES)
        problem->windows_fit = nnp_lay_window_hint(desc, &input->tensor.shape[first],
                                                   &pooled->tensor.shape[first], &problem->pool);
    else
        NNP_TRY(nnp_lay_windows(desc, &input->tensor.shape[first], &problem->pool));
    NNP_TRY(check_pooled_shape(pooled, input, problem));
    if (!call->args.indices)
        return NNPOOL_OK;
    NNP_TRY(check_pooled_shape(&call->view[INDICES], input, problem));
    return check_index_type(desc, &problem->pool, call->view[INDICES].tensor.dtype);
}

static int64_t stride_from_end(const nnpool_tensor *tensor, int from_end) {
    const int i = tensor->rank - from_end;
    return i >= 0 && tensor->shape[i] > 1 ? tensor->strides[i] : 0;
}

static void describe_view(nnp_problem *problem, int tensor, const nnp_view *view) {
    nnp_strides *strides = &problem->strides[tensor];
    strides->batch = stride_from_end(&view->tensor, problem->dims + 2);
    strides->channel = stride_from_end(&view->tensor, problem->dims + 1);
    for (int a = AXES - problem->dims; a < AXES; a++)
        strides->spatial[a] = stride_from_end(&view->tensor, AXES - a);
    const uint64_t address = view->location.address | 16;
    problem->alignment[tensor] = (int)(address & (~address + 1));
}

static nnpool_status read_tensors(nnpool_context *ctx, const roles *role, bool ahead,
                                  nnp_call *call) {
    const char *const names[TENSORS] = {role->source_name, "indices", role->result_name};
    const nnpool_tensor *const given[TENSORS] = {role->source, call->args.indices, role->result};
    for (int tensor = 0; tensor < TENSORS; tensor++) {
        nnp_view *view = &call->view[tensor];
        if (!given[tensor]) {
            *view = (nnp_view){0};
            continue;
        }
        NNP_TRY(nnp_read_view(names[tensor], given[tensor], view));
        NNP_TRY(nnp_check_pool_shape(view->name, &view->tensor, call->problem.dims));
        NNP_REQUIRE(view->tensor.rank == call->view[SOURCE].tensor.rank,
                    "%s.rank = %d must be %d, as %s's is", view->name, view->tensor.rank,
                    call->view[SOURCE].tensor.rank, names[SOURCE]);
        NNP_TRY(nnp_locate_view(ctx, call->args.stream, view, ahead));
        describe_view(&call->problem, tensor, view);
    }
    return check_value_types(ctx, &call->view[SOURCE], &call->view[RESULT]);
}

static nnpool_status read_workspace(nnpool_context *ctx, const nnpool_args *args, nnp_view *view) {
    *view = (nnp_view){0};
    if (!args->workspace)
        return NNPOOL_OK;
    const nnpool_tensor bytes =
        NNPOOL_TENSOR(.dtype = NNPOOL_U8, .rank = 1, .shape = {(int64_t)args->workspace_size},
                      .strides = {1}, .memory = args->workspace,
                      .byte_offset = args->workspace_offset);
    NNP_TRY(nnp_read_view("workspace", &bytes, view));
    NNP_TRY(nnp_locate_view(ctx, args->stream, view, false));
    NNP_REQUIRE(view->location.address % WORKSPACE_ALIGNMENT == 0,
                "workspace is not aligned: with workspace_offset %zu it must be a multiple of %d",
                args->workspace_offset, WORKSPACE_ALIGNMENT);
    return NNPOOL_OK;
}

static bool is_written(const nnp_problem *problem, int buffer) {
    return buffer != SOURCE && (buffer != INDICES || problem->flow == NNP_FLOW_POOL);
}

static nnpool_status check_access(const nnp_call *call) {
    for (int i = 0; i < BUFFERS; i++) {
        const nnp_view *view = &call->view[i];
        const bool written = is_written(&call->problem, i);
        const bool read = !written || i == SCRATCH || call->problem.accumulate;
        NNP_REQUIRE(!written || !view->location.read_only,
                    "%s is written, but its memory is CL_MEM_READ_ONLY", view->name);
        NNP_REQUIRE(!read || !view->location.write_only,
                    "%s is read, but its memory is CL_MEM_WRITE_ONLY", view->name);
    }
    return NNPOOL_OK;
}

static nnpool_status check_overlaps(const nnp_call *call) {
    for (int i = 0; i < BUFFERS; i++) {
        const nnp_view *view = &call->view[i];
        if (!is_written(&call->problem, i))
            continue;
        NNP_REQUIRE(!nnp_overlaps_itself(view),
                    "%s overlaps itself: its strides give two elements one address", view->name);
        for (int other = 0; other < i; other++)
            NNP_REQUIRE(!nnp_views_overlap(view, &call->view[other]), "%s overlaps %s", view->name,
                        call->view[other].name);
    }
    return NNPOOL_OK;
}

nnpool_status nnp_read_call(nnpool_context *ctx, nnpool_pass pass, const nnpool_desc *pool,
                            const nnpool_args *args, bool ahead, nnp_call *call) {
    NNP_REQUIRE(ctx, "ctx is NULL");
    NNP_REQUIRE(pass >= NNPOOL_FORWARD && pass <= NNPOOL_UNPOOL_BACKWARD,
                "pass = %d is no nnpool_pass", (int)pass);
    nnpool_desc desc;
    NNP_TRY(nnp_read_desc(pool, &desc));
    NNP_TRY(nnp_read_sized("args", args, NNP_FIRST_ARGS_SIZE, &call->args, sizeof call->args));
    const roles role = roles_of(pass, desc.op, &call->args);
    NNP_TRY(check_args(ctx, pass, &role, &desc, &call->args));

    nnp_problem *problem = &call->problem;
    *problem = (nnp_problem){.flow = role.flow,
                             .op = desc.op,
                             .dims = desc.dims,
                             .accumulate = call->args.accumulate != 0};
    NNP_TRY(read_tensors(ctx, &role, ahead, call));
    problem->dtype = call->view[SOURCE].tensor.dtype;
    problem->index_bytes = (int)nnpool_dtype_size(call->view[INDICES].tensor.dtype);
    NNP_TRY(read_geometry(pass, &desc, call));
    NNP_TRY(read_workspace(ctx, &call->args, &call->view[SCRATCH]));
    NNP_TRY(check_access(call));
    return check_overlaps(call);
}
