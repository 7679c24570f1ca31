#include "call.h"

#include "error.h"

#include <string.h>

/* Slices multiply a workload's size, so that its own limit does not rule out overflow. */
#define MAX_BUFFER_BYTES 0x1p56

size_t bench_align(size_t bytes) {
    const size_t alignment = 512;
    return (bytes + alignment - 1) / alignment * alignment;
}

bool bench_is_float(nnpool_dtype dtype) {
    return dtype == NNPOOL_F32 || dtype == NNPOOL_F64 || dtype == NNPOOL_F16 ||
           dtype == NNPOOL_BF16;
}

size_t bench_plane_size(const nnpool_tensor *tensor) {
    size_t size = 1;
    for (int axis = 2; axis < tensor->rank; axis++)
        size *= (size_t)tensor->shape[axis];
    return size;
}

static nnpool_pass library_pass(const bench_cell *cell) {
    if (cell->workload->unpool)
        return cell->pass == BENCH_BACKWARD ? NNPOOL_UNPOOL_BACKWARD : NNPOOL_UNPOOL;
    if (cell->pass == BENCH_BACKWARD)
        return NNPOOL_BACKWARD;
    return cell->pass == BENCH_DOUBLE_BACKWARD ? NNPOOL_DOUBLE_BACKWARD : NNPOOL_FORWARD;
}

/* Appends the tensor to the set, as the view of a buffer of its own that `form` asks for. */
static nnpool_status add_tensor(bench_call *call, nnpool_tensor tensor, const bench_form *form) {
    const size_t element = nnpool_dtype_size(tensor.dtype);
    const size_t channel_bytes = (size_t)tensor.shape[0] * bench_plane_size(&tensor) * element;
    nnpool_tensor buffer = tensor;
    buffer.shape[1] += form->channels_before + form->channels_after;
    if ((double)channel_bytes * (double)buffer.shape[1] > MAX_BUFFER_BYTES)
        return NNP_FAIL(NNPOOL_OUT_OF_MEMORY, "the sliced buffer is larger than any memory");
    NNP_TRY(nnpool_make_dense(&buffer, call->layout));

    memcpy(tensor.strides, buffer.strides, sizeof tensor.strides);
    tensor.byte_offset = call->set_bytes + (size_t)form->offset * element +
                         (size_t)(form->channels_before * buffer.strides[1]) * element;
    call->tensors[call->tensor_count++] = tensor;
    call->moved_bytes += channel_bytes * (size_t)tensor.shape[1];
    call->set_bytes +=
        bench_align((size_t)form->offset * element + channel_bytes * (size_t)buffer.shape[1]);
    call->region[call->tensor_count] = call->set_bytes;
    return NNPOOL_OK;
}

nnpool_status bench_describe_call(const bench_cell *cell, bench_call *call) {
    const bench_workload *workload = cell->workload;
    *call = (bench_call){.pass = library_pass(cell),
                         .pool = workload->pool,
                         .prepare_flags = cell->form.fixed_shape ? NNPOOL_FIXED_SHAPE : 0,
                         .layout = cell->layout};
    nnpool_tensor large = NNPOOL_TENSOR(.dtype = cell->dtype, .rank = call->pool.dims + 2);
    nnpool_tensor pooled = large;
    memcpy(large.shape, workload->shape, sizeof large.shape);
    NNP_TRY(nnpool_output_shape(&call->pool, &large, &pooled));

    const bool expands = call->pass == NNPOOL_BACKWARD || call->pass == NNPOOL_UNPOOL;
    NNP_TRY(add_tensor(call, expands ? pooled : large, &cell->form));
    NNP_TRY(add_tensor(call, expands ? large : pooled, &cell->form));
    if (call->pool.op != NNPOOL_MAX || (cell->pass == BENCH_INFER && !workload->unpool))
        return NNPOOL_OK;

    nnpool_tensor indices = pooled;
    indices.dtype = cell->form.indices == BENCH_INT32 ? NNPOOL_I32 : NNPOOL_I64;
    if (cell->form.indices == BENCH_WINDOW) {
        call->pool.index_layout = NNPOOL_WINDOW_INDICES;
        NNP_TRY(nnpool_index_dtype(&call->pool, &large, &indices.dtype));
    }
    return add_tensor(call, indices, &(bench_form){0});
}

bench_call bench_place_call(const bench_call *call, void *memory, size_t offset) {
    bench_call placed = *call;
    for (int role = 0; role < call->tensor_count; role++) {
        placed.tensors[role].memory = memory;
        placed.tensors[role].byte_offset += offset;
    }
    return placed;
}

nnpool_args bench_call_args(const bench_call *call) {
    const nnpool_tensor *in = &call->tensors[BENCH_INPUT], *out = &call->tensors[BENCH_OUTPUT];
    const bool has_indices = call->tensor_count > BENCH_INDICES;
    /* Each pass reads the one pair that it names. */
    return NNPOOL_ARGS(.x = in, .y = out, .dy = in, .dx = out, .ddx = in, .ddy = out,
                       .indices = has_indices ? &call->tensors[BENCH_INDICES] : NULL);
}

nnpool_status bench_invoke(nnpool_context *ctx, const bench_call *call, const nnpool_args *args) {
    typedef nnpool_status pass_function(nnpool_context *, const nnpool_desc *, const nnpool_args *);
    static pass_function *const passes[] = {[NNPOOL_FORWARD] = nnpool_forward,
                                            [NNPOOL_BACKWARD] = nnpool_backward,
                                            [NNPOOL_DOUBLE_BACKWARD] = nnpool_double_backward,
                                            [NNPOOL_UNPOOL] = nnpool_unpool,
                                            [NNPOOL_UNPOOL_BACKWARD] = nnpool_unpool_backward};
    return passes[call->pass](ctx, &call->pool, args);
}

nnpool_status bench_prepare(nnpool_context *ctx, const bench_cell *cell, nnpool_report *report) {
    bench_call call;
    NNP_TRY(bench_describe_call(cell, &call));
    nnpool_args args = bench_call_args(&call);
    args.report = report;
    return nnpool_prepare(ctx, call.pass, &call.pool, &args, call.prepare_flags);
}

bool bench_call_writes(const bench_call *call, bench_role role) {
    return role == BENCH_OUTPUT || (role == BENCH_INDICES && call->pass == NNPOOL_FORWARD);
}
