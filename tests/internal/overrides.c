/* Runs the layouts that the planner otherwise keeps for large problems and small devices. */
#include "layouts.h"

#include "context.h"
#include "dispatch.h"
#include "draw.h"
#include "numbers.h"

#include <string.h>

START_TEST(forced_layouts_match_the_reference)
{
    const forced_layout *layout = &forced_layouts[_i];
    if (!require_dtype(layout->dtype))
        return;
    nnpool_context *ctx = open_sibling(&NNPOOL_OPTIONS(.max_group_size = layout->max_group_size));
    nnp_set_tuning(ctx->dispatcher, &layout->tuning);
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

static bool has_cut_boxes(const test_case *c, const nnp_tuning *tuning) {
    const nnp_plan plan = plan_of(c, &(nnp_plan_options){.limits = large_gpu, .tuning = *tuning});
    for (int step = 0; step < plan.step_count; step++)
        if (plan.steps[step].constants.cut_axis > AXIS_D)
            return true;
    return false;
}

/* A box of several runs copies whole vectors, and so a few elements from before each run. Whatever
 * the types and offsets, those must not reach the pixel that stands for padding. An unpool shows
 * it if they do: its last window wins, even one that does not exist. */
START_TEST(cut_boxes_keep_their_padding)
{
    static const nnpool_dtype values[] = {NNPOOL_F64, NNPOOL_F32, NNPOOL_F16, NNPOOL_I8};
    static const nnpool_dtype indices[] = {NNPOOL_U8, NNPOOL_U16, NNPOOL_I32, NNPOOL_I64};
    forced_layout layout = *cut_unpool_layout;
    layout.dtype = values[_i % 4];
    layout.index_dtype = indices[_i / 4];
    layout.tuning.local_bytes = 3072 + 384 * (int)element_size(layout.dtype);
    if (!require_dtype(layout.dtype))
        return;
    nnpool_context *ctx = open_sibling(NULL);
    nnp_set_tuning(ctx->dispatcher, &layout.tuning);
    test_case c = case_of_layout(&layout);
    ck_assert(has_cut_boxes(&c, &layout.tuning));
    c.indices = INDICES_IN_WINDOW;
    for (c.seed = 0; c.seed < 16; c.seed++) {
        c.input_view.offset = (int)c.seed % 4;
        c.index_view.offset = (int)c.seed / 4;
        check_case(ctx, &c);
    }
    nnpool_close(ctx);
}
END_TEST

void overrides_suite(void) {
    run_test(cut_boxes_keep_their_padding, test_compiles_freely() ? 16 : 2);
    run_costly_test(forced_layouts_match_the_reference,
                    test_compiles_freely() ? forced_layout_count : essential_layout_count);
}
