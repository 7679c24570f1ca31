#include "call.h"

#include "api/context.h"
#include "base/error.h"
#include "problem/window_rules.h"
#include "validate/call.h"
#include "validate/desc.h"

#include <string.h>

/* Slices and crops multiply a workload's size, so that its own limit does not rule out overflow. */
#define MAX_BUFFER_BYTES 0x1p56

size_t bench_align(size_t bytes) {
    const size_t alignment = 512;
    return (bytes + alignment - 1) / alignment * alignment;
}

size_t bench_plane_size(const nnpool_tensor *tensor) {
    size_t size = 1;
    for (int axis = 2; axis < tensor->rank; axis++)
        size *= (size_t)tensor->shape[axis];
    return size;
}

size_t bench_count_elements(const nnpool_tensor *tensor) {
    return (size_t)(tensor->shape[0] * tensor->shape[1]) * bench_plane_size(tensor);
}

bool bench_holds_indices(const bench_call *call, bench_role role) {
    return role == BENCH_INDICES || (role == BENCH_OUTPUT && call->pass == NNPOOL_CONVERT_INDICES);
}

/* Whether the tensor has x's shape. */
static bool is_large(const bench_call *call, bench_role role) {
    const bool expands = call->pass == NNPOOL_BACKWARD || call->pass == NNPOOL_UNPOOL;
    if (role == BENCH_OUTPUT || role == BENCH_PRIOR)
        return expands;
    return role == BENCH_X || (role == BENCH_INPUT && !expands);
}

const bench_margins *bench_margins_of(const bench_call *call, bench_role role) {
    static const bench_margins none;
    return is_large(call, role) ? &call->margins : &none;
}

nnpool_tensor bench_frame_of(const bench_call *call, bench_role role) {
    const bench_margins *margins = bench_margins_of(call, role);
    nnpool_tensor frame = bench_widen(&call->tensors[role], margins);
    frame.byte_offset -= bench_margin_offset(&frame, margins) * nnpool_dtype_size(frame.dtype);
    return frame;
}

static nnpool_pass library_pass(const bench_cell *cell) {
    if (cell->workload->unpool)
        return cell->pass == BENCH_BACKWARD ? NNPOOL_UNPOOL_BACKWARD : NNPOOL_UNPOOL;
    static const nnpool_pass passes[] = {[BENCH_INFER] = NNPOOL_FORWARD,
                                         [BENCH_TRAIN] = NNPOOL_FORWARD,
                                         [BENCH_BACKWARD] = NNPOOL_BACKWARD,
                                         [BENCH_DOUBLE_BACKWARD] = NNPOOL_DOUBLE_BACKWARD,
                                         [BENCH_BACKWARD_FROM_X] = NNPOOL_BACKWARD,
                                         [BENCH_CONVERT] = NNPOOL_CONVERT_INDICES,
                                         [BENCH_CHECK_INDICES] = NNPOOL_BACKWARD};
    return passes[cell->pass];
}

static void choose_uses(const bench_cell *cell, bench_call *call) {
    bench_use *uses = call->uses;
    uses[BENCH_INPUT] = call->checks_indices ? BENCH_DESCRIBED : BENCH_READ;
    uses[BENCH_OUTPUT] = call->checks_indices ? BENCH_DESCRIBED : BENCH_WRITTEN;
    if (cell->pass == BENCH_TRAIN)
        uses[BENCH_INDICES] = BENCH_WRITTEN;
    else if (cell->pass == BENCH_BACKWARD_FROM_X ||
             (cell->pass == BENCH_BACKWARD && call->pool.op == NNPOOL_LP))
        uses[BENCH_X] = BENCH_READ;
    else if (nnp_is_extreme(call->pool.op) && call->pass != NNPOOL_FORWARD)
        uses[BENCH_INDICES] = BENCH_READ;
    if (cell->pass == BENCH_CONVERT) {
        uses[BENCH_INPUT] = BENCH_ABSENT;
        uses[BENCH_X] = BENCH_DESCRIBED;
    }
    if (call->pool.windows == NNPOOL_FRACTIONAL)
        uses[BENCH_SAMPLES] = BENCH_READ;
    if (cell->form.accumulate &&
        (cell->pass == BENCH_BACKWARD || cell->pass == BENCH_BACKWARD_FROM_X))
        uses[BENCH_PRIOR] = BENCH_DESCRIBED;
}

/* As in a network, results get a finer scale than the inputs that they average. */
static void quantise(nnpool_dtype dtype, nnpool_desc *pool) {
    const int32_t middle = (int32_t)(nnp_least_integer(dtype) + nnp_integer_count(dtype) / 2);
    pool->x_scale = 0.043;
    pool->y_scale = 0.027;
    pool->x_zero_point = middle - 9;
    pool->y_zero_point = middle - 20;
}

static nnpool_status choose_index_dtype(const bench_cell *cell, const nnpool_tensor *large,
                                        bench_indices kind, nnpool_dtype *dtype) {
    *dtype = kind == BENCH_INT32 ? NNPOOL_I32 : kind == BENCH_WINDOW16 ? NNPOOL_U16 : NNPOOL_I64;
    if (kind != BENCH_WINDOW)
        return NNPOOL_OK;
    nnpool_desc by_window = cell->workload->pool;
    by_window.index_layout = NNPOOL_WINDOW_INDICES;
    NNP_TRY(nnpool_index_dtype(&by_window, large, dtype));
    if (cell->pass != BENCH_CONVERT && cell->pass != BENCH_CHECK_INDICES)
        return NNPOOL_OK;
    /* These two need a value to spare, for a bad index. */
    nnpool_desc complete;
    Pool windows;
    NNP_TRY(nnp_read_desc(&by_window, &complete));
    NNP_TRY(nnp_lay_windows(&complete, large->shape + 2, &windows));
    if (window_volume(&windows) > UINT8_MAX)
        *dtype = NNPOOL_U16;
    return NNPOOL_OK;
}

static nnpool_status choose_shapes(const bench_cell *cell, bench_call *call) {
    const int dims = call->pool.dims;
    nnpool_tensor large = NNPOOL_TENSOR(.dtype = cell->dtype, .rank = dims + 2), pooled = large;
    memcpy(large.shape, cell->workload->shape, sizeof large.shape);
    NNP_TRY(nnpool_output_shape(&cell->workload->pool, &large, &pooled));

    nnpool_tensor *tensors = call->tensors;
    for (bench_role role = 0; role < BENCH_ROLES; role++)
        tensors[role] = is_large(call, role) ? large : pooled;
    call->margins = bench_choose_margins(&large, (int32_t)cell->form.crop);
    tensors[BENCH_SAMPLES] =
        NNPOOL_TENSOR(.dtype = cell->dtype == NNPOOL_F64 ? NNPOOL_F64 : NNPOOL_F32, .rank = 3,
                      .shape = {large.shape[0], large.shape[1], dims});
    if (call->pass == NNPOOL_CONVERT_INDICES) {
        call->converted_layout = bench_index_layouts[cell->form.converted];
        NNP_TRY(
            choose_index_dtype(cell, &large, cell->form.converted, &tensors[BENCH_OUTPUT].dtype));
    }
    if (!call->uses[BENCH_INDICES])
        return NNPOOL_OK;
    call->pool.index_layout = bench_index_layouts[cell->form.indices];
    return choose_index_dtype(cell, &large, cell->form.indices, &tensors[BENCH_INDICES].dtype);
}

static nnpool_layout layout_of(const bench_cell *cell, const bench_call *call, bench_role role) {
    if (role == BENCH_SAMPLES)
        return NNPOOL_CHANNELS_FIRST;
    if (!cell->form.mixed_layouts || is_large(call, role))
        return cell->layout;
    return cell->layout == NNPOOL_CHANNELS_FIRST ? NNPOOL_CHANNELS_LAST : NNPOOL_CHANNELS_FIRST;
}

static bool exceeds_any_memory(const nnpool_tensor *buffer) {
    double bytes = (double)nnpool_dtype_size(buffer->dtype);
    for (int axis = 0; axis < buffer->rank; axis++)
        bytes *= (double)buffer->shape[axis];
    return bytes > MAX_BUFFER_BYTES;
}

/* Appends the tensor to the set, as the view of a buffer of its own that the cell asks for. */
static nnpool_status add_tensor(const bench_cell *cell, bench_call *call, bench_role role) {
    static const bench_form dense;
    const bool holds_values = role != BENCH_SAMPLES && !bench_holds_indices(call, role);
    const bench_form *form = holds_values ? &cell->form : &dense;
    const bench_margins *margins = bench_margins_of(call, role);
    nnpool_tensor *tensor = &call->tensors[role], buffer = bench_widen(tensor, margins);
    buffer.shape[1] += form->channels_before + form->channels_after;
    if (exceeds_any_memory(&buffer))
        return NNP_FAIL(NNPOOL_OUT_OF_MEMORY, "the view's buffer is larger than any memory");
    NNP_TRY(nnpool_make_dense(&buffer, layout_of(cell, call, role)));
    memcpy(tensor->strides, buffer.strides, sizeof tensor->strides);

    const size_t element = nnpool_dtype_size(tensor->dtype);
    if (call->uses[role] >= BENCH_READ || role == BENCH_PRIOR)
        call->moved_bytes += bench_count_elements(tensor) * element;
    if (call->uses[role] < BENCH_READ)
        return NNPOOL_OK;
    const size_t start = (size_t)(form->offset + form->channels_before * buffer.strides[1]) +
                         bench_margin_offset(tensor, margins);
    tensor->byte_offset = call->set_bytes + start * element;
    call->set_bytes +=
        bench_align(((size_t)form->offset + bench_count_elements(&buffer)) * element);
    return NNPOOL_OK;
}

nnpool_status bench_describe_call(const bench_cell *cell, bench_call *call) {
    const bool checks_indices = cell->pass == BENCH_CHECK_INDICES;
    *call =
        (bench_call){.pass = library_pass(cell),
                     .checks_indices = checks_indices,
                     .pool = cell->workload->pool,
                     .prepare_flags = (cell->form.fixed_shape ? NNPOOL_PREPARE_FIXED_SHAPE : 0) |
                                      (checks_indices ? NNPOOL_PREPARE_CHECK : 0),
                     .layout = cell->layout};
    if (cell->form.quantised && call->pool.op == NNPOOL_AVG && nnp_is_integer(cell->dtype))
        quantise(cell->dtype, &call->pool);
    choose_uses(cell, call);
    NNP_TRY(choose_shapes(cell, call));
    for (bench_role role = 0; role < BENCH_ROLES; role++) {
        if (call->uses[role])
            NNP_TRY(add_tensor(cell, call, role));
        call->region[role + 1] = call->set_bytes;
    }
    return NNPOOL_OK;
}

bench_call bench_place_call(const bench_call *call, void *memory, size_t offset) {
    bench_call placed = *call;
    for (int role = 0; role < BENCH_ROLES; role++)
        if (call->uses[role] >= BENCH_READ) {
            placed.tensors[role].memory = memory;
            placed.tensors[role].byte_offset += offset;
        }
    return placed;
}

static const nnpool_tensor *tensor_or_null(const bench_call *call, bench_role role) {
    return call->uses[role] ? &call->tensors[role] : NULL;
}

nnpool_args bench_call_args(const bench_call *call) {
    const nnpool_tensor *in = &call->tensors[BENCH_INPUT], *out = &call->tensors[BENCH_OUTPUT];
    /* Each pass reads the one pair that it names. */
    return NNPOOL_ARGS(.x = call->uses[BENCH_X] ? &call->tensors[BENCH_X] : in, .y = out, .dy = in,
                       .dx = out, .ddx = in, .ddy = out, .converted = out,
                       .converted_layout = call->converted_layout,
                       .indices = tensor_or_null(call, BENCH_INDICES),
                       .samples = tensor_or_null(call, BENCH_SAMPLES),
                       .accumulate = call->uses[BENCH_PRIOR] != BENCH_ABSENT);
}

nnpool_status bench_invoke(nnpool_context *ctx, const bench_call *call, const nnpool_args *args) {
    typedef nnpool_status pass_function(nnpool_context *, const nnpool_desc *, const nnpool_args *);
    static pass_function *const passes[] = {[NNPOOL_FORWARD] = nnpool_forward,
                                            [NNPOOL_BACKWARD] = nnpool_backward,
                                            [NNPOOL_DOUBLE_BACKWARD] = nnpool_double_backward,
                                            [NNPOOL_UNPOOL] = nnpool_unpool,
                                            [NNPOOL_UNPOOL_BACKWARD] = nnpool_unpool_backward,
                                            [NNPOOL_CONVERT_INDICES] = nnpool_convert_indices};
    if (call->checks_indices)
        return nnpool_check_indices(ctx, call->pass, &call->pool, args);
    return passes[call->pass](ctx, &call->pool, args);
}

nnpool_status bench_prepare(nnpool_context *ctx, const bench_cell *cell, nnpool_report *report) {
    bench_call call;
    NNP_TRY(bench_describe_call(cell, &call));
    nnpool_args args = bench_call_args(&call);
    args.report = report;
    return nnpool_prepare(ctx, call.pass, &call.pool, &args, call.prepare_flags);
}

nnpool_status bench_problem_of(nnpool_context *host, const bench_cell *cell, nnp_problem *problem) {
    bench_call call;
    NNP_TRY(bench_describe_call(cell, &call));
    const nnpool_args args = bench_call_args(&call);
    nnp_call checked;
    NNP_TRY(nnp_read_call(host->session, call.pass, &call.pool, &args, true, &checked));
    *problem = checked.problem;
    return NNPOOL_OK;
}

nnpool_status bench_workspace_size(nnpool_context *ctx, const bench_cell *cell, size_t *bytes) {
    bench_call call;
    NNP_TRY(bench_describe_call(cell, &call));
    const nnpool_args args = bench_call_args(&call);
    *bytes = 0;
    return call.checks_indices ? NNPOOL_OK
                               : nnpool_workspace_size(ctx, call.pass, &call.pool, &args, bytes);
}
