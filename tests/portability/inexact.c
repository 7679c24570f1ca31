/* OpenCL lets an f32 division be off by 2.5 ulp, but CPUs round it correctly. These tests build the
 * kernels with a division that is as wrong as it may be. */
#include "suites.h"

#include "rewriting.h"

static void assert_ones_average_to_one(nnpool_context *ctx, test_case c) {
    c.data = DATA_ONES;
    c.pool.divisor = NNPOOL_COUNT_INPUT;
    trial *t = create_trial(&c);
    call *done = run_trial(ctx, t);
    for (size_t i = 0; i < t->output_count; i++)
        if (done->values[i] != 1)
            fail_call(done, "an average of ones is %.9g", done->values[i]);
    destroy_call(done);
    destroy_trial(t);
}

START_TEST(averages_need_no_exact_division)
{
    static const test_case problems[] = {
        {.pool = {.dims = 2,
                  .kernel = {3, 5},
                  .stride = {3, 5},
                  .pad_begin = {1, 2},
                  .pad_end = {2, 4}},
         .size = {9, 14}},
        {.pool = {.dims = 2, .windows = NNPOOL_ADAPTIVE, .output = {3, 4}}, .size = {20, 43}}};
    /* And half an ulp from rounding. */
    rewrite_programs(&(rewriting){"nnpool_", "1.0f / value",
                                  _i % 2 ? "as_float(as_int(1.0f / value) + 2)"
                                         : "as_float(as_int(1.0f / value) - 2)"});
    nnpool_context *ctx = open_sibling(&NNPOOL_OPTIONS(.no_inline_ptx = 1, .cache_dir = ""));
    test_case c = problems[_i / 2];
    c.batch = 2;
    c.channels = 17; /* one component, which compiles quickly */
    c.dtype = NNPOOL_F32;
    c.family = ANY_TUNED;
    set_views(&c, (view_spec){.order = CHANNELS_LAST});
    set_variant(&c, AVG_FORWARD, 0);
    check_case(ctx, &c);
    assert_ones_average_to_one(ctx, c);
    set_variant(&c, AVG_BACKWARD, 0);
    check_case(ctx, &c);
    nnpool_close(ctx);
    ck_assert_int_ge(programs_rewritten(), 2);
}
END_TEST

void inexact_suite(void) {
    run_test(averages_need_no_exact_division, 4);
    rewrite_programs(NULL);
}
