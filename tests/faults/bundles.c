/* Bundles from one machine on another. A process looks for devices only once, so children write
 * them. */
#include "rig.h"

#include "base/hash.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *bundle_path(long number) {
    static char paths[2][PATH_MAX + 16];
    snprintf(paths[number % 2], sizeof *paths, "%s/%ld.bundle", test_folder(), number);
    return paths[number % 2];
}

static void prepare_and_write(nnpool_context *ctx, job_kind kinds, unsigned flags, long number) {
    for (job_kind kind = 0; kind < kinds; kind++) {
        job j;
        describe_job(kind, &j);
        j.ctx = ctx;
        for (int i = 0; i < JOB_TENSORS; i++)
            if (j.tensors[i].rank)
                assert_ok(nnpool_make_dense(&j.tensors[i], j.layouts[i]));
        assert_ok(prepare_job(&j, flags));
    }
    assert_ok(nnpool_write_bundle(ctx, bundle_path(number)));
    nnpool_close(ctx);
}

static bool write_on_the_device(long kinds) {
    nnpool_context *ctx;
    assert_ok(
        nnpool_open_with(backend, &NNPOOL_OPTIONS(.for_bundle = 1, .max_group_size = 64), &ctx));
    prepare_and_write(ctx, (job_kind)kinds, 0, 0);
    return fake_live_objects() == 0;
}

static void write_in_a_child(child_work *writer, long argument) {
    test_folder();
    ck_assert(await_child(start_child(writer, argument)));
}

typedef struct contents {
    char *bytes;
    size_t size;
} contents;

/* Appends a file, at an odd address. */
static void read_bundle(long number, contents *all) {
    enum { ROOM = 1 << 20 };
    all->bytes = all->bytes ? all->bytes : (char *)allocate(ROOM + 1, 1) + 1;
    FILE *file = fopen(bundle_path(number), "rb");
    ck_assert_ptr_nonnull(file);
    all->size += fread(all->bytes + all->size, 1, ROOM - all->size, file);
    fclose(file);
}

static void assert_runs_without_compiling(job_kind kind, const nnpool_options *options) {
    job j;
    open_job(kind, options, &j);
    assert_ok(trace_job(&j));
    ck_assert_int_eq(trace.builds + trace.self_tests + j.report.kernels_compiled, 0);
    ck_assert(!j.report.fallback && (j.report.kernels_loaded > 0) == (kind != EMPTY_JOB));
    finish_job(&j);
}

START_TEST(every_kind_of_plan_runs_as_it_was_planned)
{
    write_in_a_child(write_on_the_device, JOB_KINDS);
    fake.missing = "libnvrtc";
    for (job_kind kind = 0; kind < JOB_KINDS; kind++) {
        assert_runs_without_compiling(
            kind, &NNPOOL_OPTIONS(.bundle_path = bundle_path(0), .never_compile = _i));
        ck_assert_uint_le(trace.largest_group, 64);
    }
}
END_TEST

START_TEST(any_user_reads_it)
{
    enum { NOBODY = 65534 };
    umask(022);
    write_in_a_child(write_on_the_device, 1);
    struct stat status;
    ck_assert_int_eq(stat(bundle_path(0), &status), 0);
    ck_assert_int_eq(status.st_mode & 0777, 0644);
    ck_assert(geteuid() != 0 || chown(bundle_path(0), NOBODY, NOBODY) == 0);
    assert_runs_without_compiling(STAGED_JOB, &NNPOOL_OPTIONS(.bundle_path = bundle_path(0)));
}
END_TEST

START_TEST(what_it_lacks_is_compiled)
{
    write_in_a_child(write_on_the_device, 1);
    job j;
    open_job(ACCUMULATE_JOB, &NNPOOL_OPTIONS(.bundle_path = bundle_path(0), .for_bundle = 1), &j);
    ck_assert_str_eq(nnpool_context_profile(j.ctx), "bundle");
    assert_ok(trace_job(&j));
    ck_assert(j.report.kernels_compiled == 1 && !j.report.fallback);
    free_job(&j);
    prepare_and_write(j.ctx, 1, 0, 1);
    assert_runs_without_compiling(STAGED_JOB, &NNPOOL_OPTIONS(.bundle_path = bundle_path(1)));
    assert_runs_without_compiling(ACCUMULATE_JOB, &NNPOOL_OPTIONS(.bundle_path = bundle_path(1)));
}
END_TEST

static nnpool_status open_bytes(const void *bytes, size_t size) {
    nnpool_context *ctx;
    const nnpool_status status =
        nnpool_open_with(backend, &NNPOOL_OPTIONS(.bundle = bytes, .bundle_size = size), &ctx);
    nnpool_close(ctx);
    return status;
}

START_TEST(no_damage_goes_unnoticed)
{
    write_in_a_child(write_on_the_device, 1);
    contents all = {0};
    read_bundle(0, &all);
    assert_ok(open_bytes(all.bytes, all.size));
    for (size_t at = 1; at < all.size; at++) {
        assert_refused(open_bytes(all.bytes, at), NNPOOL_INVALID,
                       at < 15 ? "no bundle" : "cut short");
        all.bytes[at] ^= 0x10;
        ck_assert_msg(at == 15 || open_bytes(all.bytes, all.size) != NNPOOL_OK, "byte %zu", at);
        all.bytes[at] ^= 0x10;
    }
    free(all.bytes - 1);
}
END_TEST

/* The places are those of docs/bundles.md. */
START_TEST(another_version_is_named)
{
    enum { CHECKSUM = 32, FINGERPRINT = 40, VERSION = 48 };
    write_in_a_child(write_on_the_device, 1);
    contents all = {0};
    read_bundle(0, &all);
    all.bytes[_i ? FINGERPRINT : VERSION] ^= 7;
    const uint64_t checksum = nnp_hash(all.bytes + FINGERPRINT, all.size - FINGERPRINT);
    memcpy(all.bytes + CHECKSUM, &checksum, sizeof checksum);
    char theirs[64];
    snprintf(theirs, sizeof theirs, "for %snnpool %s", _i ? "another build of " : "",
             all.bytes + VERSION);
    assert_refused(open_bytes(all.bytes, all.size), NNPOOL_UNSUPPORTED, theirs,
                   "This is nnpool " NNPOOL_VERSION);
    free(all.bytes - 1);
}
END_TEST

START_TEST(another_device_is_named)
{
    write_in_a_child(write_on_the_device, 1);
    fake.cuda.capabilities[0] = 80;
    fake.opencl.driver = "9.9";
    nnpool_context *ctx;
    assert_refused(nnpool_open_with(backend, &NNPOOL_OPTIONS(.bundle_path = bundle_path(0)), &ctx),
                   NNPOOL_UNSUPPORTED, on_cuda() ? "CUDA sm_90. This" : "on OpenCL",
                   on_cuda() ? "CUDA sm_80, which" : "9.9");
}
END_TEST

START_TEST(a_driver_that_refuses_a_kernel_is_named)
{
    write_in_a_child(write_on_the_device, 1);
    fake.binary_format++;
    job j;
    open_job(STAGED_JOB, &NNPOOL_OPTIONS(.bundle_path = bundle_path(0)), &j);
    ck_assert_int_ne(run_job(&j), NNPOOL_OK);
    ck_assert_ptr_nonnull(strstr(nnpool_last_error(), "does not load on"));
    finish_job(&j);
}
END_TEST

START_TEST(mistakes_are_named)
{
    const struct {
        nnpool_options options;
        const char *phrase;
    } mistakes[] = {
        {NNPOOL_OPTIONS(.bundle_path = "absent.bundle"), "absent.bundle"},
        {NNPOOL_OPTIONS(.bundle_path = test_folder()), "cannot read"},
        {NNPOOL_OPTIONS(.bundle_path = "/dev/null"), "no bundle"},
        {NNPOOL_OPTIONS(.bundle = "x"), "bundle_size = 0"},
        {NNPOOL_OPTIONS(.bundle_path = "x", .bundle = "x", .bundle_size = 1), "not both"},
        {NNPOOL_OPTIONS(.profile = "amd", .bundle_path = "x"), "context that writes"}};
    nnpool_context *ctx;
    for (int i = 0; i < COUNT_OF(mistakes); i++)
        assert_refused(nnpool_open_with(backend, &mistakes[i].options, &ctx), NNPOOL_INVALID,
                       mistakes[i].phrase);
    job j;
    open_job(STAGED_JOB, &NNPOOL_OPTIONS(.for_bundle = _i), &j);
    assert_refused(nnpool_write_bundle(j.ctx, bundle_path(0)), NNPOOL_INVALID,
                   _i ? "no kernels" : "for_bundle");
    assert_ok(run_job(&j));
    assert_refused(nnpool_write_bundle(j.ctx, test_folder()), NNPOOL_INVALID,
                   _i ? "not a plain file" : "for_bundle");
    finish_job(&j);
}
END_TEST

#ifdef NNP_HAS_OPENCL
static bool write_with_a_miscompile(long unused) {
    fake.flaw = (fake_flaw){.entry = "nnpool_slide", .miscompiled = true};
    return write_on_the_device(1 + unused);
}

START_TEST(a_verdict_travels_with_its_kernel)
{
    backend = "opencl";
    write_in_a_child(write_with_a_miscompile, 0);
    job j;
    open_job(STAGED_JOB, &NNPOOL_OPTIONS(.bundle_path = bundle_path(0)), &j);
    assert_ok(trace_job(&j));
    ck_assert(j.report.miscompiled && j.report.kernels_compiled + j.report.kernels_tested == 0);
    finish_job(&j);
}
END_TEST
#endif

#ifdef NNP_HAS_CUDA
static bool write_without_a_gpu(long capability) {
    char name[16];
    snprintf(name, sizeof name, "sm_%ld", capability);
    fake.missing = "libcuda";
    nnpool_context *ctx;
    assert_ok(nnpool_open_architecture(name, 0, NULL, &ctx));
    prepare_and_write(ctx, JOB_KINDS, 0, capability);
    return fake_live_objects() == 0;
}

START_TEST(joined_bundles_serve_each_architecture_without_nvrtc)
{
    static const int capabilities[] = {80, 90, 120};
    contents all = {0};
    for (int i = 0; i < COUNT_OF(capabilities); i++) {
        write_in_a_child(write_without_a_gpu, capabilities[i]);
        read_bundle(capabilities[i], &all);
    }
    fake.missing = "libnvrtc";
    fake.cuda.capabilities[0] = capabilities[_i];
    backend = "auto";
    const nnpool_options options = NNPOOL_OPTIONS(.bundle = all.bytes, .bundle_size = all.size);
    for (job_kind kind = 0; kind < JOB_KINDS; kind++)
        assert_runs_without_compiling(kind, &options);
    ck_assert_int_eq(strtol(trace.target + strlen("sm_"), NULL, 10), capabilities[_i]);

    nnpool_context *owner, *guest;
    assert_ok(nnpool_open_with("cuda", &options, &owner));
    assert_ok(nnpool_join_cuda(nnpool_native_context(owner), &options, &guest));
    nnpool_close(guest);
    assert_refused(nnpool_join_cuda(nnpool_native_context(owner), NULL, &guest), NNPOOL_NO_DEVICE,
                   "no NVRTC");
    nnpool_close(owner);
    free(all.bytes - 1);
}
END_TEST

START_TEST(without_nvrtc_other_calls_fall_back_or_are_refused)
{
    backend = "cuda";
    write_in_a_child(write_on_the_device, 1);
    fake.missing = "libnvrtc";
    job j;
    open_job(STAGED_JOB, &NNPOOL_OPTIONS(.bundle_path = bundle_path(0)), &j);
    assert_ok(prepare_job(&j, NNPOOL_PREPARE_FIXED_SHAPE));
    ck_assert(!j.report.fixed_shape && !strcmp(j.report.family, "slide-staged"));
    j.pool.kernel[0] = 2;
    j.pool.pad_begin[0] = 0;
    assert_ok(run_job(&j));
    ck_assert(j.report.fallback && !strcmp(j.report.family, "generic"));
    j.pool.op = NNPOOL_MIN;
    assert_refused(run_job(&j), NNPOOL_INVALID, "no compiler", "bundle has no kernel");
    finish_job(&j);
}
END_TEST

START_TEST(a_fixed_shape_can_be_bundled)
{
    backend = "cuda";
    nnpool_context *ctx;
    assert_ok(nnpool_open_architecture("sm_90", 7, NULL, &ctx));
    ck_assert_int_eq(nnpool_context_device(ctx)->compute_units, 7);
    prepare_and_write(ctx, 1, NNPOOL_PREPARE_FIXED_SHAPE, 0);
    job j;
    open_job(STAGED_JOB, &NNPOOL_OPTIONS(.bundle_path = bundle_path(0)), &j);
    assert_ok(prepare_job(&j, NNPOOL_PREPARE_FIXED_SHAPE));
    ck_assert(j.report.fixed_shape && j.report.kernels_compiled == 0);
    finish_job(&j);
}
END_TEST

START_TEST(an_architecture_only_prepares)
{
    nnpool_context *ctx;
    assert_refused(nnpool_open_architecture("hopper", 0, NULL, &ctx), NNPOOL_INVALID, "sm_90");
    assert_refused(nnpool_open_architecture("sm_91", 0, NULL, &ctx), NNPOOL_UNSUPPORTED, "sm_91");
    assert_refused(nnpool_open_architecture("sm_90", -1, NULL, &ctx), NNPOOL_INVALID,
                   "multiprocessors = -1");
    assert_ok(nnpool_open_architecture("sm_90", 0, NULL, &ctx));
    job j;
    assert_refused(start_job(ctx, STAGED_JOB, &j), NNPOOL_NO_DEVICE, "has no GPU");
    float host[1];
    nnpool_tensor one = NNPOOL_TENSOR(.dtype = NNPOOL_F32, .rank = 1, .shape = {1}, .memory = host);
    assert_refused(nnpool_upload(ctx, &one, host), NNPOOL_NO_DEVICE, "has no GPU");
    one.shape[0] = 0;
    assert_ok(nnpool_download(ctx, &one, host));
    nnpool_close(ctx);
}
END_TEST

START_TEST(a_failed_write_leaves_the_earlier_bundle_whole)
{
    backend = "cuda";
    write_in_a_child(write_on_the_device, 1);
    job j;
    open_job(STAGED_JOB, &NNPOOL_OPTIONS(.for_bundle = 1), &j);
    assert_ok(run_job(&j));

    struct rlimit before;
    ck_assert_int_eq(getrlimit(RLIMIT_FSIZE, &before), 0);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, before.rlim_max});
    const nnpool_status status = nnpool_write_bundle(j.ctx, bundle_path(0));
    setrlimit(RLIMIT_FSIZE, &before);
    assert_refused(status, NNPOOL_INVALID, "cannot write", "too large");
    finish_job(&j);
    assert_runs_without_compiling(STAGED_JOB, &NNPOOL_OPTIONS(.bundle_path = bundle_path(0)));
}
END_TEST
#endif

void bundles_suite(Suite *suite) {
    add_on_each_backend(suite, every_kind_of_plan_runs_as_it_was_planned, 2);
    add_on_each_backend(suite, any_user_reads_it, 1);
    add_on_each_backend(suite, what_it_lacks_is_compiled, 1);
    add_on_each_backend(suite, no_damage_goes_unnoticed, 1);
    add_on_each_backend(suite, another_version_is_named, 2);
    add_on_each_backend(suite, another_device_is_named, 1);
    add_on_each_backend(suite, a_driver_that_refuses_a_kernel_is_named, 1);
    add_on_each_backend(suite, mistakes_are_named, 2);
#ifdef NNP_HAS_OPENCL
    add_test(suite, a_verdict_travels_with_its_kernel, 1);
#endif
#ifdef NNP_HAS_CUDA
    add_test(suite, joined_bundles_serve_each_architecture_without_nvrtc, 3);
    add_test(suite, without_nvrtc_other_calls_fall_back_or_are_refused, 1);
    add_test(suite, a_fixed_shape_can_be_bundled, 1);
    add_test(suite, an_architecture_only_prepares, 1);
    add_test(suite, a_failed_write_leaves_the_earlier_bundle_whole, 1);
#endif
}
