#include "timing.h"

#include "base/error.h"
#include "system/system.h"

#include <math.h>
#include <stdlib.h>

enum {
    BATCHES = 5,
    MIN_BATCHES = 3,
    MIN_BATCH_US = 2000,     /* the waits around a batch then cost about 1% at most */
    MIN_BATCH_CALLS = 10,    /* so that calls overlap as they do in a network */
    AMPLE_BATCH_US = 20000,  /* long calls stop short of that many here */
    AMPLE_TOTAL_US = 120000, /* and short of all the batches here */
    SLOW_CALL_US = 100000,   /* beside which a warm-up and the noise are small */
    MAX_GROWTH = 1000
};

typedef struct timer {
    nnpool_context *ctx;
    bench_step *step;
    void *state;
    size_t turn;
} timer;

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

/* Grows the batch until it is long enough. */
static nnpool_status size_batch(timer *timer, size_t *calls) {
    double elapsed = 0;
    *calls = 1;
    for (;;) {
        NNP_TRY(run_batch(timer, *calls, &elapsed));
        const double call_us = elapsed / (double)*calls;
        const double least_us = fmax(MIN_BATCH_US, fmin(MIN_BATCH_CALLS * call_us, AMPLE_BATCH_US));
        if (elapsed >= AMPLE_BATCH_US || (elapsed >= MIN_BATCH_US && *calls >= MIN_BATCH_CALLS))
            return NNPOOL_OK;
        *calls = (size_t)ceil((double)*calls * fmin(1.1 * least_us / elapsed, MAX_GROWTH));
    }
}

nnpool_status bench_time(nnpool_context *ctx, bench_step *step, void *state, double earlier_us,
                         double *microseconds) {
    timer timer = {ctx, step, state, 0};
    double warm_up_us = 0;
    NNP_TRY(run_batch(&timer, 1, &warm_up_us));
    *microseconds = fmin(earlier_us, warm_up_us);
    if (*microseconds >= SLOW_CALL_US)
        return NNPOOL_OK;

    size_t calls = 0;
    NNP_TRY(size_batch(&timer, &calls));
    double batches[BATCHES], total_us = 0;
    size_t count = 0;
    while (count < MIN_BATCHES || (count < BATCHES && total_us < AMPLE_TOTAL_US)) {
        NNP_TRY(run_batch(&timer, calls, &batches[count]));
        total_us += batches[count++];
    }
    *microseconds = bench_median(batches, count) / (double)calls;
    return NNPOOL_OK;
}
