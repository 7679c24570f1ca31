/* The spread: the backward of an average over undilated windows of any size, global and adaptive
 * among them.
 *
 * A work-item walks down a column of inputs. Their gradient changes only where a window begins or
 * ends, so it is computed there and merely stored in between. */
#ifndef NNP_KERNEL_SPREAD_H
#define NNP_KERNEL_SPREAD_H

#include "column.h"

/* The planner bounds how many windows hold one input, so a plain sum is exact enough. */
DEVICE void sum_shares(const Pool *pool, const Task *task, Range d, Range h, Range w,
                       Real total[NNP_LANES]) {
    UNROLL
    for (int lane = 0; lane < NNP_LANES; lane++)
        total[lane] = 0;
    Coord window[AXES];
    ROLLED
    for (window[AXIS_D] = d.first; window[AXIS_D] < d.end; window[AXIS_D]++) {
        ROLLED
        for (window[AXIS_H] = h.first; window[AXIS_H] < h.end; window[AXIS_H]++) {
            ROLLED
            for (window[AXIS_W] = w.first; window[AXIS_W] < w.end; window[AXIS_W]++) {
                const Bits bits = read_bits(task, SOURCE, offset_of(&task->source, window));
                UNROLL
                for (int lane = 0; lane < NNP_LANES; lane++)
                    total[lane] += quotient(value_in(bits, lane), divisor_of(pool, window));
            }
        }
    }
}

/* The next row at which `windows`, those of the present row, gain or lose one. */
DEVICE Coord next_change(const Axis *axis, Range windows) {
    const Coord never = axis->input.value;
    const Coord loses = windows.first < windows.end ? window_end(axis, windows.first) : never;
    const Coord gains = windows.end < axis->output.value ? window_start(axis, windows.end) : never;
    return lesser(loses, gains);
}

DEVICE void run_task(const Layer *layer, const Task *task) {
    const Pool *pool = &layer->pool;
    const Range d = windows_around(&pool->axis[AXIS_D], task->first[AXIS_D]);
    const Range w = windows_around(&pool->axis[AXIS_W], task->first[AXIS_W]);
    const Coord end = column_end(layer, task);
    Coord offset = offset_of(&task->result, task->first);
    ROLLED
    for (Coord row = task->first[AXIS_H]; row < end;) {
        const Range h = windows_around(&pool->axis[AXIS_H], row);
        Real gradient[NNP_LANES];
        sum_shares(pool, task, d, h, w, gradient);
        const Coord change = lesser(next_change(&pool->axis[AXIS_H], h), end);
        for (; row < change; row++, offset += task->result.step[AXIS_H])
            write_values(task, offset, gradient);
    }
}

#endif
