#include "runner.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { EXIT_USAGE = 2, EXIT_SKIPPED = 77, MESSAGE_BYTES = 16384, MAX_CHANGES = 16 };

static struct {
    const char *program, *suite, *backend;
    const char *only; /* TEST or TEST:INDEX, or NULL */
    long shard, shards;
    const nnpool_device *device;
    nnpool_context *contexts[CONTEXT_KINDS];
    char running[128]; /* TEST:INDEX */
    struct {
        const char *name;
        char *value; /* before the running test changed it */
    } changes[MAX_CHANGES];
    int change_count;
    long seen, ran, failed, skipped;
} state = {.shards = 1};

static long number_from_environment(const char *name, long otherwise) {
    const char *text = getenv(name);
    return text && *text ? strtol(text, NULL, 0) : otherwise;
}

static long base_seed(void) {
    return number_from_environment("NNPOOL_TEST_SEED", 1);
}

int test_scale(void) {
    long scale = number_from_environment("NNPOOL_TEST_SCALE", 1);
    return scale > 1 ? (int)scale : 1;
}

bool test_is_thorough(void) {
    return test_scale() > 1 || state.device->backend == NNPOOL_CPU;
}

bool test_compiles_freely(void) {
    return test_is_thorough() || state.device->is_gpu;
}

bool test_is_verbose(void) {
    return number_from_environment("NNPOOL_TEST_VERBOSE", 0) != 0;
}

rng test_rng(void) {
    rng random = {(uint64_t)base_seed()};
    for (const char *letter = state.running; *letter; letter++)
        random.state = random_bits(&random) + (unsigned char)*letter;
    return random;
}

const char *test_scratch_dir(void) {
    return SCRATCH_DIR;
}

const nnpool_device *test_device(void) {
    return state.device;
}

/* The options, narrowed to $NNPOOL_TEST_GROUP_SIZE. They last until the thread's next call. */
static const nnpool_options *within_group_size(const nnpool_options *options) {
    static _Thread_local nnpool_options narrowed;
    const int most = (int)number_from_environment("NNPOOL_TEST_GROUP_SIZE", 0);
    if (most == 0)
        return options;
    narrowed = options && options->struct_size ? *options : NNPOOL_OPTIONS(.max_group_size = 0);
    narrowed.struct_size = sizeof narrowed;
    if (narrowed.max_group_size == 0 || narrowed.max_group_size > most)
        narrowed.max_group_size = most;
    return &narrowed;
}

nnpool_context *open_context(const nnpool_options *options) {
    nnpool_context *ctx = NULL;
    assert_ok(nnpool_open_with(state.device->selector, within_group_size(options), &ctx));
    return ctx;
}

nnpool_context *open_sibling(const nnpool_options *options) {
    if (state.device->backend != NNPOOL_OPENCL)
        return open_context(options);
    nnpool_context *ctx = NULL;
    assert_ok(nnpool_join_opencl(nnpool_native_stream(state.contexts[DEFAULT_CONTEXT]),
                                 within_group_size(options), &ctx));
    return ctx;
}

nnpool_context *test_context(context_kind kind) {
    const nnpool_options options[CONTEXT_KINDS] = {
        [GENERIC_CONTEXT] = NNPOOL_OPTIONS(.generic_only = 1, .cpu_threads = 3),
        [PORTABLE_CONTEXT] =
            NNPOOL_OPTIONS(.max_group_size = 256, .max_local_bytes = 32768, .no_inline_ptx = 1),
    };
    if (!state.contexts[kind])
        state.contexts[kind] = open_sibling(&options[kind]);
    return state.contexts[kind];
}

/* NULL removes it. On Windows, so does "". */
static void put_variable(const char *name, const char *value) {
#ifdef _WIN32
    _putenv_s(name, value ? value : "");
#else
    if (value)
        setenv(name, value, 1);
    else
        unsetenv(name);
#endif
}

void set_test_variable(const char *name, const char *value) {
    ck_assert_int_lt(state.change_count, MAX_CHANGES);
    const char *before = getenv(name);
    state.changes[state.change_count].name = name;
    state.changes[state.change_count++].value = before ? strdup(before) : NULL;
    put_variable(name, value);
}

static void restore_variables(void) {
    while (state.change_count > 0) {
        int last = --state.change_count;
        put_variable(state.changes[last].name, state.changes[last].value);
        free(state.changes[last].value);
    }
}

void skip_test(const char *reason) {
    printf("SKIPPED %s: %s\n", state.running, reason);
    state.skipped++;
}

bool require_dtype(nnpool_dtype dtype) {
    if (dtype != NNPOOL_F64 || state.device->has_f64)
        return true;
    skip_test("the device has no f64");
    return false;
}

void *allocate(size_t count, size_t size) {
    void *memory = calloc(count ? count : 1, size);
    if (!memory)
        ck_abort_msg("no memory for %zu elements of %zu bytes", count, size);
    return memory;
}

/* So that "x is NULL" is not found in "dx is NULL". */
static bool has_phrase(const char *message, const char *phrase) {
    for (const char *at = strstr(message, phrase); at && *at; at = strstr(at + 1, phrase))
        if (at == message || !isalpha((unsigned char)*at) || !isalpha((unsigned char)at[-1]))
            return true;
    return false;
}

void check_refusal(const char *what, nnpool_status got, nnpool_status expected,
                   const char *const *phrases) {
    const char *message = got == NNPOOL_OK ? "" : nnpool_last_error();
    ck_assert_msg(got == expected, "%s: expected \"%s\", got \"%s\": %.3000s", what,
                  nnpool_status_name(expected), nnpool_status_name(got), message);
    for (; *phrases; phrases++)
        ck_assert_msg(has_phrase(message, *phrases),
                      "%s: \"%s\" is missing from the message: %.3000s", what, *phrases, message);
}

static bool is_listed(const char *variable, const char *name) {
    const char *list = getenv(variable);
    while (list && *list) {
        size_t length = strcspn(list, ", ");
        if (length == strlen(name) && !strncmp(list, name, length))
            return true;
        list += length + (list[length] != '\0');
    }
    return false;
}

bool is_required(const char *name) {
    return is_listed("NNPOOL_TEST_REQUIRE", name);
}

/* That refusal is right on an old llvmpipe, and a failure anywhere else. */
static bool is_refusal_of_long_loops(const char *message) {
    return strstr(message, "ends a work-item's loops") && strstr(message, "(rusticl 22.");
}

/* Each case has a Check runner of its own, so that its failure is out before the next can crash. */
static void run_one(const TTest *test, int index) {
    Suite *suite = suite_create(state.suite);
    TCase *tcase = tcase_create(state.backend);
    tcase_add_loop_test(tcase, test, index, index + 1);
    suite_add_tcase(suite, tcase);
    SRunner *runner = srunner_create(suite);
    srunner_set_fork_status(runner, CK_NOFORK); /* device contexts do not survive fork() */
    if (test_is_verbose())
        printf("running %s\n", state.running);
    srunner_run(runner, state.suite, state.backend, CK_SILENT);
    restore_variables();
    state.ran++;
    TestResult **failures = srunner_failures(runner);
    if (srunner_ntests_failed(runner) > 0 && is_refusal_of_long_loops(tr_msg(failures[0]))) {
        skip_test("nnpool refuses it, since the device would cut its loops short");
    } else if (srunner_ntests_failed(runner) > 0) {
        printf("FAILED %s at %s:%d\n  %s\n", state.running, tr_lfile(failures[0]),
               tr_lno(failures[0]), tr_msg(failures[0]));
        printf("  replay: NNPOOL_TEST_SEED=%ld NNPOOL_TEST_SCALE=%d %s %s %s %s\n", base_seed(),
               test_scale(), state.program, state.suite, state.backend, state.running);
        state.failed++;
    }
    free(failures);
    srunner_free(runner);
}

static void run_if_chosen(const TTest *test, int index) {
    snprintf(state.running, sizeof state.running, "%s:%d", test->name, index);
    bool chosen = state.only ? !strcmp(state.only, test->name) || !strcmp(state.only, state.running)
                             : state.seen++ % state.shards == state.shard;
    if (chosen && is_listed("NNPOOL_TEST_SKIP", state.running)) {
        state.ran++;
        skip_test("NNPOOL_TEST_SKIP names it");
    } else if (chosen) {
        run_one(test, index);
    }
}

void run_test(const TTest *test, int count) {
    for (int index = 0; index < count; index++)
        run_if_chosen(test, index);
}

/* Its remainders have no period, so they favour no layout or pass that has one. */
static int digit_sum(int number, int base) {
    int sum = 0;
    for (; number > 0; number /= base)
        sum += number % base;
    return sum;
}

void run_costly_test(const TTest *test, int count) {
    enum { PARTS = 4 };
    const bool is_pocl = strstr(state.device->driver, "Portable Computing Language");
    const bool whole = !is_pocl || state.only || test_is_thorough();
    for (int index = 0; index < count; index++)
        if (whole || (digit_sum(index, PARTS) + base_seed()) % PARTS == 1)
            run_if_chosen(test, index);
}

static void run_on_device(const test_suite *suite, const nnpool_device *device) {
    printf("%s: %s (%s)\n", device->selector, device->name, device->driver);
    state.device = device;
    state.seen = 0;
    /* Tests expect the families that the defaults choose. The suite `profiles` runs the others. */
    put_variable("NNPOOL_PROFILE", strstr(device->vendor, "NVIDIA") ? "" : "default");
    /* Opened at once, it keeps CUDA's primary context alive, which is slow to make again. */
    if (nnpool_open_with(device->selector, within_group_size(NULL),
                         &state.contexts[DEFAULT_CONTEXT]) == NNPOOL_OK) {
        suite->run();
    } else {
        printf("FAILED to open it: %s\n", nnpool_last_error());
        state.failed++;
    }
    for (int kind = 0; kind < CONTEXT_KINDS; kind++) {
        nnpool_close(state.contexts[kind]);
        state.contexts[kind] = NULL;
    }
}

/* $NNPOOL_TEST_DEVICE narrows the back end that it names to one device, and leaves the others. */
static bool is_selected(const nnpool_device *device) {
    const char *selector = getenv("NNPOOL_TEST_DEVICE");
    if (!selector || strncmp(selector, state.backend, strlen(state.backend)) != 0)
        return true;
    nnpool_context *ctx = NULL;
    if (nnpool_open(selector, &ctx) != NNPOOL_OK) {
        printf("FAILED: NNPOOL_TEST_DEVICE=%s: %s\n", selector, nnpool_last_error());
        state.failed++;
        return false;
    }
    bool same = !strcmp(nnpool_context_device(ctx)->selector, device->selector);
    nnpool_close(ctx);
    return same;
}

/* Returns whether there was a device. */
static bool run_on_backend(const test_suite *suite, nnpool_backend backend) {
    bool any = false, any_gpu = false;
    if (nnpool_probe(backend) != NNPOOL_OK)
        printf("no %s device: %s\n", state.backend, nnpool_last_error());
    const nnpool_device *device;
    for (size_t i = 0; (device = nnpool_device_at(i)) != NULL; i++) {
        if (device->backend != backend || !is_selected(device))
            continue;
        any = true;
        any_gpu = any_gpu || device->is_gpu;
        run_on_device(suite, device);
    }
    if ((!any && is_required(state.backend)) ||
        (!any_gpu && backend == NNPOOL_OPENCL && is_required("opencl-gpu"))) {
        printf("FAILED: NNPOOL_TEST_REQUIRE names a missing %s device\n", state.backend);
        state.failed++;
    }
    return any;
}

static bool parse_selection(const char *text) {
    char *end = NULL;
    long shard = strtol(text, &end, 10);
    if (end == text) {
        state.only = text;
        return true;
    }
    state.shard = shard - 1;
    state.shards = *end == '/' ? strtol(end + 1, NULL, 10) : 0;
    return shard >= 1 && shard <= state.shards;
}

static int usage(const test_suite *suites, int count) {
    printf("usage: %s SUITE cpu|opencl|cuda|host [SHARD/SHARDS | TEST[:INDEX]]\nsuites:",
           state.program);
    for (int i = 0; i < count; i++)
        printf(" %s", suites[i].name);
    printf("\n");
    return EXIT_USAGE;
}

/* Keeps the library and the drivers out of the user's caches, and the user's settings out. */
static void isolate_environment(void) {
    put_variable("NNPOOL_CACHE_DIR", SCRATCH_DIR "/nnpool");
    put_variable("POCL_CACHE_DIR", SCRATCH_DIR "/pocl");
    put_variable("CUDA_CACHE_PATH", SCRATCH_DIR "/nvidia");
    put_variable("XDG_CACHE_HOME", SCRATCH_DIR);
    put_variable("XDG_CONFIG_HOME", SCRATCH_DIR);
    put_variable("LOCALAPPDATA", SCRATCH_DIR);
    put_variable("NNPOOL_DEVICE", NULL);
    put_variable("NNPOOL_CACHE_MIB", NULL);
    put_variable("NNPOOL_PROFILE", "");
    /* PoCL would otherwise compile a kernel again for each size of group that it is run with. */
    if (!getenv("POCL_WORK_GROUP_SPECIALIZATION"))
        put_variable("POCL_WORK_GROUP_SPECIALIZATION", "0");
}

int run_suites(int argc, char **argv, const test_suite *suites, int count) {
    static const char *const backends[] = {
        [NNPOOL_CPU] = "cpu", [NNPOOL_CUDA] = "cuda", [NNPOOL_OPENCL] = "opencl"};
    state.program = argv[0];
    if (argc < 3 || argc > 4 || (argc == 4 && !parse_selection(argv[3])))
        return usage(suites, count);
    state.suite = argv[1];
    state.backend = argv[2];
    int suite = 0, backend = 0;
    while (suite < count && strcmp(suites[suite].name, state.suite) != 0)
        suite++;
    while (backend < COUNT_OF(backends) && strcmp(backends[backend], state.backend) != 0)
        backend++;
    bool on_host = !strcmp(state.backend, "host");
    if (suite == count || (backend == COUNT_OF(backends) && !on_host))
        return usage(suites, count);

    setvbuf(stdout, NULL, _IOLBF, BUFSIZ);
    check_set_max_msg_size(MESSAGE_BYTES);
    isolate_environment();
    if (on_host)
        suites[suite].run();
    else if (!run_on_backend(&suites[suite], (nnpool_backend)backend))
        return state.failed ? EXIT_FAILURE : EXIT_SKIPPED;

    printf("%ld tests: %ld failed, %ld skipped\n", state.ran, state.failed, state.skipped);
    /* A sampled suite may leave a shard empty, which is then skipped. */
    if (state.failed || (state.ran == 0 && state.seen == 0))
        return EXIT_FAILURE;
    return state.skipped == state.ran ? EXIT_SKIPPED : EXIT_SUCCESS;
}
