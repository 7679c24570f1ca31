/* The accuracy of long sums, and results that must be exact. */
#include "suites.h"

#include "numbers.h"

#include <float.h>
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

static test_case case_of(const long_sum *sum, int index) {
    test_case problem = {.pool = sum->pool,
                         .batch = 1,
                         .channels = sum->channels,
                         .size = {sum->size[0], sum->size[1], sum->size[2]}};
    test_case c = make_case(&problem, sum->variant, order_of(index));
    if (c.pool.op == NNPOOL_LP && !test_compiles_freely()) /* one layout's kernels will do */
        set_views(&c, (view_spec){.order = CHANNELS_FIRST});
    return c;
}

START_TEST(long_sums_stay_within_the_bound)
{
    test_case c = case_of(&long_sums[_i / WAYS], _i);
    rng random = test_rng();
    for (c.data = DATA_SIGNED; c.data <= DATA_POSITIVE; c.data++) {
        c.seed = random_bits(&random) >> 40;
        check_case(context_of(_i), &c);
    }
}
END_TEST

/* Only cpu does, and for f32 and bf16 values it promises to only with generic_only. */
static bool sums_in_f64(const nnpool_context *ctx, const test_case *c) {
    return test_device()->backend == NNPOOL_CPU &&
           (c->dtype == NNPOOL_F64 || c->dtype == NNPOOL_F16 ||
            ctx == test_context(GENERIC_CONTEXT));
}

/* What docs/semantics.md promises for all data, as a share of the sum of the terms' magnitudes. */
static double bound_of(const nnpool_context *ctx, const test_case *c, double terms) {
    const double unit = epsilon_of(c->dtype) / 2, p = c->pool.p;
    const double sum = fmin((sums_in_f64(ctx, c) ? 0 : terms) + 12, 1200) * unit;
    if (c->pool.op != NNPOOL_LP)
        return sum;
    return c->pass == NNPOOL_BACKWARD ? (2 * sum + 34 * unit) * fmax(p, 1 / p)
                                      : (sum + 34 * unit) * fmax(1, 1 / p);
}

/* Each plane that the pass reads is `first`, and then `rest` throughout. No sum has more terms. */
static void check_planes(nnpool_context *ctx, test_case c, double first, double rest) {
    ref_geometry geometry;
    const nnpool_desc pool = pool_of(&c);
    ck_assert(ref_lay_out(&pool, c.size, &geometry));
    const int64_t plane = c.pass == NNPOOL_BACKWARD ? geometry.windows : geometry.plane;
    double *input = allocate((size_t)(c.channels * plane), sizeof *input);
    for (int64_t i = 0; i < c.channels * plane; i++)
        input[i] = i % plane ? rest : first;
    c.given_input = input;
    trial *t = create_trial(&c);
    /* The harness allows a share of each magnitude that suits random data. */
    const double bound = bound_of(ctx, &c, (double)plane);
    for (size_t i = 0; i < t->output_count; i++)
        if (t->magnitude[i] > 0)
            t->magnitude[i] *= bound * t->magnitude[i] / allowed_error(t, i);
    destroy_call(run_trial(ctx, t));
    destroy_trial(t);
    free(input);
}

/* Equal terms round the same way again and again. After a large one, those of just under half its
 * last place vanish. */
static void check_worst_data(nnpool_context *ctx, const test_case *c) {
    check_planes(ctx, *c, 0.1, 0.1);
    check_planes(ctx, *c, 1, 0.499 * epsilon_of(c->dtype));
}

/* All 961 windows choose the middle, which is nearly the most that a kernel adds one by one. */
START_TEST(a_pile_of_max_gradients_stays_within_the_bound)
{
    enum { SIDE = 31, PLANE = SIDE * SIDE, CHANNELS = 2 };
    const long_sum pile = {
        MAX_BACKWARD,
        {.dims = 2, .kernel = {SIDE, SIDE}, .stride = {1, 1}, .padding = NNPOOL_PAD_SAME_UPPER},
        CHANNELS,
        {SIDE, SIDE}};
    int64_t indices[CHANNELS * PLANE];
    for (int i = 0; i < COUNT_OF(indices); i++)
        indices[i] = PLANE / 2;
    test_case c = case_of(&pile, _i);
    c.given_indices = indices;
    check_worst_data(context_of(_i), &c);
}
END_TEST

static const long_sum worst_sums[] = {
    {AVG_FORWARD, {.dims = 2, .windows = NNPOOL_GLOBAL}, 16, {31, 33}},
    {AVG_FORWARD, {.dims = 1, .windows = NNPOOL_GLOBAL}, 2, {300001}},
    {AVG_FORWARD, {.dims = 2, .windows = NNPOOL_ADAPTIVE, .output = {2, 3}}, 4, {201, 200}},
    {AVG_BACKWARD, {.dims = 2, .windows = NNPOOL_ADAPTIVE, .output = {60, 60}}, 4, {2, 2}},
    {AVG_BACKWARD, {.dims = 2, .windows = NNPOOL_ADAPTIVE, .output = {200, 301}}, 4, {2, 3}},
    {LP_FORWARD, {.dims = 1, .windows = NNPOOL_GLOBAL, .p = 2}, 2, {100001}},
    {LP_BACKWARD, {.dims = 2, .windows = NNPOOL_ADAPTIVE, .output = {100, 101}, .p = 3}, 2, {2, 3}},
};

START_TEST(sums_of_the_worst_data_stay_within_the_bound)
{
    const test_case c = case_of(&worst_sums[_i / WAYS], _i);
    check_worst_data(context_of(_i), &c);
}
END_TEST

/* One for each way of summing. */
static const long_sum f64_sums[] = {
    {AVG_FORWARD, {.dims = 2, .windows = NNPOOL_GLOBAL}, 1, {1024, 1024}},
    {AVG_DOUBLE_BACKWARD, {.dims = 2, .windows = NNPOOL_GLOBAL}, 1, {256, 256}},
    {AVG_ACCUMULATE, {.dims = 2, .windows = NNPOOL_ADAPTIVE, .output = {256, 256}}, 1, {1, 1}},
    {MAX_BACKWARD, {.dims = 2, .windows = NNPOOL_ADAPTIVE, .output = {100, 101}}, 1, {1, 1}},
    {LP_FORWARD, {.dims = 2, .windows = NNPOOL_GLOBAL, .p = 2}, 4, {512, 512}},
    {LP_FORWARD, {.dims = 2, .windows = NNPOOL_GLOBAL, .p = 0.5}, 1, {256, 256}},
    {LP_BACKWARD, {.dims = 2, .windows = NNPOOL_ADAPTIVE, .output = {256, 256}, .p = 3}, 1, {1, 1}},
};

START_TEST(f64_sums_do_not_drift)
{
    if (!require_dtype(NNPOOL_F64))
        return;
    test_case c = case_of(&f64_sums[_i], 0);
    c.dtype = NNPOOL_F64;
    check_planes(test_context(DEFAULT_CONTEXT), c, 0.1, 0.1);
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

/* Compensating a sum must not make NaN of an infinity. */
START_TEST(a_sum_overflows_in_the_type_that_holds_it)
{
    const bool on_cpu = test_device()->backend == NNPOOL_CPU;
    const int way = _i % 2 ? WAYS - 1 : 0;
    test_case c = line_case(way, AVG_FORWARD, 2, 8);
    c.dtype = _i < 2 ? NNPOOL_F32 : NNPOOL_F64;
    const bool has_room = on_cpu && _i == 1;
    const double most = c.dtype == NNPOOL_F64 ? DBL_MAX : FLT_MAX;
    const double x[] = {most, most, -INFINITY, 1, INFINITY, -INFINITY, most, -most};
    const double averages[] = {has_room ? most : INFINITY, -INFINITY, NAN, 0};
    double *input = repeat_line(x, COUNT_OF(x));
    c.given_input = input;
    check_exactly(context_of(way), &c, averages, COUNT_OF(averages));
    free(input);
}
END_TEST

/* Each term is divided before it is added, or as good as. */
START_TEST(an_average_gradient_overflows_only_if_its_sum_does)
{
    enum { SIDE = 12, CHANNELS = 8 };
    static double dy[CHANNELS * SIDE * SIDE];
    for (int i = 0; i < COUNT_OF(dy); i++)
        dy[i] = 0x1.8p127;
    test_case c = {
        .pool = {.dims = 2, .kernel = {3, 3}, .stride = {1, 1}, .padding = NNPOOL_PAD_SAME_UPPER},
        .dtype = NNPOOL_F32,
        .batch = 1,
        .channels = CHANNELS,
        .size = {SIDE, SIDE},
        .given_input = dy};
    set_variant(&c, AVG_BACKWARD, 0);
    set_views(&c, (view_spec){.order = _i ? CHANNELS_LAST : CHANNELS_FIRST});
    check_case(test_context(DEFAULT_CONTEXT), &c);
}
END_TEST

/* Sums whose nearest f32 is halfway between two 16-bit values, though they are not. */
static const struct {
    nnpool_dtype dtype;
    double terms[3], rounded;
} near_ties[] = {
    {NNPOOL_F16, {2048, 1, 0x1p-14}, 2050},
    {NNPOOL_F16, {2050, 1, -0x1p-14}, 2050},
    {NNPOOL_F16, {-2048, -1, -0x1p-14}, -2050},
    {NNPOOL_F16, {65504, 16, -0x1p-14}, 65504},
    {NNPOOL_BF16, {256, 1, 0x1p-20}, 258},
    {NNPOOL_BF16, {258, 1, -0x1p-20}, 258},
    {NNPOOL_BF16, {0x1.fep127, 0x1p119, -0x1p90}, 0x1.fep127},
};

START_TEST(cpu_rounds_a_16_bit_result_once)
{
    enum { ITEMS = 64 }; /* enough for the vector kernels */
    double input[ITEMS * LINES * 3];
    for (int i = 0; i < COUNT_OF(input); i++)
        input[i] = near_ties[_i].terms[i % 3];
    test_case forward = line_case(0, AVG_FORWARD, 1, 3);
    forward.pool.kernel[0] = 3;
    test_case backward = line_case(0, AVG_BACKWARD, 1, 1);
    backward.pool =
        (nnpool_desc){.op = NNPOOL_AVG, .dims = 1, .windows = NNPOOL_ADAPTIVE, .output = {3}};
    forward.pool.divisor_override = 1;
    forward.dtype = backward.dtype = near_ties[_i].dtype;
    forward.given_input = backward.given_input = input;
    forward.batch = backward.batch = ITEMS;
    for (context_kind kind = DEFAULT_CONTEXT; kind <= GENERIC_CONTEXT; kind++) {
        if (!sums_in_f64(test_context(kind), &forward))
            continue;
        check_exactly(test_context(kind), &forward, &near_ties[_i].rounded, 1);
        check_exactly(test_context(kind), &backward, &near_ties[_i].rounded, 1);
    }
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
    run_test(a_pile_of_max_gradients_stays_within_the_bound, WAYS);
    run_costly_test(sums_of_the_worst_data_stay_within_the_bound, WAYS * COUNT_OF(worst_sums));
    run_test(f64_sums_do_not_drift, test_compiles_freely() ? COUNT_OF(f64_sums) : 1);
    run_test(an_average_gradient_overflows_only_if_its_sum_does, 2);
    run_test(a_sum_overflows_in_the_type_that_holds_it,
             test_device()->backend == NNPOOL_CPU ? 4 : 2);
    run_test(an_f32_average_of_ones_is_one, WAYS);
    run_test(a_16_bit_result_is_rounded_to_nearest_even, 2 * WAYS);
    if (test_device()->backend == NNPOOL_CPU)
        run_test(cpu_rounds_a_16_bit_result_once, COUNT_OF(near_ties));
    run_test(accumulating_rounds_once, 4 * WAYS);
    run_test(max_orders_every_16_bit_value, 4 * WAYS);
}
