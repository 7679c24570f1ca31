/* Tells a thread's fetcher what to fetch, and how fast. */
#ifndef NNP_CPU_AHEAD_H
#define NNP_CPU_AHEAD_H

#include "grid.h"

enum { NNP_MOST_SPANS = 128 };

/* Start from {0}. */
typedef struct nnp_ahead {
    nnp_fetcher fetcher;
    nnp_span spans[NNP_MOST_SPANS + 1];
} nnp_ahead;

/* Starts on a box of some grids, paced to last for as many ticks as have come since the last call.
 * A call with no grids fetches nothing, but lets kernels run. */
void nnp_fetch(nnp_ahead *ahead, const nnp_grid *grids, int grid_count, const nnp_sizes *sizes);

/* Keeps a little ahead of a kernel that is about to read those bytes, at `pace` bytes to a tick. */
void nnp_fetch_run(nnp_ahead *ahead, const char *first, int64_t bytes, int pace);

#endif
