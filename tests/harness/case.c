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
};
const nnpool_dtype value_types[VALUE_TYPES] = {NNPOOL_F32, NNPOOL_F16, NNPOOL_BF16, NNPOOL_F64};
const nnpool_dtype index_types[INDEX_TYPES] = {NNPOOL_I64, NNPOOL_U8, NNPOOL_I32, NNPOOL_U16};

void set_variant(test_case *c, variant_name name, nnpool_dtype index_dtype) {
    c->pool.op = variants[name].op;
    c->pass = variants[name].pass;
    c->accumulate = variants[name].accumulate;
    c->index_dtype = variants[name].indexed ? index_dtype : 0;
}

void set_views(test_case *c, view_spec spec) {
    c->input_view = c->output_view = c->index_view = spec;
}

nnpool_desc pool_of(const test_case *c) {
    nnpool_desc pool = c->pool;
    bool by_window = c->index_dtype == NNPOOL_U8 || c->index_dtype == NNPOOL_U16;
    pool.struct_size = sizeof pool;
    pool.index_layout = by_window ? NNPOOL_WINDOW_INDICES : NNPOOL_PLANE_INDICES;
    return pool;
}

bool writes_full_tensor(nnpool_pass pass) {
    return pass == NNPOOL_BACKWARD || pass == NNPOOL_UNPOOL;
}

static char description[1024];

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
    static const char *const windows[] = {"sliding", "adaptive", "global"};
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
}

static void append_view(const char *name, const view_spec *spec) {
    static const char *const orders[] = {"channels-first", "channels-last", "scrambled"};
    append(" %s=%s%s", name, orders[spec->order], spec->bare ? ",bare" : "");
    if (spec->offset)
        append(",offset:%d", spec->offset);
    if (spec->channels_before || spec->channels_after)
        append(",slice:%d+C+%d", spec->channels_before, spec->channels_after);
    if (spec->broadcast_axes)
        append(",broadcast:%#x", spec->broadcast_axes);
}

const char *describe_case(const test_case *c) {
    static const char *const passes[] = {"",       "forward",        "backward", "double-backward",
                                         "unpool", "unpool-backward"};
    static const char *const data[DATA_KINDS] = {"signed",         "positive",   "negative",
                                                 "ties",           "neighbours", "special",
                                                 "minus-infinity", "ones"};
    static const char *const indices[INDEX_KINDS] = {"of-maxima", "in-window", "one-stray", "stray",
                                                     "bad"};
    description[0] = '\0';
    append("%s %s%s %s", c->pool.op == NNPOOL_MAX ? "max" : "avg", passes[c->pass],
           c->accumulate ? " accumulate" : "", nnpool_dtype_name(c->dtype));
    if (c->index_dtype)
        append(" %s", nnpool_dtype_name(c->index_dtype));
    append_pool(&c->pool);
    append(" N=%" PRId64 "%s C=%" PRId64, c->batch, c->unbatched ? "(unbatched)" : "", c->channels);
    append_axes("size", c->size, c->pool.dims);
    append_axes("unpooled", c->unpooled, c->pool.dims);
    append_view("input", &c->input_view);
    append_view("output", &c->output_view);
    if (c->index_dtype)
        append_view("indices", &c->index_view);
    append(" data=%s", c->given_input ? "given" : data[c->data]);
    if (c->index_dtype && c->pass != NNPOOL_FORWARD)
        append(",%s", c->given_indices ? "given" : indices[c->indices]);
    append(" seed=%" PRIu64, c->seed);
    return description;
}
