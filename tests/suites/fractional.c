/* Where fractional windows lie, for samples good and bad, and on planes of every size. */
#include "suites.h"

#include "draw.h"
#include "numbers.h"

#include <math.h>
#include <stdlib.h>

/* Five windows of two taps on twelve elements are 2.5 apart. */
enum { SIZE = 12, WINDOWS = 5, PLANE = SIZE * SIZE, POOLED = WINDOWS * WINDOWS };

#define BELOW_ONE 0x1.fffffep-1

static const struct {
    double sample;
    int starts[WINDOWS];
} placements[] = {
    {0, {0, 2, 5, 7, 10}},         {0.25, {0, 3, 5, 8, 10}},     {0.5, {0, 2, 5, 7, 10}},
    {BELOW_ONE, {0, 3, 5, 8, 10}}, /* 1 + u rounds to 2 */
    {-0.5, {0, 2, 4, 7, 10}},      {7, {0, 3, 5, 8, 10}},        {1e30, {0, 0, 0, 0, 10}},
    {-1e30, {0, 0, 0, 0, 10}},     {INFINITY, {0, 0, 0, 0, 10}}, {NAN, {0, 0, 0, 0, 10}},
};

enum { PLACEMENTS = COUNT_OF(placements), PAIRS = PLACEMENTS * PLACEMENTS };

/* Each channel has its own pair of samples, H's first. Its values fall, so that a window's index
 * is that of its first element. */
START_TEST(windows_start_where_their_samples_say)
{
    test_case problem = {.pool = {.dims = 2,
                                  .windows = NNPOOL_FRACTIONAL,
                                  .kernel = {2, 2},
                                  .output = {WINDOWS, WINDOWS}},
                         .batch = 1,
                         .channels = PAIRS,
                         .size = {SIZE, SIZE}};
    test_case c = make_case(&problem, MAX_FORWARD, order_of(_i));
    c.dtype = _i < WAYS ? NNPOOL_F32 : NNPOOL_F64;
    if (!require_dtype(c.dtype))
        return;
    double samples[PAIRS][2], *x = allocate((size_t)PAIRS * PLANE, sizeof *x);
    for (int i = 0; i < PAIRS * PLANE; i++)
        x[i] = -(i % PLANE);
    for (int i = 0; i < 2 * PAIRS; i++) {
        double u = placements[i % 2 ? i / 2 % PLACEMENTS : i / 2 / PLACEMENTS].sample;
        samples[i / 2][i % 2] = u == BELOW_ONE ? 1 - epsilon_of(c.dtype) / 2 : u;
    }
    c.given_input = x;
    c.given_samples = (const double *)samples;
    trial *t = create_trial(&c);
    call *done = run_trial(context_of(_i), t);
    for (int i = 0; i < PAIRS * POOLED; i++) {
        int h = placements[i / POOLED / PLACEMENTS].starts[i % POOLED / WINDOWS];
        int w = placements[i / POOLED % PLACEMENTS].starts[i % WINDOWS];
        if (done->got_indices[i] != h * SIZE + w)
            fail_call(done, "window %d starts at %d, not %d", i, (int)done->got_indices[i],
                      h * SIZE + w);
    }
    destroy_call(done);
    destroy_trial(t);
    free(x);
}
END_TEST

START_TEST(a_single_window_lies_at_the_end)
{
    test_case c = make_case(&fractional_problem, MAX_FORWARD, order_of(_i));
    c.pool.output[0] = c.pool.output[1] = 1;
    c.data = DATA_ONES;
    c.samples = SAMPLES_GARBAGE;
    trial *t = create_trial(&c);
    call *done = run_trial(context_of(_i), t);
    for (size_t i = 0; i < t->index_count; i++)
        ck_assert_int_eq(done->got_indices[i], (27 - 3) * 35 + 35 - 2);
    destroy_call(done);
    destroy_trial(t);
}
END_TEST

#define PLANE_POOL(h, w)                                                              \
    {                                                                                 \
        .dims = 2, .windows = NNPOOL_FRACTIONAL, .kernel = {3, 2}, .output = { h, w } \
    }

static const test_case extremes[] = {
    {.pool = PLANE_POOL(200, 211), .batch = 1, .channels = 3, .size = {301, 299}},
    {.pool = PLANE_POOL(2, 2), .batch = 37, .channels = 29, .size = {4, 5}},
    /* Along so long an axis, f32's rounding moves many windows. */
    {.pool = PLANE_POOL(1, 2003), .batch = 1, .channels = 2, .size = {3, 150001}},
    {.pool = PLANE_POOL(25, 34), .batch = 2, .channels = 32, .size = {27, 35}}, /* the most */
    /* The rest run only in a thorough test. */
    {.pool = PLANE_POOL(3001, 2), .batch = 1, .channels = 2, .size = {20001, 3}},
    {.pool = PLANE_POOL(3, 4), .batch = 1, .channels = 4104, .size = {6, 7}},
    {.pool = {.dims = 1, .windows = NNPOOL_FRACTIONAL, .kernel = {700}, .output = {90}},
     .batch = 2,
     .channels = 3,
     .size = {9001}},
    {.pool = {.dims = 3, .windows = NNPOOL_FRACTIONAL, .kernel = {2, 2, 2}, .output = {20, 31, 40}},
     .batch = 1,
     .channels = 2,
     .size = {31, 45, 59}},
};

START_TEST(any_samples_on_any_plane_stay_on_tuned_kernels)
{
    static const variant_name names[] = {MAX_FORWARD, MAX_BACKWARD, UNPOOL};
    rng random = test_rng();
    for (int i = 0; i < (test_compiles_freely() ? 2 * COUNT_OF(names) : 2); i++) {
        test_case c = make_case(&extremes[_i], names[i % COUNT_OF(names)], i / COUNT_OF(names));
        c.family = ANY_TUNED;
        for (sample_kind kind = 0; kind < SAMPLE_KINDS; kind++) {
            draw_data(&random, &c);
            c.samples = kind;
            check_case(test_context(DEFAULT_CONTEXT), &c);
        }
    }
}
END_TEST

/* Small windows are compiled in, and wild samples crowd them together. */
START_TEST(small_windows_go_backward_with_any_samples)
{
    static const struct {
        nnpool_desc pool;
        variant_name variant;
        view_order order;
        nnpool_dtype dtype, index_dtype;
    } rows[] = {
        {{.dims = 3, .kernel = {2, 2, 3}}, MAX_ACCUMULATE, CHANNELS_FIRST, NNPOOL_F16, NNPOOL_U8},
        {{.dims = 2, .kernel = {2, 2}}, MAX_FROM_X, CHANNELS_LAST, NNPOOL_F32, 0},
        {{.dims = 2, .kernel = {8, 3}}, MAX_BACKWARD, CHANNELS_FIRST, NNPOOL_BF16, NNPOOL_I32},
        {{.dims = 3, .kernel = {3, 1, 2}}, MAX_BACKWARD, CHANNELS_LAST, NNPOOL_F64, NNPOOL_I64}};
    rng random = test_rng();
    test_case c = {.pool = rows[_i].pool,
                   .dtype = rows[_i].dtype,
                   .batch = 2,
                   .channels = 12,
                   .family = ANY_TUNED};
    if (!require_dtype(c.dtype))
        return;
    c.pool.windows = NNPOOL_FRACTIONAL;
    set_variant(&c, rows[_i].variant, rows[_i].index_dtype);
    set_views(&c, (view_spec){.order = rows[_i].order});
    for (int n = 0; n < 3 * SAMPLE_KINDS; n++) {
        for (int dim = 0; dim < c.pool.dims; dim++) { /* 1.5 to 2 elements apart */
            c.pool.output[dim] = random_between(&random, 7, 11);
            c.size[dim] = c.pool.kernel[dim] + (c.pool.output[dim] - 1) * 3 / 2 +
                          random_between(&random, 0, 2);
        }
        draw_data(&random, &c);
        c.samples = (sample_kind)(n % SAMPLE_KINDS);
        check_case(test_context(DEFAULT_CONTEXT), &c);
    }
}
END_TEST

void fractional_suite(void) {
    run_test(small_windows_go_backward_with_any_samples, test_compiles_freely() ? 4 : 2);
    run_test(windows_start_where_their_samples_say, test_compiles_freely() ? 2 * WAYS : WAYS + 1);
    run_test(a_single_window_lies_at_the_end, WAYS);
    run_test(any_samples_on_any_plane_stay_on_tuned_kernels,
             test_is_thorough() ? COUNT_OF(extremes) : 4);
}
