#include "rig.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char *const fake_backends[] = {
#ifdef NNP_HAS_CUDA
    "cuda",
#endif
#ifdef NNP_HAS_OPENCL
    "opencl",
#endif
};
const int fake_backend_count = COUNT_OF(fake_backends);

const char *backend;
static char folder[PATH_MAX];

bool on_cuda(void) {
    return !strcmp(backend, "cuda");
}

static void choose_cuda(void) {
    backend = "cuda";
}

static void choose_opencl(void) {
    backend = "opencl";
}

/* Not in the build tree, which another user may be unable to reach. */
const char *test_folder(void) {
    if (!*folder) {
        strcpy(folder, "/tmp/nnpool-test-XXXXXX");
        ck_assert_ptr_nonnull(mkdtemp(folder));
    }
    return folder;
}

void empty_test_folder(void) {
    static const char *const deepest_first[] = {"/*/*/*", "/*/*", "/*"};
    for (int i = 0; *folder && i < COUNT_OF(deepest_first); i++) {
        char pattern[PATH_MAX + 8];
        glob_t found = {0};
        snprintf(pattern, sizeof pattern, "%s%s", folder, deepest_first[i]);
        glob(pattern, 0, NULL, &found);
        for (size_t entry = 0; entry < found.gl_pathc; entry++)
            if (remove(found.gl_pathv[entry]) != 0)
                ck_abort_msg("cannot remove %s", found.gl_pathv[entry]);
        globfree(&found);
    }
}

/* Every test ends with this. */
static void assert_all_is_well(void) {
    empty_test_folder();
    ck_assert(!*folder || rmdir(folder) == 0);
    ck_assert_msg(!fake_first_violation(), "%s", fake_first_violation());
    ck_assert_int_eq(fake_live_objects(), 0);
}

static void add_case(Suite *suite, const char *name, SFun start, const TTest *test, int count) {
    enum { HANG_SECONDS = 600 };
    TCase *tcase = tcase_create(name);
    tcase_set_timeout(tcase, HANG_SECONDS);
    tcase_add_checked_fixture(tcase, start, assert_all_is_well);
    tcase_add_loop_test(tcase, test, 0, count);
    suite_add_tcase(suite, tcase);
}

void add_test(Suite *suite, const TTest *test, int count) {
    add_case(suite, "all", NULL, test, count);
}

void add_on_each_backend(Suite *suite, const TTest *test, int count) {
    for (int i = 0; i < fake_backend_count; i++) {
        backend = fake_backends[i];
        add_case(suite, backend, on_cuda() ? choose_cuda : choose_opencl, test, count);
    }
}

void open_job(job_kind kind, const nnpool_options *options, job *j) {
    nnpool_context *ctx = NULL;
    assert_ok(nnpool_open_with(backend, options, &ctx));
    assert_ok(start_job(ctx, kind, j));
}

void finish_job(job *j) {
    free_job(j);
    nnpool_close(j->ctx);
}

nnpool_status trace_job(job *j) {
    trace = (fake_trace){0};
    return run_job(j);
}

/* Check ends a process with 1 when an assertion fails, and keeps the message for the runner. */
enum { EXIT_TRUE = 10, EXIT_FALSE };

pid_t start_child(child_work *work, long argument) {
    const pid_t child = check_fork();
    if (child < 0)
        ck_abort_msg("fork() failed");
    if (child == 0)
        _exit(work(argument) ? EXIT_TRUE : EXIT_FALSE);
    return child;
}

bool await_child(pid_t child) {
    int status = 0;
    if (waitpid(child, &status, 0) != child || !WIFEXITED(status))
        ck_abort_msg("a child process died of signal %d", WTERMSIG(status));
    if (WEXITSTATUS(status) != EXIT_TRUE && WEXITSTATUS(status) != EXIT_FALSE)
        exit(EXIT_FAILURE);
    return WEXITSTATUS(status) == EXIT_TRUE;
}

#ifdef NNP_HAS_OPENCL
cl_command_queue create_queue(nnpool_context *ctx, cl_command_queue_properties properties) {
    cl_device_id device;
    cl_int code = nnp_cl.clGetCommandQueueInfo(nnpool_native_stream(ctx), CL_QUEUE_DEVICE,
                                               sizeof(cl_device_id), &device, NULL);
    ck_assert_int_eq(code, CL_SUCCESS);
    return nnp_cl.clCreateCommandQueue(nnpool_native_context(ctx), device, properties, &code);
}
#endif
