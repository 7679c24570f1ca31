/* The spread: the backward of an average or an Lp over undilated windows of any size, global and
 * adaptive among them.
 *
 * A work-item walks down a column of inputs, along H. At most NNP_SLOTS_D x NNP_SLOTS_W columns
 * of windows lie over it. Where a row of those windows begins, it adds up their share of the
 * gradient. It keeps the last NNP_SLOTS_H shares, and gives each input the sum of those whose
 * windows have not ended. The planner lays a 1-D or global pool along H. */
#ifndef NNP_KERNEL_SPREAD_H
#define NNP_KERNEL_SPREAD_H

#include "kernel/tiled/patch.h"

/* A column of inputs lies in at most so many columns of windows. */
#define COLUMNS (NNP_SLOTS_D * NNP_SLOTS_W)

typedef struct {
    Coord offset; /* its terms for D and W */
    Real taps;    /* its factor of the divisor */
} Column;

DEVICE void find_columns(const Pool *pool, const Task *task, Column column[COLUMNS]) {
    const Range d = windows_around(&pool->axis[AXIS_D], task->first[AXIS_D]);
    const Range w = windows_around(&pool->axis[AXIS_W], task->first[AXIS_W]);
    UNROLL
    for (Turn i = 0; i < COLUMNS; i++) {
        const Coord depth = d.first + i / NNP_SLOTS_W;
        const Coord across = w.first + i % NNP_SLOTS_W;
        const bool exists = depth < d.end && across < w.end;
        column[i].offset = exists ? unchecked_term(&task->source, AXIS_D, depth) +
                                        unchecked_term(&task->source, AXIS_W, across)
                                  : OUTSIDE;
        column[i].taps = exists ? (Real)counted_taps(pool, AXIS_D, depth) *
                                      (Real)counted_taps(pool, AXIS_W, across)
                                : 1;
    }
}

/* What a row of windows gives each input of the column, above the row `end`. */
typedef struct {
    Partial sent;
    Coord end;
} Share;

/* The planner bounds how many windows hold one input, so plain sums are exact enough. */
DEVICE Share share_of(const Pool *pool, const Task *task, const Column column[COLUMNS], Coord h) {
    const Coord offset = unchecked_term(&task->source, AXIS_H, h);
    const Real taps = (Real)counted_taps(pool, AXIS_H, h);
    Share share = {empty_partial(0), window_end(&pool->axis[AXIS_H], h)};
    UNROLL
    for (Turn i = 0; i < COLUMNS; i++) {
        const Real divisor = has_one_divisor(pool) ? (Real)pool->divisor : taps * column[i].taps;
        const Partial sent = read_gradients(pool, task, offset + column[i].offset, divisor);
        share.sent = i == 0 ? sent : join(share.sent, sent);
    }
    return share;
}

DEVICE Partial inflow_at(Coord row, const Share share[NNP_SLOTS_H]) {
    Partial inflow = empty_partial(0);
    UNROLL
    for (int i = 0; i < NNP_SLOTS_H; i++) {
        const Partial sent = row < share[i].end ? share[i].sent : empty_partial(0);
        inflow = i == 0 ? sent : join(inflow, sent);
    }
    return inflow;
}

DEVICE void run_task(const Layer *layer, const Task *task) {
    const Axis *axis = &layer->pool.axis[AXIS_H];
    Column column[COLUMNS];
    find_columns(&layer->pool, task, column);
    Share share[NNP_SLOTS_H]; /* the latest first */
    UNROLL
    for (int i = 0; i < NNP_SLOTS_H; i++) {
        share[i].sent = empty_partial(0);
        share[i].end = 0;
    }
    const Coord end = patch_end(layer, task, AXIS_H);
    Coord row = task->first[AXIS_H];
    Coord offset = offset_of(&task->result, task->first);
    ROLLED
    for (Coord h = windows_before(axis, row);; h++) {
        const Coord start = next_start(axis, h, end);
        ROLLED
        for (; row < start; row++, offset += task->result.step[AXIS_H])
            write_gradients(&layer->pool, task, offset, inflow_at(row, share));
        if (start == end)
            return;
        Share newer = share_of(&layer->pool, task, column, h);
        UNROLL
        for (int i = 0; i < NNP_SLOTS_H; i++) {
            const Share older = share[i];
            share[i] = newer;
            newer = older;
        }
        SETTLE(share[0].end); /* or AMD's compiler merges the two loops and unrolls neither */
    }
}

#endif
