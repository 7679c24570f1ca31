/* Cases that other libraries got wrong, with their results written out. Each is one line of
 * elements. It runs as it stands, and along each axis of a volume with many lines and channels. */
#include "suites.h"

#include <math.h>
#include <stdlib.h>

enum { LONGEST = 9 };

typedef struct literal {
    const char *name;
    variant_name variant;
    nnpool_desc pool; /* of one axis */
    int size, windows;
    double input[LONGEST];
    double output[LONGEST];
    int64_t indices[LONGEST];
} literal;

static const literal literals[] = {
    {"ceil mode adds no window in the padding",
     MAX_FORWARD,
     {.kernel = {2}, .pad_begin = {1}, .pad_end = {1}, .ceil_mode = 1},
     5,
     3,
     {1, 2, 3, 4, 5},
     {1, 3, 5},
     {0, 2, 4}},
    {"ceil mode adds no window past the input",
     MAX_FORWARD,
     {.kernel = {1}, .stride = {3}, .ceil_mode = 1},
     5,
     2,
     {1, 2, 3, 4, 5},
     {1, 4},
     {0, 3}},
    {"ceil mode allows a kernel longer than the input",
     MAX_FORWARD,
     {.kernel = {3}, .stride = {2}, .ceil_mode = 1},
     2,
     1,
     {1, 2},
     {2},
     {1}},
    {"dilated taps skip the padding",
     MAX_FORWARD,
     {.kernel = {2}, .stride = {1}, .dilation = {2}, .pad_begin = {1}, .pad_end = {1}},
     9,
     9,
     {1, 9, 2, 8, 3, 7, 4, 6, 5},
     {9, 2, 9, 3, 8, 4, 7, 5, 6},
     {1, 2, 1, 4, 3, 6, 5, 8, 7}},
    {"a window of -inf has an index",
     MAX_FORWARD,
     {.kernel = {2}},
     4,
     2,
     {-INFINITY, -INFINITY, -INFINITY, -INFINITY},
     {-INFINITY, -INFINITY},
     {0, 2}},
    {"the last NaN wins", MAX_FORWARD, {.kernel = {5}}, 5, 1, {1, NAN, 5, NAN, 2}, {NAN}, {3}},
    {"the first maximum wins", MAX_FORWARD, {.kernel = {4}}, 4, 1, {1, 2, 2, 2}, {2}, {1}},
    {"the first maximum gets all the gradient",
     MAX_BACKWARD,
     {.kernel = {4}},
     4,
     1,
     {7},
     {0, 7, 0, 0},
     {1}},
    {"SAME padding is never negative",
     MAX_FORWARD,
     {.kernel = {1}, .stride = {3}, .padding = NNPOOL_PAD_SAME_UPPER},
     6,
     2,
     {1, 2, 3, 4, 5, 6},
     {1, 4},
     {0, 3}},
    {"the dilation of a single tap does not overflow",
     MAX_FORWARD,
     {.kernel = {1}, .dilation = {INT32_MAX}, .ceil_mode = 1},
     3,
     3,
     {3, 1, 2},
     {3, 1, 2},
     {0, 1, 2}},
    {"a dilated average counts taps, not the span",
     AVG_FORWARD,
     {.kernel = {3},
      .stride = {1},
      .dilation = {3},
      .padding = NNPOOL_PAD_SAME_UPPER,
      .divisor = NNPOOL_COUNT_INPUT},
     1,
     1,
     {1},
     {1},
     {0}},
    {"padding counts, and ceil mode's overhang does not",
     AVG_FORWARD,
     {.kernel = {7}, .stride = {3}, .pad_begin = {3}, .pad_end = {3}, .ceil_mode = 1},
     9,
     4,
     {1, 1, 1, 1, 1, 1, 1, 1, 1},
     {4.0 / 7, 1, 6.0 / 7, 0.5},
     {0}},
    {"an overhanging window has a smaller divisor",
     AVG_FORWARD,
     {.kernel = {2}, .ceil_mode = 1},
     5,
     3,
     {1, 2, 3, 4, 5},
     {1.5, 3.5, 5},
     {0}},
    {"backward has the same divisor",
     AVG_BACKWARD,
     {.kernel = {2}, .ceil_mode = 1},
     5,
     3,
     {1, 1, 1},
     {0.5, 0.5, 0.5, 0.5, 1},
     {0}},
    {"an infinity does not spoil its neighbours",
     AVG_FORWARD,
     {.kernel = {3}, .stride = {1}},
     5,
     3,
     {INFINITY, 1, 1, 1, 1},
     {INFINITY, 1, 1},
     {0}},
    {"adaptive pooling can enlarge",
     AVG_FORWARD,
     {.windows = NNPOOL_ADAPTIVE, .output = {3}},
     2,
     3,
     {1, 3},
     {1, 2, 3},
     {0}},
    {"unpool follows indices out of their windows",
     UNPOOL,
     {.kernel = {2}},
     4,
     2,
     {10, 20},
     {20, 0, 0, 10},
     {3, 0}},
    {"unpool keeps the last of duplicates",
     UNPOOL,
     {.kernel = {2}},
     8,
     4,
     {10, 20, 30, 40},
     {0, 30, 0, 0, 0, 40, 20, 0},
     {1, 6, 1, 5}},
};

/* Where the line lies in a volume: its elements are `inner` apart, and there are `outer` blocks. */
typedef struct embedding {
    int64_t outer, inner;
} embedding;

/* Axis -1 leaves the line as it stands. */
static embedding embed(const literal *l, int axis, test_case *c) {
    static const int64_t other_sizes[3] = {2, 3, 5};
    c->pool = l->pool;
    c->pool.dims = axis < 0 ? 1 : 3;
    c->batch = axis < 0 ? 1 : 2;
    c->channels = axis < 0 ? 1 : 16;
    c->size[0] = l->size;
    embedding e = {1, 1};
    nnpool_desc *pool = &c->pool;
    bool adaptive = pool->windows == NNPOOL_ADAPTIVE;
    for (int dim = 0; axis >= 0 && dim < 3; dim++) {
        bool along = dim == axis;
        c->size[dim] = along ? l->size : other_sizes[dim];
        pool->kernel[dim] = along ? l->pool.kernel[0] : !adaptive;
        pool->stride[dim] = along * l->pool.stride[0];
        pool->dilation[dim] = along * l->pool.dilation[0];
        pool->pad_begin[dim] = along * l->pool.pad_begin[0];
        pool->pad_end[dim] = along * l->pool.pad_end[0];
        pool->output[dim] = along ? l->pool.output[0] : adaptive * other_sizes[dim];
        if (!along)
            *(dim < axis ? &e.outer : &e.inner) *= other_sizes[dim];
    }
    return e;
}

static double *repeat_values(const test_case *c, embedding e, const double *line, int length) {
    int64_t count = c->batch * c->channels * e.outer * length * e.inner;
    double *values = allocate((size_t)count, sizeof *values);
    for (int64_t i = 0; i < count; i++)
        values[i] = line[i / e.inner % length];
    return values;
}

static int64_t *repeat_indices(const test_case *c, embedding e, const literal *l) {
    int64_t count = c->batch * c->channels * e.outer * l->windows * e.inner;
    int64_t *indices = allocate((size_t)count, sizeof *indices);
    for (int64_t i = 0; i < count; i++) {
        int64_t block = i / e.inner / l->windows % e.outer;
        int64_t along = l->indices[i / e.inner % l->windows];
        indices[i] = (block * l->size + along) * e.inner + i % e.inner;
    }
    return indices;
}

static void check_literal(context_kind kind, const literal *l, int axis, view_order order) {
    test_case c = {.dtype = NNPOOL_F32, .seed = (uint64_t)axis + 1};
    embedding e = embed(l, axis, &c);
    set_variant(&c, l->variant, NNPOOL_I64);
    set_views(&c, (view_spec){.order = order});
    c.family = kind == GENERIC_CONTEXT ? "generic" : order == SCRAMBLED ? NULL : ANY_TUNED;
    bool enlarges = writes_full_tensor(c.pass);
    int outputs = enlarges ? l->size : l->windows;
    double *input = repeat_values(&c, e, l->input, enlarges ? l->windows : l->size);
    double *output = repeat_values(&c, e, l->output, outputs);
    int64_t *indices = repeat_indices(&c, e, l);
    c.given_input = input;
    c.given_indices = indices;

    /* The reference must agree with the written result, which then takes its place. */
    trial *t = create_trial(&c);
    ck_assert_int_eq(t->geometry.windows, e.outer * l->windows * e.inner);
    for (size_t i = 0; i < t->output_count; i++) {
        if (!same_value(t->expected[i], output[i]) && !(fabs(t->expected[i] - output[i]) < 1e-15))
            ck_abort_msg("%s: the reference gives %g, not %g", l->name, t->expected[i], output[i]);
        if (l->variant == MAX_FORWARD && t->indices[i] != indices[i])
            ck_abort_msg("%s: the reference gives another index", l->name);
        t->expected[i] = output[i];
    }
    destroy_call(run_trial(test_context(kind), t));
    destroy_trial(t);
    free(input);
    free(output);
    free(indices);
}

START_TEST(on_generic_kernels)
{
    for (int axis = -1; axis < 3; axis++)
        for (view_order order = CHANNELS_FIRST; order <= SCRAMBLED; order++)
            check_literal(GENERIC_CONTEXT, &literals[_i], axis, order);
}
END_TEST

/* Each axis costs a kernel, so by default each layout gets one, which differs from case to case. */
START_TEST(on_tuned_kernels)
{
    int which = _i / 2;
    view_order order = _i % 2 ? CHANNELS_LAST : CHANNELS_FIRST;
    for (int axis = -1; axis < 3; axis++)
        if (test_is_thorough() || axis == (which + (int)order) % 3)
            check_literal(DEFAULT_CONTEXT, &literals[which], axis, order);
    check_literal(DEFAULT_CONTEXT, &literals[which], which % 3, SCRAMBLED);
}
END_TEST

/* The next tests run in each view, first on the generic kernels and then with the planner free. */
static nnpool_context *context_and_views(int index, test_case *c) {
    set_views(c, (view_spec){.order = (view_order)(index % 3)});
    return test_context(index < 3 ? GENERIC_CONTEXT : DEFAULT_CONTEXT);
}

/* An f16 sum of ones stops at 2048. The bound on the error leaves no value but 1. */
START_TEST(f16_average_of_4096_ones_is_one)
{
    test_case c = {.pool = {.dims = 2, .kernel = {64, 64}},
                   .dtype = NNPOOL_F16,
                   .batch = 1,
                   .channels = 16,
                   .size = {64, 64},
                   .data = DATA_ONES};
    set_variant(&c, AVG_FORWARD, 0);
    nnpool_context *ctx = context_and_views(_i, &c);
    trial *t = create_trial(&c);
    call *done = run_trial(ctx, t);
    ck_assert_double_eq(done->values[0], 1);
    destroy_call(done);
    destroy_trial(t);
}
END_TEST

START_TEST(unpool_does_not_truncate_an_index)
{
    static const double values[8] = {1, 2, 3, 4, 5, 6, 7, 8};
    static const int64_t indices[8] = {0, (INT64_C(1) << 32) + 3, 4, 7, 8, 11, 12, 15};
    static const double expected[16] = {1, 0, 0, 0, 3, 0, 0, 4, 5, 0, 0, 6, 7, 0, 0, 8};
    test_case c = {.pool = {.dims = 1, .kernel = {2}},
                   .dtype = NNPOOL_F32,
                   .batch = 1,
                   .channels = 1,
                   .size = {16},
                   .given_input = values,
                   .given_indices = indices};
    set_variant(&c, UNPOOL, NNPOOL_I64);
    nnpool_context *ctx = context_and_views(_i, &c);
    trial *t = create_trial(&c);
    call *done = run_trial(ctx, t);
    for (int i = 0; i < COUNT_OF(expected); i++)
        ck_assert_double_eq(done->values[i], expected[i]);
    destroy_call(done);
    destroy_trial(t);
}
END_TEST

/* A loop over this kernel's 2^60 taps would never end. */
START_TEST(time_follows_the_taps_inside_the_input)
{
    static const variant_name names[] = {MAX_FORWARD, MAX_BACKWARD, AVG_FORWARD, AVG_BACKWARD};
    const int64_t huge = INT64_C(1) << 30;
    test_case c = {.pool = {.dims = 2,
                            .kernel = {huge, huge},
                            .stride = {1, 2},
                            .pad_begin = {huge - 2, 3},
                            .pad_end = {1, huge - 3}},
                   .dtype = NNPOOL_F32,
                   .batch = 2,
                   .channels = 3,
                   .size = {4, 7}};
    nnpool_context *ctx = context_and_views(_i, &c);
    for (int i = 0; i < COUNT_OF(names); i++) {
        set_variant(&c, names[i], NNPOOL_I64);
        check_case(ctx, &c);
    }
}
END_TEST

START_TEST(an_empty_tensor_does_nothing)
{
    test_case c = {.pool = STEM_POOL, .dtype = NNPOOL_F32, .size = {9, 8}};
    set_variant(&c, _i, NNPOOL_I64);
    for (int choice = 0; choice < 12; choice++) {
        c.batch = choice < 6 ? 0 : 2;
        c.channels = choice < 6 ? 3 : 0;
        ck_assert_int_eq(check_case(context_and_views(choice % 6, &c), &c).kernels_compiled, 0);
    }
    c.channels = 3; /* and leaves no error for the next call */
    check_case(test_context(GENERIC_CONTEXT), &c);
}
END_TEST

void literal_suite(void) {
    run_test(on_generic_kernels, COUNT_OF(literals));
    run_test(on_tuned_kernels, 2 * COUNT_OF(literals));
    run_test(f16_average_of_4096_ones_is_one, 6);
    run_test(unpool_does_not_truncate_an_index, 6);
    run_test(time_follows_the_taps_inside_the_input, 6);
    run_test(an_empty_tensor_does_nothing, VARIANTS);
}
