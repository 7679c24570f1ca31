#include "case.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

const variant variants[VARIANTS] = {
    [MAX_VALUES] = {NNPOOL_MAX, NNPOOL_FORWARD, false, false},
    [MAX_FORWARD] = {NNPOOL_MAX, NNPOOL_FORWARD, true, false},
    [MAX_BACKWARD] = {NNPOOL_MAX, NNPOOL_BACKWARD, true, false},
    [MAX_ACCUMULATE] = {NNPOOL_MAX, NNPOOL_BACKWARD, true, true},
    [MAX_DOUBLE_BACKWARD] = {NNPOOL_MAX, NNPOOL_DOUBLE_BACKWARD, true, false},
    [UNPOOL] = {NNPOOL_MAX, NNPOOL_UNPOOL, true, false},
    [UNPOOL_BACKWARD] = {NNPOOL_MAX, NNPOOL_UNPOOL_BACKWARD, true, false},
    [UNPOOL_ACCUMULATE] = {NNPOOL_MAX, NNPOOL_UNPOOL_BACKWARD, true, true},
    [AVG_FORWARD] = {NNPOOL_AVG, NNPOOL_FORWARD, false, false},
    [AVG_BACKWARD] = {NNPOOL_AVG, NNPOOL_BACKWARD, false, false},
    [AVG_ACCUMULATE] = {NNPOOL_AVG, NNPOOL_BACKWARD, false, true},
    [AVG_DOUBLE_BACKWARD] = {NNPOOL_AVG, NNPOOL_DOUBLE_BACKWARD, false, false},
    [MAX_FROM_X] = {NNPOOL_MAX, NNPOOL_BACKWARD, false, false},
    [MAX_FROM_X_ACCUMULATE] = {NNPOOL_MAX, NNPOOL_BACKWARD, false, true},
    [LP_FORWARD] = {NNPOOL_LP, NNPOOL_FORWARD, false, false},
    [LP_BACKWARD] = {NNPOOL_LP, NNPOOL_BACKWARD, false, false},
    [LP_ACCUMULATE] = {NNPOOL_LP, NNPOOL_BACKWARD, false, true},
    [MIN_VALUES] = {NNPOOL_MIN, NNPOOL_FORWARD, false, false},
    [MIN_FORWARD] = {NNPOOL_MIN, NNPOOL_FORWARD, true, false},
    [MIN_FROM_X] = {NNPOOL_MIN, NNPOOL_BACKWARD, false, false},
    [CONVERT] = {NNPOOL_MAX, NNPOOL_CONVERT_INDICES, true, false},
};
const variant_name max_variants[MAX_VARIANTS] = {
    MAX_FORWARD,     MAX_BACKWARD,      UNPOOL,
    MAX_FROM_X,      MAX_ACCUMULATE,    MAX_DOUBLE_BACKWARD,
    MAX_VALUES,      CONVERT,           MAX_FROM_X_ACCUMULATE,
    UNPOOL_BACKWARD, UNPOOL_ACCUMULATE, MIN_FORWARD};
const variant_name integer_variants[INTEGER_VARIANTS] = {MAX_FORWARD, UNPOOL, MAX_VALUES,
                                                         MIN_FORWARD, MIN_VALUES};
const nnpool_dtype value_types[VALUE_TYPES] = {NNPOOL_F32, NNPOOL_F16, NNPOOL_BF16, NNPOOL_F64};
const nnpool_dtype index_types[INDEX_TYPES] = {NNPOOL_I64, NNPOOL_U8, NNPOOL_I32, NNPOOL_U16};
const nnpool_dtype integer_types[INTEGER_TYPES] = {NNPOOL_I8,  NNPOOL_U8,  NNPOOL_I16,
                                                   NNPOOL_U16, NNPOOL_I32, NNPOOL_I64};
const index_format index_formats[INDEX_FORMATS] = {{NNPOOL_PLANE_INDICES, NNPOOL_I64},
                                                   {NNPOOL_WINDOW_INDICES, NNPOOL_U8},
                                                   {NNPOOL_TENSOR_INDICES, NNPOOL_I64},
                                                   {NNPOOL_INTERLEAVED_INDICES, NNPOOL_I32},
                                                   {NNPOOL_TENSOR_COLUMN_MAJOR_INDICES, NNPOOL_I64},
                                                   {NNPOOL_INTERLEAVED_BATCH_INDICES, NNPOOL_I64},
                                                   {NNPOOL_PLANE_INDICES, NNPOOL_I32},
                                                   {NNPOOL_WINDOW_INDICES, NNPOOL_U16},
                                                   {NNPOOL_INTERLEAVED_INDICES, NNPOOL_I64},
                                                   {NNPOOL_INTERLEAVED_BATCH_INDICES, NNPOOL_I32}};

void set_variant(test_case *c, variant_name name, nnpool_dtype index_dtype) {
    c->pool.op = variants[name].op;
    c->pass = variants[name].pass;
    c->accumulate = variants[name].accumulate;
    c->index_dtype = variants[name].indexed ? index_dtype : 0;
    c->pool.p = c->pool.op != NNPOOL_LP ? 0 : c->pool.p != 0 ? c->pool.p : 2.5;
    if (name == CONVERT && !c->converted_dtype) {
        c->converted_layout = NNPOOL_TENSOR_INDICES;
        c->converted_dtype = NNPOOL_I64;
    }
}

void set_conversion(test_case *c, index_format from, index_format to) {
    set_variant(c, CONVERT, from.dtype);
    c->pool.index_layout = from.layout;
    c->converted_layout = to.layout;
    c->converted_dtype = to.dtype;
}

void set_views(test_case *c, view_spec spec) {
    c->input_view = c->output_view = c->index_view = c->x_view = spec;
}

nnpool_desc pool_of(const test_case *c) {
    nnpool_desc pool = c->pool;
    bool by_window = c->index_dtype == NNPOOL_U8 || c->index_dtype == NNPOOL_U16;
    pool.struct_size = sizeof pool;
    if (pool.index_layout <= NNPOOL_WINDOW_INDICES)
        pool.index_layout = by_window ? NNPOOL_WINDOW_INDICES : NNPOOL_PLANE_INDICES;
    return pool;
}

bool writes_full_tensor(nnpool_pass pass) {
    return pass == NNPOOL_BACKWARD || pass == NNPOOL_UNPOOL;
}

bool writes_indices(const test_case *c) {
    return c->pass == NNPOOL_FORWARD && c->index_dtype;
}

bool reads_x_too(const test_case *c) {
    return c->pass == NNPOOL_BACKWARD && c->pool.op != NNPOOL_AVG && !c->index_dtype;
}

nnpool_dtype output_dtype(const test_case *c) {
    return c->pass == NNPOOL_CONVERT_INDICES ? c->converted_dtype : c->dtype;
}

nnpool_dtype sample_dtype(const test_case *c) {
    return c->dtype == NNPOOL_F64 ? NNPOOL_F64 : NNPOOL_F32;
}

static char description[2048];

__attribute__((format(printf, 1, 2))) static void append(const char *format, ...) {
    size_t used = strlen(description);
    va_list values;
    va_start(values, format);
    vsnprintf(description + used, sizeof description - used, format, values);
    va_end(values);
}

/* Leaves out a list of zeros. */
static void append_axes(const char *name, const int64_t *values, int dims) {
    if (!values[0] && !values[1] && !values[2])
        return;
    append(" %s=", name);
    for (int dim = 0; dim < dims; dim++)
        append("%s%" PRId64, dim ? "x" : "", values[dim]);
}

static void append_pool(const nnpool_desc *pool) {
    static const char *const windows[] = {"sliding", "adaptive", "global", "fractional"};
    static const char *const paddings[] = {"", " same-upper", " same-lower"};
    append(" %s", windows[pool->windows]);
    append_axes("kernel", pool->kernel, pool->dims);
    append_axes("stride", pool->stride, pool->dims);
    append_axes("dilation", pool->dilation, pool->dims);
    append_axes("pad_begin", pool->pad_begin, pool->dims);
    append_axes("pad_end", pool->pad_end, pool->dims);
    append_axes("output", pool->output, pool->dims);
    append("%s%s%s", paddings[pool->padding], pool->ceil_mode ? " ceil" : "",
           pool->divisor == NNPOOL_COUNT_INPUT ? " count-input" : "");
    if (pool->divisor_override)
        append(" divisor=%" PRId64, pool->divisor_override);
    if (pool->op == NNPOOL_LP)
        append(" p=%.9g", pool->p);
    if (pool->x_scale != 0 || pool->x_zero_point || pool->y_zero_point || pool->y_max)
        append(" scales=%.9g,%.9g zero-points=%d,%d clamp=%d,%d", pool->x_scale, pool->y_scale,
               pool->x_zero_point, pool->y_zero_point, pool->y_min, pool->y_max);
}

static void append_view(const char *name, const view_spec *spec) {
    static const char *const orders[] = {"channels-first", "channels-last", "scrambled"};
    append(" %s=%s%s", name, orders[spec->order], spec->bare ? ",bare" : "");
    if (spec->offset)
        append(",offset:%d", spec->offset);
    if (spec->channels_before || spec->channels_after)
        append(",slice:%d+C+%d", spec->channels_before, spec->channels_after);
    if (spec->crop.skipped_channels)
        append(",channel-step:%d", 1 + spec->crop.skipped_channels);
    for (int a = 0; a < NNPOOL_MAX_DIMS; a++)
        if (spec->crop.before[a] || spec->crop.after[a])
            append(",crop:%d+%c+%d", spec->crop.before[a], "DHW"[a], spec -> crop.after[a]);
    if (spec->broadcast_axes)
        append(",broadcast:%#x", spec->broadcast_axes);
}

static void append_call(const test_case *c) {
    static const char *const ops[] = {"", "max", "avg", "lp", "min"};
    static const char *const passes[] = {"",       "forward",         "backward", "double-backward",
                                         "unpool", "unpool-backward", "convert"};
    static const char *const layouts[] = {"plane",        "window",      "tensor",
                                          "column-major", "interleaved", "interleaved-batch"};
    append("%s %s%s %s", ops[c->pool.op], passes[c->pass], c->accumulate ? " accumulate" : "",
           nnpool_dtype_name(c->dtype));
    if (c->index_dtype)
        append(" %s", nnpool_dtype_name(c->index_dtype));
    if (c->pass == NNPOOL_CONVERT_INDICES)
        append(" %s to %s %s", layouts[pool_of(c).index_layout],
               nnpool_dtype_name(c->converted_dtype), layouts[c->converted_layout]);
}

static void append_data(const test_case *c) {
    static const char *const data[DATA_KINDS] = {"signed",         "positive",   "negative",
                                                 "ties",           "neighbours", "special",
                                                 "minus-infinity", "ones"};
    static const char *const indices[INDEX_KINDS] = {"of-maxima", "in-window", "one-stray", "stray",
                                                     "bad"};
    static const char *const samples[SAMPLE_KINDS] = {"random", "at-the-ends", "garbage"};
    append(" data=%s", c->given_input || c->given_x ? "given" : data[c->data]);
    if (c->scale != 0)
        append("*%g", c->scale);
    if (c->index_dtype && c->pass != NNPOOL_FORWARD)
        append(",%s", c->given_indices ? "given" : indices[c->indices]);
    if (c->pool.windows == NNPOOL_FRACTIONAL) {
        append_view("samples", &c->sample_view);
        append(",%s", c->given_samples ? "given" : samples[c->samples]);
    }
    append(" seed=%" PRIu64, c->seed);
}

const char *describe_case(const test_case *c) {
    description[0] = '\0';
    append_call(c);
    append_pool(&c->pool);
    append(" N=%" PRId64 "%s C=%" PRId64, c->batch, c->unbatched ? "(unbatched)" : "", c->channels);
    append_axes("size", c->size, c->pool.dims);
    append_axes("unpooled", c->unpooled, c->pool.dims);
    append_view("input", &c->input_view);
    append_view("output", &c->output_view);
    if (c->index_dtype)
        append_view("indices", &c->index_view);
    if (reads_x_too(c))
        append_view("x", &c->x_view);
    append_data(c);
    return description;
}
