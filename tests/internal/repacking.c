/* Tensors without a common layout, which go through copies in the workspace, and batches that are
 * cut into rounds to bound that workspace. Profiles bring both down to small problems. */
#include "internal.h"

#include "../suites/problems.h"
#include "api/context.h"
#include "draw.h"
#include "runtime/dispatch.h"

static const struct {
    const test_case *problem;
    variant_name variant;
    nnpool_dtype dtype, index_dtype;
} rows[] = {{&stem_problem, MAX_FORWARD, NNPOOL_F32, NNPOOL_I64},
            {&stem_problem, MAX_BACKWARD, NNPOOL_F16, NNPOOL_U8},
            {&stem_problem, AVG_ACCUMULATE, NNPOOL_F32, 0},
            {&stem_problem, UNPOOL, NNPOOL_F32, NNPOOL_I64},
            {&stem_problem, LP_BACKWARD, NNPOOL_F32, 0},
            {&stem_problem, MAX_FROM_X, NNPOOL_F32, 0},
            {&adaptive_problem, AVG_BACKWARD, NNPOOL_F64, 0},
            {&wide_problem, MAX_VALUES, NNPOOL_U8, 0},
            {&fractional_problem, MAX_FORWARD, NNPOOL_F32, NNPOOL_I64}};

static view_spec draw_any_order(rng *random) {
    static const view_order orders[] = {CHANNELS_FIRST, CHANNELS_LAST, SCRAMBLED};
    return (view_spec){.order = RANDOM_ELEMENT(random, orders), .bare = one_in(random, 2)};
}

START_TEST(tensors_of_any_layouts_run_on_tuned_kernels)
{
    enum { CASES = 8 };
    if (!require_dtype(rows[_i].dtype))
        return;
    rng random = test_rng();
    test_case c = *rows[_i].problem;
    c.dtype = rows[_i].dtype;
    c.family = ANY_TUNED;
    set_variant(&c, rows[_i].variant, rows[_i].index_dtype);
    nnpool_context *ctx = open_sibling(NULL);
    for (int n = 0; n < CASES; n++) {
        nnp_profile profile = nnp_default_profile;
        profile.repack_work = 1;
        profile.round_kilobytes = n % 2 ? 1 : profile.round_kilobytes;
        nnp_set_profile(ctx->engine, &profile);
        draw_data(&random, &c);
        c.input_view = draw_any_order(&random);
        c.index_view = draw_any_order(&random);
        c.x_view = draw_any_order(&random);
        do /* a result that is added to is not copied */
            c.output_view = draw_any_order(&random);
        while (c.accumulate && c.output_view.order == SCRAMBLED);
        const nnpool_report report = check_case(ctx, &c);
        ck_assert(!report.fallback);
        ck_assert_str_ne(report.family, "lp-backward");
    }
    nnpool_close(ctx);
}
END_TEST

void repacking_suite(void) {
    run_costly_test(tensors_of_any_layouts_run_on_tuned_kernels, COUNT_OF(rows));
}
