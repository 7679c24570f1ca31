/* The sweep and the funnel on random windows, long and short, under random profiles. A sample fixes
 * the pass, types and window, and then varies the tensors. */
#include "internal.h"

#include "api/context.h"
#include "draw.h"
#include "plan/planning.h"
#include "runtime/dispatch.h"

enum { CASES_PER_SAMPLE = 8 };

static const variant_name samples[] = {MAX_FORWARD,   MAX_BACKWARD,   AVG_FORWARD, AVG_BACKWARD,
                                       MAX_VALUES,    MAX_ACCUMULATE, LP_FORWARD,  LP_BACKWARD,
                                       MAX_FROM_X,    AVG_ACCUMULATE, MAX_FORWARD, MAX_BACKWARD,
                                       LP_ACCUMULATE, MIN_VALUES,     MIN_FROM_X};

static void draw_long_window(rng *random, test_case *c) {
    static const int longest[] = {0, 700, 40, 11};
    static const int strides[] = {1, 1, 1, 1, 2, 2, 3, 4, 6, 9};
    nnpool_desc *pool = &c->pool;
    pool->dims = (int)random_between(random, 1, 3);
    int64_t room = c->index_dtype == NNPOOL_U8 ? 256 : 1200;
    for (int a = pool->dims - 1; a >= 0; a--) {
        const bool idle = pool->dims > 1 && a != (int)(c->seed % pool->dims) && one_in(random, 4);
        const int64_t most = lesser(one_in(random, 2) ? longest[pool->dims] : 17, room);
        pool->kernel[a] = idle ? 1 : random_between(random, lesser(2, most), most);
        pool->stride[a] = idle ? 1 : RANDOM_ELEMENT(random, strides);
        pool->dilation[a] = !idle && one_in(random, 4) ? random_between(random, 2, 4) : 1;
        room /= pool->kernel[a];
    }
}

static void draw_tensors(rng *random, view_order order, test_case *c) {
    static const int channels[] = {1, 2, 3, 8, 16, 20, 33};
    c->batch = random_between(random, 1, 3);
    c->channels = RANDOM_ELEMENT(random, channels);
    draw_geometry(random, (one_in(random, 3) ? 3000 : 20000) / c->channels, c);
    draw_data(random, c);
    c->indices = one_in(random, 2) ? INDICES_OF_MAXIMA : c->indices;
    set_views(c, (view_spec){.order = order, .bare = true});
    if (one_in(random, 3))
        set_views(c, (view_spec){.order = order, .offset = 1, .channels_after = 3});
}

/* Small enough that short lines have several segments, and small batches several rounds. */
static nnp_profile draw_line_profile(rng *random) {
    nnp_profile profile = nnp_default_profile;
    if (one_in(random, 2)) {
        profile.line_group_size = 8 << random_between(random, 0, 3);
        profile.row_group_size = profile.line_group_size;
        profile.sweep_totals = (int)random_between(random, 1, 4);
        profile.funnel_bytes = 2048;
        profile.funnel_block = (int)random_between(random, 1, 5);
        profile.round_kilobytes = (int)random_between(random, 1, 64);
    }
    return profile;
}

static void check_sample(rng random, test_case c, int number) {
    c.seed = (uint64_t)number;
    draw_p(&random, (p_kind)random_between(&random, 0, P_KINDS - 1), &c);
    draw_long_window(&random, &c);
    const bool routes = c.pass == NNPOOL_BACKWARD &&
                        (c.pool.op == NNPOOL_MAX || c.pool.op == NNPOOL_MIN || isinf(c.pool.p));
    c.family = routes ? "funnel" : "sweep";
    nnpool_context *ctx = open_sibling(NULL);
    nnp_set_tuning(ctx->engine, &(nnp_tuning){.family = NNP_CHOSEN(routes ? NNP_FUNNEL : NNP_SWEEP),
                                              .long_coords = one_in(&random, 8),
                                              .long_sums = one_in(&random, 3)});
    for (int n = 0; n < CASES_PER_SAMPLE; n++) {
        const nnp_profile profile = draw_line_profile(&random);
        nnp_set_profile(ctx->engine, &profile);
        draw_tensors(&random, number % 2 ? CHANNELS_LAST : CHANNELS_FIRST, &c);
        const nnp_problem problem = problem_of(&c);
        if (nnp_is_global(&problem.pool))
            continue;
        trial *t = create_trial(&c);
        call *done = run_trial(ctx, t);
        ck_assert(!done->report.fallback);
        assert_repeatable(done);
        destroy_call(done);
        destroy_trial(t);
    }
    nnpool_close(ctx);
}

START_TEST(axial_kernels_match_the_reference)
{
    rng random = test_rng();
    test_case c = {.dtype = RANDOM_ELEMENT(&random, value_types)};
    set_variant(&c, samples[_i % COUNT_OF(samples)], RANDOM_ELEMENT(&random, index_types));
    if (require_dtype(c.dtype))
        check_sample(random, c, _i);
}
END_TEST

START_TEST(so_they_do_for_integers)
{
    rng random = test_rng();
    test_case c = {0};
    draw_integer_variant(&random, _i, RANDOM_ELEMENT(&random, index_types), &c);
    c.pass = NNPOOL_FORWARD; /* no axial kernel unpools */
    check_sample(random, c, _i);
}
END_TEST

void axial_suite(void) {
    run_costly_test(axial_kernels_match_the_reference, 2 * COUNT_OF(samples) * test_scale());
    run_costly_test(so_they_do_for_integers, INTEGER_KINDS * test_scale());
}
