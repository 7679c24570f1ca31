/* The tally, on any window and box, and the edges of its fixed-point sums. */
#include "internal.h"

#include "api/context.h"
#include "draw.h"
#include "runtime/dispatch.h"

#include <float.h>
#include <math.h>
#include <string.h>

static nnpool_context *open_tuned(nnp_tuning tuning) {
    nnpool_context *ctx = open_sibling(NULL);
    tuning.family = NNP_CHOSEN(NNP_TALLY);
    nnp_set_tuning(ctx->engine, &tuning);
    return ctx;
}

static nnp_tuning draw_tuning(rng *random) {
    static const int group_sizes[] = {32, 96, 256};
    static const int chunks[] = {0, 0, 3, 8};
    return (nnp_tuning){.strip = (int)random_between(random, 1, 4),
                        .rounds = (int)random_between(random, 1, 4),
                        .merges = (int)random_between(random, 1, 2),
                        .limbs = (int)random_between(random, 1, 2),
                        .chunk = RANDOM_ELEMENT(random, chunks),
                        .group_size = RANDOM_ELEMENT(random, group_sizes),
                        .local_bytes = (int)random_between(random, 4096, 16384)};
}

static void draw_views(rng *random, view_order order, test_case *c) {
    set_views(c, (view_spec){.order = order,
                             .offset = (int)random_between(random, 0, 3),
                             .bare = one_in(random, 2)});
    if (one_in(random, 2))
        draw_crops(random, CROP_BOTH, c);
}

START_TEST(any_box_serves_any_window)
{
    enum { CASES = 5, ELEMENTS = 20000 };
    static const variant_name names[] = {MAX_BACKWARD, UNPOOL, MAX_ACCUMULATE, LP_BACKWARD,
                                         MAX_BACKWARD};
    static const window_kind kinds[] = {WINDOW_STRIDE_1,  WINDOW_DILATED, WINDOW_ADAPTIVE,
                                        WINDOW_SMALL,     WINDOW_LARGE,   WINDOW_LONG,
                                        WINDOW_FRACTIONAL};
    static const int channels[] = {1, 3, 8, 21, 40};
    rng random = test_rng();
    test_case c = {.dtype = RANDOM_ELEMENT(&random, value_types),
                   .batch = 3,
                   .channels = RANDOM_ELEMENT(&random, channels),
                   .family = "tally"};
    if (!require_dtype(c.dtype))
        return;
    set_variant(&c, names[_i % COUNT_OF(names)], RANDOM_ELEMENT(&random, index_types));
    draw_p(&random, P_INFINITE, &c);
    const window_kind kind = kinds[_i % (COUNT_OF(kinds) - reads_x_too(&c))];
    nnpool_context *ctx = open_tuned(draw_tuning(&random));
    const view_order order = _i % 2 ? CHANNELS_LAST : CHANNELS_FIRST;
    for (int tries = 0, checked = 0; checked < CASES; tries++) {
        ck_assert_msg(tries < 1000, "the tally serves none like %s", describe_case(&c));
        if (checked == 0)
            draw_window(&random, kind, &c);
        draw_geometry(&random, ELEMENTS / c.channels, &c);
        draw_views(&random, order, &c);
        if (strcmp(plan_of(&c, nnp_plan_options_of(ctx->engine)).name, c.family) != 0)
            continue;
        draw_data(&random, &c);
        trial *t = create_trial(&c);
        call *done = run_trial(ctx, t);
        assert_repeatable(done);
        destroy_call(done);
        destroy_trial(t);
        checked++;
    }
    nnpool_close(ctx);
}
END_TEST

/* ---- Sums ---- */

enum { TERMS = 4 };

/* Each plane has TERMS windows, which all name its middle input. */
static void check_sums(int way, nnpool_dtype dtype, int planes, const double terms[][TERMS],
                       const double *sums) {
    enum { WIDTH = 2 * TERMS - 1, MOST_PLANES = 2200 };
    static int64_t indices[MOST_PLANES * TERMS];
    static double expected[MOST_PLANES * WIDTH];
    ck_assert_int_le(planes, MOST_PLANES);
    for (int i = 0; i < planes * TERMS; i++)
        indices[i] = TERMS - 1;
    for (int i = 0; i < planes * WIDTH; i++)
        expected[i] = i % WIDTH == TERMS - 1 ? sums[i / WIDTH] : 0;
    test_case c = {.pool = {.dims = 1, .kernel = {TERMS}, .stride = {1}},
                   .dtype = dtype,
                   .batch = 1,
                   .channels = planes,
                   .size = {WIDTH},
                   .given_input = terms[0],
                   .given_indices = indices,
                   .family = "tally"};
    set_variant(&c, MAX_BACKWARD, NNPOOL_I32);
    set_views(&c, (view_spec){.order = CHANNELS_FIRST});
    nnpool_context *ctx =
        open_tuned((nnp_tuning){.strip = 2, .rounds = 2, .merges = 1 + way, .limbs = 1 + way});
    check_exactly(ctx, &c, expected, (size_t)planes * WIDTH);
    nnpool_close(ctx);
}

START_TEST(a_lone_term_keeps_every_bit)
{
    static double terms[DBL_MAX_EXP - DBL_MIN_EXP + 1][TERMS];
    static double sums[COUNT_OF(terms)];
    const bool doubles = _i / 2;
    if (doubles && !require_dtype(NNPOOL_F64))
        return;
    const int least = doubles ? DBL_MIN_EXP : FLT_MIN_EXP;
    const int planes = (doubles ? DBL_MAX_EXP : FLT_MAX_EXP) - least + 1;
    const double below_one = 1 - (doubles ? DBL_EPSILON : FLT_EPSILON) / 2;
    for (int i = 0; i < planes; i++)
        terms[i][i % TERMS] = sums[i] = ldexp(i % 3 ? below_one : -below_one, least + i);
    check_sums(_i % 2, doubles ? NNPOOL_F64 : NNPOOL_F32, planes, (const double(*)[TERMS])terms,
               sums);
}
END_TEST

START_TEST(terms_that_are_not_finite_add_up_as_floats_do)
{
    static const double terms[][TERMS] = {{1, INFINITY, -FLT_MAX, 0},
                                          {-INFINITY, 2, 3, -INFINITY},
                                          {INFINITY, 1, 1, -INFINITY},
                                          {-INFINITY, INFINITY, 0, 0},
                                          {1, 2, NAN, INFINITY},
                                          {FLT_MAX, 0, 0, FLT_MAX},
                                          {FLT_MAX, 0, -FLT_MAX, 0},
                                          {0, -0.0, 0, 0},
                                          {0x1p-100, 0x1p-101, -0x1p-102, 0x1p-120}};
    static const double sums[] = {INFINITY, -INFINITY, NAN, NAN,           NAN,
                                  INFINITY, 0,         0,   0x1.40001p-100};
    check_sums(_i, NNPOOL_F32, COUNT_OF(terms), terms, sums);
}
END_TEST

/* The most terms of one limb, and one more, each as large as its exponent allows. */
START_TEST(a_full_cell_does_not_overflow)
{
    enum { MOST_TAPS = 128 };
    const int taps = MOST_TAPS - _i;
    const double term = 2 - FLT_EPSILON;
    double dy[2 * MOST_TAPS];
    int64_t indices[2 * MOST_TAPS];
    for (int i = 0; i < 2 * taps; i++) {
        dy[i] = i < taps ? term : -term;
        indices[i] = taps - 1;
    }
    test_case c = {.pool = {.dims = 1, .kernel = {taps}, .stride = {1}},
                   .dtype = NNPOOL_F32,
                   .batch = 1,
                   .channels = 2,
                   .size = {2 * taps - 1},
                   .given_input = dy,
                   .given_indices = indices,
                   .family = "tally"};
    set_variant(&c, MAX_BACKWARD, NNPOOL_I32);
    set_views(&c, (view_spec){.order = CHANNELS_FIRST});
    nnpool_context *ctx = open_tuned((nnp_tuning){.strip = 4, .rounds = 4, .merges = 1});
    const nnp_plan plan = plan_of(&c, nnp_plan_options_of(ctx->engine));
    ck_assert_int_eq(plan.steps[0].constants.limbs, 2 - _i);
    check_case(ctx, &c);
    nnpool_close(ctx);
}
END_TEST

void tally_suite(void) {
    run_test(any_box_serves_any_window, (test_compiles_freely() ? 42 : 7) * test_scale());
    run_test(a_lone_term_keeps_every_bit, 4);
    run_test(terms_that_are_not_finite_add_up_as_floats_do, 2);
    run_test(a_full_cell_does_not_overflow, 2);
}
