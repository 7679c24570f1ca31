/* A min by literal values. The random suites draw it as they do a max. */
#include "suites.h"

#include <math.h>
#include <stdlib.h>

static const test_case line_problem = {.pool = {.dims = 1, .kernel = {3}, .pad_begin = {1}},
                                       .batch = 1,
                                       .channels = LINES,
                                       .size = {14}};

/* Padding, a tie, two NaNs, nothing but infinity, and a plain window. */
static const double line[] = {7, 5, 2, 1, 1, NAN, -9, NAN, INFINITY, INFINITY, INFINITY, 4, 6, -3};
static const double minima[] = {5, 1, NAN, INFINITY, -3};
static const int64_t places[] = {1, 3, 7, 8, 13};

START_TEST(the_first_minimum_wins_or_the_last_nan_and_never_padding)
{
    test_case c = make_case(&line_problem, MIN_FORWARD, order_of(_i));
    double *x = repeat_line(line, COUNT_OF(line));
    c.given_input = x;
    trial *t = create_trial(&c);
    call *done = run_trial(context_of(_i), t);
    for (size_t i = 0; i < t->output_count; i++) {
        ck_assert(same_value(done->values[i], minima[i % COUNT_OF(minima)]));
        ck_assert_int_eq(done->got_indices[i], places[i % COUNT_OF(places)]);
    }
    destroy_call(done);
    destroy_trial(t);
    free(x);
}
END_TEST

START_TEST(a_gradient_goes_to_the_minimum)
{
    static const double dy[] = {1, 2, 3, 4, 5}, dx[] = {0, 1, 0, 2, 0, 0, 0, 3, 4, 0, 0, 0, 0, 5};
    test_case c = make_case(&line_problem, MIN_FROM_X, order_of(_i));
    double *x = repeat_line(line, COUNT_OF(line)), *gradients = repeat_line(dy, COUNT_OF(dy));
    c.given_x = x;
    c.given_input = gradients;
    check_exactly(context_of(_i), &c, dx, COUNT_OF(dx));
    free(x);
    free(gradients);
}
END_TEST

/* Whatever reads indices is the same for both, so the min finds its kernels loaded. */
START_TEST(a_min_follows_its_indices_with_the_kernels_of_a_max)
{
    static const variant_name names[] = {MAX_BACKWARD, MAX_DOUBLE_BACKWARD, UNPOOL, UNPOOL_BACKWARD,
                                         CONVERT};
    nnpool_context *ctx = test_context(DEFAULT_CONTEXT);
    for (int i = 0; i < COUNT_OF(names); i++) {
        test_case c = make_case(&stem_problem, names[i], CHANNELS_FIRST);
        check_case(ctx, &c);
        c.pool.op = NNPOOL_MIN;
        const nnpool_report report = check_case(ctx, &c);
        ck_assert_int_eq(report.kernels_compiled + report.kernels_loaded, 0);
    }
}
END_TEST

void minima_suite(void) {
    run_test(the_first_minimum_wins_or_the_last_nan_and_never_padding, WAYS);
    run_test(a_gradient_goes_to_the_minimum, WAYS);
    run_test(a_min_follows_its_indices_with_the_kernels_of_a_max, 1);
}
