/* The forms that kernels take for Mesa's GPUs, none of which is at hand, run on another device. */
#define NNP_SHUNS_SCRATCH
#include "suites.h"

#include "problem/shared_geometry.h"
#include "random.h"
#include "rewriting.h"

/* Of any length up to 63 bits, and often next to a power of two. */
static int64_t draw_number(rng *random) {
    const int64_t most = INT64_MAX >> random_between(random, 0, 62);
    return one_in(random, 4) ? most - random_between(random, 0, 1)
                             : random_between(random, 0, most - 1);
}

START_TEST(estimates_come_to_the_exact_quotient)
{
    rng random = test_rng();
    for (int i = 0; i < 1000000; i++) {
        const int64_t by = draw_number(&random) | one_in(&random, 2), drawn = draw_number(&random);
        if (by == 0)
            continue;
        const int64_t multiple = drawn - drawn % by;
        const int64_t n = i % 3 == 0 ? drawn : multiple - (i % 3 == 1 && multiple > 0);
        if (long_quotient(n, by) != n / by || long_remainder(n, by) != n % by)
            ck_abort_msg("%jd over %jd", (intmax_t)n, (intmax_t)by);
    }
}
END_TEST

START_TEST(kernels_are_right_in_those_forms)
{
    static const struct {
        variant_name variant;
        bool generic;
        int64_t dilation;
    } rows[] = {{MAX_FORWARD, false, 1}, {MAX_BACKWARD, false, 1}, {MAX_DOUBLE_BACKWARD, false, 1},
                {UNPOOL, true, 1},       {MAX_FORWARD, true, 4},   {AVG_BACKWARD, true, 4}};
    rewrite_programs(
        &(rewriting){"nnpool_", "#define GLOBAL", "#define NNP_SHUNS_SCRATCH\n#define GLOBAL"});
    nnpool_context *ctx = open_sibling(
        &NNPOOL_OPTIONS(.no_inline_ptx = 1, .generic_only = rows[_i].generic, .cache_dir = ""));
    test_case c = {.pool = {.dims = 2,
                            .kernel = {3, 3},
                            .stride = {2, 2},
                            .dilation = {1, rows[_i].dilation},
                            .pad_begin = {1, 1}},
                   .dtype = NNPOOL_F32,
                   .batch = 2,
                   .channels = 33,
                   .size = {11, 23},
                   .family = rows[_i].generic ? "generic" : ANY_TUNED};
    set_views(&c, (view_spec){.order = CHANNELS_LAST});
    set_variant(&c, rows[_i].variant, NNPOOL_I64);
    check_case(ctx, &c);
    nnpool_close(ctx);
    ck_assert_int_ge(programs_rewritten(), 1);
}
END_TEST

void mesa_forms_suite(void) {
    run_test(estimates_come_to_the_exact_quotient, 1);
    run_test(kernels_are_right_in_those_forms, 6);
    rewrite_programs(NULL);
}
