/* What Windows does its own way: the cache's files, and threads. */
#include "suites.h"

#include <stdio.h>
#include <stdlib.h>

#define WIN32_LEAN_AND_MEAN
#define NOGDI
#include <windows.h>

typedef struct path {
    char text[2 * MAX_PATH];
} path;

static path join(const char *folder, const char *name) {
    path joined;
    const int length = snprintf(joined.text, sizeof joined.text, "%s\\%s", folder, name);
    ck_assert_int_lt(length, (int)sizeof joined.text);
    return joined;
}

static path new_folder_name(void) {
    static int number;
    char name[64];
    snprintf(name, sizeof name, "a user %lu-%lu-%d", GetCurrentProcessId(), GetTickCount(),
             number++);
    return join(test_scratch_dir(), name);
}

static bool exists(path file) {
    return GetFileAttributesA(file.text) != INVALID_FILE_ATTRIBUTES;
}

static nnpool_report pool_with(const char *cache_dir) {
    const test_case c = make_case(&stem_problem, MAX_FORWARD, CHANNELS_FIRST);
    nnpool_context *ctx = open_sibling(&NNPOOL_OPTIONS(.cache_dir = cache_dir));
    const nnpool_report report = check_case(ctx, &c);
    nnpool_close(ctx);
    return report;
}

START_TEST(the_cache_is_in_the_local_application_data)
{
    const path local = new_folder_name();
    set_test_variable("NNPOOL_CACHE_DIR", NULL);
    set_test_variable("LOCALAPPDATA", local.text);
    ck_assert_int_eq(pool_with(NULL).kernels_compiled, 1);
    ck_assert_int_eq(pool_with(NULL).kernels_loaded, 1);
    ck_assert_int_eq(pool_with(join(local.text, "nnpool\\cache").text).kernels_loaded, 1);
}
END_TEST

static path write_old_mebibyte(const char *folder, const char *name) {
    const path made = join(folder, name);
    HANDLE file = CreateFileA(made.text, GENERIC_WRITE, 0, NULL, CREATE_NEW, 0, NULL);
    SetFilePointer(file, 1 << 20, NULL, FILE_BEGIN);
    ck_assert(SetEndOfFile(file));
    const FILETIME in_2011 = {0, 30150000};
    ck_assert(SetFileTime(file, NULL, NULL, &in_2011) && CloseHandle(file));
    return made;
}

START_TEST(a_full_cache_loses_old_kernels_and_nothing_else)
{
    const path folder = new_folder_name();
    ck_assert(CreateDirectoryA(folder.text, NULL));
    const path kernel = write_old_mebibyte(folder.text, "0123456789abcdef.bin");
    const path stranger = write_old_mebibyte(folder.text, "holiday.bin");
    set_test_variable("NNPOOL_CACHE_MIB", "1");
    ck_assert_int_eq(pool_with(folder.text).kernels_compiled, 1);
    ck_assert(!exists(kernel) && exists(stranger));
    ck_assert_int_eq(pool_with(folder.text).kernels_loaded, 1);
}
END_TEST

enum { CALLERS = 3, SIDE = 512, CALLS = 20 };

/* Gives the number of wrong results, since Check cannot fail on another thread. */
static DWORD WINAPI count_wrong_maxima(void *ctx) {
    const nnpool_desc pool = NNPOOL_DESC(.op = NNPOOL_MAX, .dims = 1, .kernel = {2});
    nnpool_tensor x = NNPOOL_TENSOR(.dtype = NNPOOL_F32, .rank = 2, .shape = {SIDE, SIDE}), y = x;
    y.shape[1] /= 2;
    float *values = allocate((size_t)SIDE * SIDE, sizeof *values);
    DWORD wrong = nnpool_alloc(ctx, &x, NNPOOL_CHANNELS_FIRST) != NNPOOL_OK ||
                  nnpool_alloc(ctx, &y, NNPOOL_CHANNELS_FIRST) != NNPOOL_OK;
    for (int call = 0; call < CALLS && !wrong; call++) {
        for (int i = 0; i < SIDE * SIDE; i++)
            values[i] = (float)(i + call);
        wrong = nnpool_upload(ctx, &x, values) != NNPOOL_OK ||
                nnpool_forward(ctx, &pool, &NNPOOL_ARGS(.x = &x, .y = &y)) != NNPOOL_OK ||
                nnpool_download(ctx, &y, values) != NNPOOL_OK;
        for (int i = 0; i < SIDE * SIDE / 2; i++)
            wrong += values[i] != (float)(2 * i + 1 + call);
    }
    nnpool_free(ctx, &x);
    nnpool_free(ctx, &y);
    free(values);
    return wrong;
}

/* The second round finds cpu's workers retired. */
START_TEST(threads_share_a_cold_context)
{
    nnpool_context *ctx = open_sibling(&NNPOOL_OPTIONS(.cache_dir = "", .cpu_threads = 4));
    for (int round = 0; round < 2; round++) {
        Sleep(1500 * round);
        HANDLE threads[CALLERS];
        for (int i = 0; i < CALLERS; i++)
            threads[i] = CreateThread(NULL, 0, count_wrong_maxima, ctx, 0, NULL);
        WaitForMultipleObjects(CALLERS, threads, TRUE, INFINITE);
        for (int i = 0; i < CALLERS; i++) {
            DWORD wrong = 1;
            ck_assert(GetExitCodeThread(threads[i], &wrong) && CloseHandle(threads[i]));
            ck_assert_uint_eq(wrong, 0);
        }
    }
    nnpool_close(ctx);
}
END_TEST

void win32_suite(void) {
    run_test(threads_share_a_cold_context, 1);
    if (test_device()->backend == NNPOOL_CPU)
        return;
    run_test(the_cache_is_in_the_local_application_data, 1);
    run_test(a_full_cache_loses_old_kernels_and_nothing_else, 1);
}
