#include "intercept.h"

#include "backend/cpu/run.h"
#include "fake/machine.h"
#include "runtime/self_test/self_test.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/types.h>

#define INTERCEPT(type, name, ...)                          \
    type real_##name(__VA_ARGS__) __asm__("__real_" #name); \
    type own_##name(__VA_ARGS__) __asm__("__wrap_" #name);  \
    type own_##name(__VA_ARGS__)

_Thread_local bool watched;
_Thread_local long live_blocks;
long disk_room = -1;
bool skips_self_tests;

static bool fails(void) {
    return watched && fake_strikes(false, "host memory");
}

static void *counted(void *block) {
    live_blocks += watched && block;
    return block;
}

INTERCEPT(void *, malloc, size_t size) {
    return fails() ? NULL : counted(real_malloc(size));
}

INTERCEPT(void *, calloc, size_t count, size_t size) {
    return fails() ? NULL : counted(real_calloc(count, size));
}

INTERCEPT(void *, realloc, void *block, size_t size) {
    return fails() ? NULL : block ? real_realloc(block, size) : counted(real_malloc(size));
}

INTERCEPT(void, free, void *block) {
    live_blocks -= watched && block;
    real_free(block);
}

INTERCEPT(void *, dlopen, const char *file, int flags) {
    const bool missing = fake.missing && !strncmp(file, fake.missing, strlen(fake.missing));
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s%s", FAKES_DIR, missing ? "missing/" : "", file);
    return real_dlopen(path, flags);
}

INTERCEPT(ssize_t, write, int file, const void *data, size_t size) {
    if (disk_room < 0)
        return real_write(file, data, size);
    if (disk_room == 0) {
        errno = ENOSPC;
        return -1;
    }
    size = size < (size_t)disk_room ? size : (size_t)disk_room;
    disk_room -= (long)size;
    return real_write(file, data, size);
}

/* The fakes run no kernel. While cpu does nothing either, a self-test finds that they agree. */
static _Thread_local bool self_testing;

INTERCEPT(nnpool_status, nnp_cpu_run, const nnp_call *call, nnp_cpu *cpu) {
    return self_testing ? NNPOOL_OK : real_nnp_cpu_run(call, cpu);
}

INTERCEPT(Finding, nnp_cpu_check, const nnp_call *call) {
    if (!self_testing)
        return real_nnp_cpu_check(call);
    const nnpool_tensor *untouched = &call->view[RESULT].tensor;
    return *(const Finding *)((const char *)untouched->memory + untouched->byte_offset);
}

/* The trace is of the caller's work. */
INTERCEPT(nnpool_status, nnp_run_self_test, nnp_self_test *test) {
    test->outcome = NNP_TEST_PASSED;
    if (skips_self_tests)
        return NNPOOL_OK;
    fake_trace callers = trace;
    trace = (fake_trace){.forbidden_queue = test->session->native_stream};
    self_testing = true;
    const nnpool_status status = real_nnp_run_self_test(test);
    self_testing = false;
    callers.self_tests++;
    trace = callers;
    return status;
}
