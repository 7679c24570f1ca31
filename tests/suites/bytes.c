/* int8 and uint8 values: their order, and the alignments that only one-byte elements have. */
#include "suites.h"

#include "draw.h"

#include <stdlib.h>

/* A min moves its bytes as a max does. */
enum { BYTE_VARIANTS = 3 };

START_TEST(max_orders_every_pair_of_values)
{
    enum { COUNT = 2 * 256 * 256 };
    test_case problem = {
        .pool = {.dims = 1, .kernel = {2}}, .batch = 1, .channels = LINES, .size = {COUNT / LINES}};
    test_case c = make_case(&problem, _i < 2 * WAYS ? MAX_VALUES : MAX_FORWARD, order_of(_i));
    c.dtype = integer_types[_i % BYTE_TYPES];
    double *x = allocate(COUNT, sizeof *x);
    for (int i = 0; i < COUNT; i++) {
        int rank = i % 2 ? i / 2 % 256 : i / 2 / 256;
        x[i] = c.dtype == NNPOOL_I8 ? rank - 128 : rank;
    }
    c.given_input = x;
    check_case(context_of(_i), &c);
    free(x);
}
END_TEST

/* The lowest value is no marker: it beats the padding, and the first one gets the index. */
START_TEST(a_window_of_the_lowest_value_has_an_index)
{
    static const int64_t first_elements[] = {0, 1, 3, 4};
    test_case c = make_case(&stem_problem, MAX_FORWARD, order_of(_i));
    c.dtype = integer_types[_i % BYTE_TYPES];
    c.batch = 1;
    c.channels = LINES;
    c.size[0] = c.size[1] = 3;
    double lowest = c.dtype == NNPOOL_I8 ? -128 : 0, x[9 * LINES];
    for (int i = 0; i < COUNT_OF(x); i++)
        x[i] = lowest;
    c.given_input = x;
    trial *t = create_trial(&c);
    call *done = run_trial(context_of(_i), t);
    for (size_t i = 0; i < t->output_count; i++) {
        ck_assert_double_eq(done->values[i], lowest);
        ck_assert_int_eq(done->got_indices[i], first_elements[i % 4]);
    }
    destroy_call(done);
    destroy_trial(t);
}
END_TEST

static view_spec draw_shifted_view(rng *random, view_order order) {
    return (view_spec){
        .order = order, .offset = (int)random_between(random, 0, 17), .bare = one_in(random, 2)};
}

/* Rows shorter than a vector, odd ones, and planes that are cut into boxes along H and along W. */
static void check_alignments(test_case c, view_order order) {
    static const int64_t sizes[][2] = {{1, 1},  {2, 3},   {5, 7},     {9, 15},  {4, 16},
                                       {7, 17}, {27, 35}, {201, 131}, {5, 9001}};
    rng random = test_rng();
    c.family = ANY_TUNED;
    for (int i = 0; i < 2 * COUNT_OF(sizes); i++) {
        c.size[0] = sizes[i / 2][0];
        c.size[1] = sizes[i / 2][1];
        c.batch = c.size[1] < 100 ? random_between(&random, 1, 5) : 1;
        draw_data(&random, &c);
        c.input_view = draw_shifted_view(&random, order);
        c.output_view = draw_shifted_view(&random, order);
        c.index_view = draw_shifted_view(&random, order);
        if (test_compiles_freely() || i >= 4) /* the smallest planes take kernels of their own */
            check_case(test_context(PORTABLE_CONTEXT), &c);
    }
}

/* One channel last is channels first. By default each count of channels meets one variant. */
START_TEST(few_channels_take_any_offset_and_width)
{
    enum { MOST_CHANNELS = 7 };
    test_case c = make_case(&stem_problem, integer_variants[_i % BYTE_VARIANTS], CHANNELS_LAST);
    c.dtype = integer_types[_i % BYTE_TYPES];
    c.index_dtype = c.index_dtype ? index_types[_i / 2 % INDEX_TYPES] : 0;
    c.channels = 1 + _i % MOST_CHANNELS;
    check_alignments(c, CHANNELS_LAST);
}
END_TEST

START_TEST(planes_take_any_offset_and_width)
{
    test_case c = make_case(_i % 2 ? &adaptive_problem : &stem_problem, integer_variants[_i / 2],
                            CHANNELS_FIRST);
    c.dtype = integer_types[_i / 2 % BYTE_TYPES];
    c.channels = 3;
    check_alignments(c, CHANNELS_FIRST);
}
END_TEST

void bytes_suite(void) {
    bool freely = test_compiles_freely();
    run_test(max_orders_every_pair_of_values, test_is_thorough() ? 4 * WAYS
                                              : freely           ? 2 * WAYS
                                                                 : WAYS);
    run_test(a_window_of_the_lowest_value_has_an_index, freely ? 2 * WAYS : WAYS);
    run_test(few_channels_take_any_offset_and_width, test_is_thorough() ? 42 : freely ? 7 : 3);
    run_test(planes_take_any_offset_and_width, freely ? 2 * BYTE_VARIANTS : 2);
}
