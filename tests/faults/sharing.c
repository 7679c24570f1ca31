/* Threads, and long runs. No driver's own threads are in the way, so ThreadSanitizer can judge
 * these, and every block and object can be counted. */
#include "rig.h"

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
            status = prepare_job(&j, self->number % 2 ? NNPOOL_FIXED_SHAPE : 0);
        size_t bytes;
        if (status == NNPOOL_OK)
            status = nnpool_workspace_size(ctx, j.pass, &j.pool, &j.args, &bytes);
        for (int round = 0; round < 10 && status == NNPOOL_OK; round++)
            status = run_job(&j);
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

START_TEST(warm_calls_keep_no_memory)
{
    enum { CALLS = 100000 };
    job jobs[JOB_KINDS];
    open_job(STAGED_JOB, NULL, &jobs[0]);
    for (int kind = 0; kind < JOB_KINDS; kind++) {
        if (kind > 0)
            assert_ok(start_job(jobs[0].ctx, (job_kind)kind, &jobs[kind]));
        assert_ok(run_job(&jobs[kind]));
    }
    const long objects = fake_live_objects();
    nnpool_status status = NNPOOL_OK;
    /* Nor do they allocate any. */
    fault = (fake_fault){.kind = HOST_ALLOCATION};
    watched = true;
    for (int i = 0; i < CALLS && status == NNPOOL_OK; i++)
        status = run_job(&jobs[i % JOB_KINDS]);
    watched = false;
    assert_ok(status);
    ck_assert_ptr_null(fault.struck);
    ck_assert_int_eq(fake_live_objects(), objects);
    for (int kind = 1; kind < JOB_KINDS; kind++)
        free_job(&jobs[kind]);
    finish_job(&jobs[0]);
}
END_TEST

START_TEST(ever_new_shapes_keep_bounded_memory)
{
    enum { SHAPES = 10000, MOST_BLOCKS = 2500 };
    job j;
    open_job(STAGED_JOB, NULL, &j);
    nnpool_status status = NNPOOL_OK;
    long most_blocks = 0;
    watched = true;
    for (int i = 0; i < SHAPES && status == NNPOOL_OK; i++) {
        j.tensors[FULL].shape[0] = j.tensors[POOLED].shape[0] = 2;
        j.tensors[JOB_INDICES].shape[0] = 2;
        j.tensors[FULL].strides[0] += 4;
        status = run_job(&j);
        most_blocks = live_blocks > most_blocks ? live_blocks : most_blocks;
    }
    watched = false;
    assert_ok(status);
    ck_assert_int_gt(most_blocks, 100);
    ck_assert_int_lt(most_blocks, MOST_BLOCKS);
    finish_job(&j);
}
END_TEST

START_TEST(closing_gives_back_all_that_a_context_took)
{
    enum { CYCLES = 1000 };
    const nnpool_options options = NNPOOL_OPTIONS(.cache_dir = test_folder());
    for (int i = 0; i < CYCLES; i++) {
        job j;
        describe_job((job_kind)(i % JOB_KINDS), &j);
        watched = true;
        nnpool_status status = nnpool_open_with(backend, &options, &j.ctx);
        if (status == NNPOOL_OK)
            status = allocate_job(&j);
        if (status == NNPOOL_OK)
            status = run_job(&j);
        finish_job(&j);
        watched = false;
        assert_ok(status);
        ck_assert_int_eq(live_blocks, 0);
        ck_assert_int_eq(fake_live_objects(), 0);
    }
}
END_TEST

void sharing_suite(Suite *suite) {
    add_on_each_backend(suite, eight_threads_share_a_context, 4);
    add_on_each_backend(suite, eight_threads_have_a_context_each, 1);
    add_on_each_backend(suite, warm_calls_keep_no_memory, 1);
    add_on_each_backend(suite, ever_new_shapes_keep_bounded_memory, 1);
    add_on_each_backend(suite, closing_gives_back_all_that_a_context_took, 1);
}
