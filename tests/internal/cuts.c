/* Staged kernels whose boxes are cut along an inner axis, and so are several runs of memory. Only
 * large planes get such boxes by themselves; here local memory is short instead. */
#include "layouts.h"

#include "api/context.h"
#include "draw.h"
#include "numbers.h"
#include "runtime/dispatch.h"

static bool has_several_runs(const nnpool_context *ctx, const test_case *c,
                             const nnp_tuning *tuning) {
    const nnp_plan plan =
        plan_of(c, &(nnp_plan_options){.limits = ctx->session->device.limits, .tuning = *tuning});
    for (const nnp_step *step = plan.steps; step < plan.steps + plan.step_count; step++)
        if (step->constants.staged && step->params.staged.source.crews > 0)
            return true;
    return false;
}

/* Runs are widened to whole vectors, and so by a few elements before them. Whatever the types and
 * offsets, those must not reach the pixel that stands for padding. An unpool shows it if they do:
 * its last window wins, even one that does not exist. */
START_TEST(no_run_reaches_the_padding)
{
    static const nnpool_dtype values[] = {NNPOOL_F64, NNPOOL_F32, NNPOOL_F16, NNPOOL_I8};
    static const nnpool_dtype indices[] = {NNPOOL_U8, NNPOOL_U16, NNPOOL_I32, NNPOOL_I64};
    forced_layout layout = *cut_unpool_layout;
    ck_assert_int_eq(layout.variant, UNPOOL);
    layout.dtype = values[_i % 4];
    layout.index_dtype = indices[_i / 4];
    if (!require_dtype(layout.dtype))
        return;
    nnpool_context *ctx = open_sibling(NULL);
    test_case c = case_of_layout(&layout);
    for (layout.tuning.local_bytes = 6144; !has_several_runs(ctx, &c, &layout.tuning);
         layout.tuning.local_bytes -= 256)
        ck_assert_int_gt(layout.tuning.local_bytes, 1024);
    nnp_set_tuning(ctx->engine, &layout.tuning);
    c.indices = INDICES_IN_WINDOW;
    for (c.seed = 0; c.seed < 16; c.seed++) {
        c.input_view.offset = (int)c.seed % 4;
        c.index_view.offset = (int)(c.seed / 4 + c.seed % 4 * 4);
        check_case(ctx, &c);
    }
    nnpool_close(ctx);
}
END_TEST

static void draw_cut_case(rng *random, const nnpool_context *ctx, test_case *c,
                          nnp_tuning *tuning) {
    static const window_kind kinds[] = {WINDOW_SMALL, WINDOW_STRIDE_1, WINDOW_DILATED,
                                        WINDOW_ADAPTIVE};
    const view_order order = one_in(random, 4) ? CHANNELS_LAST : CHANNELS_FIRST;
    c->batch = 1;
    c->channels = order == CHANNELS_LAST ? 3 : 2;
    set_views(c, (view_spec){.order = order, .bare = true});
    for (int tries = 0; tries < 10000; tries++) {
        draw_window(random, RANDOM_ELEMENT(random, kinds), c);
        draw_geometry(random, 3000, c);
        tuning->local_bytes = (int)random_between(random, 2048, 8192);
        if (has_several_runs(ctx, c, tuning))
            return;
    }
    ck_abort_msg("no box was cut: %s", describe_case(c));
}

static nnpool_dtype draw_dtype(rng *random, variant_name name, int turn) {
    if ((name == UNPOOL || name == MAX_FORWARD || name == MAX_VALUES) && one_in(random, 5))
        return RANDOM_ELEMENT(random, integer_types);
    const nnpool_dtype dtype = value_types[turn % VALUE_TYPES];
    /* The planner cuts no box for an Lp's backward in f64. */
    return name == LP_BACKWARD && dtype == NNPOOL_F64 ? NNPOOL_F32 : dtype;
}

START_TEST(random_cut_boxes_match_the_reference)
{
    static const variant_name names[] = {UNPOOL,      MAX_FORWARD,    MAX_BACKWARD, AVG_BACKWARD,
                                         AVG_FORWARD, MAX_ACCUMULATE, LP_BACKWARD,  AVG_ACCUMULATE,
                                         MAX_VALUES,  LP_FORWARD,     UNPOOL};
    rng random = test_rng();
    const variant_name name = names[_i % COUNT_OF(names)];
    test_case c = {.dtype = draw_dtype(&random, name, _i), .family = ANY_TUNED};
    if (!require_dtype(c.dtype))
        return;
    set_variant(&c, name, RANDOM_ELEMENT(&random, index_types));
    draw_p(&random, P_TWO, &c);
    nnpool_context *ctx = open_sibling(NULL);
    nnp_tuning tuning = {0};
    draw_cut_case(&random, ctx, &c, &tuning);
    nnp_set_tuning(ctx->engine, &tuning);
    for (int n = 0; n < 3; n++) {
        draw_data(&random, &c);
        c.input_view.offset = (int)random_between(&random, 0, 17);
        c.index_view.offset = (int)random_between(&random, 0, 17);
        /* x is staged only where it and dx are aligned. */
        c.output_view.offset = reads_x_too(&c) ? 0 : (int)random_between(&random, 0, 17);
        check_case(ctx, &c);
    }
    nnpool_close(ctx);
}
END_TEST

void cuts_suite(void) {
    run_test(no_run_reaches_the_padding, test_compiles_freely() ? 16 : 2);
    run_test(random_cut_boxes_match_the_reference,
             (test_compiles_freely() ? 22 : 4) * test_scale());
}
