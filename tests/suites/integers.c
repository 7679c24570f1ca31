/* Integers by literal values: those that a float would round, and the rounding of averages. */
#include "refusing.h"

#include "numbers.h"

#include <math.h>
#include <stdlib.h>

static test_case line_case(nnpool_desc pool, variant_name name, nnpool_dtype dtype, int64_t size,
                           int way) {
    pool.dims = 1;
    const test_case problem = {.pool = pool, .batch = 1, .channels = LINES, .size = {size}};
    test_case c = make_case(&problem, name, order_of(way));
    c.dtype = dtype;
    return c;
}

static void check_line(test_case c, int way, const double *line, const double *expected,
                       size_t results) {
    double *x = repeat_line(line, (int)c.size[0]);
    c.given_input = x;
    check_exactly(context_of(way), &c, expected, results);
    free(x);
}

START_TEST(an_int32_keeps_its_last_bit)
{
    static const double x[] = {16777217,  16777216,      INT32_MAX - 1,
                               INT32_MAX, INT32_MIN + 1, INT32_MIN};
    static const double y[] = {16777217, INT32_MAX, INT32_MIN + 1};
    check_line(line_case((nnpool_desc){.kernel = {2}}, MAX_FORWARD, NNPOOL_I32, COUNT_OF(x), _i),
               _i, x, y, COUNT_OF(y));
}
END_TEST

/* The reference works in doubles. So it pools small numbers, and the device gets each of them plus
 * a base. As a double, the last base is a signalling NaN. */
START_TEST(an_int64_keeps_its_last_bit)
{
    enum { SPREAD = 4 };
    static const variant_name names[] = {MAX_FORWARD, MIN_FORWARD, UNPOOL};
    static const int64_t bases[] = {TWO_TO(53) - 2, -TWO_TO(53) - 2,
                                    INT64_MIN,      INT64_MAX - SPREAD + 1,
                                    TWO_TO(32) - 2, INT64_MAX - TWO_TO(52) + 2};
    rng random = test_rng();
    test_case c = make_case(&stem_problem, names[_i / WAYS], order_of(_i));
    c.dtype = NNPOOL_I64;
    double *small = allocate((size_t)(c.batch * c.channels * c.size[0] * c.size[1]), sizeof *small);
    for (int64_t i = 0; i < c.batch * c.channels * c.size[0] * c.size[1]; i++)
        small[i] = (double)random_between(&random, 1, SPREAD);
    c.given_input = small;
    trial *t = create_trial(&c);
    for (const int64_t *base = bases; base < bases + COUNT_OF(bases); base++) {
        call *staged = stage_call(context_of(_i), t);
        for (size_t i = 0; i < t->input_count; i++)
            store_index(c.dtype, staged->input.image, staged->input.places[i],
                        *base + ((int64_t)small[i] - 1));
        reset_call(staged);
        assert_ok(submit_call(staged));
        unsigned char *y = download_view(staged->ctx, &staged->output);
        unsigned char *indices = download_view(staged->ctx, &staged->indices);
        for (size_t i = 0; i < t->output_count; i++) {
            const int64_t expected =
                t->expected[i] == 0 ? 0 : *base + ((int64_t)t->expected[i] - 1);
            if (load_index(c.dtype, y, staged->output.places[i]) != expected ||
                (writes_indices(&c) &&
                 load_index(c.index_dtype, indices, staged->indices.places[i]) != t->indices[i]))
                fail_call(staged, "result %zu is wrong on base %d", i, (int)(base - bases));
        }
        verify_family(staged);
        free(y);
        free(indices);
        destroy_call(staged);
    }
    destroy_trial(t);
    free(small);
}
END_TEST

START_TEST(an_average_neither_wraps_nor_rounds_a_tie_up)
{
    static const double x[] = {250, 254, 1, 2, 90}, y[] = {252, 2, 90};
    static const double signed_x[] = {2, 3, -2, -3, -1, -2, -128, -128, 127},
                        signed_y[] = {2, -2, -2, -128, 127};
    const nnpool_desc pool = {.kernel = {2}, .ceil_mode = 1};
    check_line(line_case(pool, AVG_FORWARD, NNPOOL_U8, COUNT_OF(x), _i), _i, x, y, COUNT_OF(y));
    check_line(line_case(pool, AVG_FORWARD, NNPOOL_I8, COUNT_OF(signed_x), _i), _i, signed_x,
               signed_y, COUNT_OF(signed_y));
}
END_TEST

/* Less their zero point, the windows hold (padding, 20), (3, 3), (-100, -100) and (155, 155). */
START_TEST(padding_is_the_zero_point_and_results_are_clamped)
{
    static const double x[] = {120, 103, 103, 0, 0, 255, 255};
    static const double saturated[] = {46, 35, 0, 255}, clamped[] = {61, 35, 31, 200};
    nnpool_desc pool = {.kernel = {2},
                        .pad_begin = {1},
                        .x_scale = 0.75,
                        .y_scale = 0.5,
                        .x_zero_point = 100,
                        .y_zero_point = 31};
    check_line(line_case(pool, AVG_FORWARD, NNPOOL_U8, COUNT_OF(x), _i), _i, x, saturated, 4);
    pool.divisor = NNPOOL_COUNT_INPUT;
    pool.y_min = 31;
    pool.y_max = 200;
    check_line(line_case(pool, AVG_FORWARD, NNPOOL_U8, COUNT_OF(x), _i), _i, x, clamped, 4);
}
END_TEST

/* The sums pass 2^32, and lie at a tie or one from it. A float tells none of them apart. */
START_TEST(a_long_sum_is_exact_beside_a_tie)
{
    enum { TAPS = 70000, WINDOWS = 4, BASE = 65532 };
    static const double y[WINDOWS] = {BASE, BASE, BASE + 1, BASE + 2};
    static const int64_t above[WINDOWS] = {TAPS / 2 - 1, TAPS / 2, TAPS / 2 + 1, 3 * TAPS / 2};
    double *x = allocate((size_t)WINDOWS * TAPS, sizeof *x);
    for (int i = 0; i < WINDOWS * TAPS; i++)
        x[i] = BASE + (i % TAPS < above[i / TAPS]) + (TAPS + i % TAPS < above[i / TAPS]);
    const nnpool_desc pool = {.kernel = {TAPS}, .x_scale = _i / 2 ? 1 : 0};
    test_case c = line_case(pool, AVG_FORWARD, NNPOOL_U16, (int64_t)WINDOWS * TAPS, _i % 2);
    c.channels = 1 + _i % 2;
    check_line(c, _i % 2, x, y, WINDOWS);
    free(x);
}
END_TEST

/* The most taps whose sums 32 bits hold, and one more, with every term at its largest. */
START_TEST(no_sum_overflows)
{
    const nnpool_desc pool = {.windows = NNPOOL_GLOBAL, .x_zero_point = INT16_MIN, .x_scale = 0.25};
    for (int64_t taps = 32767; taps <= 32769; taps++) {
        test_case c = line_case(pool, AVG_FORWARD, NNPOOL_I16, taps, _i);
        c.data = DATA_ONES;
        check_exactly(context_of(_i), &c, (double[]){16384}, 1);
    }
}
END_TEST

static const struct {
    nnpool_desc pool; /* of a uint8 average */
    const char *phrases[PHRASES];
} bad_quantisations[] = {
    {{.x_scale = -1}, {"x_scale = -1", "positive"}},
    {{.y_scale = NAN}, {"y_scale = nan"}},
    {{.y_scale = INFINITY}, {"y_scale = inf", "finite"}},
    {{.x_scale = 2, .y_scale = 1e-6}, {"x_scale / y_scale = 2e+06", "2^20"}},
    {{.x_zero_point = -1}, {"x_zero_point = -1", "from 0 to 255"}},
    {{.y_zero_point = 256}, {"y_zero_point = 256", "uint8"}},
    {{.y_max = 300}, {"y_max = 300", "from 0 to 255"}},
    {{.y_min = 10}, {"y_min = 10", "a clamp needs both"}},
    {{.divisor_override = -2}, {"divisor_override = -2", "positive"}},
    {{.divisor_override = TWO_TO(31)}, {"divisor_override = 2147483648", "2^31"}}};

START_TEST(a_bad_quantisation_is_refused)
{
    call *c = stage_problem(&global_problem, AVG_FORWARD);
    c->input.tensor.dtype = c->output.tensor.dtype = NNPOOL_U8;
    c->pool = bad_quantisations[_i].pool;
    c->pool.struct_size = sizeof c->pool;
    c->pool.op = NNPOOL_AVG;
    c->pool.dims = 2;
    c->pool.windows = NNPOOL_GLOBAL;
    assert_invalid(c, bad_quantisations[_i].phrases);
    finish(c);
}
END_TEST

START_TEST(only_an_average_of_integers_is_quantised)
{
    call *c = stage(_i ? MAX_VALUES : AVG_FORWARD);
    c->input.tensor.dtype = c->output.tensor.dtype = _i ? NNPOOL_U8 : NNPOOL_F32;
    c->pool.y_zero_point = 3;
    ASSERT_INVALID(c, "y_zero_point must be 0", "average of integers");
    finish(c);
}
END_TEST

void integers_suite(void) {
    run_test(an_int32_keeps_its_last_bit, WAYS);
    run_test(an_int64_keeps_its_last_bit, 3 * WAYS);
    run_test(an_average_neither_wraps_nor_rounds_a_tie_up, WAYS);
    run_test(padding_is_the_zero_point_and_results_are_clamped, WAYS);
    run_test(a_long_sum_is_exact_beside_a_tie, 4);
    run_test(no_sum_overflows, 2);
    run_test(a_bad_quantisation_is_refused, COUNT_OF(bad_quantisations));
    run_test(only_an_average_of_integers_is_quantised, 2);
}
