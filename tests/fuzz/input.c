#include "input.h"

#include <math.h>
#include <string.h>

static uint64_t take_bytes(input *in, int count) {
    uint64_t bits = 0;
    for (int i = 0; i < count && in->left > 0; i++, in->left--)
        bits |= (uint64_t)*in->next++ << 8 * i;
    return bits;
}

int take_choice(input *in, int count) {
    return (int)take_bytes(in, 1) % count;
}

int64_t take_number(input *in, int64_t least) {
    const int kind = take_choice(in, 256);
    if (kind < 192)
        return least + kind % (kind < 128 ? 4 : 16);
    if (kind < 224)
        return (int64_t)take_bytes(in, 1 + kind % 4);
    if (kind == 255)
        return (int64_t)take_bytes(in, 8);
    const uint64_t power = UINT64_C(1) << take_choice(in, kind < 248 ? 33 : 64);
    return (int64_t)(power + (uint64_t)(kind % 5) - 2);
}

/* Mostly one of an enum's `count` values. */
static int take_enum(input *in, int first, int count) {
    const int choice = take_choice(in, 256);
    return choice < 255 ? first + choice % count : (int)take_bytes(in, 4);
}

/* Mostly 0 where the field does not apply. */
static int64_t take_field(input *in, bool applies, int64_t least) {
    return applies || take_choice(in, 256) == 255 ? take_number(in, least) : 0;
}

static double take_real(input *in) {
    static const double usual[] = {2, 1, INFINITY, 3, 0.5, 1e-300, 1e300};
    const size_t choice = (size_t)take_choice(in, 8);
    if (choice < sizeof usual / sizeof *usual)
        return usual[choice];
    const uint64_t bits = take_bytes(in, 8);
    double real;
    memcpy(&real, &bits, sizeof real);
    return real;
}

static nnpool_desc take_desc(input *in, nnpool_pass pass) {
    nnpool_desc pool = NNPOOL_DESC(.op = take_enum(in, NNPOOL_MAX, 4));
    pool.dims = take_enum(in, 1, NNPOOL_MAX_DIMS);
    pool.windows = take_enum(in, NNPOOL_SLIDING, 4);
    pool.index_layout = take_enum(in, 0, pass == NNPOOL_CONVERT_INDICES ? 6 : 2);
    const bool slides = pool.windows == NNPOOL_SLIDING;
    const bool fractional = pool.windows == NNPOOL_FRACTIONAL;
    pool.padding = take_enum(in, NNPOOL_PAD_EXPLICIT, slides ? 3 : 1);
    pool.ceil_mode = take_enum(in, 0, slides ? 2 : 1);
    pool.divisor = take_enum(in, 0, pool.op == NNPOOL_AVG ? 2 : 1);
    pool.divisor_override = take_field(in, pool.op == NNPOOL_AVG, 0);
    pool.p = take_enum(in, pool.op == NNPOOL_LP, 1) ? take_real(in) : 0;
    if (take_enum(in, 0, pool.op == NNPOOL_AVG ? 3 : 1) == 2) {
        pool.x_scale = take_real(in);
        pool.y_scale = take_real(in);
        pool.x_zero_point = (int32_t)take_number(in, 0);
        pool.y_zero_point = (int32_t)take_number(in, -1);
        pool.y_min = (int32_t)take_number(in, 0);
        pool.y_max = (int32_t)take_number(in, 0);
    }
    for (int a = 0; a < NNPOOL_MAX_DIMS; a++) {
        const bool used = a < pool.dims;
        const bool padded = used && slides && pool.padding == NNPOOL_PAD_EXPLICIT;
        pool.kernel[a] = take_field(in, used && (slides || fractional), 1);
        pool.stride[a] = take_field(in, used && slides, 0);
        pool.dilation[a] = take_field(in, used && slides, 0);
        pool.pad_begin[a] = take_field(in, padded, 0);
        pool.pad_end[a] = take_field(in, padded, 0);
        pool.output[a] = take_field(in, used && (fractional || pool.windows == NNPOOL_ADAPTIVE), 1);
    }
    return pool;
}

bool is_accepted(nnpool_status status) {
    MUST(status == NNPOOL_OK || status == NNPOOL_INVALID || status == NNPOOL_UNSUPPORTED);
    MUST(status == NNPOOL_OK || *nnpool_last_error());
    return status == NNPOOL_OK;
}

static bool take_shapes(input *in, drawn_call *call) {
    nnpool_tensor *full = &call->tensors[FULL], *pooled = &call->tensors[POOLED];
    const int dims = (int)((unsigned)call->pool.dims % (NNPOOL_MAX_DIMS + 1));
    *full = NNPOOL_TENSOR(.dtype = take_enum(in, NNPOOL_F32, 10));
    full->rank = take_enum(in, dims + 1, 2);
    for (int i = 0; i < NNPOOL_MAX_RANK; i++)
        full->shape[i] = take_number(in, 1);
    *pooled = *full;
    if (!is_accepted(nnpool_output_shape(&call->pool, full, pooled)))
        return false;
    nnpool_tensor covered = *full;
    nnpool_dtype narrowest;
    is_accepted(nnpool_index_dtype(&call->pool, full, &narrowest));
    /* An unpool's result may have the size that the windows cover, or any. */
    const bool covers = is_accepted(nnpool_unpool_shape(&call->pool, pooled, &covered));
    const int resize = call->pass == NNPOOL_UNPOOL || call->pass == NNPOOL_UNPOOL_BACKWARD
                           ? take_choice(in, 3)
                           : 0;
    if (resize == 1 && covers)
        *full = covered;
    if (resize == 2)
        full->shape[full->rank - 1 - take_choice(in, dims)] = take_number(in, 1);
    return true;
}

static nnpool_tensor *add_tensor(drawn_call *call, int which, int shaped_as, nnpool_dtype dtype) {
    call->tensors[which] = call->tensors[shaped_as];
    call->tensors[which].dtype = dtype;
    return &call->tensors[which];
}

static void name_tensors(input *in, drawn_call *call) {
    const nnpool_tensor *full = &call->tensors[FULL], *pooled = &call->tensors[POOLED];
    const bool unpools = call->pass == NNPOOL_UNPOOL || call->pass == NNPOOL_UNPOOL_BACKWARD;
    const nnpool_tensor *x = unpools ? pooled : full, *y = unpools ? full : pooled;
    nnpool_args *args = &call->args;
    *args = NNPOOL_ARGS(.x = x, .dx = x, .ddx = x, .y = y, .dy = y, .ddy = y);
    args->accumulate = take_enum(in, 0, 2);
    /* Half of the max and min pools have indices, and a few of the others. */
    const bool selects = call->pool.op == NNPOOL_MAX || call->pool.op == NNPOOL_MIN;
    if ((selects ? take_enum(in, 0, 2) : take_enum(in, 1, 1)) == 0)
        args->indices = add_tensor(call, INDEX_TENSOR, POOLED, take_enum(in, NNPOOL_I64, 4));
    if (call->pass == NNPOOL_BACKWARD && call->pool.op != NNPOOL_AVG && !args->indices)
        args->x = add_tensor(call, SECOND_FULL, FULL, full->dtype);
    if (call->pass == NNPOOL_CONVERT_INDICES) {
        args->converted = add_tensor(call, CONVERTED, POOLED, take_enum(in, NNPOOL_I64, 4));
        args->converted_layout = take_enum(in, 0, 6);
    }
    if (call->pool.windows == NNPOOL_FRACTIONAL) {
        nnpool_tensor *samples = add_tensor(call, SAMPLES, FULL, take_enum(in, NNPOOL_F32, 2));
        samples->rank -= call->pool.dims - 1;
        samples->shape[samples->rank - 1] = call->pool.dims;
        args->samples = samples;
    }
}

bool take_call(input *in, drawn_call *call) {
    *call = (drawn_call){.pass = take_enum(in, NNPOOL_FORWARD, NNPOOL_CONVERT_INDICES)};
    call->pool = take_desc(in, call->pass);
    if (!take_shapes(in, call))
        return false;
    name_tensors(in, call);
    const nnpool_layout layout = take_enum(in, NNPOOL_CHANNELS_FIRST, 3);
    for (nnpool_tensor *tensor = call->tensors; tensor < call->tensors + CALL_TENSORS; tensor++) {
        if (tensor->rank && !is_accepted(nnpool_make_dense(tensor, layout)))
            return false;
    }
    return true;
}

bool is_output(const drawn_call *call, int tensor) {
    switch (call->pass) {
    case NNPOOL_FORWARD:
        return tensor == POOLED || tensor == INDEX_TENSOR;
    case NNPOOL_BACKWARD:
    case NNPOOL_UNPOOL:
        return tensor == FULL;
    case NNPOOL_CONVERT_INDICES:
        return tensor == CONVERTED;
    default:
        return tensor == POOLED;
    }
}

/* nnpool_make_dense() has seen to it that this fits. */
int64_t element_count(const nnpool_tensor *tensor) {
    int64_t count = tensor->rank > 0;
    for (int i = 0; i < tensor->rank; i++)
        count *= tensor->shape[i];
    return count;
}

nnpool_status run_call(nnpool_context *ctx, const drawn_call *call) {
    static nnpool_status (*const passes[])(nnpool_context *, const nnpool_desc *,
                                           const nnpool_args *) = {
        nnpool_forward, nnpool_backward,        nnpool_double_backward,
        nnpool_unpool,  nnpool_unpool_backward, nnpool_convert_indices};
    return passes[call->pass - NNPOOL_FORWARD](ctx, &call->pool, &call->args);
}

nnpool_context *host_context(void) {
    static nnpool_context *ctx;
    MUST(ctx || nnpool_open_with("cpu", &NNPOOL_OPTIONS(.cpu_threads = 1), &ctx) == NNPOOL_OK);
    return ctx;
}
