/* Machines that lack a library, a device or a feature, and the choice among their devices. */
#include "rig.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void assert_opens(const char *selector, const char *expected) {
    nnpool_context *ctx = NULL;
    assert_ok(nnpool_open(selector, &ctx));
    ck_assert_str_eq(nnpool_context_device(ctx)->selector, expected);
    nnpool_close(ctx);
}

/* Every way to `backend` gives the reason, and `auto` takes the next best. */
static void assert_absent(const char *reason) {
    nnpool_context *ctx = NULL;
    int not_a_handle = 0;
    assert_refused(nnpool_probe(on_cuda() ? NNPOOL_CUDA : NNPOOL_OPENCL), NNPOOL_NO_DEVICE,
                   on_cuda() ? "CUDA is absent" : "OpenCL is absent", reason);
    assert_refused(nnpool_open(backend, &ctx), NNPOOL_NO_DEVICE, reason);
    assert_refused((on_cuda() ? nnpool_join_cuda : nnpool_join_opencl)(&not_a_handle, NULL, &ctx),
                   NNPOOL_NO_DEVICE, reason);
    ck_assert_ptr_null(ctx);
    setenv("NNPOOL_DEVICE", backend, 1);
    assert_refused(nnpool_open("auto", &ctx), NNPOOL_NO_DEVICE, "NNPOOL_DEVICE", reason);
    unsetenv("NNPOOL_DEVICE");
    assert_opens("auto", fake_backend_count == 1 ? "cpu" : on_cuda() ? "opencl:0" : "cuda:0");
}

START_TEST(without_any_vendor_library_there_is_cpu)
{
    fake.missing = "lib";
    assert_opens("auto", "cpu");
    ck_assert_str_eq(nnpool_device_at(0)->selector, "cpu");
    ck_assert_ptr_null(nnpool_device_at(1));
}
END_TEST

START_TEST(a_selector_that_matches_nothing_lists_what_exists)
{
    static const char *const wishes[] = {"1", "cpu", "no such chip", "-1", "18446744073709551616"};
    char selector[64];
    snprintf(selector, sizeof selector, " %s : %s\t", on_cuda() ? "CUDA" : "OpenCL", wishes[_i]);
    nnpool_context *ctx = NULL;
    assert_refused(nnpool_open(selector, &ctx), NNPOOL_NO_DEVICE, wishes[_i], "cpu (host)",
                   on_cuda() ? "cuda:0 (Fake CUDA GPU 0)" : "opencl:0 (Fake OpenCL GPU)");
    setenv("NNPOOL_DEVICE", selector, 1);
    assert_refused(nnpool_open("auto", &ctx), NNPOOL_NO_DEVICE, "NNPOOL_DEVICE", wishes[_i]);
    ck_assert_ptr_null(ctx);
}
END_TEST

START_TEST(auto_takes_no_qualifier)
{
    nnpool_context *ctx = NULL;
    assert_refused(nnpool_open("auto:0", &ctx), NNPOOL_INVALID, "must be auto, or begin with");
}
END_TEST

START_TEST(the_list_fits_after_a_selector_of_any_length)
{
    static char selector[10000];
    memset(selector, 'x', sizeof selector - 1);
    nnpool_context *ctx = NULL;
    assert_refused(nnpool_open(selector, &ctx), NNPOOL_INVALID, "xxx", "cpu (host)");
}
END_TEST

#ifdef NNP_HAS_OPENCL

static const char *spoil_opencl(int way) {
    switch (way) {
    case 0:
        fake.missing = "libOpenCL";
        return "its ICD loader did not load";
    case 1:
        fake.opencl.platforms = 0;
        return "no platform (driver) is installed";
    case 2:
        fake.opencl.devices = 0;
        return "no platform has a device";
    case 3:
        fake.opencl.lacks_compiler = true;
        return "Fake OpenCL GPU has no compiler";
    case 4:
        fake.opencl.version = "OpenCL 1.1 fake";
        return "older than OpenCL 1.2";
    default:
        fake.opencl.profile = "EMBEDDED_PROFILE";
        return "no 64-bit integers";
    }
}

START_TEST(opencl_says_what_is_missing)
{
    backend = "opencl";
    assert_absent(spoil_opencl(_i));
}
END_TEST

START_TEST(an_empty_platform_is_passed_over_and_a_discrete_gpu_comes_first)
{
    static char extensions[5000], name[2000];
    snprintf(extensions, sizeof extensions, "%4000s", "cles_khr_int64");
    memset(name, 'n', sizeof name - 1);
    fake.missing = "libcuda";
    fake.opencl.platforms = fake.opencl.devices = 2;
    fake.opencl.profile = "EMBEDDED_PROFILE";
    fake.opencl.extensions = extensions;
    fake.opencl.name = name;
    assert_opens("auto", "opencl:1");
    assert_opens("opencl:NOBODY", "opencl:1");
    assert_opens("opencl:nnnn", "opencl:1");
    assert_opens("opencl:0", "opencl:0");
}
END_TEST

START_TEST(a_device_without_f64_refuses_it_alone)
{
    backend = "opencl";
    fake.opencl.lacks_f64 = true;
    job j, doubles;
    open_job(GENERIC_JOB, NULL, &j);
    ck_assert(!nnpool_context_device(j.ctx)->has_f64);
    describe_job(GENERIC_JOB, &doubles);
    doubles.ctx = j.ctx;
    doubles.tensors[FULL].dtype = doubles.tensors[POOLED].dtype = NNPOOL_F64;
    assert_ok(allocate_job(&doubles));
    assert_refused(trace_job(&doubles), NNPOOL_UNSUPPORTED, "f64");
    assert_refused(prepare_job(&doubles, 0), NNPOOL_UNSUPPORTED, "f64");
    ck_assert_int_eq(trace.builds + trace.launches, 0);
    assert_ok(run_job(&j));
    free_job(&doubles);
    finish_job(&j);
}
END_TEST

#endif
#ifdef NNP_HAS_CUDA

static const char *spoil_cuda(int way) {
    enum { NO_DEVICE = 100 };
    switch (way) {
    case 0:
        fake.missing = "libcuda";
        return "its driver did not load";
    case 1:
        fake.cuda.init_error = NO_DEVICE;
        return "cuInit failed with CUDA_ERROR_NO_DEVICE";
    case 2:
        fake.cuda.capabilities[0] = 0;
        return "finds no GPU";
    case 3:
        fake.cuda.driver = 11080;
        return "is for CUDA 11";
    case 4:
        fake.missing = "libnvrtc";
        return "no NVRTC of version 12 to 13";
    case 5:
        setenv("NNPOOL_NVRTC", "nowhere.so", 1);
        return "NNPOOL_NVRTC names did not load";
    case 6:
        setenv("NNPOOL_NVRTC", "libcuda.so.1", 1);
        return "has no function nvrtc";
    case 7:
        fake.cuda.driver = 12040;
        setenv("NNPOOL_NVRTC", "libnvrtc.so.13", 1);
        return "NVRTC is of version 13.0";
    case 8:
        fake.cuda.capabilities[0] = 70;
        fake.missing = "libnvrtc.so.12";
        return "NVRTC 13.0 does not compile for Fake CUDA GPU 0 (sm_70)";
    default:
        fake.cuda.capabilities[0] = 35;
        return "NVRTC 12.0 does not compile for Fake CUDA GPU 0 (sm_35)";
    }
}

START_TEST(cuda_says_what_is_missing)
{
    backend = "cuda";
    assert_absent(spoil_cuda(_i));
}
END_TEST

static const struct {
    int driver, capability;
    const char *missing, *nvrtc, *target;
} pairings[] = {
    {13000, 90, NULL, "NVRTC 13", "sm_90"},
    {12040, 90, NULL, "NVRTC 12", "sm_90"},
    {13000, 70, NULL, "NVRTC 12", "sm_70"},
    {13000, 120, "libnvrtc.so.13", "NVRTC 12", "compute_90"},
    {14000, 150, NULL, "NVRTC 13", "compute_120"},
};

START_TEST(a_gpu_gets_an_nvrtc_and_a_target_that_suit_it)
{
    backend = "cuda";
    fake.cuda.driver = pairings[_i].driver;
    fake.cuda.capabilities[0] = pairings[_i].capability;
    fake.missing = pairings[_i].missing;
    job j;
    open_job(STAGED_JOB, NULL, &j);
    ck_assert_ptr_nonnull(strstr(nnpool_context_device(j.ctx)->driver, pairings[_i].nvrtc));
    assert_ok(trace_job(&j));
    ck_assert_str_eq(trace.target, pairings[_i].target);
    finish_job(&j);
}
END_TEST

START_TEST(gpus_keep_their_numbers_when_one_is_too_old)
{
    fake.cuda.capabilities[0] = 35;
    fake.cuda.capabilities[1] = 90;
    assert_opens("auto", "cuda:1");
    assert_opens("cuda:1", "cuda:1");
    nnpool_context *ctx = NULL;
    assert_refused(nnpool_open("cuda:0", &ctx), NNPOOL_NO_DEVICE, "cuda:1 (Fake CUDA GPU 1)");
}
END_TEST

START_TEST(a_gpu_without_stream_ordered_memory_asks_for_a_workspace)
{
    backend = "cuda";
    fake.cuda.lacks_pools = true;
    job j;
    open_job(TWO_STAGE_JOB, NULL, &j);
    assert_refused(trace_job(&j), NNPOOL_UNSUPPORTED, "needs a workspace");
    ck_assert_int_eq(trace.launches, 0);
    assert_ok(nnpool_workspace_size(j.ctx, j.pass, &j.pool, &j.args, &j.args.workspace_size));
    nnpool_tensor workspace = allocate_bytes(j.ctx, j.args.workspace_size);
    j.args.workspace = workspace.memory;
    assert_ok(trace_job(&j));
    ck_assert_int_eq(trace.launches, 2);
    nnpool_free(j.ctx, &workspace);
    finish_job(&j);
}
END_TEST

#endif

void absence_suite(Suite *suite) {
    add_test(suite, without_any_vendor_library_there_is_cpu, 1);
    add_on_each_backend(suite, a_selector_that_matches_nothing_lists_what_exists, 5);
    add_test(suite, auto_takes_no_qualifier, 1);
    add_test(suite, the_list_fits_after_a_selector_of_any_length, 1);
#ifdef NNP_HAS_OPENCL
    add_test(suite, opencl_says_what_is_missing, 6);
    add_test(suite, an_empty_platform_is_passed_over_and_a_discrete_gpu_comes_first, 1);
    add_test(suite, a_device_without_f64_refuses_it_alone, 1);
#endif
#ifdef NNP_HAS_CUDA
    add_test(suite, cuda_says_what_is_missing, 10);
    add_test(suite, a_gpu_gets_an_nvrtc_and_a_target_that_suit_it, COUNT_OF(pairings));
    add_test(suite, gpus_keep_their_numbers_when_one_is_too_old, 1);
    add_test(suite, a_gpu_without_stream_ordered_memory_asks_for_a_workspace, 1);
#endif
}
