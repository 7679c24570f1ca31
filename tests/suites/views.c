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
    /* The passes that read x, and the conversion, have tuned kernels for some of these. */
    c.family = reads_x_too(&c) || _i == CONVERT ? NULL : "generic";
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
    run_test(an_unbatched_tensor_stays_on_tuned_kernels, 4);
    run_test(each_tensor_may_have_its_own_layout, VARIANTS);
    run_test(an_input_may_broadcast_any_axes, test_is_thorough() ? 10 : 7);
}
