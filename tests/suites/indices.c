/* Indices at their limits, bad ones, and unpooling where the window is a poor hint. */
#include "suites.h"

#include "draw.h"

#include <stdlib.h>

/* Both layouts on tuned kernels, then a view that only the generic ones take. */
enum { ORDERS = 3 };

START_TEST(window_indices_count_padded_taps)
{
    static const double x[] = {9, 8, 2, 1, 1, 1, 3, 7, 0};
    static const int64_t expected[] = {4, 3, 5, 3};
    test_case c = make_case(&stem_problem, MAX_FORWARD, _i);
    c.index_dtype = NNPOOL_U8;
    c.batch = c.channels = 1;
    c.size[0] = c.size[1] = 3;
    c.given_input = x;
    trial *t = create_trial(&c);
    call *done = run_trial(test_context(DEFAULT_CONTEXT), t);
    ck_assert_mem_eq(done->got_indices, expected, sizeof expected);
    destroy_call(done);
    destroy_trial(t);
}
END_TEST

/* Five elements in three windows are [0, 2), [1, 4) and [3, 5), so the kernel counts as 3 x 3. */
START_TEST(adaptive_window_indices_count_in_the_widest_window)
{
    static const int64_t last_taps[] = {4, 5, 4, 7, 8, 7, 4, 5, 4};
    double rising[25];
    for (int i = 0; i < COUNT_OF(rising); i++)
        rising[i] = i;
    test_case problem = {.pool = {.dims = 2, .windows = NNPOOL_ADAPTIVE, .output = {3, 3}},
                         .batch = 1,
                         .channels = 1,
                         .size = {5, 5},
                         .given_input = rising};
    test_case c = make_case(&problem, MAX_FORWARD, _i);
    c.index_dtype = NNPOOL_U8;
    trial *t = create_trial(&c);
    call *done = run_trial(test_context(DEFAULT_CONTEXT), t);
    ck_assert_mem_eq(done->got_indices, last_taps, sizeof last_taps);
    destroy_call(done);
    destroy_trial(t);
}
END_TEST

/* In a window that fills its index type, the last tap's index is all ones, and no marker. */
START_TEST(the_largest_window_index_is_an_index)
{
    static const variant_name names[] = {MAX_FORWARD, MAX_BACKWARD, UNPOOL, MAX_DOUBLE_BACKWARD};
    bool narrow = _i < ORDERS;
    int64_t side = narrow ? 16 : 256;
    test_case problem = {.pool = {.dims = 2, .kernel = {side, side}},
                         .batch = 1,
                         .channels = 2,
                         .size = {side, 2 * side}};
    const int64_t last = side * side - 1, indices[] = {last, last, 0, last};
    for (int i = 0; i < COUNT_OF(names); i++) {
        test_case c = make_case(&problem, names[i], _i % ORDERS);
        c.index_dtype = narrow ? NNPOOL_U8 : NNPOOL_U16;
        c.given_indices = indices;
        double *x = allocate((size_t)(4 * side * side), sizeof *x);
        x[2 * side * side - 1] = 1;
        c.given_input = c.pass == NNPOOL_FORWARD ? x : NULL;
        check_case(test_context(DEFAULT_CONTEXT), &c);
        free(x);
    }
}
END_TEST

START_TEST(bad_indices_are_dropped_or_gather_zero)
{
    static const variant_name names[] = {MAX_BACKWARD, UNPOOL, MAX_DOUBLE_BACKWARD,
                                         UNPOOL_BACKWARD};
    rng random = test_rng();
    const test_case *problem = _i % 2 ? &adaptive_problem : &stem_problem;
    test_case c = make_case(problem, names[_i / 2 % COUNT_OF(names)], _i / 8 % ORDERS);
    c.index_dtype = index_types[(_i + _i / 2 + _i / (8 * ORDERS)) % INDEX_TYPES];
    for (int n = 0; n < 4; n++) {
        draw_data(&random, &c);
        c.indices = INDICES_BAD;
        c.input_view.bare = c.output_view.bare = n % 2;
        check_case(test_context(DEFAULT_CONTEXT), &c);
    }
}
END_TEST

/* Every value of a plane goes to one element, far from most of their windows. */
START_TEST(unpool_keeps_the_last_of_many_duplicates)
{
    test_case c = make_case(_i / ORDERS ? &adaptive_problem : &stem_problem, UNPOOL, _i % ORDERS);
    size_t count = (size_t)(c.batch * c.channels * c.size[0] * c.size[1]);
    int64_t *indices = allocate(count, sizeof *indices);
    for (size_t i = 0; i < count; i++)
        indices[i] = 100;
    c.given_indices = indices;
    trial *t = create_trial(&c);
    call *done = run_trial(test_context(DEFAULT_CONTEXT), t);
    ck_assert_double_eq(done->values[100], t->input[t->geometry.windows - 1]);
    assert_repeatable(done);
    destroy_call(done);
    destroy_trial(t);
    free(indices);
}
END_TEST

START_TEST(unpool_takes_any_output_size)
{
    static const int64_t sizes[][2] = {{28, 36}, {26, 34}, {27, 80}, {60, 35},
                                       {9, 11},  {1, 1},   {35, 27}, {150, 170}};
    rng random = test_rng();
    test_case c = make_case(&stem_problem, _i / ORDERS ? UNPOOL_BACKWARD : UNPOOL, _i % ORDERS);
    c.batch = 1;
    for (int i = 0; i < 2 * COUNT_OF(sizes); i++) {
        draw_data(&random, &c);
        if (i % 2)
            c.indices = INDICES_OF_MAXIMA;
        c.unpooled[0] = sizes[i / 2][0];
        c.unpooled[1] = sizes[i / 2][1];
        check_case(test_context(DEFAULT_CONTEXT), &c);
    }
}
END_TEST

START_TEST(generic_unpool_takes_any_output_size)
{
    rng random = test_rng();
    test_case c = make_case(&stem_problem, _i ? UNPOOL_BACKWARD : UNPOOL, CHANNELS_FIRST);
    for (int n = 0; n < 100; n++) {
        draw_any_case(&random, &c);
        for (int dim = 0; dim < NNPOOL_MAX_DIMS; dim++)
            c.unpooled[dim] = dim < c.pool.dims ? random_between(&random, 1, c.size[dim] + 4) : 0;
        check_case(test_context(GENERIC_CONTEXT), &c);
    }
}
END_TEST

void indices_suite(void) {
    run_test(window_indices_count_padded_taps, ORDERS);
    run_test(adaptive_window_indices_count_in_the_widest_window, ORDERS);
    run_test(the_largest_window_index_is_an_index, 2 * ORDERS);
    run_costly_test(bad_indices_are_dropped_or_gather_zero,
                    test_is_thorough() ? 8 * ORDERS * INDEX_TYPES : 8);
    run_test(unpool_keeps_the_last_of_many_duplicates, 2 * ORDERS);
    run_test(unpool_takes_any_output_size, 2 * ORDERS);
    run_test(generic_unpool_takes_any_output_size, 2);
}
