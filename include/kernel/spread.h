/* The spread: the backward of an average over undilated windows of any size, global and adaptive
 * among them.
 *
 * A work-item walks down a column of inputs. Their gradient changes only where a window begins or
 * ends, so it is computed there and merely stored in between. */
#ifndef NNP_KERNEL_SPREAD_H
#define NNP_KERNEL_SPREAD_H

#include "patch.h"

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
    for (int i = 0; i < COLUMNS; i++) {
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

/* The planner bounds how many windows hold one input, so a plain sum is exact enough. */
DEVICE void sum_shares(const Pool *pool, const Task *task, const Column column[COLUMNS], Range h,
                       Real total[NNP_LANES]) {
    UNROLL
    for (int lane = 0; lane < NNP_LANES; lane++)
        total[lane] = 0;
    ROLLED
    for (Coord row = h.first; row < h.end; row++) {
        const Coord offset = unchecked_term(&task->source, AXIS_H, row);
        const Real taps = (Real)counted_taps(pool, AXIS_H, row);
        UNROLL
        for (int i = 0; i < COLUMNS; i++) {
            const Bits bits = read_source_or_neutral(task, offset + column[i].offset);
            const Real divisor = NNP_ONE_DIVISOR ? (Real)pool->divisor : taps * column[i].taps;
            UNROLL
            for (int lane = 0; lane < NNP_LANES; lane++)
                total[lane] += quotient(value_in(bits, lane), divisor);
        }
    }
}

DEVICE void run_task(const Layer *layer, const Task *task) {
    const Axis *axis = &layer->pool.axis[AXIS_H];
    Column column[COLUMNS];
    find_columns(&layer->pool, task, column);
    const Coord end = patch_end(layer, task, AXIS_H);
    Coord row = task->first[AXIS_H];
    Coord offset = offset_of(&task->result, task->first);
    Range h = windows_around(axis, row);
    ROLLED
    while (row < end) {
        Real gradient[NNP_LANES];
        sum_shares(&layer->pool, task, column, h, gradient);
        const Coord loses = h.first < h.end ? window_end(axis, h.first) : end;
        const Coord gains = h.end < axis->output.value ? window_start(axis, h.end) : end;
        const Coord change = lesser(lesser(loses, gains), end);
        for (; row < change; row++, offset += task->result.step[AXIS_H])
            write_values(task, offset, gradient);
        h.first += row == loses;
        h.end += row == gains;
    }
}

#endif
