/* Several contexts on one device. */
#include "real.h"

#include <pthread.h>
#include <stdio.h>

START_TEST(a_context_outlives_another_on_its_device)
{
    const test_case c = make_case(&stem_problem, UNPOOL, CHANNELS_FIRST);
    trial *t = create_trial(&c);
    nnpool_context *contexts[] = {open_context(NULL), open_context(NULL)};
    call *calls[] = {stage_call(contexts[0], t), stage_call(contexts[1], t)};
    for (int i = 0; i < 10; i++)
        assert_ok(submit_call(calls[i % 2]));
    for (int i = 0; i < 2; i++) {
        verify_call(calls[i]);
        assert_repeatable(calls[i]);
        destroy_call(calls[i]);
        nnpool_close(contexts[i]);
    }
    destroy_trial(t);
}
END_TEST

typedef struct worker {
    pthread_t thread;
    call *call;
    char failure[1024];
} worker;

static void *submit_repeatedly(void *argument) {
    worker *self = argument;
    nnpool_status status = NNPOOL_OK;
    for (int round = 0; round < 20 && status == NNPOOL_OK; round++)
        status = submit_call(self->call);
    if (status != NNPOOL_OK || nnpool_wait(self->call->ctx, NULL) != NNPOOL_OK)
        snprintf(self->failure, sizeof self->failure, "%s", nnpool_last_error());
    return NULL;
}

START_TEST(eight_threads_have_a_context_each_or_share_one)
{
    enum { THREADS = 8 };
    worker workers[THREADS] = {0};
    trial *trials[THREADS];
    for (int i = 0; i < THREADS; i++) {
        test_case c = make_case(&stem_problem, MAX_FORWARD, CHANNELS_FIRST);
        c.seed = (uint64_t)i;
        trials[i] = create_trial(&c);
        workers[i].call =
            stage_call(_i ? test_context(DEFAULT_CONTEXT) : open_context(NULL), trials[i]);
    }
    /* Else all eight might compile the kernel, at length. */
    check_case(test_context(DEFAULT_CONTEXT), &trials[0]->spec);
    for (int i = 0; i < THREADS; i++)
        ck_assert_int_eq(pthread_create(&workers[i].thread, NULL, submit_repeatedly, &workers[i]),
                         0);
    for (int i = 0; i < THREADS; i++)
        ck_assert_int_eq(pthread_join(workers[i].thread, NULL), 0);
    for (int i = 0; i < THREADS; i++) {
        nnpool_context *ctx = workers[i].call->ctx;
        ck_assert_msg(!*workers[i].failure, "thread %d: %s", i, workers[i].failure);
        verify_call(workers[i].call);
        destroy_call(workers[i].call);
        destroy_trial(trials[i]);
        nnpool_close(_i ? NULL : ctx);
    }
}
END_TEST

void contexts_suite(void) {
    run_test(a_context_outlives_another_on_its_device, 1);
    run_test(eight_threads_have_a_context_each_or_share_one, 2);
}
