#include "aten_arguments.h"

#include "failure.h"

#include <string.h>

static nnpool_status refuse(const char *reason) {
    return nnpt_fail(NNPOOL_UNSUPPORTED, "%s", reason);
}

/* ---- One argument ---- */

typedef struct reading {
    nnpool_desc *pool;
    nnpt_view x, dy, indices;
} reading;

/* One number stands for all axes, and no stride leaves the library's default, which is ATen's. */
static nnpool_status read_per_axis(nnpt_argument argument, nnpt_list *list, int dims,
                                   int64_t *values) {
    size_t count = 0;
    nnpt_torch.torch_list_size(list, &count);
    if (count == 0 && argument == NNPT_ARG_STRIDE)
        return NNPOOL_OK;
    if (count != (size_t)dims && (count != 1 || argument == NNPT_ARG_OUTPUT))
        return refuse("a list of sizes has the wrong length");
    for (int a = 0; a < dims; a++) {
        nnpt_boxed item = 0;
        nnpt_torch.torch_list_get_item(list, count == 1 ? 0 : (size_t)a, &item);
        values[a] = (int64_t)item;
        if (values[a] < (argument != NNPT_ARG_PADDING) || values[a] > INT32_MAX)
            return refuse("a size is out of range");
    }
    return NNPOOL_OK;
}

static nnpool_status read_argument(nnpt_argument argument, nnpt_boxed value, reading *r) {
    nnpool_desc *pool = r->pool;
    switch (argument) {
    case NNPT_ARG_X:
        return nnpt_view_of((nnpt_tensor *)value, &r->x);
    case NNPT_ARG_DY:
        return nnpt_view_of((nnpt_tensor *)value, &r->dy);
    case NNPT_ARG_INDICES:
        return nnpt_view_of((nnpt_tensor *)value, &r->indices);
    case NNPT_ARG_KERNEL:
        return read_per_axis(argument, (nnpt_list *)value, pool->dims, pool->kernel);
    case NNPT_ARG_STRIDE:
        return read_per_axis(argument, (nnpt_list *)value, pool->dims, pool->stride);
    case NNPT_ARG_PADDING:
        return read_per_axis(argument, (nnpt_list *)value, pool->dims, pool->pad_begin);
    case NNPT_ARG_DILATION:
        return read_per_axis(argument, (nnpt_list *)value, pool->dims, pool->dilation);
    case NNPT_ARG_OUTPUT:
        return read_per_axis(argument, (nnpt_list *)value, pool->dims, pool->output);
    case NNPT_ARG_CEIL_MODE:
        pool->ceil_mode = (uint8_t)value != 0;
        break;
    case NNPT_ARG_COUNTS_PADDING:
        pool->divisor = (uint8_t)value ? NNPOOL_COUNT_PADDING : NNPOOL_COUNT_INPUT;
        break;
    case NNPT_ARG_DIVISOR:
        pool->divisor_override = value ? *(const int64_t *)value : 0;
        return value && !pool->divisor_override ? refuse("the divisor is 0") : NNPOOL_OK;
    }
    return NNPOOL_OK;
}

void nnpt_free_arguments(const nnpt_schema *schema, const nnpt_boxed *stack) {
    for (int i = 0; schema->arguments[i]; i++) {
        if (schema->arguments[i] <= NNPT_ARG_INDICES)
            nnpt_release((nnpt_tensor *)stack[i]);
        else if (schema->arguments[i] <= NNPT_ARG_OUTPUT)
            nnpt_torch.torch_delete_list((nnpt_list *)stack[i]);
        else if (schema->arguments[i] == NNPT_ARG_DIVISOR)
            nnpt_unbox(stack[i]);
    }
}

/* ---- Where ATen is stricter than the library ---- */

static nnpool_status check_input(const nnpool_desc *pool, const nnpool_tensor *x) {
    if (x->dtype > NNPOOL_BF16)
        return refuse("the values are integers");
    if (x->rank != pool->dims + 1 && x->rank != pool->dims + 2)
        return refuse("the input has too few or too many axes");
    for (int a = 0; a < x->rank; a++) {
        if (x->shape[a] == 0)
            return refuse("the input is empty");
    }
    for (int a = 0; a < pool->dims; a++) {
        if (2 * pool->pad_begin[a] > pool->kernel[a])
            return refuse("the padding is more than half the kernel");
        if (pool->op == NNPOOL_AVG && pool->dims == 3 &&
            x->shape[x->rank - 3 + a] < pool->kernel[a])
            return refuse("the input is smaller than the kernel");
    }
    return NNPOOL_OK;
}

/* The library sees x only as the shape of its gradient, which takes all else from dy. */
static nnpool_status check_gradient(const reading *r) {
    const nnpool_tensor *x = &r->x.tensor, *dy = &r->dy.tensor;
    if (dy->rank != x->rank || dy->dtype != x->dtype || r->dy.gpu != r->x.gpu ||
        memcmp(dy->shape, x->shape, (size_t)(x->rank - r->pool->dims) * sizeof *x->shape) != 0)
        return refuse("the gradient does not match the input");
    if (r->indices.tensor.rank && r->indices.tensor.dtype != NNPOOL_I64)
        return refuse("the indices are not int64");
    return NNPOOL_OK;
}

/* ---- All ---- */

static nnpool_status request_backward(const reading *r, nnpt_call *call) {
    NNPT_TRY(check_gradient(r));
    nnpt_request *request = &call->request;
    const int dims = request->pool.dims, first = r->x.tensor.rank - dims;
    request->pass = NNPOOL_BACKWARD;
    for (int a = 0; a < dims; a++) {
        request->size[a] = r->x.tensor.shape[first + a];
        if (request->pool.windows == NNPOOL_ADAPTIVE)
            request->pool.output[a] = r->dy.tensor.shape[first + a];
    }
    call->views[NNPT_SOURCE] = r->dy;
    call->views[NNPT_GUIDE] = r->indices;
    return NNPOOL_OK;
}

nnpool_status nnpt_read_arguments(const nnpt_schema *schema, const nnpt_boxed *stack,
                                  nnpt_call *call) {
    memset(call, 0, sizeof *call);
    nnpt_request *request = &call->request;
    request->pool.struct_size = sizeof request->pool;
    request->pool.op = schema->op;
    request->pool.dims = schema->dims;
    request->pool.windows = schema->windows;
    request->may_decline = true;
    reading r = {.pool = &request->pool};
    for (int i = 0; schema->arguments[i]; i++)
        NNPT_TRY(read_argument(schema->arguments[i], stack[i], &r));
    memcpy(r.pool->pad_end, r.pool->pad_begin, sizeof r.pool->pad_end);
    NNPT_TRY(check_input(r.pool, &r.x.tensor));

    const bool is_batch = r.x.tensor.rank == schema->dims + 2;
    const bool keeps_format = schema->keeps_format >= (is_batch ? NNPT_OF_BATCHES : NNPT_OF_ALL);
    request->format = keeps_format && nnpt_is_channels_last(&r.x.tensor, schema->dims)
                          ? NNPT_CHANNELS_LAST
                          : NNPT_CHANNELS_FIRST;
    if (r.dy.tensor.rank)
        return request_backward(&r, call);
    request->pass = NNPOOL_FORWARD;
    request->index_dtype = schema->op == NNPOOL_MAX && !schema->is_composite ? NNPOOL_I64 : 0;
    call->views[NNPT_SOURCE] = r.x;
    return NNPOOL_OK;
}
