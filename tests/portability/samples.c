/* One call of every kernel family and mapping, few and small enough for a simulator.
 *
 * The views have no guard regions, so that it sees any access past a tensor's end. */
#include "suites.h"

#include "api/context.h"
#include "runtime/dispatch.h"

#include <string.h>

/* Rows keep their length, since that is what has boxes cut. */
static void shrink(test_case *c, bool keeps_channels) {
    c->batch = 1;
    if (!keeps_channels)
        c->channels = 2;
    for (int dim = 0; c->pool.windows == NNPOOL_SLIDING && dim < c->pool.dims - 1; dim++) {
        const int64_t extent = (c->pool.kernel[dim] - 1) * greater(c->pool.dilation[dim], 1) + 1;
        c->size[dim] = lesser(c->size[dim], greater(c->pool.dims == 3 ? 5 : 11, extent + 2));
    }
}

static void check_sample(const forced_layout *layout, bool generic, int offset) {
    nnpool_context *ctx = open_sibling(
        &NNPOOL_OPTIONS(.max_group_size = layout->max_group_size, .generic_only = generic));
    nnp_set_tuning(ctx->engine, &layout->tuning);
    test_case c = case_of_layout(layout);
    c.family = generic ? NULL : layout->family;
    c.data = DATA_TIES;
    /* A stray index would have a tuned unpool done again by the generic one. */
    c.indices = c.pass == NNPOOL_UNPOOL && !generic ? INDICES_IN_WINDOW : INDICES_BAD;
    const bool along_channels =
        layout->order == CHANNELS_LAST || layout->tuning.repacking.channels_last;
    shrink(&c, along_channels && !generic);
    c.input_view.bare = c.output_view.bare = c.index_view.bare = c.x_view.bare = true;
    c.input_view.offset = c.index_view.offset = offset;
    c.output_view.offset = reads_x_too(&c) ? 0 : offset; /* dx must lie as x does */
    trial *t = create_trial(&c);
    call *staged = stage_call(ctx, t);
    if (c.pass == NNPOOL_UNPOOL)
        verify_index_check(staged);
    complete_call(staged);
    ck_assert(!staged->report.fallback);
    destroy_call(staged);
    destroy_trial(t);
    nnpool_close(ctx);
}

/* A staged kernel copies vectors whatever the alignment. A direct one does so only if aligned. */
START_TEST(tuned_kernels)
{
    const forced_layout *layout = &forced_layouts[_i];
    if (require_dtype(layout->dtype))
        check_sample(layout, false, strstr(layout->family, "staged") ? 1 + _i % 3 : 0);
}
END_TEST

static bool is_first_of_its_variant(const forced_layout *layout) {
    for (const forced_layout *other = forced_layouts; other < layout; other++)
        if (other->variant == layout->variant && other->dtype != NNPOOL_F64)
            return false;
    return true;
}

START_TEST(generic_kernels)
{
    for (const forced_layout *layout = forced_layouts;
         layout < forced_layouts + forced_layout_count; layout++)
        if (layout->dtype != NNPOOL_F64 && is_first_of_its_variant(layout))
            check_sample(layout, true, 1);
}
END_TEST

void samples_suite(void) {
    run_test(generic_kernels, 1);
    run_test(tuned_kernels, forced_layout_count);
}
