/* The disk cache when files, disks, users and other processes are against it. The suite "cache"
 * damages real binaries. */
#include "rig.h"

#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

enum { NOBODY = 65534 };

typedef enum origin { COMPILED, LOADED } origin;

/* Every use is by a new context. */
static nnpool_report use(const char *folder, job_kind kind) {
    job j;
    open_job(kind, &NNPOOL_OPTIONS(.cache_dir = folder), &j);
    assert_ok(trace_job(&j));
    finish_job(&j);
    return j.report;
}

/* Whatever its origin, the kernel must be the same. */
static void expect(origin expected) {
    static uint64_t digest;
    const nnpool_report report = use(test_folder(), STAGED_JOB);
    ck_assert_int_eq(report.kernels_compiled, expected == COMPILED);
    ck_assert_int_eq(report.kernels_loaded, expected == LOADED);
    ck_assert(!digest || digest == trace.digest);
    digest = trace.digest;
}

/* Counts what a pattern within the test's folder matches, and gives the first if asked. */
static size_t find(const char *within, char first[PATH_MAX]) {
    char pattern[PATH_MAX];
    glob_t found = {0};
    snprintf(pattern, sizeof pattern, "%s/%s", test_folder(), within);
    glob(pattern, 0, NULL, &found);
    const size_t count = found.gl_pathc;
    if (first && count)
        snprintf(first, PATH_MAX, "%s", found.gl_pathv[0]);
    globfree(&found);
    return count;
}

static void fill_cache(char entry[PATH_MAX]) {
    expect(COMPILED);
    ck_assert_uint_eq(find("*", entry), 1);
}

static void expect_replacement(void) {
    expect(COMPILED);
    expect(LOADED);
}

static struct stat status_of(const char *path) {
    struct stat status;
    ck_assert_int_eq(stat(path, &status), 0);
    return status;
}

START_TEST(an_entry_damaged_anywhere_is_replaced)
{
    enum { PLACES = 24 };
    char entry[PATH_MAX];
    fill_cache(entry);
    const off_t size = status_of(entry).st_size;
    for (off_t i = 0; i < PLACES; i++) {
        const off_t near_an_end = i % 2 ? 2 * i : size - 1 - i;
        const off_t at = i < PLACES / 2 ? near_an_end : size / PLACES * (2 * i - PLACES);
        ck_assert_int_eq(truncate(entry, at), 0);
        expect_replacement();
        const int file = open(entry, O_RDWR);
        unsigned char byte = 0;
        ck_assert_int_eq(pread(file, &byte, 1, at), 1);
        byte ^= 1U << i % 8;
        ck_assert_int_eq(pwrite(file, &byte, 1, at), 1);
        close(file);
        expect_replacement();
    }
    ck_assert_int_eq(truncate(entry, size + 1), 0);
    expect_replacement();
    ck_assert_int_eq(truncate(entry, 1 << 30), 0);
    expect_replacement();
}
END_TEST

/* As if two keys had one hash. */
START_TEST(the_entry_of_another_kernel_is_replaced)
{
    char entry[PATH_MAX], other[PATH_MAX];
    fill_cache(entry);
    ck_assert_int_eq(remove(entry), 0);
    use(test_folder(), ACCUMULATE_JOB);
    ck_assert_uint_eq(find("*", other), 1);
    ck_assert_int_eq(rename(other, entry), 0);
    expect_replacement();
}
END_TEST

START_TEST(a_binary_that_the_driver_no_longer_takes_is_replaced)
{
    expect(COMPILED);
    fake.binary_format++;
    expect_replacement();
    ck_assert_uint_eq(find("*", NULL), 1);
}
END_TEST

static bool compiles_after_update(long update) {
    fake.opencl.driver = update == 1 ? "1.1" : fake.opencl.driver;
    fake.opencl.name = update == 2 ? "Another GPU" : fake.opencl.name;
    fake.opencl.version = update == 3 ? "OpenCL 3.0 fake" : fake.opencl.version;
    fake.cuda.driver += update == 1 ? 10 : 0;
    fake.cuda.capabilities[0] = update == 2 ? 100 : 90;
    fake.missing = update == 3 ? "libnvrtc.so.13" : NULL;
    return use(test_folder(), STAGED_JOB).kernels_compiled == 1;
}

START_TEST(another_driver_device_or_compiler_has_entries_of_its_own)
{
    enum { UPDATES = 4 };
    test_folder();
    for (int i = 0; i < 2 * UPDATES; i++)
        ck_assert_int_eq(await_child(start_child(compiles_after_update, i % UPDATES)), i < UPDATES);
}
END_TEST

START_TEST(what_is_not_a_file_is_not_read)
{
    char entry[PATH_MAX];
    fill_cache(entry);
    ck_assert_int_eq(remove(entry), 0);
    ck_assert_int_eq(mkfifo(entry, S_IRWXU), 0);
    expect_replacement();
    ck_assert_int_eq(remove(entry), 0);
    ck_assert_int_eq(mkdir(entry, S_IRWXU), 0);
    expect(COMPILED);
    expect(COMPILED);
    ck_assert_uint_eq(find("*", NULL), 1);
}
END_TEST

START_TEST(a_link_in_the_place_of_an_entry_is_not_written_through)
{
    char entry[PATH_MAX], target[PATH_MAX + 8];
    fill_cache(entry);
    snprintf(target, sizeof target, "%s.other", entry);
    ck_assert_int_eq(rename(entry, target), 0);
    ck_assert_int_eq(truncate(target, 5), 0);
    ck_assert_int_eq(symlink(target, entry), 0);
    expect_replacement();
    ck_assert_int_eq(status_of(target).st_size, 5);
}
END_TEST

START_TEST(a_full_disk_leaves_no_file)
{
    disk_room = 100L * _i;
    expect(COMPILED);
    ck_assert_uint_eq(find("*", NULL), 0);
    disk_room = -1;
    expect_replacement();
}
END_TEST

/* Check writes to a file too, so nothing is asserted under the limit. */
START_TEST(a_limit_on_the_size_of_files_raises_no_signal)
{
    job j;
    open_job(STAGED_JOB, &NNPOOL_OPTIONS(.cache_dir = test_folder()), &j);
    struct rlimit before;
    ck_assert_int_eq(getrlimit(RLIMIT_FSIZE, &before), 0);
    const int error = setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, before.rlim_max});
    const nnpool_status status = run_job(&j);
    setrlimit(RLIMIT_FSIZE, &before);
    ck_assert_int_eq(error, 0);
    assert_ok(status);
    ck_assert_uint_eq(find("*", NULL), 0);
    finish_job(&j);
}
END_TEST

static bool use_read_only_cache(long unused) {
    (void)unused;
    nnpool_device_at(SIZE_MAX); /* the fakes may lie where only this user can read them */
    if (geteuid() == 0) {       /* root could write all the same */
        ck_assert_int_eq(chown(test_folder(), NOBODY, NOBODY), 0);
        ck_assert_int_eq(setuid(NOBODY), 0);
    }
    expect(COMPILED);
    ck_assert_int_eq(chmod(test_folder(), S_IRUSR | S_IXUSR), 0);
    expect(LOADED);
    for (int i = 0; i < 2; i++)
        ck_assert_int_eq(use(test_folder(), GENERIC_JOB).kernels_compiled, 1);
    ck_assert_int_eq(chmod(test_folder(), S_IRWXU), 0);
    return find("*", NULL) == 1;
}

START_TEST(a_read_only_cache_is_read)
{
    test_folder();
    ck_assert(await_child(start_child(use_read_only_cache, 0)));
}
END_TEST

START_TEST(files_and_folders_are_private_whatever_the_umask)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/outer/inner", test_folder());
    umask(0);
    use(path, STAGED_JOB);
    static const char *const made[] = {"*", "*/*", "*/*/*"};
    for (int i = 0; i < COUNT_OF(made); i++) {
        ck_assert_uint_eq(find(made[i], path), 1);
        ck_assert_uint_eq(status_of(path).st_mode & (S_IRWXG | S_IRWXO), 0);
    }
}
END_TEST

/* A binary is code, and its checksum is easy to forge. Only root can give a file away. */
START_TEST(an_entry_that_another_user_could_have_written_is_not_loaded)
{
    char entry[PATH_MAX];
    fill_cache(entry);
    ck_assert_int_eq(chmod(entry, S_IRWXU | S_IWGRP), 0);
    expect_replacement();
    ck_assert_int_eq(chmod(entry, S_IRWXU | S_IWOTH), 0);
    expect_replacement();
    if (geteuid() == 0) {
        ck_assert_int_eq(chown(entry, NOBODY, NOBODY), 0);
        expect_replacement();
    }
}
END_TEST

START_TEST(a_relative_xdg_cache_home_is_ignored)
{
    ck_assert_int_eq(chdir(test_folder()), 0);
    unsetenv("NNPOOL_CACHE_DIR");
    unsetenv("HOME");
    setenv("XDG_CACHE_HOME", "relative", 1);
    use(NULL, STAGED_JOB);
    ck_assert_uint_eq(find("*", NULL), 0);
}
END_TEST

/* Half of the processes take the others' binaries for stale, so that entries keep being replaced
 * under those that read them. */
static bool race_for_the_cache(long number) {
    enum { ROUNDS = 4 };
    fake.binary_format = (int)number % 2;
    bool same = true;
    for (int i = 0; i < ROUNDS * JOB_KINDS; i++) {
        use("", (job_kind)(i % JOB_KINDS));
        const uint64_t digest = trace.digest;
        use(test_folder(), (job_kind)(i % JOB_KINDS));
        same = same && trace.digest == digest;
    }
    return same;
}

START_TEST(processes_write_one_cache_at_once)
{
    enum { PROCESSES = 8 };
    pid_t children[PROCESSES];
    test_folder();
    for (int i = 0; i < PROCESSES; i++)
        children[i] = start_child(race_for_the_cache, i);
    for (int i = 0; i < PROCESSES; i++)
        ck_assert(await_child(children[i]));
    ck_assert_uint_eq(find("*", NULL), find("*.bin", NULL));
    for (int i = 0; i < 2 * JOB_KINDS; i++) {
        const nnpool_report report = use(test_folder(), (job_kind)(i % JOB_KINDS));
        ck_assert(i < JOB_KINDS || report.kernels_compiled == 0);
    }
}
END_TEST

void disk_suite(Suite *suite) {
    add_on_each_backend(suite, an_entry_damaged_anywhere_is_replaced, 1);
    add_on_each_backend(suite, the_entry_of_another_kernel_is_replaced, 1);
    add_on_each_backend(suite, a_binary_that_the_driver_no_longer_takes_is_replaced, 1);
    add_on_each_backend(suite, another_driver_device_or_compiler_has_entries_of_its_own, 1);
    add_on_each_backend(suite, what_is_not_a_file_is_not_read, 1);
    add_on_each_backend(suite, a_link_in_the_place_of_an_entry_is_not_written_through, 1);
    add_on_each_backend(suite, a_full_disk_leaves_no_file, 2);
    add_on_each_backend(suite, a_limit_on_the_size_of_files_raises_no_signal, 1);
    add_on_each_backend(suite, a_read_only_cache_is_read, 1);
    add_on_each_backend(suite, files_and_folders_are_private_whatever_the_umask, 1);
    add_on_each_backend(suite, an_entry_that_another_user_could_have_written_is_not_loaded, 1);
    add_on_each_backend(suite, a_relative_xdg_cache_home_is_ignored, 1);
    add_on_each_backend(suite, processes_write_one_cache_at_once, 1);
}
