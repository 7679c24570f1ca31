/* Times work on a device from the host: batches of back-to-back calls between two waits. */
#ifndef BENCH_TIMING_H
#define BENCH_TIMING_H

#include <nnpool/nnpool.h>

/* Enqueues one call. `turn` counts the calls, for rotating over buffers. */
typedef nnpool_status bench_step(void *state, size_t turn);

/* One call's time: the median over a few batches, after a warm-up. */
nnpool_status bench_time(nnpool_context *ctx, bench_step *step, void *state, double *microseconds);

/* A monotonic clock. */
double bench_now_us(void);

/* Sorts the values, of which there is at least one. */
double bench_median(double *values, size_t count);

#endif
