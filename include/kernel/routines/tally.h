/* The tally: max backward and unpool where the route would compare too much, because many windows
 * hold each input, and the scatter would write too much, because windows are many.
 *
 * A work-item owns a patch of inputs, and a total for each in local memory. It goes through the
 * windows that reach the patch in row-major order, and adds each one's value to the total that its
 * index names. No other work-item touches those totals, so there are no atomics. */
#ifndef NNP_KERNEL_TALLY_H
#define NNP_KERNEL_TALLY_H

#include "kernel/tiled/patch.h"

/* Work-items' totals are interleaved, so that each keeps to its own bank. */
DEVICE LOCAL Real *total_of(const Task *task, Coord cell, int component) {
    return (LOCAL Real *)(task->local_memory + task->exchange_offset) + local_id() +
           (int)(cell * NNP_COMPONENTS + component) * group_size();
}

/* The part of a window that lies in the patch. */
typedef struct {
    Coord first[AXES];
    Coord count[AXES];
} Overlap;

DEVICE Overlap overlap_of(const Layer *layer, const Task *task, const Coord window[AXES]) {
    Overlap overlap;
    UNROLL
    for (int a = 0; a < AXES; a++) {
        const Axis *axis = &layer->pool.axis[a];
        overlap.first[a] = greater(window_start(axis, window[a]), task->first[a]);
        overlap.count[a] =
            lesser(window_end(axis, window[a]), patch_end(layer, task, a)) - overlap.first[a];
    }
    return overlap;
}

/* Returns whether the index names an element that its window does not hold. */
DEVICE bool tally_window(const Layer *layer, const Task *task, const Coord window[AXES],
                         int component, Coord index, Real value) {
    const Overlap overlap = overlap_of(layer, task, window);
    Coord element[AXES];
    const bool found = find_element(&layer->pool, WINDOW_INDICES, window, index, element);
    bool mine = found;
    Coord cell = 0;
    UNROLL
    for (int a = 0; a < AXES; a++) {
        mine &= is_unit_axis(a) | is_below(element[a] - overlap.first[a], overlap.count[a]);
        cell = cell * tile_extent(layer, a) + (element[a] - task->first[a]);
    }
    if (mine)
        *total_of(task, cell, component) =
            NNP_UNPOOL ? value : *total_of(task, cell, component) + value;
    return found && !mine && !holds_element(&layer->pool, window, element);
}

/* NNP_STRIP windows of a row, as far as `end`. Their loads are in flight together. */
DEVICE bool tally_strip(const Layer *layer, const Task *task, const Coord first[AXES], Coord end) {
    const Coord offset = unchecked_term(&task->source, AXIS_D, first[AXIS_D]) +
                         unchecked_term(&task->source, AXIS_H, first[AXIS_H]);
    Bits bits[NNP_STRIP];
    Coord index[NNP_STRIP][NNP_COMPONENTS];
    UNROLL
    for (int i = 0; i < NNP_STRIP; i++) {
        const Coord w = first[AXIS_W] + i;
        const Coord at = w < end ? offset + unchecked_term(&task->source, AXIS_W, w) : OUTSIDE;
        bits[i] = read_source_or_padding(&layer->pool, task, at);
        read_indices_or_none(task, at, index[i]);
    }
    bool stray = false;
    UNROLL
    for (int i = 0; i < NNP_STRIP; i++) {
        const Coord window[AXES] = {first[AXIS_D], first[AXIS_H], first[AXIS_W] + i};
        UNROLL
        for (int component = 0; component < NNP_COMPONENTS; component++)
            stray |= tally_window(layer, task, window, component, index[i][component],
                                  value_in(bits[i], component));
    }
    return stray;
}

DEVICE void write_totals(const Layer *layer, const Task *task) {
    Coord at[AXES] = {task->first[AXIS_D], task->first[AXIS_H], task->first[AXIS_W]};
    const Coord columns = patch_end(layer, task, AXIS_W) - task->first[AXIS_W];
    ROLLED
    for (Coord cell = 0; at[AXIS_H] < patch_end(layer, task, AXIS_H);
         at[AXIS_H]++, cell += tile_extent(layer, AXIS_W)) {
        const Coord offset = offset_of(&task->result, at);
        for (Coord w = 0; w < columns; w++) {
            Partial total;
            UNROLL
            for (int component = 0; component < NNP_COMPONENTS; component++)
                total.component[component].value = *total_of(task, cell + w, component);
            write_gradients(&layer->pool, task, offset + w * task->result.step[AXIS_W], total);
        }
    }
}

/* A patch is one deep. */
DEVICE void run_task(const Layer *layer, const Task *task) {
    const Coord totals = tile_extent(layer, AXIS_H) * tile_extent(layer, AXIS_W) * NNP_COMPONENTS;
    for (int i = 0; i < totals; i++)
        *total_of(task, 0, i) = 0;
    const Range d = windows_reaching(layer, task, AXIS_D);
    const Range h = windows_reaching(layer, task, AXIS_H);
    const Range w = windows_reaching(layer, task, AXIS_W);
    bool stray = false;
    Coord window[AXES];
    ROLLED
    for (window[AXIS_D] = d.first; window[AXIS_D] < d.end; window[AXIS_D]++) {
        ROLLED
        for (window[AXIS_H] = h.first; window[AXIS_H] < h.end; window[AXIS_H]++) {
            ROLLED
            for (window[AXIS_W] = w.first; window[AXIS_W] < w.end; window[AXIS_W] += NNP_STRIP)
                stray |= tally_strip(layer, task, window, w.end);
        }
    }
    write_totals(layer, task);
    if (FINDS_STRAYS && stray)
        raise_flag((GLOBAL u32 *)task->scratch);
}

#endif
