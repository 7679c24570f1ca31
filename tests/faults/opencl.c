/* OpenCL drivers that miscompile, or that have limits of their own. The suite "miscompiles" plants
 * faults in real kernels. */
#include "rig.h"

#include <string.h>

static nnpool_report report_of_new_context(job_kind kind) {
    job j;
    open_job(kind, &NNPOOL_OPTIONS(.cache_dir = test_folder()), &j);
    assert_ok(trace_job(&j));
    finish_job(&j);
    return j.report;
}

START_TEST(a_kernel_is_tested_once_and_its_verdict_is_kept_on_disk)
{
    backend = "opencl";
    fake.flaw = (fake_flaw){"nnpool_slide", .miscompiled = _i};
    const nnpool_report cold = report_of_new_context(STAGED_JOB);
    ck_assert_int_eq(trace.self_tests, 1 + _i);
    ck_assert_int_eq(trace.launches, _i ? 2 : 1);
    ck_assert_int_eq(cold.kernels_tested, _i ? 3 : 1);
    ck_assert_int_eq(cold.miscompiled, _i);
    ck_assert_int_eq(cold.fallback, _i);
    ck_assert_str_eq(cold.family, _i ? "sweep" : "slide-staged");
    const nnpool_report warm = report_of_new_context(STAGED_JOB);
    ck_assert_int_eq(trace.self_tests + warm.kernels_tested + warm.kernels_compiled, 0);
    ck_assert_int_eq(warm.miscompiled, _i);
    ck_assert_str_eq(warm.family, cold.family);
}
END_TEST

START_TEST(a_kernel_whose_test_did_not_end_is_tested_by_the_next_context)
{
    backend = "opencl";
    fake.flaw = (fake_flaw){"nnpool_", .never_launches = true};
    job j;
    open_job(STAGED_JOB, &NNPOOL_OPTIONS(.cache_dir = test_folder()), &j);
    assert_refused(run_job(&j), NNPOOL_DEVICE_ERROR, "CL_OUT_OF_RESOURCES");
    finish_job(&j);
    fake.flaw = (fake_flaw){"nnpool_slide", .miscompiled = true};
    const nnpool_report report = report_of_new_context(STAGED_JOB);
    ck_assert_int_gt(report.kernels_loaded, 0);
    ck_assert(report.miscompiled);
}
END_TEST

START_TEST(no_miscompiled_kernel_runs_for_the_caller)
{
    backend = "opencl";
    fake.flaw = (fake_flaw){"nnpool_", .miscompiled = true};
    job j;
    open_job((job_kind)_i, NULL, &j);
    if (_i != EMPTY_JOB)
        assert_refused(trace_job(&j), NNPOOL_COMPILE_FAILED, "Fake 1.0", "miscompiles");
    ck_assert_int_eq(trace.launches, 0);
    finish_job(&j);
}
END_TEST

START_TEST(under_never_compile_kernels_are_tested_while_preparing)
{
    backend = "opencl";
    fake.flaw = (fake_flaw){"nnpool_slide", .miscompiled = true};
    job j;
    open_job(STAGED_JOB, &NNPOOL_OPTIONS(.never_compile = 1), &j);
    assert_ok(prepare_job(&j, 0));
    ck_assert_int_eq(j.report.kernels_tested, 4); /* the generic one, the slide, and two sweeps */
    for (int items = 0; items < 2; items++) {
        for (int i = FULL; i <= JOB_INDICES; i++)
            j.tensors[i].shape[0] -= items;
        assert_ok(trace_job(&j));
        ck_assert_int_eq(trace.self_tests + trace.builds, 0);
        ck_assert(j.report.miscompiled);
    }
    finish_job(&j);
}
END_TEST

#define GIB(count) ((uint64_t)(count) << 30)

START_TEST(each_driver_gets_the_options_that_it_needs)
{
    static const char long_offsets[] = "-cl-intel-greater-than-4GB-buffer-required";
    static const char kept_stores[] = "-DNNP_LOSES_COPIED_STORES";
    static const char no_scratch[] = "-DNNP_SHUNS_SCRATCH";
    static const struct {
        const char *platform, *driver;
        uint64_t memory_bytes;
        const char *option;
    } drivers[] = {{"Intel(R) OpenCL Graphics", "24.35.30872", GIB(16), long_offsets},
                   {"Intel(R) OpenCL HD Graphics", "22.43", GIB(6), long_offsets},
                   {"Intel(R) OpenCL Graphics", "24.35.30872", GIB(3), NULL},
                   {"rusticl", "22.3.6", GIB(16), NULL},
                   {"rusticl", "25.0.7-2+deb13u1", GIB(16), kept_stores},
                   {"rusticl", "26.2.6-1", GIB(16), no_scratch},
                   {"AMD Accelerated Parallel Processing", "25.0", GIB(16), NULL}};
    backend = "opencl";
    fake.opencl.platform = drivers[_i].platform;
    fake.opencl.driver = drivers[_i].driver;
    fake.opencl.memory_bytes = drivers[_i].memory_bytes;
    report_of_new_context(STAGED_JOB);
    ck_assert_int_eq(strstr(trace.options, long_offsets) != NULL,
                     drivers[_i].option == long_offsets);
    ck_assert_int_eq(strstr(trace.options, kept_stores) != NULL, drivers[_i].option == kept_stores);
    ck_assert_int_eq(strstr(trace.options, no_scratch) != NULL, drivers[_i].option == no_scratch);
    /* The fake device is not known to have an fma(). */
    ck_assert_int_eq(strstr(trace.options, "-DNNP_LACKS_FMA") != NULL,
                     drivers[_i].option == no_scratch);
}
END_TEST

START_TEST(no_buffer_is_larger_than_the_device_allows)
{
    fake.opencl.platform = _i ? "NVIDIA CUDA" : "Fake";
    nnpool_context *ctx = NULL;
    assert_ok(nnpool_open("opencl", &ctx));
    const int64_t most = (int64_t)fake.opencl.memory_bytes / (_i ? 1 : 4);
    nnpool_tensor bytes = NNPOOL_TENSOR(.dtype = NNPOOL_U8, .rank = 1, .shape = {most + 1});
    assert_refused(nnpool_alloc(ctx, &bytes, NNPOOL_CHANNELS_FIRST), NNPOOL_OUT_OF_MEMORY,
                   "in one buffer");
    bytes.shape[0] = most;
    assert_ok(nnpool_alloc(ctx, &bytes, NNPOOL_CHANNELS_FIRST));
    nnpool_free(ctx, &bytes);
    nnpool_close(ctx);
}
END_TEST

void opencl_suite(Suite *suite) {
    add_test(suite, a_kernel_is_tested_once_and_its_verdict_is_kept_on_disk, 2);
    add_test(suite, a_kernel_whose_test_did_not_end_is_tested_by_the_next_context, 1);
    add_test(suite, no_miscompiled_kernel_runs_for_the_caller, JOB_KINDS);
    add_test(suite, under_never_compile_kernels_are_tested_while_preparing, 1);
    add_test(suite, each_driver_gets_the_options_that_it_needs, 7);
    add_test(suite, no_buffer_is_larger_than_the_device_allows, 2);
}
