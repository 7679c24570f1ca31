/* Lp pooling where a plain sum of powers goes wrong, and its gradient at the special points. */
#include "suites.h"

#include <math.h>
#include <stdlib.h>

enum { TAPS = 4 };

/* One window and its gradient for dy = 2. y must be exact where the powers and the root are. */
typedef struct lp_literal {
    double p;
    double x[TAPS];
    double y;
    double dx[TAPS];
    bool exact;
} lp_literal;

static const lp_literal literals[] = {
    {2, {3, 0, -4, 0}, 5, {1.2, 0, -1.6, 0}, true},
    {2, {0, -0.0, 0, 0}, 0, {0, 0, 0, 0}, true},
    {2, {0x3p120, 0, 0x4p120, 0}, 0x5p120, {1.2, 0, 1.6, 0}, true},
    {2, {0x3p-120, 0, 0x4p-120, 0}, 0x5p-120, {1.2, 0, 1.6, 0}, true},
    {2, {0x1p126, 0x1p126, -0x1p126, 0x1p126}, 0x1p127, {1, 1, -1, 1}, true},
    {2, {1, NAN, 0, INFINITY}, NAN, {NAN, NAN, 0, NAN}, true},
    {2, {1, -INFINITY, 0, INFINITY}, INFINITY, {0, NAN, 0, NAN}, true},
    {1, {3, -4, 0, 0.5}, 7.5, {2, -2, 0, 2}, true},
    {1, {-3, NAN, 0, INFINITY}, NAN, {-2, NAN, 0, 2}, true},
    {3, {3, -4, 5, 0}, 6, {0.5, -8.0 / 9, 25.0 / 18, 0}, false},
    {3, {0, 0, 0, 0}, 0, {0, 0, 0, 0}, true},
    {3, {-INFINITY, 2, INFINITY, 0}, INFINITY, {NAN, 0, NAN, 0}, true},
    {0.5, {1, -4, 0, 9}, 36, {12, -6, 0, 4}, false},
    {0.5, {0, NAN, 0, 1}, NAN, {0, NAN, 0, NAN}, true},
    {1000, {1, -8, 2, 0}, 8, {0, -2, 0, 0}, false},
    {INFINITY, {1, -7, 7, 0}, 7, {0, -2, 0, 0}, true},
    {INFINITY, {1, -INFINITY, INFINITY, 0}, INFINITY, {0, -2, 0, 0}, true},
    {INFINITY, {0, -0.0, 0, 0}, 0, {0, 0, 0, 0}, true},
    {INFINITY, {9, NAN, 1, 0}, NAN, {0, NAN, 0, 0}, true},
    {INFINITY, {NAN, 9, NAN, 0}, NAN, {0, 0, NAN, 0}, true},
    {0x1p22, {7, -7, 7, 7}, 7, {2, 0, 0, 0}, true},
};

/* The reference must agree with the written result, which then takes its place. */
static void check_written(nnpool_context *ctx, const test_case *c, const double *written,
                          size_t period, bool exact) {
    trial *t = create_trial(c);
    for (size_t i = 0; i < t->output_count; i++) {
        double value = written[i % period];
        if (!same_value(t->expected[i], value) &&
            !(fabs(t->expected[i] - value) <= 1e-14 * fmax(fabs(value), 1e-200)))
            ck_abort_msg("the reference gives %g, not %g: %s", t->expected[i], value,
                         describe_case(c));
        t->expected[i] = value;
        t->magnitude[i] *= !exact;
    }
    destroy_call(run_trial(ctx, t));
    destroy_trial(t);
}

/* The window alone is a global pool, and two of them slide. */
static void check_literal(const lp_literal *l, int way, int windows) {
    double x[2 * TAPS];
    for (int i = 0; i < COUNT_OF(x); i++)
        x[i] = l->x[i % TAPS];
    double *lines = repeat_line(x, windows * TAPS), *dy = repeat_line((double[]){2, 2}, windows);
    test_case problem = {.pool = {.dims = 1, .kernel = {TAPS}, .p = l->p},
                         .batch = 1,
                         .channels = LINES,
                         .size = {(int64_t)windows * TAPS},
                         .given_input = lines,
                         .given_x = lines};
    test_case c = make_case(&problem, LP_FORWARD, order_of(way));
    check_written(context_of(way), &c, &l->y, 1, l->exact);
    set_variant(&c, LP_BACKWARD, 0);
    c.given_input = dy;
    check_written(context_of(way), &c, l->dx, TAPS, l->p == 1 || l->p >= 0x1p22);
    free(lines);
    free(dy);
}

/* By default a tuned kernel meets only p = 2, whose roots must be exact, or on a GPU every p. */
START_TEST(written_results)
{
    const lp_literal *l = &literals[_i];
    for (int way = 0; way < WAYS; way++)
        for (int windows = 1; windows <= 2; windows++) {
            bool sampled =
                windows == 2 - way && (test_compiles_freely() || (way == 0 && l->p == 2));
            if (sampled || way == 2 || test_is_thorough())
                check_literal(l, way, windows);
        }
}
END_TEST

static const double exponents[] = {1, 2, 3, 0.5, 1.5, 4, 40, 1000, INFINITY};

/* Sliding windows channels first, global ones channels last, and the generic kernels. */
static test_case case_of_way(int way, variant_name name) {
    test_case c = make_case(way % WAYS == 1 ? &global_problem : &stem_problem, name, order_of(way));
    c.batch = 1;
    return c;
}

/* By default only the powers that are neither 1 nor infinite, where the most can go wrong, and
 * without a GPU only the forward pass channels last. */
static void check_with_exponents(nnpool_context *ctx, test_case c) {
    bool left_out =
        c.pass == NNPOOL_BACKWARD && c.input_view.order == CHANNELS_LAST && !test_compiles_freely();
    for (int i = 0; i < COUNT_OF(exponents); i++) {
        c.pool.p = exponents[i];
        c.seed++;
        if (test_is_thorough() || (c.pool.p != 1 && isfinite(c.pool.p) && !left_out))
            check_case(ctx, &c);
    }
}

START_TEST(no_power_overflows_or_underflows)
{
    static const struct {
        nnpool_dtype dtype;
        int way;
    } rows[] = {{NNPOOL_F32, 0}, {NNPOOL_F32, 1},  {NNPOOL_F32, 2},  {NNPOOL_F64, 2},
                {NNPOOL_F16, 0}, {NNPOOL_BF16, 1}, {NNPOOL_F64, 0},  {NNPOOL_F64, 1},
                {NNPOOL_F16, 1}, {NNPOOL_F16, 2},  {NNPOOL_BF16, 0}, {NNPOOL_BF16, 2}};
    nnpool_dtype dtype = rows[_i].dtype;
    double large = dtype == NNPOOL_F64 ? 1e300 : dtype == NNPOOL_F16 ? 1e4 : 1e30;
    int way = rows[_i].way;
    if (!require_dtype(dtype))
        return;
    for (int i = 0; i < 4; i++) {
        test_case c = case_of_way(way, i / 2 ? LP_BACKWARD : LP_FORWARD);
        c.dtype = dtype;
        c.scale = i % 2 ? 1 / large : large;
        check_with_exponents(context_of(way), c);
    }
}
END_TEST

/* Even the ratio of two elements is out of f32's range, though its power may not be. */
START_TEST(a_window_may_hold_all_magnitudes)
{
    rng random = test_rng();
    test_case c = case_of_way(_i, _i < WAYS ? LP_FORWARD : LP_BACKWARD);
    size_t count = (size_t)(c.channels * c.size[0] * c.size[1]);
    double *x = allocate(count, sizeof *x);
    for (size_t i = 0; i < count; i++)
        x[i] = (i % 2 ? -1 : 1) * pow(10, 60 * random_fraction(&random) - 30);
    *(_i < WAYS ? &c.given_input : &c.given_x) = x;
    check_with_exponents(context_of(_i), c);
    free(x);
}
END_TEST

/* A sum that is rescaled at each new maximum is rescaled at every element here. */
START_TEST(a_million_rising_elements_stay_within_the_bound)
{
    enum { SIDE = 1001, COUNT = 2 * SIDE * SIDE };
    static const double powers[] = {2, 3, 0.5, 1000};
    test_case c = make_case(&wide_problem, LP_FORWARD, order_of(_i));
    c.channels = 2;
    c.size[0] = c.size[1] = SIDE;
    double *x = allocate(COUNT, sizeof *x);
    for (int i = 0; i < COUNT; i++)
        x[i] = 1 + 0x3p-23 * i;
    c.given_input = x;
    for (int i = 0; i < COUNT_OF(powers); i++) {
        c.pool.p = powers[i];
        check_case(context_of(_i), &c);
    }
    free(x);
}
END_TEST

START_TEST(a_zero_has_no_gradient_whatever_dy_is)
{
    static const double x[2 * TAPS] = {0, 3, -0.0, 1, 0, 0, 0, 0}, dy[] = {INFINITY, NAN};
    double *x_lines = repeat_line(x, COUNT_OF(x)), *dy_lines = repeat_line(dy, COUNT_OF(dy));
    test_case problem = {.pool = {.dims = 1, .kernel = {TAPS}},
                         .batch = 1,
                         .channels = LINES,
                         .size = {COUNT_OF(x)},
                         .given_input = dy_lines,
                         .given_x = x_lines};
    test_case c = make_case(&problem, LP_BACKWARD, CHANNELS_FIRST);
    for (int i = 0; i < 4; i++) {
        c.pool.p = exponents[i];
        check_exactly(context_of(2 * _i), &c, (double[]){0, INFINITY, 0, INFINITY, 0, 0, 0, 0},
                      COUNT_OF(x));
    }
    free(x_lines);
    free(dy_lines);
}
END_TEST

/* Below its own threshold f64 still shares the gradient among equal elements. */
START_TEST(f64_counts_a_larger_p_as_infinity)
{
    if (!require_dtype(NNPOOL_F64))
        return;
    test_case c = case_of_way(2, _i ? LP_FORWARD : LP_BACKWARD);
    c.dtype = NNPOOL_F64;
    c.data = DATA_TIES;
    for (int power = 22; power <= 40; power += 9) {
        c.pool.p = ldexp(1, power);
        check_case(context_of(2), &c);
    }
}
END_TEST

/* Padding has a magnitude of 0 too, but must not be named: its index would spill into the next. */
START_TEST(a_dilated_window_of_zeros_spoils_no_other_gradient)
{
    test_case c = {.pool = {.dims = 2,
                            .kernel = {2, 2},
                            .stride = {2, 3},
                            .dilation = {3, 4},
                            .pad_begin = {3, 4},
                            .pad_end = {2, 1},
                            .p = INFINITY},
                   .dtype = NNPOOL_F32,
                   .batch = 3,
                   .channels = 8,
                   .size = {9, 16},
                   .data = DATA_TIES,
                   .seed = 1};
    set_variant(&c, LP_BACKWARD, 0);
    set_views(&c, (view_spec){.order = _i ? CHANNELS_LAST : CHANNELS_FIRST, .bare = true});
    check_case(test_context(DEFAULT_CONTEXT), &c);
}
END_TEST

void lp_suite(void) {
    run_test(a_dilated_window_of_zeros_spoils_no_other_gradient, 2);
    run_test(written_results, COUNT_OF(literals));
    bool freely = test_compiles_freely();
    run_test(no_power_overflows_or_underflows, test_is_thorough() ? 12 : freely ? 6 : 4);
    run_test(a_window_may_hold_all_magnitudes, freely ? 2 * WAYS : WAYS + 1);
    run_test(a_million_rising_elements_stay_within_the_bound, freely ? WAYS : 1);
    run_test(a_zero_has_no_gradient_whatever_dy_is, 2);
    run_test(f64_counts_a_larger_p_as_infinity, freely ? 2 : 1);
}
