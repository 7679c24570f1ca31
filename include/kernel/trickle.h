/* The trickle: max backward for small windows whose starts are irregular, as fractional ones are.
 *
 * A work-item walks down a column of inputs, and keeps a total for each row that the latest windows
 * hold. It compares the indices of the few windows above its column with those rows' names, and
 * writes a row when the next windows start below it. No other work-item has a share in the column,
 * so there are no atomics. */
#ifndef NNP_KERNEL_TRICKLE_H
#define NNP_KERNEL_TRICKLE_H
#if NNP_MAX

#include "patch.h"

/* Columns of windows that are read together. Only a wild sample puts more above one input. */
#define COLUMNS (NNP_SLOTS_D * NNP_SLOTS_W)

typedef struct {
    Coord offset[COLUMNS]; /* the terms for D and W */
    Coord name[COLUMNS];   /* and those of the index that names this column of inputs */
} Columns;

DEVICE Coord digit_along(const Pool *pool, const Task *task, int a, Coord window) {
    return task->first[a] - (WINDOW_INDICES ? window_start(&pool->axis[a], window) : 0);
}

DEVICE Columns first_columns(const Pool *pool, const Task *task, Range d, Range w) {
    Columns columns;
    UNROLL
    for (int i = 0; i < COLUMNS; i++) {
        const Coord depth = d.first + i / NNP_SLOTS_W;
        const Coord across = w.first + i % NNP_SLOTS_W;
        columns.offset[i] = depth < d.end && across < w.end
                                ? unchecked_term(&task->source, AXIS_D, depth) +
                                      unchecked_term(&task->source, AXIS_W, across)
                                : OUTSIDE;
        columns.name[i] =
            digit_along(pool, task, AXIS_D, depth) * index_weight(pool, WINDOW_INDICES, AXIS_D) +
            digit_along(pool, task, AXIS_W, across);
    }
    return columns;
}

/* What those columns have in one row of windows. */
typedef struct {
    Bits dy[COLUMNS];
    Coord index[COLUMNS];
} Windows;

DEVICE Windows read_windows(const Task *task, const Columns *columns, Coord h) {
    const Coord offset = offset_term(&task->source, AXIS_H, h);
    Windows windows;
    UNROLL
    for (int i = 0; i < COLUMNS; i++) {
        windows.dy[i] = read_source_or_neutral(task, offset + columns->offset[i]);
        read_indices_or_none(task, offset + columns->offset[i], &windows.index[i]);
    }
    return windows;
}

/* The windows start at `row`, whose total is the first. */
DEVICE void collect(const Pool *pool, const Columns *columns, const Windows *windows, Coord row,
                    Real total[NNP_TAPS_H]) {
    const Coord weight = index_weight(pool, WINDOW_INDICES, AXIS_H);
    UNROLL
    for (int i = 0; i < COLUMNS; i++) {
        const Coord top = columns->name[i] + (WINDOW_INDICES ? 0 : row * weight);
        UNROLL
        for (int tap = 0; tap < NNP_TAPS_H; tap++) {
            const Real more = total[tap] + value_in(windows->dy[i], 0);
            total[tap] = windows->index[i] == top + tap * weight ? more : total[tap];
        }
    }
}

DEVICE void collect_other_columns(const Pool *pool, const Task *task, Range d, Range w, Coord h,
                                  Coord row, Real total[NNP_TAPS_H]) {
    Range across = {w.first + NNP_SLOTS_W, w.end, 1};
    ROLLED
    for (; d.first < d.end; d.first += NNP_SLOTS_D, across.first = w.first) {
        ROLLED
        for (; across.first < w.end; across.first += NNP_SLOTS_W) {
            const Columns columns = first_columns(pool, task, d, across);
            const Windows windows = read_windows(task, &columns, h);
            collect(pool, &columns, &windows, row, total);
        }
    }
}

DEVICE void finish_row(const Pool *pool, const Task *task, Coord row, Coord offset,
                       Real total[NNP_TAPS_H]) {
    const Partial inflow = {{score_of(total[0], 0)}};
    if (row >= task->first[AXIS_H])
        write_gradients(pool, task, offset + row * task->result.step[AXIS_H], inflow);
    UNROLL
    for (int tap = 0; tap < NNP_TAPS_H; tap++)
        total[tap] = tap + 1 < NNP_TAPS_H ? total[tap + 1] : 0;
}

DEVICE void run_task(const Layer *layer, const Task *task) {
    const Pool *pool = &layer->pool;
    const Axis *axis = &pool->axis[AXIS_H];
    const Range d = windows_around(&pool->axis[AXIS_D], task->first[AXIS_D]);
    const Range w = windows_around(&pool->axis[AXIS_W], task->first[AXIS_W]);
    const bool crowded = d.end - d.first > NNP_SLOTS_D || w.end - w.first > NNP_SLOTS_W;
    const Columns columns = first_columns(pool, task, d, w);
    const Coord end = patch_end(layer, task, AXIS_H);
    const Coord offset =
        offset_of(&task->result, task->first) - task->first[AXIS_H] * task->result.step[AXIS_H];

    Coord h = windows_around(axis, task->first[AXIS_H]).first;
    Coord row = lesser(window_start(axis, h), task->first[AXIS_H]);
    Real total[NNP_TAPS_H] = {0};
    Windows windows = read_windows(task, &columns, h);
    ROLLED
    for (;; h++) {
        const Windows next = read_windows(task, &columns, h + 1); /* in flight meanwhile */
        const Coord start = next_start(axis, h, end);
        ROLLED
        for (; row < start; row++)
            finish_row(pool, task, row, offset, total);
        if (start == end)
            return;
        collect(pool, &columns, &windows, row, total);
        if (crowded)
            collect_other_columns(pool, task, d, w, h, row, total);
        windows = next;
    }
}

#endif
#endif
