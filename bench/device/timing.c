#include "timing.h"

#include "base/error.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

enum {
    BATCHES = 5,
    MIN_BATCH_US = 2000,     /* the waits around a batch then cost about 1% at most */
    MIN_BATCH_CALLS = 10,    /* so that calls overlap as they do in a network */
    AMPLE_BATCH_US = 100000, /* a slow device stops short of those calls here */
    MAX_GROWTH = 1000
};

typedef struct timer {
    nnpool_context *ctx;
    bench_step *step;
    void *state;
    size_t turn;
} timer;

double bench_now_us(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static int compare_doubles(const void *a, const void *b) {
    const double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

double bench_median(double *values, size_t count) {
    qsort(values, count, sizeof *values, compare_doubles);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

/* The device is idle before and after. */
static nnpool_status run_batch(timer *timer, size_t calls, double *elapsed) {
    const double start = bench_now_us();
    for (size_t i = 0; i < calls; i++)
        NNP_TRY(timer->step(timer->state, timer->turn++));
    NNP_TRY(nnpool_wait(timer->ctx, NULL));
    *elapsed = bench_now_us() - start;
    return NNPOOL_OK;
}

/* Grows the batch until it is long enough, which is the warm-up too. */
static nnpool_status size_batch(timer *timer, size_t *calls) {
    double elapsed = 0;
    *calls = 1;
    NNP_TRY(run_batch(timer, 1, &elapsed));
    for (;;) {
        NNP_TRY(run_batch(timer, *calls, &elapsed));
        const double call_us = elapsed / (double)*calls;
        const double least_us = fmax(MIN_BATCH_US, fmin(MIN_BATCH_CALLS * call_us, AMPLE_BATCH_US));
        if (elapsed >= AMPLE_BATCH_US || (elapsed >= MIN_BATCH_US && *calls >= MIN_BATCH_CALLS))
            return NNPOOL_OK;
        *calls = (size_t)ceil((double)*calls * fmin(1.1 * least_us / elapsed, MAX_GROWTH));
    }
}

nnpool_status bench_time(nnpool_context *ctx, bench_step *step, void *state, double *microseconds) {
    timer timer = {ctx, step, state, 0};
    size_t calls = 0;
    NNP_TRY(size_batch(&timer, &calls));
    double batches[BATCHES];
    for (int i = 0; i < BATCHES; i++)
        NNP_TRY(run_batch(&timer, calls, &batches[i]));
    *microseconds = bench_median(batches, BATCHES) / (double)calls;
    return NNPOOL_OK;
}
