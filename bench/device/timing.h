/* Times work on a device from the host: batches of back-to-back calls between two waits. */
#ifndef BENCH_TIMING_H
#define BENCH_TIMING_H

#include <nnpool/nnpool.h>

/* Enqueues one call. `turn` counts the calls, for rotating over buffers. */
typedef nnpool_status bench_step(void *state, size_t turn);

/* One call's time: the median over a few batches, after a warm-up. `earlier_us` is how long such a
 * call has taken before, or 0. If that and the warm-up are both slow, the lesser is the time. */
nnpool_status bench_time(nnpool_context *ctx, bench_step *step, void *state, double earlier_us,
                         double *microseconds);

/* Sorts the values, of which there is at least one. */
double bench_median(double *values, size_t count);

#endif
