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
    bool exists[COLUMNS];
    Coord
        offset[COLUMNS]; /* the terms for D and W, of the first column if this one does not exist */
    Coord name[COLUMNS]; /* and those of the index that names this column of inputs */
} Columns;

DEVICE Coord digit_along(const Pool *pool, const Task *task, int a, Coord window) {
    return task->first[a] - (WINDOW_INDICES ? window_start(&pool->axis[a], window) : 0);
}

DEVICE Columns first_columns(const Pool *pool, const Task *task, Range d, Range w) {
    Columns columns;
    UNROLL
    for (int i = 0; i < COLUMNS; i++) {
        columns.exists[i] = d.first + i / NNP_SLOTS_W < d.end && w.first + i % NNP_SLOTS_W < w.end;
        const Coord depth = d.first + (columns.exists[i] ? i / NNP_SLOTS_W : 0);
        const Coord across = w.first + (columns.exists[i] ? i % NNP_SLOTS_W : 0);
        columns.offset[i] = unchecked_term(&task->source, AXIS_D, depth) +
                            unchecked_term(&task->source, AXIS_W, across);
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
    const Coord offset = unchecked_term(&task->source, AXIS_H, h);
    Windows windows;
    UNROLL
    for (int i = 0; i < COLUMNS; i++) {
        windows.dy[i] = read_bits(task, SOURCE, offset + columns->offset[i]);
        load_indices(&windows.index[i], pixel_at(task, INDICES, offset + columns->offset[i]), 1);
    }
    return windows;
}

/* The windows start at `row`, whose total is the first. */
DEVICE void collect(const Pool *pool, const Columns *columns, const Windows *windows, Coord row,
                    Real total[NNP_TAPS_H]) {
    const UnsignedCoord weight = index_weight(pool, WINDOW_INDICES, AXIS_H);
    const UnsignedCoord top = WINDOW_INDICES ? 0 : row * weight;
    UNROLL
    for (int i = 0; i < COLUMNS; i++) {
        const UnsignedCoord below =
            (UnsignedCoord)windows->index[i] - (UnsignedCoord)columns->name[i] - top;
        UNROLL
        for (int tap = 0; tap < NNP_TAPS_H; tap++) {
            if (columns->exists[i] && below == tap * weight)
                total[tap] += value_in(windows->dy[i], 0);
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
        /* The next row is in flight meanwhile. */
        const Windows next = read_windows(task, &columns, lesser(h + 1, axis->output.value - 1));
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
