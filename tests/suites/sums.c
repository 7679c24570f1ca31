/* The accuracy of long sums, and results that must be exact. */
#include "suites.h"

#include "numbers.h"

#include <math.h>
#include <stdlib.h>

typedef struct long_sum {
    variant_name variant;
    nnpool_desc pool;
    int64_t channels, size[NNPOOL_MAX_DIMS];
} long_sum;

static const long_sum long_sums[] = {
    {AVG_FORWARD, {.dims = 2, .windows = NNPOOL_GLOBAL}, 64, {31, 33}},
    {AVG_FORWARD, {.dims = 2, .windows = NNPOOL_GLOBAL}, 16, {255, 257}},
    {AVG_FORWARD, {.dims = 1, .windows = NNPOOL_GLOBAL}, 2, {1500001}},
    {AVG_FORWARD, {.dims = 3, .windows = NNPOOL_GLOBAL}, 2, {100000, 2, 2}},
    {AVG_FORWARD, {.dims = 2, .windows = NNPOOL_ADAPTIVE, .output = {2, 3}}, 4, {501, 500}},
    {AVG_FORWARD, {.dims = 1, .kernel = {30000}, .stride = {9000}}, 4, {70000}},
    {AVG_FORWARD, {.dims = 1, .kernel = {30000}, .stride = {1}, .dilation = {2}}, 4, {60020}},
    {AVG_BACKWARD, {.dims = 1, .kernel = {4000}, .stride = {1}}, 2, {8000}},
    {AVG_BACKWARD, {.dims = 2, .windows = NNPOOL_ADAPTIVE, .output = {500, 601}}, 4, {2, 3}},
    {MAX_BACKWARD, {.dims = 1, .kernel = {4000}, .stride = {1}}, 2, {8000}},
    {MAX_BACKWARD, {.dims = 2, .windows = NNPOOL_ADAPTIVE, .output = {100, 101}}, 4, {2, 3}},
    {LP_FORWARD, {.dims = 1, .windows = NNPOOL_GLOBAL, .p = 2}, 2, {1500001}},
    {LP_FORWARD, {.dims = 2, .windows = NNPOOL_GLOBAL, .p = 2.5}, 2, {1001, 1003}},
    {LP_BACKWARD, {.dims = 2, .windows = NNPOOL_GLOBAL, .p = 0.5}, 2, {1001, 1003}},
    {LP_BACKWARD, {.dims = 2, .windows = NNPOOL_ADAPTIVE, .output = {300, 401}, .p = 3}, 2, {2, 3}},
};

START_TEST(long_sums_stay_within_the_bound)
{
    const long_sum *sum = &long_sums[_i / WAYS];
    test_case problem = {.pool = sum->pool,
                         .batch = 1,
                         .channels = sum->channels,
                         .size = {sum->size[0], sum->size[1], sum->size[2]}};
    test_case c = make_case(&problem, sum->variant, order_of(_i));
    if (c.pool.op == NNPOOL_LP && !test_compiles_freely()) /* one layout's kernels will do */
        set_views(&c, (view_spec){.order = CHANNELS_FIRST});
    rng random = test_rng();
    for (c.data = DATA_SIGNED; c.data <= DATA_POSITIVE; c.data++) {
        c.seed = random_bits(&random) >> 40;
        check_case(context_of(_i), &c);
    }
}
END_TEST

/* Multiplying by the rounded reciprocal fails this for 41, 47, 55, 61 and many more. */
START_TEST(an_f32_average_of_ones_is_one)
{
    static const double one = 1;
    test_case c = make_case(&global_problem, AVG_FORWARD, order_of(_i));
    c.data = DATA_ONES;
    c.batch = 1;
    c.channels = 16;
    for (c.size[0] = 1; c.size[0] <= 41; c.size[0] += 40)
        for (c.size[1] = 33; c.size[1] <= 64; c.size[1]++)
            check_exactly(context_of(_i), &c, &one, 1);

    /* At the borders this has every divisor from 21 to 41. */
    c.pool = (nnpool_desc){.op = NNPOOL_AVG,
                           .dims = 2,
                           .kernel = {1, 41},
                           .stride = {1, 1},
                           .padding = NNPOOL_PAD_SAME_LOWER,
                           .divisor = NNPOOL_COUNT_INPUT};
    check_exactly(context_of(_i), &c, &one, 1);
}
END_TEST

static test_case line_case(int index, variant_name name, int64_t stride, int64_t size) {
    test_case problem = {.pool = {.dims = 1, .kernel = {2}, .stride = {stride}},
                         .batch = 1,
                         .channels = LINES,
                         .size = {size}};
    test_case c = make_case(&problem, name, order_of(index));
    c.dtype = index / WAYS % 2 ? NNPOOL_BF16 : NNPOOL_F16;
    return c;
}

START_TEST(a_16_bit_result_is_rounded_to_nearest_even)
{
    test_case c = line_case(_i, AVG_FORWARD, 2, 8);
    double e = epsilon_of(c.dtype);
    const double x[] = {1, 1 + e, 1 + e, 1 + 2 * e, -1 - e, -1 - 2 * e, 61440, 61440};
    const double averages[] = {1, 1 + 2 * e, -1 - 2 * e, 61440};
    const double sums[] = {2, 2 + 4 * e, -2 - 4 * e, c.dtype == NNPOOL_F16 ? INFINITY : 122880};
    double *input = repeat_line(x, COUNT_OF(x));
    c.given_input = input;
    check_exactly(context_of(_i), &c, averages, 4);
    c.pool.divisor_override = 1;
    check_exactly(context_of(_i), &c, sums, 4);
    free(input);
}
END_TEST

/* The middle element gets half a last place and a little. If the two gradients were rounded before
 * they were added to dx, the little would be lost and the tie would round down. */
START_TEST(accumulating_rounds_once)
{
    test_case c = line_case(_i, _i < 2 * WAYS ? AVG_ACCUMULATE : MAX_ACCUMULATE, 1, 3);
    double e = epsilon_of(c.dtype), divisor = c.pool.op == NNPOOL_AVG ? 2 : 1;
    const double dy[] = {divisor * 512 * e, divisor * 128 * e * e}, dx[] = {1024, 1024, 1024};
    const double expected[] = {1024, 1024 * (1 + e), 1024};
    int64_t indices[2 * LINES];
    for (int i = 0; i < COUNT_OF(indices); i++)
        indices[i] = 1;
    double *input = repeat_line(dy, 2), *prior = repeat_line(dx, 3);
    c.given_input = input;
    c.given_prior = prior;
    c.given_indices = indices;
    check_exactly(context_of(_i), &c, expected, 3);
    free(input);
    free(prior);
}
END_TEST

/* Each bit pattern meets its neighbour. bf16's denormals are f32's, which a device may flush. */
START_TEST(max_orders_every_16_bit_value)
{
    enum { PATTERNS = 65536 };
    test_case c = line_case(_i, _i < 2 * WAYS ? MAX_VALUES : MAX_FORWARD, 1, PATTERNS / LINES);
    double *x = allocate(PATTERNS, sizeof *x);
    for (int i = 0; i < PATTERNS; i++) {
        x[i] = load_value(c.dtype, &(uint16_t){(uint16_t)i}, 0);
        if (fabs(x[i]) < 0x1p-126)
            x[i] = copysign(0, x[i]);
    }
    c.given_input = x;
    check_exactly(context_of(_i), &c, NULL, 0);
    free(x);
}
END_TEST

void sums_suite(void) {
    run_costly_test(long_sums_stay_within_the_bound, WAYS * COUNT_OF(long_sums));
    run_test(an_f32_average_of_ones_is_one, WAYS);
    run_test(a_16_bit_result_is_rounded_to_nearest_even, 2 * WAYS);
    run_test(accumulating_rounds_once, 4 * WAYS);
    run_test(max_orders_every_16_bit_value, 4 * WAYS);
}
