/* The plans for awkward shapes, which random problems seldom reach by themselves. */
#include "internal.h"

#include "api/context.h"
#include "draw.h"
#include "runtime/dispatch.h"

#include <string.h>

enum { CASES_PER_KERNEL = 4, ELEMENTS = 20000 };

static test_case start_case(rng *random, variant_name name, nnpool_dtype dtype, view_order order) {
    test_case c = {.dtype = dtype, .batch = 2};
    set_variant(&c, name, RANDOM_ELEMENT(random, index_types));
    draw_p(random, P_TWO, &c);
    set_views(&c, (view_spec){.order = order, .bare = true});
    return c;
}

/* Draws a window that the case's family serves, and checks it at several sizes. */
static void check_window_kind(rng *random, window_kind kind, nnp_tuning tuning, test_case *c) {
    nnpool_context *ctx = open_sibling(NULL);
    nnp_set_tuning(ctx->engine, &tuning);
    const nnp_plan_options *options = nnp_plan_options_of(ctx->engine);
    int checked = 0;
    for (int tries = 0; checked < CASES_PER_KERNEL; tries++) {
        ck_assert_msg(tries < 1000, "%s serves none like %s", c->family, describe_case(c));
        if (checked == 0)
            draw_window(random, kind, c);
        draw_geometry(random, ELEMENTS / c->channels, c);
        if (strcmp(plan_of(c, options).name, c->family) != 0)
            continue;
        draw_data(random, c);
        check_case(ctx, c);
        checked++;
    }
    nnpool_close(ctx);
}

START_TEST(odd_channels_are_staged)
{
    static const variant_name names[] = {MAX_VALUES, MAX_BACKWARD,   AVG_BACKWARD, AVG_FORWARD,
                                         UNPOOL,     MAX_ACCUMULATE, LP_BACKWARD,  MAX_FORWARD};
    rng random = test_rng();
    const variant_name name = names[_i % COUNT_OF(names)];
    const nnpool_dtype forward_types[] = {NNPOOL_F16, NNPOOL_BF16, NNPOOL_U8};
    const nnpool_dtype backward_types[] = {NNPOOL_F16, NNPOOL_BF16, NNPOOL_F32};
    const bool forward = name == MAX_VALUES || name == AVG_FORWARD || name == MAX_FORWARD;
    const bool routes = name == MAX_BACKWARD || name == UNPOOL || name == MAX_ACCUMULATE;
    test_case c = start_case(&random, name,
                             forward ? RANDOM_ELEMENT(&random, forward_types)
                                     : RANDOM_ELEMENT(&random, backward_types),
                             CHANNELS_LAST);
    c.channels = 9 + 2 * random_between(&random, 0, 11);
    c.family = routes ? "route-staged" : "slide-staged";
    const nnp_tuning tuning = {.mapping = NNP_STAGED_MAPPING,
                               .local_bytes = (int)random_between(&random, 8192, 32768)};
    check_window_kind(&random, one_in(&random, 4) ? WINDOW_DILATED : WINDOW_SMALL, tuning, &c);
}
END_TEST

START_TEST(the_spread_writes_pixels_that_split_sectors)
{
    static const variant_name names[] = {AVG_BACKWARD, LP_BACKWARD, AVG_ACCUMULATE};
    static const window_kind kinds[] = {WINDOW_GLOBAL, WINDOW_LONG, WINDOW_GLOBAL, WINDOW_ADAPTIVE};
    static const int channels[] = {3, 12, 17, 20};
    rng random = test_rng();
    test_case c = start_case(&random, names[_i % COUNT_OF(names)],
                             one_in(&random, 2) ? NNPOOL_F16 : NNPOOL_F32, CHANNELS_LAST);
    c.channels = RANDOM_ELEMENT(&random, channels);
    c.family = "spread-direct";
    const nnp_tuning tuning = {.family = NNP_CHOSEN(NNP_SPREAD), .mapping = NNP_DIRECT_MAPPING};
    check_window_kind(&random, kinds[_i % COUNT_OF(kinds)], tuning, &c);
}
END_TEST

START_TEST(the_reduce_takes_dilated_windows)
{
    static const variant_name names[] = {MAX_FORWARD, AVG_FORWARD, MIN_VALUES, LP_FORWARD,
                                         MAX_FORWARD};
    rng random = test_rng();
    const bool staged = _i % 2;
    const view_order order = staged || one_in(&random, 3) ? CHANNELS_FIRST : CHANNELS_LAST;
    test_case c = start_case(&random, names[_i % COUNT_OF(names)],
                             one_in(&random, 2) ? NNPOOL_BF16 : NNPOOL_F32, order);
    c.channels = order == CHANNELS_LAST ? 8 : 2;
    c.family = staged ? "reduce-staged" : "reduce-direct";
    const nnp_tuning tuning = {.family = NNP_CHOSEN(NNP_REDUCE),
                               .mapping = staged ? NNP_STAGED_MAPPING : NNP_DIRECT_MAPPING,
                               .team = 1 << _i % 3,
                               .parts = _i % 4 ? 0 : 2};
    check_window_kind(&random, WINDOW_DILATED, tuning, &c);
}
END_TEST

/* A strip of such steps would wrap around to inputs before the tensor. */
START_TEST(the_reduce_leaves_a_vast_dilation_alone)
{
    rng random = test_rng();
    test_case c = start_case(&random, AVG_FORWARD, NNPOOL_F32, CHANNELS_LAST);
    c.pool = (nnpool_desc){.op = NNPOOL_AVG,
                           .dims = 1,
                           .kernel = {2},
                           .stride = {1},
                           .dilation = {1 << 28},
                           .pad_begin = {1 << 28}};
    c.channels = 8;
    c.size[0] = 9;
    const nnp_plan_options options = {.limits =
                                          test_context(DEFAULT_CONTEXT)->session->device.limits,
                                      .tuning = {.family = NNP_CHOSEN(NNP_REDUCE)}};
    ck_assert_ptr_null(strstr(plan_of(&c, &options).name, "reduce"));
    check_case(test_context(DEFAULT_CONTEXT), &c);
}
END_TEST

void awkward_suite(void) {
    const int rounds = (test_compiles_freely() ? 4 : 1) * test_scale();
    run_test(odd_channels_are_staged, 4 * rounds);
    run_test(the_spread_writes_pixels_that_split_sectors, 3 * rounds);
    run_test(the_reduce_leaves_a_vast_dilation_alone, 1);
    run_test(the_reduce_takes_dilated_windows, 3 * rounds);
}
