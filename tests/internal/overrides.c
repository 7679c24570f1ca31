/* Runs the layouts that the planner otherwise keeps for large problems and small devices. */
#include "layouts.h"

#include "api/context.h"
#include "draw.h"
#include "runtime/dispatch.h"

#include <string.h>

START_TEST(forced_layouts_match_the_reference)
{
    const forced_layout *layout = &forced_layouts[_i];
    if (!require_dtype(layout->dtype))
        return;
    nnpool_context *ctx = open_sibling(&NNPOOL_OPTIONS(.max_group_size = layout->max_group_size));
    nnp_set_tuning(ctx->engine, &layout->tuning);
    rng random = test_rng();
    test_case c = case_of_layout(layout);
    for (int kind = 0; kind < DATA_KINDS; kind++) {
        draw_data(&random, &c);
        c.data = (data_kind)kind;
        c.indices = (index_kind)(kind % INDEX_KINDS);
        /* A staged kernel takes any alignment without a new compile. */
        const int offset = strstr(layout->family, "staged") ? kind : 0;
        const view_order x_order = c.x_view.order;
        set_views(&c, (view_spec){.order = layout->order, .offset = offset, .bare = kind % 2});
        c.x_view.order = x_order;
        if (c.pool.op == NNPOOL_LP && c.pass == NNPOOL_BACKWARD) /* but for these two */
            c.x_view.offset = c.output_view.offset = 0;
        ck_assert(!check_case(ctx, &c).fallback);
    }
    nnpool_close(ctx);
}
END_TEST

/* Among them are boxes that are cut along each axis, teams and parts. */
START_TEST(forced_layouts_serve_cropped_views)
{
    forced_layout layout = forced_layouts[_i];
    if (!require_dtype(layout.dtype))
        return;
    layout.tuning.long_coords = 0; /* which no pitched tile has */
    nnpool_context *ctx = open_sibling(&NNPOOL_OPTIONS(.max_group_size = layout.max_group_size));
    nnp_set_tuning(ctx->engine, &layout.tuning);
    rng random = test_rng();
    test_case c = case_of_layout(&layout);
    c.family = ANY_TUNED;
    for (int n = 0; n < 6; n++) {
        c.input_view.bare = c.output_view.bare = c.index_view.bare = n % 2;
        draw_crops(&random, CROP_BOTH, &c);
        draw_data(&random, &c);
        ck_assert(!check_case(ctx, &c).fallback);
    }
    nnpool_close(ctx);
}
END_TEST

/* A vector of window indices has more elements than one of values, so it has more ragged ones. The
 * last tap of the wide window has the index that padding has in local memory. */
START_TEST(window_indices_are_staged_at_any_offset)
{
    static const struct {
        variant_name variant;
        nnpool_dtype dtype, index_dtype;
        int taps, stride;
    } rows[] = {
        {UNPOOL, NNPOOL_F32, NNPOOL_U8, 16, 8},      {MAX_FORWARD, NNPOOL_BF16, NNPOOL_U8, 3, 2},
        {MAX_BACKWARD, NNPOOL_F16, NNPOOL_U8, 3, 1}, {MAX_BACKWARD, NNPOOL_F64, NNPOOL_U8, 3, 2},
        {MAX_FORWARD, NNPOOL_F32, NNPOOL_U16, 3, 1}, {MAX_BACKWARD, NNPOOL_F32, NNPOOL_U16, 2, 2},
        {MAX_FORWARD, NNPOOL_F64, NNPOOL_U8, 2, 2},  {UNPOOL, NNPOOL_I8, NNPOOL_U16, 3, 2}};
    const int taps = rows[_i].taps, stride = rows[_i].stride;
    const bool routes = rows[_i].variant != MAX_FORWARD;
    test_case c = {.pool = {.dims = 2, .kernel = {taps, taps}, .stride = {stride, stride}},
                   .batch = 2,
                   .channels = 3,
                   .size = {41, 59},
                   .dtype = rows[_i].dtype,
                   .family = routes ? "route-staged" : "slide-staged"};
    if (!require_dtype(c.dtype))
        return;
    set_variant(&c, rows[_i].variant, rows[_i].index_dtype);
    nnpool_context *ctx = open_sibling(NULL);
    nnp_set_tuning(ctx->engine, &(nnp_tuning){.family = NNP_CHOSEN(routes ? NNP_ROUTE : NNP_SLIDE),
                                              .mapping = NNP_STAGED_MAPPING});
    rng random = test_rng();
    for (int n = 0; n < 24; n++) {
        set_views(&c, (view_spec){.order = CHANNELS_FIRST, .offset = n % 3});
        draw_crops(&random, n < 16 ? CROP_NONE : CROP_BOTH, &c);
        draw_data(&random, &c);
        c.index_view.offset = n;
        ck_assert(!check_case(ctx, &c).fallback);
    }
    nnpool_close(ctx);
}
END_TEST

void overrides_suite(void) {
    run_costly_test(window_indices_are_staged_at_any_offset, 8);
    if (test_compiles_freely())
        run_test(forced_layouts_serve_cropped_views, forced_layout_count);
    run_costly_test(forced_layouts_match_the_reference,
                    test_compiles_freely() ? forced_layout_count : essential_layout_count);
}
