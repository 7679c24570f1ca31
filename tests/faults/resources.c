/* Kernels that the device cannot build or launch. takeover.c checks the results on real devices. */
#include "rig.h"

#include <string.h>

/* The job falls back; and its next call neither builds nor fails, but launches the same. */
static void assert_falls_back(job *j, const char *family) {
    assert_ok(trace_job(j));
    ck_assert(j->report.fallback);
    ck_assert_msg(!strncmp(j->report.family, family, strlen(family)), "%s ran", j->report.family);
    assert_ok(trace_job(j));
    const uint64_t digest = trace.digest;
    ck_assert(j->report.fallback);
    ck_assert_int_eq(trace.builds + trace.refusals, 0);
    assert_ok(prepare_job(j, 0));
    ck_assert(j->report.fallback);
    assert_ok(trace_job(j));
    ck_assert_int_eq(trace.builds + trace.refusals, 0);
    ck_assert_uint_eq(trace.digest, digest);
}

/* This also shows that the jobs are of the kinds that the other tests take them for. */
START_TEST(a_sound_device_needs_no_fallback)
{
    job j;
    open_job((job_kind)_i, NULL, &j);
    assert_ok(trace_job(&j));
    ck_assert(!j.report.fallback);
    ck_assert_int_eq(trace.launches == 0, _i == EMPTY_JOB);
    if (_i == TWO_STAGE_JOB || _i == UNPOOL_JOB || _i == FROM_X_JOB || _i == LP_JOB)
        ck_assert_int_gt(trace.launches, 1);
    ck_assert(_i != STAGED_JOB || (trace.most_local_bytes > 8192 && trace.largest_group > 64));
    finish_job(&j);
}
END_TEST

static const struct {
    fake_flaw flaw;
    const char *family;
} flaws[] = {
    {{"nnpool_slide", .group_limit = 48}, "slide"},
    {{"nnpool_slide", .own_local_bytes = FAKE_LOCAL_BYTES - 4096}, "slide"},
    {{"nnpool_slide", .launch_group_limit = 64}, "slide"},
    {{"nnpool_slide", .launch_local_limit = 4096}, "slide"},
    {{"nnpool_slide", .own_local_bytes = FAKE_LOCAL_BYTES}, "generic"},
    {{"nnpool_slide", .never_launches = true}, "generic"},
    {{"nnpool_", .launch_group_limit = 1}, "generic"},
    {{"nnpool_slide", .build_log = "ptxas error : Entry function uses too much shared data"},
     "generic"},
    {{"nnpool_slide", .build_log = "error: local memory limit exceeded (98304)"}, "generic"},
    {{"nnpool_slide", .build_log = "total scratch space exceeds HW supported limit"}, "generic"},
};

/* Its windows do not overlap, so the slide stays the planner's choice however small its tiles. */
static void open_sliding_job(const nnpool_options *options, job *j) {
    open_job(STAGED_JOB, options, j);
    j->pool.kernel[0] = j->pool.kernel[1] = 2;
    j->pool.pad_begin[0] = j->pool.pad_begin[1] = 0;
}

START_TEST(a_smaller_tile_or_the_generic_kernel_takes_over)
{
    fake.flaw = flaws[_i].flaw;
    job j;
    open_sliding_job(NULL, &j);
    assert_falls_back(&j, flaws[_i].family);
    finish_job(&j);
}
END_TEST

/* A launch's limits show only after the preparing, when nothing may be compiled. */
START_TEST(a_prepared_call_falls_back_without_compiling)
{
    fake.flaw = flaws[_i / 2].flaw;
    job j;
    open_sliding_job(&NNPOOL_OPTIONS(.never_compile = 1), &j);
    assert_ok(prepare_job(&j, _i % 2 ? NNPOOL_PREPARE_FIXED_SHAPE : 0));
    for (int call = 0; call < 2; call++) {
        assert_ok(trace_job(&j));
        ck_assert(j.report.fallback);
        ck_assert_int_eq(trace.launches, 1);
        ck_assert_int_eq(trace.builds, 0);
        ck_assert(call == 0 || trace.refusals == 0);
    }
    finish_job(&j);
}
END_TEST

START_TEST(every_kind_of_plan_runs_in_small_groups)
{
    fake.flaw = _i % 2 ? (fake_flaw){"nnpool_", .group_limit = 2}
                       : (fake_flaw){"nnpool_", .launch_group_limit = 2};
    job j;
    open_job((job_kind)(_i / 2), NULL, &j);
    if (_i / 2 != EMPTY_JOB)
        assert_falls_back(&j, "");
    ck_assert_uint_le(trace.largest_group, 2);
    finish_job(&j);
}
END_TEST

START_TEST(a_kernel_that_is_too_large_is_built_only_once)
{
    fake.flaw = (fake_flaw){"nnpool_slide", .build_log = "ran out of registers"};
    job j;
    open_job(STAGED_JOB, NULL, &j);
    assert_ok(run_job(&j));
    j.tensors[FULL].shape[0]--;
    j.tensors[POOLED].shape[0]--;
    j.tensors[JOB_INDICES].shape[0]--;
    assert_ok(trace_job(&j));
    ck_assert(j.report.fallback);
    ck_assert_int_eq(trace.builds, 0);
    finish_job(&j);
}
END_TEST

START_TEST(a_compile_error_is_not_hidden)
{
    fake.flaw = (fake_flaw){"nnpool_slide", .build_log = "error: expected ';'"};
    job j;
    open_job(STAGED_JOB, NULL, &j);
    assert_refused(trace_job(&j), NNPOOL_COMPILE_FAILED, "nnpool_slide", "expected ';'");
    ck_assert_int_eq(trace.launches, 0);
    assert_refused(prepare_job(&j, 0), NNPOOL_COMPILE_FAILED, "expected ';'");
    fake.flaw.entry = NULL;
    assert_ok(run_job(&j));
    ck_assert(!j.report.fallback);
    finish_job(&j);
}
END_TEST

/* If nothing runs, the last refusal is the answer, and is not held against the generic kernel. */
START_TEST(when_no_kernel_fits_the_call_says_so)
{
    fake.flaw = _i ? (fake_flaw){"nnpool_", .never_launches = true}
                   : (fake_flaw){"nnpool_", .build_log = "ran out of registers"};
    job j;
    open_job(STAGED_JOB, NULL, &j);
    if (_i)
        assert_refused(trace_job(&j), NNPOOL_DEVICE_ERROR,
                       on_cuda() ? "cuLaunchKernel" : "CL_OUT_OF_RESOURCES");
    else
        assert_refused(trace_job(&j), NNPOOL_UNSUPPORTED, "nnpool_generic", "out of registers");
    ck_assert_int_eq(trace.launches, 0);
    fake.flaw = (fake_flaw){.entry = NULL};
    assert_ok(run_job(&j));
    ck_assert_int_eq(j.report.fallback, !_i);
    finish_job(&j);
}
END_TEST

#ifdef NNP_HAS_OPENCL

/* The launches that went before must not overtake the kernel that takes over. */
START_TEST(what_takes_over_follows_a_half_launched_plan)
{
    backend = "opencl";
    fake.flaw = (fake_flaw){"nnpool_route", .never_launches = true};
    skips_self_tests = true; /* which would meet the refusal first */
    job j;
    open_job(UNPOOL_JOB, NULL, &j);
    j.args.stream = create_queue(j.ctx, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    assert_ok(trace_job(&j));
    ck_assert_str_eq(j.report.family, "generic");
    ck_assert_int_gt(trace.launches, 1);
    ck_assert_int_eq(trace.unordered, 0);
    nnp_cl.clReleaseCommandQueue(j.args.stream);
    finish_job(&j);
}
END_TEST

/* The tensors fit a buffer, but not the sums between the axes, which are wider. */
START_TEST(without_room_for_the_workspace_a_slower_family_takes_over)
{
    backend = "opencl";
    fake.opencl.memory_bytes = 4 * (UINT64_C(12) << 20);
    skips_self_tests = true;
    job j;
    describe_job(ACCUMULATE_JOB, &j);
    j.pool = NNPOOL_DESC(.op = NNPOOL_AVG, .dims = 2, .kernel = {41, 41}, .stride = {1, 1});
    j.tensors[FULL] = j.tensors[POOLED] =
        NNPOOL_TENSOR(.dtype = NNPOOL_F16, .rank = 4, .shape = {1, 1, 2048, 2048});
    assert_ok(nnpool_output_shape(&j.pool, &j.tensors[FULL], &j.tensors[POOLED]));
    assert_ok(nnpool_open(backend, &j.ctx));
    assert_ok(allocate_job(&j));
    size_t bytes;
    assert_ok(nnpool_workspace_size(j.ctx, j.pass, &j.pool, &j.args, &bytes));
    ck_assert_uint_gt(bytes, 12 << 20);
    assert_ok(trace_job(&j));
    ck_assert(j.report.fallback);
    ck_assert_str_ne(j.report.family, "sweep");
    ck_assert_int_eq(trace.launches, 1);
    finish_job(&j);
}
END_TEST

#endif

void resources_suite(Suite *suite) {
    add_on_each_backend(suite, a_sound_device_needs_no_fallback, JOB_KINDS);
    add_on_each_backend(suite, a_smaller_tile_or_the_generic_kernel_takes_over, COUNT_OF(flaws));
    add_on_each_backend(suite, a_prepared_call_falls_back_without_compiling, 2 * COUNT_OF(flaws));
    add_on_each_backend(suite, every_kind_of_plan_runs_in_small_groups, 2 * JOB_KINDS);
    add_on_each_backend(suite, a_kernel_that_is_too_large_is_built_only_once, 1);
    add_on_each_backend(suite, a_compile_error_is_not_hidden, 1);
    add_on_each_backend(suite, when_no_kernel_fits_the_call_says_so, 2);
#ifdef NNP_HAS_OPENCL
    add_test(suite, what_takes_over_follows_a_half_launched_plan, 1);
    add_test(suite, without_room_for_the_workspace_a_slower_family_takes_over, 1);
#endif
}
