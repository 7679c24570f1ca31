/* Many threads on one context. They only call the library; the main thread does the asserting. */
#include "suites.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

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

void threads_suite(void) {
    run_test(threads_share_a_cold_context, 1);
    run_test(each_thread_has_its_own_message, 1);
}
