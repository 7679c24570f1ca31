/* Threads. No driver's own are in the way, so ThreadSanitizer can judge these. */
#include "rig.h"
#include "runtime/plan_cache.h"

#include <pthread.h>
#include <stdio.h>

enum { THREADS = 8 };

typedef struct worker {
    pthread_t thread;
    int number;
    nnpool_context *ctx; /* NULL: its own */
    const nnpool_options *options;
    char failure[256];
} worker;

static pthread_barrier_t start_line;

/* Every kind of job, prepared in every way, and then more shapes than the plan cache keeps. */
static nnpool_status work_in(nnpool_context *ctx, const worker *self) {
    enum { SHAPES = 300, CHANNELS = 64 };
    nnpool_status status = NNPOOL_OK;
    job j;
    for (int kind = 0; kind < JOB_KINDS && status == NNPOOL_OK; kind++) {
        status = start_job(ctx, (job_kind)kind, &j);
        if (status == NNPOOL_OK && (self->number % 4 < 2 || self->options->never_compile))
            status = prepare_job(&j, self->number % 2 ? NNPOOL_PREPARE_FIXED_SHAPE : 0);
        size_t bytes;
        if (status == NNPOOL_OK)
            status = nnpool_workspace_size(ctx, j.pass, &j.pool, &j.args, &bytes);
        for (int round = 0; round < 10 && status == NNPOOL_OK; round++)
            status = run_job(&j);
        const bool checks = kind == INDEXED_JOB && !self->options->never_compile;
        for (int round = 0; checks && round < 100 && status == NNPOOL_OK; round++)
            status = check_job(&j);
        for (int i = 0; kind == STAGED_JOB && i < SHAPES && status == NNPOOL_OK; i++) {
            const int shape = self->number * SHAPES + i;
            for (int tensor = 0; tensor < EXTRA; tensor++) {
                j.tensors[tensor].shape[0] = 1 + shape / CHANNELS;
                j.tensors[tensor].shape[1] = 1 + shape % CHANNELS;
            }
            status = run_job(&j);
        }
        if (status == NNPOOL_OK)
            status = nnpool_wait(ctx, NULL);
        free_job(&j);
    }
    return status;
}

static void *work(void *argument) {
    worker *self = argument;
    nnpool_context *own = NULL;
    pthread_barrier_wait(&start_line);
    nnpool_status status = self->ctx ? NNPOOL_OK : nnpool_open_with(backend, self->options, &own);
    if (status == NNPOOL_OK)
        status = work_in(self->ctx ? self->ctx : own, self);
    if (status != NNPOOL_OK)
        snprintf(self->failure, sizeof self->failure, "%s: %s", nnpool_status_name(status),
                 nnpool_last_error());
    nnpool_close(own);
    return NULL;
}

static void run_threads(nnpool_context *ctx, const nnpool_options *options) {
    worker workers[THREADS];
    ck_assert_int_eq(pthread_barrier_init(&start_line, NULL, THREADS), 0);
    for (int i = 0; i < THREADS; i++) {
        workers[i] = (worker){.number = i, .ctx = ctx, .options = options};
        ck_assert_int_eq(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
    }
    for (int i = 0; i < THREADS; i++) {
        ck_assert_int_eq(pthread_join(workers[i].thread, NULL), 0);
        ck_assert_msg(!*workers[i].failure, "thread %d: %s", i, workers[i].failure);
    }
    pthread_barrier_destroy(&start_line);
}

/* The last two have every thread fall back at once. */
START_TEST(eight_threads_share_a_context)
{
    const nnpool_options options =
        NNPOOL_OPTIONS(.cache_dir = test_folder(), .never_compile = _i == 1);
    if (_i == 2)
        fake.flaw = (fake_flaw){"nnpool_", .launch_group_limit = 64};
    if (_i == 3)
        fake.flaw = (fake_flaw){"nnpool_slide", .build_log = "ran out of registers"};
    nnpool_context *ctx = NULL;
    assert_ok(nnpool_open_with(backend, &options, &ctx));
    run_threads(ctx, &options);
    nnpool_close(ctx);
}
END_TEST

/* They also race to load the vendor's libraries, and for one disk cache. */
START_TEST(eight_threads_have_a_context_each)
{ run_threads(NULL, &NNPOOL_OPTIONS(.cache_dir = test_folder())); }
END_TEST

/* Under never_compile, a call settles for a generic kernel while another thread prepares its own.
 * These are their steps on the plan cache, in the order that would lose the prepared plan. */
START_TEST(a_call_that_is_overtaken_leaves_the_prepared_plan)
{
    static nnp_plan_cache cache;
    static const nnp_problem problem = {.batch = 1};
    nnp_ready_plan *settled = nnp_new_ready_plan(0), *prepared = nnp_new_ready_plan(0);
    unsigned era;
    nnp_plan_cache_init(&cache);
    ck_assert(!nnp_recall_plan(&cache, &problem, &era));
    nnp_forget_plans(&cache, false);
    ck_assert(nnp_remember_plan(&cache, &problem, prepared));
    nnp_offer_plan(&cache, &problem, settled, era);
    ck_assert_ptr_eq(nnp_recall_plan(&cache, &problem, &era), prepared);
    nnp_release_plan(prepared);

    nnp_forget_plans(&cache, false);
    ck_assert(!nnp_recall_plan(&cache, &problem, &era));
    nnp_offer_plan(&cache, &problem, settled, era);
    ck_assert_ptr_eq(nnp_recall_plan(&cache, &problem, &era), settled);
    nnp_release_plan(settled);

    nnp_release_plan(settled);
    nnp_release_plan(prepared);
    nnp_plan_cache_destroy(&cache);
}
END_TEST

void threads_suite(Suite *suite) {
    add_on_each_backend(suite, eight_threads_share_a_context, 4);
    add_on_each_backend(suite, eight_threads_have_a_context_each, 1);
    add_test(suite, a_call_that_is_overtaken_leaves_the_prepared_plan, 1);
}
