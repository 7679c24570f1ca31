/* Many threads on one context, and cpu's own threads. Only the main thread asserts. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for the size of threads' stacks */

#include "suites.h"

#include <dirent.h>
#include <fenv.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { THREADS = 8, ROUNDS = 20 };

typedef struct worker {
    pthread_t thread;
    pthread_barrier_t *barrier;
    call *call;
    int number;
    nnpool_status status;
    char message[1024];
} worker;

static void run_workers(worker *workers, void *(*work)(void *)) {
    pthread_barrier_t barrier;
    ck_assert_int_eq(pthread_barrier_init(&barrier, NULL, THREADS), 0);
    for (int i = 0; i < THREADS; i++) {
        workers[i].barrier = &barrier;
        workers[i].number = i;
        ck_assert_int_eq(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++)
        ck_assert_int_eq(pthread_join(workers[i].thread, NULL), 0);
    pthread_barrier_destroy(&barrier);
}

static void *submit_repeatedly(void *argument) {
    worker *self = argument;
    pthread_barrier_wait(self->barrier);
    for (int round = 0; round < ROUNDS && self->status == NNPOOL_OK; round++)
        self->status = submit_call(self->call);
    if (self->status == NNPOOL_OK)
        self->status = nnpool_wait(self->call->ctx, NULL);
    snprintf(self->message, sizeof self->message, "%s", nnpool_last_error());
    return NULL;
}

/* Pairs of threads race to load one kernel and to set its arguments, each with its own data and
 * batch size. The last two problems use temporary memory. */
START_TEST(threads_share_a_cold_context)
{
    const test_case cases[] = {make_case(&stem_problem, MAX_FORWARD, CHANNELS_FIRST),
                               make_case(&stem_problem, AVG_BACKWARD, SCRAMBLED),
                               make_case(&wide_problem, AVG_FORWARD, CHANNELS_FIRST),
                               make_case(&stem_problem, UNPOOL, CHANNELS_FIRST)};
    nnpool_context *ctx = open_context(&NNPOOL_OPTIONS(.cpu_threads = 2));
    worker workers[THREADS] = {0};
    trial *trials[THREADS];
    for (int i = 0; i < THREADS; i++) {
        test_case c = cases[i / 2];
        c.seed = (uint64_t)i;
        c.batch = 1 + i % 2;
        c.indices = INDICES_STRAY;
        trials[i] = create_trial(&c);
        workers[i].call = stage_call(ctx, trials[i]);
    }
    run_workers(workers, submit_repeatedly);
    for (int i = 0; i < THREADS; i++) {
        if (workers[i].status != NNPOOL_OK)
            fail_call(workers[i].call, "thread %d: %s", i, workers[i].message);
        verify_call(workers[i].call);
        destroy_call(workers[i].call);
        destroy_trial(trials[i]);
    }
    nnpool_close(ctx);
}
END_TEST

static void *fail_in_a_way_of_its_own(void *argument) {
    worker *self = argument;
    nnpool_desc pool = self->call->pool;
    pool.stride[0] = -100 - self->number;
    self->status = nnpool_forward(self->call->ctx, &pool, &self->call->args);
    pthread_barrier_wait(self->barrier);
    snprintf(self->message, sizeof self->message, "%s", nnpool_last_error());
    return NULL;
}

START_TEST(each_thread_has_its_own_message)
{
    test_case c = make_case(&stem_problem, MAX_VALUES, CHANNELS_FIRST);
    trial *t = create_trial(&c);
    call *staged = stage_call(test_context(DEFAULT_CONTEXT), t);
    staged->args.report = NULL;
    worker workers[THREADS] = {0};
    for (int i = 0; i < THREADS; i++)
        workers[i].call = staged;
    run_workers(workers, fail_in_a_way_of_its_own);
    for (int i = 0; i < THREADS; i++) {
        char value[16];
        snprintf(value, sizeof value, "%d", -100 - i);
        ck_assert_int_eq(workers[i].status, NNPOOL_INVALID);
        ck_assert_msg(strstr(workers[i].message, value), "thread %d: %s", i, workers[i].message);
    }
    destroy_call(staged);
    destroy_trial(t);
}
END_TEST

/* ---- cpu's own threads ----------------------------------------------------------------------- */

/* A call that is large enough for threads, and its right result. */
typedef struct checked_call {
    trial *trial;
    call *call;
    unsigned char *right;
} checked_call;

static checked_call run_large_call(int threads) {
    test_case c = make_case(&stem_problem, AVG_FORWARD, CHANNELS_FIRST);
    const int64_t elements_each = 70000, cores = test_device()->compute_units;
    c.channels = elements_each * (cores > 3 ? cores : 3) / (c.batch * c.size[0] * c.size[1]) + 1;
    trial *t = create_trial(&c);
    call *done = run_trial(open_context(&NNPOOL_OPTIONS(.cpu_threads = threads)), t);
    return (checked_call){t, done, download_view(done->ctx, &done->output)};
}

static void finish_large_call(checked_call large) {
    nnpool_context *ctx = large.call->ctx;
    destroy_call(large.call);
    destroy_trial(large.trial);
    free(large.right);
    nnpool_close(ctx);
}

static bool repeats_on(nnpool_context *ctx, const checked_call *large) {
    const view *output = &large->call->output;
    memcpy(output->allocation.memory, output->image, output->bytes);
    return nnpool_forward(ctx, &large->call->pool, &large->call->args) == NNPOOL_OK &&
           memcmp(output->allocation.memory, large->right, output->bytes) == 0;
}

static bool repeats_with_threads(int threads, const checked_call *large) {
    nnpool_context *ctx = NULL;
    const bool repeats =
        nnpool_open_with("cpu", &NNPOOL_OPTIONS(.cpu_threads = threads), &ctx) == NNPOOL_OK &&
        repeats_on(ctx, large);
    nnpool_close(ctx);
    return repeats;
}

/* A forked child has one thread, and under an emulator that one's own too. */
static int emulator_threads;

static int count_threads(void) {
    DIR *tasks = opendir("/proc/self/task");
    int count = -emulator_threads;
    for (const struct dirent *task; tasks && (task = readdir(tasks));)
        count += task->d_name[0] != '.';
    if (tasks)
        closedir(tasks);
    return count;
}

/* Whether `task` returns true in a forked child, which an alarm ends if it hangs. */
static bool holds_in_child(bool (*task)(const checked_call *), const checked_call *large) {
    enum { PATIENCE_SECONDS = 30 };
    const pid_t child = fork();
    if (child == 0) {
        emulator_threads += count_threads() - 1;
        signal(SIGALRM, SIG_DFL);
        alarm(PATIENCE_SECONDS);
        _exit(task(large) ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    int end = 0;
    return child > 0 && waitpid(child, &end, 0) == child && end == 0;
}

/* Where the task would spoil this process, or must count threads from none. */
static void assert_holds_in_child(bool (*task)(const checked_call *)) {
    const checked_call large = run_large_call(1);
    ck_assert(holds_in_child(task, &large));
    finish_large_call(large);
}

static bool runs_on_three_threads(const checked_call *large) {
    return repeats_with_threads(3, large) && count_threads() == 3;
}

static bool runs_here_and_in_a_grandchild(const checked_call *large) {
    return runs_on_three_threads(large) && holds_in_child(runs_on_three_threads, large);
}

static bool runs_on_the_parents_context(const checked_call *large) {
    return repeats_on(large->call->ctx, large);
}

/* The C library's allocator guards its locks across a fork(). GCC 12's ASan does not, so a child
 * hangs on any that another thread held to allocate, or to start. */
static bool can_fork_beside_threads(void) {
#ifdef __SANITIZE_ADDRESS__
    skip_test("under ASan, the child of a process with threads may hang in malloc()");
    return false;
#else
    return true;
#endif
}

START_TEST(cpu_has_threads_in_a_forked_child)
{
    if (!can_fork_beside_threads())
        return;
    const checked_call large = run_large_call(3);
    ck_assert(repeats_with_threads(2, &large)); /* a context that is closed again */
    ck_assert(
        holds_in_child(_i ? runs_on_the_parents_context : runs_here_and_in_a_grandchild, &large));
    ck_assert(repeats_on(large.call->ctx, &large));
    finish_large_call(large);
}
END_TEST

static atomic_bool forking;

static void *submit_while_forking(void *busy) {
    while (forking && submit_call(busy) == NNPOOL_OK) {
    }
    return NULL;
}

START_TEST(cpu_survives_a_fork_amid_another_threads_calls)
{
    if (!can_fork_beside_threads())
        return;
    const checked_call busy = run_large_call(3), large = run_large_call(3);
    pthread_t thread;
    forking = true;
    ck_assert_int_eq(pthread_create(&thread, NULL, submit_while_forking, busy.call), 0);
    bool survives = true;
    for (int round = 0; round < ROUNDS && survives; round++)
        survives = holds_in_child(runs_on_three_threads, &large);
    forking = false;
    ck_assert_int_eq(pthread_join(thread, NULL), 0);
    ck_assert(survives);
    verify_call(busy.call);
    finish_large_call(busy);
    finish_large_call(large);
}
END_TEST

/* The setting for OMP_NUM_THREADS, and the threads that it gives: 0 for one per core. */
static const struct thread_setting {
    const char *value;
    int threads;
} thread_settings[] = {{"1", 1}, {"3", 3}, {"3,2", 3}, {NULL, 0}, {"", 0}, {"-2", 0}, {"many", 0}};

static int expected_threads;

static bool runs_on_the_expected_threads(const checked_call *large) {
    return repeats_with_threads(0, large) && count_threads() == expected_threads;
}

START_TEST(cpu_follows_omp_num_threads_or_else_the_cores)
{
    const struct thread_setting *setting = &thread_settings[_i];
    set_test_variable("OMP_NUM_THREADS", setting->value);
    expected_threads = setting->threads ? setting->threads : test_device()->compute_units;
    assert_holds_in_child(runs_on_the_expected_threads);
    assert_holds_in_child(runs_on_three_threads); /* cpu_threads comes first */
}
END_TEST

static bool set_stack_size(size_t bytes) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    const bool set = pthread_attr_setstacksize(&attributes, bytes) == 0 &&
                     pthread_setattr_default_np(&attributes) == 0;
    pthread_attr_destroy(&attributes);
    return set;
}

/* No machine has room for such a stack. */
static bool runs_where_no_thread_can_start(const checked_call *large) {
    return set_stack_size((size_t)1 << 60) && repeats_with_threads(3, large) &&
           count_threads() == 1 && set_stack_size((size_t)8 << 20) && runs_on_three_threads(large);
}

/* A process ends with its last thread, so idle ones must not stay for ever. */
static bool runs_again_once_its_threads_retire(const checked_call *large) {
    if (!runs_on_three_threads(large))
        return false;
    while (count_threads() > 1)
        nanosleep(&(struct timespec){.tv_nsec = 20000000}, NULL);
    return runs_on_three_threads(large);
}

/* The threads start before the mode changes. */
static bool rounds_as_the_caller_does(const checked_call *large) {
    bool same = repeats_with_threads(3, large) && fesetround(FE_UPWARD) == 0 &&
                !repeats_with_threads(1, large);
    memcpy(large->right, large->call->output.allocation.memory, large->call->output.bytes);
    for (int round = 0; round < 10 * ROUNDS && same; round++)
        same = repeats_with_threads(3, large);
    return same;
}

static bool (*const hardships[])(const checked_call *) = {
    runs_where_no_thread_can_start, runs_again_once_its_threads_retire, rounds_as_the_caller_does};

START_TEST(cpu_threads_may_be_refused_retire_or_change_rounding_mode)
{
    set_test_variable("OMP_NUM_THREADS", "1"); /* cpu_threads comes first */
    assert_holds_in_child(hardships[_i]);
}
END_TEST

/* A loop with no threads, which goes backwards and in a rounding mode of its own. */
static void loop_backwards(void *most_tasks, int count, nnpool_task *task, void *state) {
    *(int *)most_tasks = count;
    fesetround(FE_UPWARD);
    while (count-- > 0)
        task(state, count);
    *(int *)most_tasks *= fegetround() == FE_UPWARD;
    fesetround(FE_TONEAREST);
}

static bool runs_on_the_callers_loop(const checked_call *large) {
    bool holds = true;
    for (int generic = 0; generic < 2; generic++) {
        int tasks = 0;
        nnpool_context *ctx = NULL;
        const nnpool_options options =
            NNPOOL_OPTIONS(.cpu_threads = 3, .generic_only = generic,
                           .cpu_parallel_for = loop_backwards, .cpu_parallel_for_user = &tasks);
        /* The plain loops add in another order. */
        holds = holds && nnpool_open_with("cpu", &options, &ctx) == NNPOOL_OK &&
                repeats_on(ctx, large) != generic && tasks == 3 && count_threads() == 1;
        nnpool_close(ctx);
    }
    return holds;
}

START_TEST(cpu_starts_no_thread_if_given_a_parallel_loop)
{ assert_holds_in_child(runs_on_the_callers_loop); }
END_TEST

void threads_suite(void) {
    if (test_device()->backend == NNPOOL_CPU) {
        /* These three fork before any worker exists, so that they are safe under ASan too. */
        run_test(cpu_starts_no_thread_if_given_a_parallel_loop, 1);
        run_test(cpu_follows_omp_num_threads_or_else_the_cores, COUNT_OF(thread_settings));
        run_test(cpu_threads_may_be_refused_retire_or_change_rounding_mode, COUNT_OF(hardships));
        run_test(cpu_has_threads_in_a_forked_child, 2);
        run_test(cpu_survives_a_fork_amid_another_threads_calls, 1);
    }
    run_test(threads_share_a_cold_context, 1);
    run_test(each_thread_has_its_own_message, 1);
}
