#include "call.h"

#include "base/error.h"
#include "desc.h"
#include "integers.h"
#include "overlap.h"
#include "problem/index_layouts.h"
#include "problem/window_rules.h"
#include "roles.h"
#include "sized.h"
#include "view.h"

#include <inttypes.h>
#include <string.h>

enum { WORKSPACE_ALIGNMENT = 16 };

/* ---- Tensors, one at a time ---- */

static int64_t stride_from_end(const nnpool_tensor *tensor, int from_end) {
    const int i = tensor->rank - from_end;
    return i >= 0 && tensor->shape[i] > 1 ? tensor->strides[i] : 0;
}

static void describe_view(const nnp_view *view, int dims, Strides *strides, int *alignment) {
    strides->batch = stride_from_end(&view->tensor, dims + 2);
    strides->channel = stride_from_end(&view->tensor, dims + 1);
    for (int a = AXES - dims; a < AXES; a++)
        strides->spatial[a] = stride_from_end(&view->tensor, AXES - a);
    *alignment = nnp_alignment_of(view);
}

/* Any but the samples. The source comes first. */
static nnpool_status read_tensor(nnp_session *session, nnp_role role, bool ahead, int buffer,
                                 nnp_call *call) {
    nnp_problem *problem = &call->problem;
    nnp_view *view = &call->view[buffer];
    const nnp_view *source = &call->view[SOURCE];
    if (!role.tensor || (buffer == SOURCE && problem->flow == NNP_FLOW_CONVERT)) {
        *view = (nnp_view){.name = role.name};
        if (!role.tensor)
            return NNPOOL_OK;
        NNP_TRY(nnp_read_shape(role.name, role.tensor, &view->tensor));
        view->tensor.memory = NULL; /* a conversion reads only x's shape */
        view->tensor.byte_offset = 0;
        return nnp_check_pool_shape(role.name, &view->tensor, problem->dims);
    }
    NNP_TRY(nnp_read_view(role.name, role.tensor, view));
    NNP_TRY(nnp_check_pool_shape(role.name, &view->tensor, problem->dims));
    NNP_REQUIRE(view->tensor.rank == source->tensor.rank, "%s.rank = %d must be %d, as %s's is",
                role.name, view->tensor.rank, source->tensor.rank, source->name);
    NNP_TRY(nnp_locate_view(session, call->args.stream, view, ahead));
    if (buffer == NNP_X)
        describe_view(view, problem->dims, &problem->x_strides, &problem->x_alignment);
    else
        describe_view(view, problem->dims, &problem->strides[buffer], &problem->alignment[buffer]);
    return NNPOOL_OK;
}

/* ---- Shapes ---- */

/* A tensor has the input's rank, batch and channels, and its other sizes or the windows'. */
static nnpool_status check_shape(const nnp_view *view, const nnp_view *input, bool pooled,
                                 const nnp_problem *problem) {
    const int rank = input->tensor.rank;
    for (int i = 0; i < rank; i++) {
        const int64_t size = pooled && i >= rank - problem->dims
                                 ? problem->pool.axis[AXES - rank + i].output.value
                                 : input->tensor.shape[i];
        NNP_REQUIRE(view->tensor.shape[i] == size,
                    "%s.shape[%d] = %" PRId64 " must be %" PRId64 ", given %s.shape[%d] = %" PRId64,
                    view->name, i, view->tensor.shape[i], size, input->name, i,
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
    if (nnp_is_unpool(pass) && desc->index_layout == NNPOOL_PLANE_INDICES)
        problem->windows_fit = nnp_lay_window_hint(desc, &input->tensor.shape[first],
                                                   &pooled->tensor.shape[first], &problem->pool);
    else
        NNP_TRY(nnp_lay_windows(desc, &input->tensor.shape[first], &problem->pool));
    NNP_TRY(check_shape(pooled, input, true, problem));
    if (call->args.indices)
        NNP_TRY(check_shape(&call->view[INDICES], input, true, problem));
    return problem->x_alignment ? check_shape(&call->view[NNP_X], input, false, problem)
                                : NNPOOL_OK;
}

static bool has_shape_of(const nnp_view *a, const nnp_view *b) {
    return memcmp(a->tensor.shape, b->tensor.shape, (size_t)a->tensor.rank * sizeof(int64_t)) == 0;
}

/* The arguments of a pool, passed on to its unpool, fail on a size that does not show why. */
static nnpool_status explain_shapes(nnpool_status status, nnpool_pass pass, const nnp_call *call) {
    const nnp_view *indices = &call->view[INDICES];
    const nnp_view *large = &call->view[pass == NNPOOL_UNPOOL ? RESULT : SOURCE];
    const nnp_view *pooled = &call->view[pass == NNPOOL_UNPOOL ? SOURCE : RESULT];
    if (!nnp_is_unpool(pass) || !has_shape_of(indices, large) || has_shape_of(indices, pooled))
        return status;
    return NNP_FAIL(status,
                    "indices has the shape of %s, but must have that of %s. Are they swapped? An "
                    "unpool reads the pooled values from x, and writes the large tensor y",
                    large->name, pooled->name);
}

/* ---- Types ---- */

static nnpool_status check_same_type(const nnp_view *view, const nnp_view *source) {
    NNP_REQUIRE(view->tensor.dtype == source->tensor.dtype, "%s.dtype = %s must be %s, as %s's is",
                view->name, nnpool_dtype_name(view->tensor.dtype),
                nnpool_dtype_name(source->tensor.dtype), source->name);
    return NNPOOL_OK;
}

static nnpool_status check_fp64(const nnp_session *session, const nnp_view *view) {
    if (view->tensor.dtype == NNPOOL_F64 && !session->device.info.has_f64)
        return NNP_FAIL(NNPOOL_UNSUPPORTED, "%s.dtype = f64, but %s has no fp64", view->name,
                        session->device.name);
    return NNPOOL_OK;
}

static nnpool_status read_value_type(const nnp_session *session, nnp_call *call) {
    nnp_problem *problem = &call->problem;
    const nnp_view *source = &call->view[SOURCE];
    problem->dtype = source->tensor.dtype;
    NNP_TRY(check_same_type(&call->view[RESULT], source));
    if (problem->x_alignment)
        NNP_TRY(check_same_type(&call->view[NNP_X], source));
    return check_fp64(session, source);
}

static nnpool_status check_index_type(const nnp_problem *problem, const nnp_view *view,
                                      nnpool_index_layout layout) {
    return nnp_check_index_type(view->name, view->tensor.dtype, layout, &problem->pool,
                                problem->batch, problem->channels);
}

static nnpool_status read_converted_type(nnp_call *call) {
    nnp_problem *problem = &call->problem;
    const nnp_view *converted = &call->view[RESULT];
    problem->converted_layout = call->args.converted_layout;
    problem->converted_bytes = (int)nnpool_dtype_size(converted->tensor.dtype);
    NNP_TRY(check_index_type(problem, converted, problem->converted_layout));
    const int64_t taps = window_volume(&problem->pool);
    NNP_REQUIRE(problem->converted_layout != NNPOOL_WINDOW_INDICES ||
                    taps < INT64_C(1) << (8 * problem->converted_bytes),
                "converted.dtype = %s leaves no value for a bad index in a window of %" PRId64
                " taps%s",
                nnpool_dtype_name(converted->tensor.dtype), taps,
                problem->converted_bytes == 1 ? "; use uint16" : "");
    return NNPOOL_OK;
}

/* ---- What only some operators have ---- */

/* A p so large that the norm is the maximum, to within rounding, counts as infinite. */
static void read_power(double p, nnp_problem *problem) {
    const double infinite = problem->dtype == NNPOOL_F64 ? 0x1p40 : 0x1p22;
    problem->norm = p == 1 ? NORM_1 : p == 2 ? NORM_2 : p >= infinite ? NORM_INFINITY : NORM_ANY;
    if (problem->norm == NORM_ANY)
        problem->pool.power = number_of(p);
}

static nnpool_status read_samples(nnp_session *session, bool ahead, nnp_call *call) {
    nnp_problem *problem = &call->problem;
    nnp_view *view = &call->view[SIDE];
    const nnpool_tensor *samples = &view->tensor;
    const nnpool_tensor *source = &call->view[SOURCE].tensor;
    NNP_TRY(nnp_read_view("samples", call->args.samples, view));
    const int last = source->rank - problem->dims;
    NNP_REQUIRE(samples->rank == last + 1, "samples.rank = %d must be %d: %sC x dims",
                samples->rank, last + 1, last == 2 ? "N x " : "");
    for (int i = 0; i <= last; i++) {
        const int64_t size = i < last ? source->shape[i] : problem->dims;
        NNP_REQUIRE(samples->shape[i] == size, "samples.shape[%d] = %" PRId64 " must be %" PRId64,
                    i, samples->shape[i], size);
    }
    if (problem->flow == NNP_FLOW_CONVERT && samples->dtype == NNPOOL_F64)
        problem->dtype = NNPOOL_F64;
    const nnpool_dtype dtype = problem->dtype == NNPOOL_F64 ? NNPOOL_F64 : NNPOOL_F32;
    NNP_REQUIRE(samples->dtype == dtype,
                "samples.dtype = %s must be %s: they are f64 for f64 values, else f32",
                nnpool_dtype_name(samples->dtype), nnpool_dtype_name(dtype));
    NNP_TRY(check_fp64(session, view));
    nnp_set_paces(&problem->pool, (int)nnpool_dtype_size(dtype));
    problem->sample_strides.batch = stride_from_end(samples, 3);
    problem->sample_strides.channel = stride_from_end(samples, 2);
    for (int i = 0; i < problem->dims; i++)
        problem->sample_strides.spatial[AXES - problem->dims + i] = i * stride_from_end(samples, 1);
    return nnp_locate_view(session, call->args.stream, view, ahead);
}

/* ---- Memory ---- */

static nnpool_status read_workspace(nnp_session *session, const nnpool_args *args, nnp_view *view) {
    *view = (nnp_view){0};
    if (!args->workspace)
        return NNPOOL_OK;
    NNP_REQUIRE(args->workspace_size < NNP_SPAN_LIMIT,
                "workspace_size = %zu reaches beyond any memory", args->workspace_size);
    const nnpool_tensor bytes =
        NNPOOL_TENSOR(.dtype = NNPOOL_U8, .rank = 1, .shape = {(int64_t)args->workspace_size},
                      .strides = {1}, .memory = args->workspace,
                      .byte_offset = args->workspace_offset);
    NNP_TRY(nnp_read_view("workspace", &bytes, view));
    NNP_TRY(nnp_locate_view(session, args->stream, view, false));
    NNP_REQUIRE(nnp_alignment_of(view) >= WORKSPACE_ALIGNMENT,
                "workspace is not aligned: with workspace_offset %zu it must be a multiple of %d",
                args->workspace_offset, WORKSPACE_ALIGNMENT);
    return NNPOOL_OK;
}

static nnpool_status check_access(const nnp_call *call) {
    for (int i = 0; i < NNP_CALL_BUFFERS; i++) {
        const nnp_view *view = &call->view[i];
        const bool written = nnp_is_written(&call->problem, i);
        const bool read = !written || i == SCRATCH || call->problem.accumulate;
        NNP_REQUIRE(!written || !view->location.read_only,
                    "%s is written, but its memory is CL_MEM_READ_ONLY", view->name);
        NNP_REQUIRE(!read || !view->location.write_only,
                    "%s is read, but its memory is CL_MEM_WRITE_ONLY", view->name);
    }
    return NNPOOL_OK;
}

static nnpool_status check_overlaps(const nnp_call *call) {
    for (int i = 0; i < NNP_CALL_BUFFERS; i++) {
        const nnp_view *view = &call->view[i];
        if (!nnp_is_written(&call->problem, i))
            continue;
        NNP_REQUIRE(!nnp_overlaps_itself(view),
                    "%s overlaps itself: its strides give two elements one address", view->name);
        for (int other = 0; other < NNP_CALL_BUFFERS; other++) {
            if (other < i || !nnp_is_written(&call->problem, other))
                NNP_REQUIRE(!nnp_views_overlap(view, &call->view[other]), "%s overlaps %s",
                            view->name, call->view[other].name);
        }
    }
    return NNPOOL_OK;
}

nnpool_status nnp_read_call(nnp_session *session, nnpool_pass pass, const nnpool_desc *pool,
                            const nnpool_args *args, bool ahead, nnp_call *call) {
    nnpool_desc desc;
    nnp_roles roles;
    NNP_TRY(nnp_read_desc(pool, &desc));
    NNP_TRY(nnp_read_sized("args", args, NNP_FIRST_ARGS_SIZE, &call->args, sizeof call->args));
    NNP_TRY(nnp_assign_roles(session, pass, &desc, &call->args, &roles));

    nnp_problem *problem = &call->problem;
    *problem = (nnp_problem){.flow = roles.flow,
                             .op = desc.op,
                             .dtype = NNPOOL_F32,
                             .dims = desc.dims,
                             .accumulate = call->args.accumulate != 0};
    for (int tensor = 0; tensor < TENSORS; tensor++)
        NNP_TRY(read_tensor(session, roles.of[tensor], ahead, tensor, call));
    NNP_TRY(read_tensor(session, roles.of[NNP_X], ahead, NNP_X, call));
    if (roles.flow != NNP_FLOW_CONVERT) {
        NNP_TRY(nnp_check_value_type(pass, roles.pass, desc.op, &call->view[SOURCE]));
        NNP_TRY(read_value_type(session, call));
    }
    const nnpool_status status = read_geometry(pass, &desc, call);
    if (status != NNPOOL_OK)
        return explain_shapes(status, pass, call);
    if (call->args.indices) {
        problem->index_layout = desc.index_layout;
        problem->index_bytes = (int)nnpool_dtype_size(call->view[INDICES].tensor.dtype);
        NNP_TRY(check_index_type(problem, &call->view[INDICES], desc.index_layout));
    }
    if (roles.flow == NNP_FLOW_CONVERT)
        NNP_TRY(read_converted_type(call));
    if (desc.op == NNPOOL_LP)
        read_power(desc.p, problem);
    NNP_TRY(nnp_read_quantisation(&desc, problem));
    call->view[SIDE] = (nnp_view){0};
    if (roles.of[SIDE].tensor)
        NNP_TRY(read_samples(session, ahead, call));
    NNP_TRY(read_workspace(session, &call->args, &call->view[SCRATCH]));
    NNP_TRY(check_access(call));
    return check_overlaps(call);
}
