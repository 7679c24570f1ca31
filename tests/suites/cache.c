/* The disk cache. Each test works in a new folder, and each look at the cache is a new context. */
#include "suites.h"

#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

typedef struct path {
    char text[PATH_MAX];
} path;

static path join(const char *folder, const char *name) {
    path joined;
    int length = snprintf(joined.text, sizeof joined.text, "%s/%s", folder, name);
    ck_assert_int_lt(length, (int)sizeof joined.text);
    return joined;
}

static path create_folder(void) {
    path folder = join(test_scratch_dir(), "cache-XXXXXX");
    ck_assert_ptr_nonnull(mkdtemp(folder.text));
    return folder;
}

/* The caller frees the list with globfree(). */
static glob_t list_folder(const char *folder) {
    glob_t entries = {0};
    int status = glob(join(folder, "*").text, 0, NULL, &entries);
    ck_assert(status == 0 || status == GLOB_NOMATCH);
    return entries;
}

static size_t count_entries(const char *folder) {
    glob_t entries = list_folder(folder);
    size_t count = entries.gl_pathc;
    globfree(&entries);
    return count;
}

/* Fails if a hidden file is left, such as a temporary one. */
static void remove_folder(const char *folder) {
    glob_t entries = list_folder(folder);
    for (size_t i = 0; i < entries.gl_pathc; i++)
        ck_assert_int_eq(remove(entries.gl_pathv[i]), 0);
    globfree(&entries);
    ck_assert_int_eq(rmdir(folder), 0);
}

typedef enum origin { COMPILED, LOADED } origin;

static void expect_case(origin expected, const nnpool_options *options, const test_case *c) {
    nnpool_context *ctx = open_sibling(options);
    nnpool_report report = check_case(ctx, c);
    nnpool_close(ctx);
    ck_assert_int_eq(report.kernels_compiled, expected == COMPILED);
    ck_assert_int_eq(report.kernels_loaded, expected == LOADED);
    ck_assert(!report.fallback);
}

static void expect(origin expected, const char *cache_dir) {
    test_case c = make_case(&stem_problem, MAX_FORWARD, CHANNELS_FIRST);
    expect_case(expected, &NNPOOL_OPTIONS(.cache_dir = cache_dir), &c);
}

START_TEST(a_bundle_takes_the_place_of_cache_and_compiler)
{
    path folder = create_folder(), file = join(folder.text, "stem.bundle");
    test_case c = make_case(&stem_problem, MAX_FORWARD, CHANNELS_FIRST);
    nnpool_context *ctx = open_sibling(&NNPOOL_OPTIONS(.for_bundle = 1));
    check_case(ctx, &c);
    assert_ok(nnpool_write_bundle(ctx, file.text));
    nnpool_close(ctx);
    expect_case(LOADED,
                &NNPOOL_OPTIONS(.cache_dir = "", .never_compile = 1, .bundle_path = file.text), &c);
    remove_folder(folder.text);
}
END_TEST

START_TEST(a_kernel_is_compiled_once_and_the_cache_can_be_moved)
{
    path root = create_folder(), parent = join(root.text, "new");
    path first = join(parent.text, "nested"), second = join(root.text, "moved");
    expect(COMPILED, first.text);
    ck_assert_uint_eq(count_entries(first.text), 1);
    expect(LOADED, first.text);
    ck_assert_int_eq(rename(first.text, second.text), 0);
    expect(LOADED, second.text);
    remove_folder(second.text);
    remove_folder(root.text);
}
END_TEST

START_TEST(another_kernel_is_another_entry)
{
    path folder = create_folder();
    nnpool_options options = NNPOOL_OPTIONS(.cache_dir = folder.text);
    const test_case cases[] = {make_case(&stem_problem, MAX_FORWARD, CHANNELS_FIRST),
                               make_case(&stem_problem, AVG_FORWARD, CHANNELS_FIRST),
                               make_case(&stem_problem, MAX_FORWARD, SCRAMBLED)};
    for (int i = 0; i < 2 * COUNT_OF(cases); i++)
        expect_case(i < COUNT_OF(cases) ? COMPILED : LOADED, &options, &cases[i % COUNT_OF(cases)]);
    ck_assert_uint_eq(count_entries(folder.text), COUNT_OF(cases));
    remove_folder(folder.text);
}
END_TEST

START_TEST(the_environment_places_the_cache_or_switches_it_off)
{
    path home = create_folder(), named = join(home.text, "named");
    path dot_cache = join(home.text, ".cache"), in_home = join(dot_cache.text, "nnpool");
    path in_xdg = join(home.text, "nnpool");
    set_test_variable("HOME", home.text);
    set_test_variable("XDG_CACHE_HOME", home.text);

    set_test_variable("NNPOOL_CACHE_DIR", "");
    expect(COMPILED, NULL);
    set_test_variable("NNPOOL_CACHE_DIR", named.text);
    expect(COMPILED, "");
    ck_assert_uint_eq(count_entries(home.text), 0);
    expect(COMPILED, NULL);
    expect(COMPILED, ""); /* off means that nothing is read either */

    ck_assert_int_eq(rename(named.text, in_xdg.text), 0);
    set_test_variable("NNPOOL_CACHE_DIR", NULL);
    expect(LOADED, NULL);

    ck_assert_int_eq(mkdir(dot_cache.text, S_IRWXU), 0);
    ck_assert_int_eq(rename(in_xdg.text, in_home.text), 0);
    set_test_variable("XDG_CACHE_HOME", NULL);
    expect(LOADED, NULL);
    remove_folder(in_home.text);
    remove_folder(dot_cache.text);
    remove_folder(home.text);
}
END_TEST

static void flip_byte(const char *name, long at) {
    FILE *file = fopen(name, "r+b");
    ck_assert_ptr_nonnull(file);
    fseek(file, at, SEEK_SET);
    int byte = fgetc(file);
    fseek(file, at, SEEK_SET);
    fputc(byte ^ 0x10, file);
    ck_assert_int_eq(fclose(file), 0);
}

/* The file is emptied, halved, cut by a byte, or changed at its beginning, middle or end. */
START_TEST(a_damaged_entry_is_compiled_again_and_replaced)
{
    path folder = create_folder();
    expect(COMPILED, folder.text);
    glob_t entries = list_folder(folder.text);
    ck_assert_uint_eq(entries.gl_pathc, 1);
    struct stat file;
    ck_assert_int_eq(stat(entries.gl_pathv[0], &file), 0);
    long at = (file.st_size - 1) * (_i % 3) / 2;
    if (_i < 3)
        ck_assert_int_eq(truncate(entries.gl_pathv[0], at), 0);
    else
        flip_byte(entries.gl_pathv[0], at);
    globfree(&entries);
    expect(COMPILED, folder.text);
    expect(LOADED, folder.text);
    remove_folder(folder.text);
}
END_TEST

START_TEST(a_cache_that_cannot_be_written_does_no_harm)
{
    path folder = create_folder(), file = join(folder.text, "file");
    FILE *in_the_way = fopen(file.text, "w");
    ck_assert_ptr_nonnull(in_the_way);
    fclose(in_the_way);
    expect(COMPILED, join(file.text, "cache").text);
    remove_folder(folder.text);
}
END_TEST

static path plant_file(const char *folder, const char *name, off_t bytes, int days_unused) {
    path file = join(folder, name);
    const int opened = open(file.text, O_WRONLY | O_CREAT, S_IRUSR | S_IWUSR);
    const struct timespec used = {time(NULL) - (time_t)days_unused * 86400, 0};
    ck_assert_int_eq(ftruncate(opened, bytes), 0);
    ck_assert_int_eq(futimens(opened, (struct timespec[]){used, used}), 0);
    close(opened);
    return file;
}

START_TEST(a_full_cache_loses_the_kernels_that_were_used_longest_ago)
{
    const off_t mib = 1 << 20;
    path folder = create_folder();
    expect(COMPILED, folder.text);
    glob_t first = list_folder(folder.text);
    const struct timespec long_ago[] = {{1, 0}, {1, 0}};
    ck_assert_int_eq(utimensat(AT_FDCWD, first.gl_pathv[0], long_ago, 0), 0);
    globfree(&first);
    expect(LOADED, folder.text); /* which makes the oldest the latest */

    path older = plant_file(folder.text, "0123456789abcdef.bin", 10 * mib, 2);
    path newer = plant_file(folder.text, "fedcba9876543210.bin", 10 * mib, 1);
    path foreign = plant_file(folder.text, "weights.bin", 30 * mib, 3);
    set_test_variable("NNPOOL_CACHE_MIB", "20");
    const test_case other = make_case(&stem_problem, AVG_FORWARD, CHANNELS_FIRST);
    expect_case(COMPILED, &NNPOOL_OPTIONS(.cache_dir = folder.text), &other);
    ck_assert_int_ne(access(older.text, F_OK), 0);
    ck_assert_int_eq(access(newer.text, F_OK) | access(foreign.text, F_OK), 0);
    expect(LOADED, folder.text);
    remove_folder(folder.text);

    nnpool_context *ctx;
    set_test_variable("NNPOOL_CACHE_MIB", "2 GB");
    assert_refused(nnpool_open(test_device()->selector, &ctx), NNPOOL_INVALID, "NNPOOL_CACHE_MIB");
}
END_TEST

void cache_suite(void) {
    run_test(a_bundle_takes_the_place_of_cache_and_compiler, 1);
    run_test(a_kernel_is_compiled_once_and_the_cache_can_be_moved, 1);
    run_test(another_kernel_is_another_entry, 1);
    run_test(the_environment_places_the_cache_or_switches_it_off, 1);
    run_test(a_damaged_entry_is_compiled_again_and_replaced, 6);
    run_test(a_full_cache_loses_the_kernels_that_were_used_longest_ago, 1);
    run_test(a_cache_that_cannot_be_written_does_no_harm, 1);
}
