/* Shapes at the extremes, where tuned kernels cut a plane into bands, put many planes into one
 * group, or split one window among many groups. */
#include "suites.h"

#include "draw.h"

#define ROW_POOL                                                                    \
    {                                                                               \
        .dims = 1, .kernel = {5}, .stride = {2}, .pad_begin = {2}, .pad_end = { 1 } \
    }
#define VOLUME_POOL \
    { .dims = 3, .kernel = {3, 3, 3}, .stride = {2, 2, 2}, .padding = NNPOOL_PAD_SAME_UPPER }
#define ADAPTIVE_POOL(h, w)                                       \
    {                                                             \
        .dims = 2, .windows = NNPOOL_ADAPTIVE, .output = { h, w } \
    }
#define GLOBAL_POOL \
    { .dims = 2, .windows = NNPOOL_GLOBAL }

static const test_case problems[] = {
    /* Tiny planes, in numbers that leave the last group part empty. */
    {.pool = STEM_POOL, .batch = 37, .channels = 29, .size = {3, 4}},
    {.pool = STEM_POOL, .batch = 301, .channels = 3, .size = {1, 1}},
    {.pool = GLOBAL_POOL, .batch = 41, .channels = 67, .size = {1, 2}},
    /* Planes that no group's local memory holds: square, wide, tall, long and deep. */
    {.pool = STEM_POOL, .batch = 1, .channels = 3, .size = {301, 299}},
    {.pool = STEM_POOL, .batch = 2, .channels = 1, .size = {21, 3000}},
    {.pool = STEM_POOL, .batch = 1, .channels = 2, .size = {5, 20001}},
    {.pool = STEM_POOL, .batch = 1, .channels = 2, .size = {20001, 3}},
    {.pool = ROW_POOL, .batch = 2, .channels = 3, .size = {20000}},
    {.pool = ROW_POOL, .batch = 1, .channels = 1, .size = {300007}},
    {.pool = VOLUME_POOL, .batch = 1, .channels = 2, .size = {5, 150, 161}},
    {.pool = VOLUME_POOL, .batch = 1, .channels = 2, .size = {400, 9, 11}},
    {.pool = VOLUME_POOL, .batch = 1, .channels = 1, .size = {4, 5, 6001}},
    {.pool = ADAPTIVE_POOL(7, 6), .batch = 1, .channels = 3, .size = {299, 301}},
    {.pool = ADAPTIVE_POOL(130, 170), .batch = 1, .channels = 2, .size = {299, 301}},
    {.pool = ADAPTIVE_POOL(2, 1999), .batch = 1, .channels = 2, .size = {5, 20001}},
    {.pool = ADAPTIVE_POOL(61, 50), .batch = 2, .channels = 3, .size = {3, 7}},
    {.pool = GLOBAL_POOL, .batch = 1, .channels = 1, .size = {701, 703}},
    {.pool = GLOBAL_POOL, .batch = 1, .channels = 24, .size = {131, 127}},
    /* More channels than a group has work-items. */
    {.pool = STEM_POOL, .batch = 1, .channels = 4104, .size = {5, 6}},
    {.pool = GLOBAL_POOL, .batch = 2, .channels = 4099, .size = {3, 5}},
    /* Very large sliding windows, which overlap and overhang. */
    {.pool =
         {.dims = 2, .kernel = {70, 90}, .stride = {45, 60}, .pad_begin = {9, 0}, .ceil_mode = 1},
     .batch = 1,
     .channels = 3,
     .size = {200, 310}},
};

static const variant_name names[] = {MAX_FORWARD, MAX_BACKWARD, AVG_FORWARD, AVG_BACKWARD, UNPOOL};

/* By default a problem meets the passes in f32, channels first, and one of them channels last.
 * Where compiling is slow, problems take turns to leave out that one and the unpool. */
START_TEST(extreme_shapes_stay_on_tuned_kernels)
{
    rng random = test_rng();
    for (int i = 0; i < 2 * COUNT_OF(names); i++) {
        int which = i / 2;
        view_order order = i % 2 ? CHANNELS_LAST : CHANNELS_FIRST;
        if (!test_is_thorough() && order == CHANNELS_LAST && which != _i % COUNT_OF(names))
            continue;
        if (!test_compiles_freely() &&
            (_i % 2 ? names[which] == UNPOOL && order == CHANNELS_FIRST : order == CHANNELS_LAST))
            continue;
        test_case c = make_case(&problems[_i], names[which], order);
        c.family = ANY_TUNED;
        draw_data(&random, &c);
        check_case(test_context(DEFAULT_CONTEXT), &c);
        if (!test_is_thorough())
            continue;
        c.dtype = NNPOOL_F16;
        draw_data(&random, &c);
        set_views(&c, (view_spec){.order = order, .offset = _i % 2, .bare = true});
        check_case(test_context(PORTABLE_CONTEXT), &c);
    }
}
END_TEST

/* On cpu, which has no tiles, a problem meets one of these by default. */
START_TEST(extreme_shapes_take_lp_bytes_and_backward_from_x)
{
    static const struct {
        variant_name variant;
        nnpool_dtype dtype;
    } passes[] = {{LP_FORWARD, NNPOOL_F32},
                  {MAX_FORWARD, NNPOOL_I8},
                  {LP_BACKWARD, NNPOOL_F32},
                  {MAX_FROM_X, NNPOOL_F32},
                  {UNPOOL, NNPOOL_U8}};
    rng random = test_rng();
    for (int i = 0; i < 2 * COUNT_OF(passes); i++) {
        if (test_scale() == 1 && i != _i % COUNT_OF(passes))
            continue;
        view_order order = i < COUNT_OF(passes) ? CHANNELS_FIRST : CHANNELS_LAST;
        test_case c = make_case(&problems[_i], passes[i % COUNT_OF(passes)].variant, order);
        c.dtype = passes[i % COUNT_OF(passes)].dtype;
        c.family = ANY_TUNED;
        draw_p(&random, P_ANY, &c);
        draw_data(&random, &c);
        check_case(test_context(DEFAULT_CONTEXT), &c);
    }
}
END_TEST

/* 65536 is one more than the second and third axes of a CUDA grid hold. */
START_TEST(no_grid_limit_shows)
{
    test_case problem = {
        .pool = {.dims = 2, .kernel = {1, 2}}, .batch = 65536, .channels = 1, .size = {1, 512}};
    test_case c = make_case(&problem, AVG_FORWARD, CHANNELS_FIRST);
    trial *t = create_trial(&c);
    destroy_call(run_trial(test_context(DEFAULT_CONTEXT), t));
    destroy_call(run_trial(test_context(GENERIC_CONTEXT), t));
    destroy_trial(t);
}
END_TEST

START_TEST(no_grid_limit_shows_on_any_axis)
{
    test_case problem = {.pool = STEM_POOL,
                         .batch = _i == 0 ? 70001 : 1,
                         .channels = _i == 1 ? 70001 : 1,
                         .size = {_i == 2 ? 140001 : 2, 3}};
    for (view_order order = CHANNELS_FIRST; order <= SCRAMBLED; order++)
        for (variant_name name = MAX_FORWARD; name <= MAX_BACKWARD; name++) {
            test_case c = make_case(&problem, name, order);
            check_case(test_context(DEFAULT_CONTEXT), &c);
        }
}
END_TEST

/* Inputs times windows pass 2^31. */
START_TEST(a_long_signal_keeps_its_adaptive_windows)
{
    static const int64_t sizes[][2] = {{63658, 39723}, {1000003, 4999}, {50021, 70001}};
    const test_case problem = {
        .pool = {.dims = 1, .windows = NNPOOL_ADAPTIVE, .output = {sizes[_i][1]}},
        .batch = 1,
        .channels = 2,
        .size = {sizes[_i][0]}};
    for (int i = 0; i < COUNT_OF(names); i++) {
        test_case c = make_case(&problem, names[i], (_i + i) % 2 ? CHANNELS_LAST : CHANNELS_FIRST);
        c.family = ANY_TUNED;
        if (names[i] != UNPOOL)
            check_case(test_context(DEFAULT_CONTEXT), &c);
    }
}
END_TEST

void extents_suite(void) {
    run_test(a_long_signal_keeps_its_adaptive_windows, 3);
    run_test(no_grid_limit_shows, 1);
    run_costly_test(extreme_shapes_stay_on_tuned_kernels, COUNT_OF(problems));
    if (test_compiles_freely())
        run_test(extreme_shapes_take_lp_bytes_and_backward_from_x, COUNT_OF(problems));
    run_test(no_grid_limit_shows_on_any_axis, 3);
}
