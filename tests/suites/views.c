/* Views as networks make them, on a context whose planner is free to choose. */
#include "suites.h"

#include "draw.h"

typedef struct dense_case {
    int channels;
    view_spec input, output; /* the indices share the output's offset */
} dense_case;

static const dense_case dense_cases[] = {
    {.channels = 3},
    {.channels = 30},
    {.channels = 32, .input = {.offset = 1}},
    {.channels = 32, .output = {.offset = 3}},
    {.channels = 32, .input = {.offset = 2, .bare = true}, .output = {.offset = 5, .bare = true}},
    {.channels = 32, .input = {.channels_before = 32}, .output = {.channels_after = 64}},
    {.channels = 32, .input = {.channels_after = 1}},
    {.channels = 32, .output = {.channels_before = 3, .channels_after = 5}},
    {.channels = 3, .input = {.channels_before = 1}, .output = {.channels_after = 2}},
    {.channels = 1, .input = {.channels_before = 2}, .output = {.channels_after = 4}},
};

typedef struct workload {
    const test_case *problem;
    variant_name variant;
    nnpool_dtype dtype;
} workload;

static const workload workloads[] = {
    {&stem_problem, MAX_FORWARD, NNPOOL_F32},
    {&stem_problem, AVG_BACKWARD, NNPOOL_F16},
    {&global_problem, AVG_FORWARD, NNPOOL_F16},
    /* The rest run only in a thorough test. */
    {&stem_problem, MAX_VALUES, NNPOOL_BF16},
    {&stem_problem, MAX_ACCUMULATE, NNPOOL_F16},
    {&stem_problem, UNPOOL, NNPOOL_F32},
    {&stem_problem, UNPOOL_BACKWARD, NNPOOL_F16},
    {&adaptive_problem, MAX_FORWARD, NNPOOL_F16},
    {&adaptive_problem, MAX_BACKWARD, NNPOOL_BF16},
    {&adaptive_problem, AVG_ACCUMULATE, NNPOOL_F32},
    {&stem_problem, LP_FORWARD, NNPOOL_F16},
    {&stem_problem, LP_ACCUMULATE, NNPOOL_F32},
    {&stem_problem, MAX_FROM_X, NNPOOL_F16},
    {&stem_problem, MAX_FORWARD, NNPOOL_I8},
    {&adaptive_problem, UNPOOL, NNPOOL_U8},
    {&fractional_problem, MAX_FORWARD, NNPOOL_F16},
    {&fractional_problem, MAX_BACKWARD, NNPOOL_F32},
};

START_TEST(slices_offsets_and_odd_channels_stay_on_tuned_kernels)
{
    const workload *work = &workloads[_i / 2];
    view_order order = _i % 2 ? CHANNELS_LAST : CHANNELS_FIRST;
    rng random = test_rng();
    for (int i = 0; i < COUNT_OF(dense_cases); i++) {
        test_case c = make_case(work->problem, work->variant, order);
        c.dtype = work->dtype;
        c.family = ANY_TUNED;
        c.channels = dense_cases[i].channels;
        c.input_view = dense_cases[i].input;
        c.output_view = dense_cases[i].output;
        c.input_view.order = c.output_view.order = order;
        c.index_view.offset = c.output_view.offset;
        c.x_view = c.input_view;
        draw_data(&random, &c);
        check_case(test_context(DEFAULT_CONTEXT), &c);
    }
}
END_TEST

static const test_case line_problem = {
    .pool = {.dims = 1, .kernel = {4}, .stride = {3}}, .batch = 3, .channels = 6, .size = {203}};

/* Its planes are too large for one box. */
static const test_case image_problem = {
    .pool = STEM_POOL, .batch = 2, .channels = 3, .size = {150, 131}};

static const test_case vector_windows = {
    .pool = {.dims = 2, .kernel = {3, 8}}, .batch = 2, .channels = 5, .size = {10, 40}};

typedef struct cropped_case {
    const char *family;
    const test_case *problem;
    variant_name variant;
    view_order order;
    nnpool_dtype dtype, index_dtype;
    cropped which;
} cropped_case;

static const cropped_case cropped_cases[] = {
    {"slide-staged", &stem_problem, MAX_FORWARD, CHANNELS_FIRST, NNPOOL_F16, NNPOOL_I64, CROP_BOTH},
    {"slide-direct", &stem_problem, MAX_FORWARD, CHANNELS_LAST, NNPOOL_F32, NNPOOL_U8, CROP_BOTH},
    {"route-staged", &stem_problem, MAX_BACKWARD, CHANNELS_FIRST, NNPOOL_F32, NNPOOL_U8, CROP_BOTH},
    {"route-direct", &stem_problem, MAX_BACKWARD, CHANNELS_LAST, NNPOOL_F16, NNPOOL_I64, CROP_BOTH},
    {"reduce-staged", &global_problem, AVG_FORWARD, CHANNELS_FIRST, NNPOOL_F16, 0, CROP_FULL},
    {"reduce-direct", &global_problem, MAX_FORWARD, CHANNELS_LAST, NNPOOL_F32, NNPOOL_I64,
     CROP_FULL},
    {"spread-staged", &global_problem, AVG_BACKWARD, CHANNELS_FIRST, NNPOOL_F32, 0, CROP_FULL},
    {"spread-direct", &adaptive_problem, AVG_ACCUMULATE, CHANNELS_LAST, NNPOOL_F32, 0, CROP_BOTH},
    {"tally", &adaptive_problem, UNPOOL, CHANNELS_FIRST, NNPOOL_F64, NNPOOL_I32, CROP_BOTH},
    {"tally", &adaptive_problem, MAX_BACKWARD, CHANNELS_LAST, NNPOOL_F32, NNPOOL_U8, CROP_POOLED},
    {"trickle-direct", &fractional_problem, MAX_BACKWARD, CHANNELS_FIRST, NNPOOL_F32, NNPOOL_I64,
     CROP_BOTH},
    {"scatter", &global_problem, MAX_BACKWARD, CHANNELS_FIRST, NNPOOL_F16, NNPOOL_I64, CROP_FULL},
    {"scatter", &global_problem, UNPOOL, CHANNELS_LAST, NNPOOL_U8, NNPOOL_U8, CROP_FULL},
    {"gather", &stem_problem, UNPOOL_BACKWARD, CHANNELS_FIRST, NNPOOL_F32, NNPOOL_I64, CROP_BOTH},
    {"slide-staged", &image_problem, MAX_VALUES, CHANNELS_FIRST, NNPOOL_F32, 0, CROP_FULL},
    {"route-staged", &image_problem, MAX_BACKWARD, CHANNELS_FIRST, NNPOOL_F16, NNPOOL_I64,
     CROP_FULL},
    {"slide-staged", &image_problem, AVG_ACCUMULATE, CHANNELS_LAST, NNPOOL_BF16, 0, CROP_BOTH},
    {"slide-staged", &stem_problem, MAX_FORWARD, CHANNELS_FIRST, NNPOOL_I8, NNPOOL_U8, CROP_BOTH},
    {"route-staged", &stem_problem, MAX_FROM_X, CHANNELS_FIRST, NNPOOL_F32, 0, CROP_BOTH},
    {"slide", &stem_problem, LP_BACKWARD, CHANNELS_FIRST, NNPOOL_F32, 0, CROP_FULL},
    {"slide-staged", &halving_problem, MAX_FORWARD, CHANNELS_FIRST, NNPOOL_F32, NNPOOL_I32,
     CROP_POOLED},
    {"route-staged", &halving_problem, MAX_ACCUMULATE, CHANNELS_FIRST, NNPOOL_F16, NNPOOL_U16,
     CROP_BOTH},
    {"slide-direct", &halving_problem, AVG_BACKWARD, CHANNELS_LAST, NNPOOL_F16, 0, CROP_BOTH},
    {"slide-staged", &line_problem, AVG_FORWARD, CHANNELS_FIRST, NNPOOL_F16, 0, CROP_BOTH},
    {"reduce-direct", &wide_problem, AVG_FORWARD, CHANNELS_FIRST, NNPOOL_F32, 0, CROP_FULL},
    {"reduce", &fractional_problem, MAX_FORWARD, CHANNELS_FIRST, NNPOOL_F16, NNPOOL_I64, CROP_BOTH},
};

static test_case case_of(const cropped_case *row) {
    test_case c = make_case(row->problem, row->variant, row->order);
    c.dtype = row->dtype;
    c.family = row->family;
    set_variant(&c, row->variant, row->index_dtype);
    return c;
}

START_TEST(cropped_views_stay_on_tuned_kernels)
{
    const cropped_case *row = &cropped_cases[_i];
    if (!require_dtype(row->dtype))
        return;
    rng random = test_rng();
    test_case c = case_of(row);
    for (int n = 0; n < 12; n++) {
        set_views(&c, (view_spec){.order = row->order, .bare = n % 2});
        draw_crops(&random, row->which, &c);
        draw_data(&random, &c);
        check_case(test_context(DEFAULT_CONTEXT), &c);
    }
}
END_TEST

/* With every other channel, or whole rows left out, planes or rows stay dense. */
START_TEST(a_view_may_skip_channels_or_rows_alone)
{
    static const crop_spec crops[] = {{.skipped_channels = 1},
                                      {.before = {0, 1, 0}},
                                      {.after = {0, 9, 0}, .skipped_channels = 2}};
    static const cropped_case rows[] = {
        {"slide-staged", &stem_problem, MAX_FORWARD, CHANNELS_FIRST, NNPOOL_F16, NNPOOL_I64,
         CROP_BOTH},
        {"route-staged", &stem_problem, MAX_BACKWARD, CHANNELS_FIRST, NNPOOL_F32, NNPOOL_U8,
         CROP_BOTH},
        {"reduce-staged", &global_problem, AVG_FORWARD, CHANNELS_FIRST, NNPOOL_F16, 0, CROP_BOTH},
        {"spread-staged", &global_problem, AVG_BACKWARD, CHANNELS_FIRST, NNPOOL_F32, 0, CROP_BOTH},
        {"scatter", &global_problem, MAX_BACKWARD, CHANNELS_FIRST, NNPOOL_F16, NNPOOL_I64,
         CROP_BOTH}};
    rng random = test_rng();
    test_case c = case_of(&rows[_i]);
    for (int i = 0; i < 2 * COUNT_OF(crops); i++) {
        set_views(&c, (view_spec){.channels_before = i % 2, .crop = crops[i / 2], .bare = true});
        draw_data(&random, &c);
        check_case(test_context(DEFAULT_CONTEXT), &c);
    }
}
END_TEST

/* A window of whole vectors is read in vectors only if each row of the view begins on one. */
START_TEST(vectors_along_rows_follow_the_pitch)
{
    rng random = test_rng();
    test_case c = make_case(&vector_windows, MAX_FORWARD, CHANNELS_FIRST);
    for (int margin = 1; margin <= 8; margin++) {
        c.input_view.crop = (crop_spec){.after = {0, 1, margin}};
        c.family = margin % 4 == 0 ? "reduce-direct" : "slide-staged";
        draw_data(&random, &c);
        check_case(test_context(DEFAULT_CONTEXT), &c);
    }
}
END_TEST

START_TEST(an_unbatched_tensor_stays_on_tuned_kernels)
{
    test_case c = make_case(&stem_problem, _i / 2 ? MAX_BACKWARD : MAX_FORWARD, _i % 2);
    c.unbatched = true;
    c.batch = 1;
    c.family = ANY_TUNED;
    check_case(test_context(DEFAULT_CONTEXT), &c);
}
END_TEST

START_TEST(each_tensor_may_have_its_own_layout)
{
    rng random = test_rng();
    test_case c = make_case(&stem_problem, _i, CHANNELS_FIRST);
    c.channels = 5;
    bool two_tensors = !c.index_dtype && !reads_x_too(&c);
    const bool gathers = _i == MAX_DOUBLE_BACKWARD || c.pass == NNPOOL_UNPOOL_BACKWARD;
    /* The passes that read x, and the conversion, have tuned kernels for some of these. */
    c.family = reads_x_too(&c) || _i == CONVERT ? NULL : gathers ? "gather" : "generic";
    for (int i = 0; i < (two_tensors ? 9 : 27); i++) {
        c.input_view.order = i % 3;
        c.output_view.order = i / 3 % 3;
        c.index_view.order = c.x_view.order = two_tensors ? i % 3 : i / 9;
        draw_data(&random, &c);
        if (c.input_view.order != c.output_view.order || c.input_view.order != c.index_view.order)
            check_case(test_context(DEFAULT_CONTEXT), &c);
    }
}
END_TEST

/* A broadcast dy is what the gradient of a sum looks like. */
START_TEST(an_input_may_broadcast_any_axes)
{
    static const variant_name names[] = {MAX_FORWARD, MAX_BACKWARD, AVG_BACKWARD, LP_BACKWARD,
                                         MAX_FROM_X};
    rng random = test_rng();
    test_case c = make_case(&stem_problem, names[_i / 2], _i % 2);
    for (unsigned axes = 1; axes < 32; axes++) {
        c.input_view.broadcast_axes = axes;
        c.index_view.broadcast_axes = c.pass == NNPOOL_BACKWARD && axes % 3 == 0 ? axes & 3 : 0;
        c.x_view.broadcast_axes = axes % 2 ? 32 - axes : 0;
        draw_data(&random, &c);
        check_case(test_context(DEFAULT_CONTEXT), &c);
    }
}
END_TEST

void views_suite(void) {
    run_costly_test(slices_offsets_and_odd_channels_stay_on_tuned_kernels,
                    2 * (test_is_thorough() ? COUNT_OF(workloads) : 3));
    run_costly_test(cropped_views_stay_on_tuned_kernels, COUNT_OF(cropped_cases));
    run_costly_test(a_view_may_skip_channels_or_rows_alone, 5);
    run_test(vectors_along_rows_follow_the_pitch, 1);
    run_test(an_unbatched_tensor_stays_on_tuned_kernels, 4);
    run_test(each_tensor_may_have_its_own_layout, VARIANTS);
    run_test(an_input_may_broadcast_any_axes, test_is_thorough() ? 10 : 7);
}
