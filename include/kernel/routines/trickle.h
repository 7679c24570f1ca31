/* The trickle: max backward for small windows whose starts are irregular, as fractional ones
 * are.
 *
 * A work-item walks down a strip of inputs, NNP_RESULTS_W wide, and keeps totals in registers
 * for the NNP_TAPS_H rows that the latest windows hold. For each row of windows over its strip,
 * it adds dy to the total whose input the index names. It writes a row of inputs when the next
 * windows start below it. No other work-item has a share in the strip, so there are no atomics.
 *
 * It runs under the direct mapping only. */
#ifndef NNP_KERNEL_TRICKLE_H
#define NNP_KERNEL_TRICKLE_H

#include "kernel/tiled/patch.h"

#define WIDTH NNP_RESULTS_W

/* Columns of windows that are read together. It is rare for more to reach one strip. */
#define COLUMNS (NNP_SLOTS_D * NNP_SLOTS_W)

/* A column that does not exist stands in the first one's place, and holds nothing. */
typedef struct {
    Coord offset[COLUMNS]; /* the terms for D and W */
    Coord name[COLUMNS];   /* and those of the index that names the strip's first input in a row */
    Coord held[COLUMNS];   /* a bit for each input of that row */
} Columns;

/* What those columns have in one row of windows. */
typedef struct {
    Bits dy[COLUMNS];
    Coord index[COLUMNS];
} Windows;

typedef struct {
    Real at[NNP_TAPS_H][WIDTH];
} Totals;

DEVICE Coord digit_along(const Pool *pool, const Task *task, int a, Coord window) {
    return task->first[a] - (WINDOW_INDICES ? window_start(&pool->axis[a], window) : 0);
}

DEVICE Columns first_columns(const Pool *pool, const Task *task, Range d, Range w) {
    Columns columns;
    UNROLL
    for (int i = 0; i < COLUMNS; i++) {
        const bool exists = d.first + i / NNP_SLOTS_W < d.end && w.first + i % NNP_SLOTS_W < w.end;
        const Coord depth = d.first + (exists ? i / NNP_SLOTS_W : 0);
        const Coord across = w.first + (exists ? i % NNP_SLOTS_W : 0);
        columns.offset[i] = unchecked_term(&task->source, AXIS_D, depth) +
                            unchecked_term(&task->source, AXIS_W, across);
        columns.name[i] =
            digit_along(pool, task, AXIS_D, depth) * index_weight(pool, WINDOW_INDICES, AXIS_D) +
            digit_along(pool, task, AXIS_W, across);
        columns.held[i] = 0;
        UNROLL
        for (int x = 0; x < WIDTH; x++) {
            if (exists && window_holds(&pool->axis[AXIS_W], across, task->first[AXIS_W] + x))
                columns.held[i] |= 1 << x;
        }
    }
    return columns;
}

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

/* The windows start at `row`, whose totals are the first. Unsigned, since an index may be wild. */
DEVICE void collect(const Pool *pool, const Columns *columns, const Windows *windows, Coord row,
                    Totals *totals) {
    const UnsignedCoord weight = index_weight(pool, WINDOW_INDICES, AXIS_H);
    const UnsignedCoord top = WINDOW_INDICES ? 0 : row * weight;
    UNROLL
    for (int i = 0; i < COLUMNS; i++) {
        const UnsignedCoord past = (UnsignedCoord)windows->index[i] - columns->name[i] - top;
        UNROLL
        for (int x = 0; x < WIDTH; x++) {
            const Real dy = (columns->held[i] >> x & 1) != 0 ? value_in(windows->dy[i], 0) : 0;
            UNROLL
            for (int tap = 0; tap < NNP_TAPS_H; tap++) {
                const Real before = totals->at[tap][x];
                totals->at[tap][x] = past == tap * weight + x ? before + dy : before;
            }
        }
    }
}

DEVICE void collect_other_columns(const Pool *pool, const Task *task, Range d, Range w, Coord h,
                                  Coord row, Totals *totals) {
    Range across = {w.first + NNP_SLOTS_W, w.end, 1};
    ROLLED
    for (; d.first < d.end; d.first += NNP_SLOTS_D, across.first = w.first) {
        ROLLED
        for (; across.first < w.end; across.first += NNP_SLOTS_W) {
            const Columns columns = first_columns(pool, task, d, across);
            const Windows windows = read_windows(task, &columns, h);
            collect(pool, &columns, &windows, row, totals);
        }
    }
}

/* Writes the first totals to `width` inputs, and moves the others up. */
DEVICE void finish_row(const Pool *pool, const Task *task, Coord offset, Coord width,
                       Totals *totals) {
    UNROLL
    for (int x = 0; x < WIDTH; x++) {
        Partial inflow;
        inflow.component[0] = score_of(totals->at[0][x], 0);
        if (x < width)
            write_gradients(pool, task, offset + x * task->result.step[AXIS_W], inflow);
        UNROLL
        for (int tap = 0; tap < NNP_TAPS_H; tap++)
            totals->at[tap][x] = tap + 1 < NNP_TAPS_H ? totals->at[tap + 1][x] : 0;
    }
}

DEVICE void run_task(const Layer *layer, const Task *task) {
    const Pool *pool = &layer->pool;
    const Axis *axis = &pool->axis[AXIS_H];
    const Range d = windows_reaching(layer, task, AXIS_D);
    const Range w = windows_reaching(layer, task, AXIS_W);
    const bool crowded = d.end - d.first > NNP_SLOTS_D || w.end - w.first > NNP_SLOTS_W;
    const Columns columns = first_columns(pool, task, d, w);
    const Coord width = patch_end(layer, task, AXIS_W) - task->first[AXIS_W];
    const Coord first = task->first[AXIS_H];
    const Coord end = patch_end(layer, task, AXIS_H);

    Coord h = windows_before(axis, first);
    Coord row = lesser(window_start(axis, h), first);
    Coord offset =
        offset_of(&task->result, task->first) + (row - first) * task->result.step[AXIS_H];
    Totals totals;
    UNROLL
    for (int i = 0; i < NNP_TAPS_H * WIDTH; i++)
        totals.at[i / WIDTH][i % WIDTH] = 0;
    Windows windows = read_windows(task, &columns, h);
    ROLLED
    for (;; h++) {
        /* The next row is in flight meanwhile. */
        const Windows next = read_windows(task, &columns, lesser(h + 1, axis->output.value - 1));
        const Coord start = next_start(axis, h, end);
        ROLLED
        for (; row < start; row++, offset += task->result.step[AXIS_H])
            finish_row(pool, task, offset, row < first ? 0 : width, &totals);
        if (start == end)
            return;
        collect(pool, &columns, &windows, row, &totals);
        if (crowded)
            collect_other_columns(pool, task, d, w, h, row, &totals);
        windows = next;
    }
}

#endif
