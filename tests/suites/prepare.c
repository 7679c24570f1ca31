/* When kernels are compiled: ahead of time, never during a call, and seldom as sizes vary. */
#include "suites.h"

#include "draw.h"

static int kernels_added(nnpool_report report) {
    return report.kernels_compiled + report.kernels_loaded;
}

/* Prepares with the tensors that the call will have, or with their shapes and no memory. */
static void prepare_case(nnpool_context *ctx, const test_case *c, unsigned flags,
                         bool with_memory) {
    trial *t = create_trial(c);
    call *staged = stage_call(ctx, t);
    for (int i = 0; i < CALL_VIEWS && !with_memory; i++)
        view_of_call(staged, i)->tensor.memory = NULL;
    assert_ok(nnpool_prepare(ctx, c->pass, &staged->pool, &staged->args, flags));
    assert_ok(nnpool_wait(ctx, NULL));
    assert_nothing_written(staged);
    destroy_call(staged);
    destroy_trial(t);
}

START_TEST(a_prepared_call_compiles_nothing)
{
    const test_case cases[] = {make_case(&stem_problem, MAX_FORWARD, CHANNELS_LAST),
                               make_case(&stem_problem, MAX_BACKWARD, CHANNELS_FIRST),
                               make_case(&stem_problem, MAX_DOUBLE_BACKWARD, SCRAMBLED),
                               make_case(&stem_problem, UNPOOL, CHANNELS_FIRST),
                               make_case(&stem_problem, UNPOOL_BACKWARD, CHANNELS_FIRST),
                               make_case(&wide_problem, AVG_FORWARD, CHANNELS_FIRST),
                               make_case(&stem_problem, LP_BACKWARD, CHANNELS_FIRST),
                               make_case(&stem_problem, MAX_FROM_X, CHANNELS_FIRST),
                               make_case(&stem_problem, CONVERT, CHANNELS_FIRST),
                               make_case(&fractional_problem, MAX_FORWARD, CHANNELS_FIRST)};
    nnpool_context *ctx = open_sibling(NULL);
    for (int i = 0; i < COUNT_OF(cases); i++) {
        prepare_case(ctx, &cases[i], 0, _i);
        nnpool_report report = check_case(ctx, &cases[i]);
        ck_assert_int_eq(kernels_added(report), 0);
        ck_assert(!report.fixed_shape && !report.fallback);
    }
    nnpool_close(ctx);
}
END_TEST

START_TEST(a_fixed_shape_serves_that_very_problem_alone)
{
    nnpool_context *ctx = open_sibling(NULL);
    test_case c = make_case(&stem_problem, MAX_FORWARD, CHANNELS_FIRST);
    c.family = ANY_TUNED;
    ck_assert(
        !check_case(ctx, &c).fixed_shape); /* a call before preparing does not stand in the way */
    prepare_case(ctx, &c, NNPOOL_PREPARE_FIXED_SHAPE, _i);

    test_case others[] = {c, c, c, c, c, c};
    others[0].size[1]++;
    others[1].batch++;
    others[2].channels--;
    others[3].pool.pad_begin[0] = 2;
    others[4].input_view.channels_after = 4;
    others[5].output_view.channels_before = 8;
    for (int i = 0; i < COUNT_OF(others); i++)
        ck_assert_msg(!check_case(ctx, &others[i]).fixed_shape, "%s", describe_case(&others[i]));
    test_case shifted = c; /* the same problem at other addresses: right with either kernel */
    shifted.input_view.offset = shifted.output_view.offset = shifted.index_view.offset = 1;
    check_case(ctx, &shifted);

    nnpool_report report = check_case(ctx, &c);
    ck_assert(report.fixed_shape);
    ck_assert_int_eq(kernels_added(report), 0);
    nnpool_close(ctx);
}
END_TEST

static void assert_runs_without_compiling(nnpool_context *ctx, test_case c, const char *family,
                                          bool fallback) {
    c.family = family;
    nnpool_report report = check_case(ctx, &c);
    ck_assert_int_eq(kernels_added(report), 0);
    ck_assert_int_eq(report.fallback, fallback);
}

START_TEST(never_compile_falls_back_on_the_prepared_generic_kernel)
{
    static const variant_name names[] = {MAX_FORWARD, AVG_BACKWARD, UNPOOL};
    nnpool_context *ctx = open_sibling(&NNPOOL_OPTIONS(.never_compile = 1));
    test_case stem = make_case(&stem_problem, names[_i], CHANNELS_FIRST);
    test_case adaptive = make_case(&adaptive_problem, names[_i], CHANNELS_FIRST);
    prepare_case(ctx, &stem, 0, false);
    assert_runs_without_compiling(ctx, stem, ANY_TUNED, false);
    assert_runs_without_compiling(ctx, adaptive, "generic", true);
    assert_runs_without_compiling(ctx, make_case(&halving_problem, names[_i], CHANNELS_LAST),
                                  "generic", true);
    assert_runs_without_compiling(ctx, make_case(&stem_problem, names[_i], SCRAMBLED), "generic",
                                  false);

    /* Having fallen back once does not stick. */
    prepare_case(ctx, &adaptive, 0, false);
    assert_runs_without_compiling(ctx, adaptive, ANY_TUNED, false);
    nnpool_close(ctx);
}
END_TEST

/* Only a call that reports a fallback can get another plan, and so other bits. */
START_TEST(preparing_others_changes_no_call_that_ran_its_first_choice)
{
    nnpool_context *ctx = open_sibling(&NNPOOL_OPTIONS(.never_compile = 1));
    test_case stem = make_case(&stem_problem, AVG_FORWARD, CHANNELS_FIRST);
    test_case adaptive = make_case(&adaptive_problem, AVG_FORWARD, CHANNELS_FIRST);
    prepare_case(ctx, &stem, 0, false);
    trial *t = create_trial(&stem);
    call *before = run_trial(ctx, t);
    ck_assert(!before->report.fallback);
    assert_runs_without_compiling(ctx, adaptive, "generic", true);

    test_case sibling = adaptive;
    sibling.batch++;
    prepare_case(ctx, &sibling, 0, false);
    assert_runs_without_compiling(ctx, adaptive, ANY_TUNED, false);
    call *after = run_trial(ctx, t);
    ck_assert_mem_eq(after->values, before->values, t->output_count * sizeof *after->values);
    destroy_call(before);
    destroy_call(after);
    destroy_trial(t);
    nnpool_close(ctx);
}
END_TEST

/* These have two passes, or a kernel that takes any view, so only the outcome is laid down. */
START_TEST(never_compile_serves_other_windows_of_a_prepared_pass)
{
    static const variant_name names[] = {LP_FORWARD, LP_BACKWARD, MAX_FROM_X, CONVERT};
    const test_case *others[] = {&stem_problem, &adaptive_problem, &halving_problem, &wide_problem};
    nnpool_context *ctx = open_sibling(&NNPOOL_OPTIONS(.never_compile = 1));
    test_case c = make_case(&stem_problem, names[_i], CHANNELS_FIRST);
    prepare_case(ctx, &c, 0, false);
    for (int i = 0; i < 3 * COUNT_OF(others); i++) {
        c = make_case(others[i / 3], names[_i], i % 3);
        ck_assert_int_eq(kernels_added(check_case(ctx, &c)), 0);
    }
    nnpool_close(ctx);
}
END_TEST

START_TEST(never_compile_needs_the_check_prepared_too)
{
    nnpool_context *ctx = open_sibling(&NNPOOL_OPTIONS(.never_compile = 1));
    test_case c = make_case(&stem_problem, _i ? CONVERT : MAX_BACKWARD, CHANNELS_FIRST);
    c.indices = INDICES_BAD;
    prepare_case(ctx, &c, 0, false);
    trial *t = create_trial(&c);
    call *staged = run_trial(ctx, t);
    reset_call(staged);
    assert_refused(nnpool_check_indices(ctx, c.pass, &staged->pool, &staged->args), NNPOOL_INVALID,
                   "never_compile");
    prepare_case(ctx, &c, NNPOOL_PREPARE_CHECK, false);
    ck_assert(verify_index_check(staged));
    complete_call(staged);
    destroy_call(staged);
    destroy_trial(t);
    nnpool_close(ctx);
}
END_TEST

/* p is an argument, not a kernel each, and a plan that is remembered does not keep the last. */
START_TEST(other_exponents_need_no_other_kernel)
{
    nnpool_context *ctx = open_sibling(NULL);
    rng random = test_rng();
    test_case c = make_case(&stem_problem, _i ? LP_BACKWARD : LP_FORWARD, CHANNELS_FIRST);
    prepare_case(ctx, &c, 0, false);
    for (int n = 0; n < 8; n++) {
        draw_p(&random, P_ANY, &c);
        ck_assert_int_eq(kernels_added(check_case(ctx, &c)), 0);
    }
    nnpool_close(ctx);
}
END_TEST

START_TEST(never_compile_refuses_a_pass_that_was_not_prepared)
{
    nnpool_context *ctx = open_sibling(&NNPOOL_OPTIONS(.never_compile = 1));
    test_case c = make_case(&stem_problem, MAX_FORWARD, CHANNELS_FIRST);
    trial *t = create_trial(&c);
    call *staged = stage_call(ctx, t);
    assert_refused(submit_call(staged), NNPOOL_INVALID, "never_compile", "nnpool_prepare");
    assert_nothing_written(staged);
    assert_ok(nnpool_prepare(ctx, c.pass, &staged->pool, &staged->args, 0));
    complete_call(staged);
    destroy_call(staged);
    destroy_trial(t);
    nnpool_close(ctx);
}
END_TEST

START_TEST(two_hundred_image_sizes_need_at_most_eight_kernels)
{
    static const variant_name names[] = {MAX_FORWARD, MAX_BACKWARD, AVG_FORWARD, AVG_BACKWARD};
    nnpool_context *ctx = open_sibling(NULL);
    rng random = test_rng();
    test_case c = make_case(&stem_problem, names[_i / 2], _i % 2);
    c.family = ANY_TUNED;
    c.channels = _i % 2 ? 16 : 2;
    int kernels = 0;
    for (int n = 0; n < 200; n++) {
        int64_t longer = 16 + n * (_i % 2 ? 1 : 3),
                shorter = random_between(&random, 8, longer / 3 + 8);
        c.size[n % 2] = longer;
        c.size[1 - n % 2] = shorter;
        c.batch = random_between(&random, 1, 2);
        draw_data(&random, &c);
        kernels += kernels_added(check_case(ctx, &c));
    }
    nnpool_close(ctx);
    ck_assert_int_ge(kernels, 1);
    ck_assert_int_le(kernels, 8);
}
END_TEST

START_TEST(cpu_needs_no_preparing)
{
    nnpool_context *ctx = open_sibling(&NNPOOL_OPTIONS(.never_compile = 1));
    test_case c = make_case(&stem_problem, MAX_FORWARD, CHANNELS_FIRST);
    assert_runs_without_compiling(ctx, c, "cpu", false);
    prepare_case(ctx, &c, NNPOOL_PREPARE_FIXED_SHAPE | NNPOOL_PREPARE_CHECK, true);
    ck_assert(!check_case(ctx, &c).fixed_shape);
    nnpool_close(ctx);
}
END_TEST

void prepare_suite(void) {
    run_test(a_prepared_call_compiles_nothing, 2);
    if (test_device()->backend == NNPOOL_CPU) {
        run_test(cpu_needs_no_preparing, 1);
        return;
    }
    run_test(two_hundred_image_sizes_need_at_most_eight_kernels, test_is_thorough() ? 8 : 4);
    run_test(a_fixed_shape_serves_that_very_problem_alone, 2);
    run_test(never_compile_falls_back_on_the_prepared_generic_kernel, 3);
    run_test(preparing_others_changes_no_call_that_ran_its_first_choice, 1);
    run_test(never_compile_serves_other_windows_of_a_prepared_pass, 4);
    run_test(never_compile_needs_the_check_prepared_too, 2);
    run_test(other_exponents_need_no_other_kernel, 2);
    run_test(never_compile_refuses_a_pass_that_was_not_prepared, 1);
}
