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

void overrides_suite(void) {
    if (test_compiles_freely())
        run_test(forced_layouts_serve_cropped_views, forced_layout_count);
    run_costly_test(forced_layouts_match_the_reference,
                    test_compiles_freely() ? forced_layout_count : essential_layout_count);
}
