/* The register tile of a sliding window that is compiled in.
 *
 * Along each axis a tile reads a few slots and makes a few results, and which slot feeds which
 * result is known at compile time: see tap_between(). Forward, slots are inputs and results are
 * windows. Backward it is the reverse, and the results span whole strides so that every tile has
 * the same pattern.
 *
 *   3 taps at stride 2    slots      results    which slots feed each result
 *   forward               5 inputs   2 windows  012, 234
 *   backward              3 windows  4 inputs   01, 1, 12, 2  (slot 0 is the halo) */
#ifndef NNP_KERNEL_TILE_H
#define NNP_KERNEL_TILE_H

#include "task.h"

DEVICE int slots_along(int a) {
    return along(a, NNP_SLOTS_D, NNP_SLOTS_H, NNP_SLOTS_W);
}

DEVICE int results_along(int a) {
    return along(a, NNP_RESULTS_D, NNP_RESULTS_H, NNP_RESULTS_W);
}

/* At stride 1, windows a dilation apart share taps as undilated neighbours do. So a tile takes
 * every spacing-th slot and result, and that many tiles interleave. */
DEVICE int spacing_along(int a) {
    return stride_along(a) == 1 ? dilation_along(a) : 1;
}

/* Slots or results from one tap of a window to its next. */
DEVICE int tap_gap(int a) {
    return dilation_along(a) / spacing_along(a);
}

/* Backward: the windows that begin before the tile and reach into it. */
DEVICE int halo_along(int a) {
    return (taps_along(a) - 1) * tap_gap(a) / stride_along(a);
}

/* The tap that links a slot and a result, or -1. */
DEVICE int tap_between(int a, int slot, int result) {
    const int distance = NNP_BACKWARD ? result - (slot - halo_along(a)) * stride_along(a)
                                      : slot - result * stride_along(a);
    const bool linked =
        distance >= 0 && distance % tap_gap(a) == 0 && distance / tap_gap(a) < taps_along(a);
    return linked ? distance / tap_gap(a) : -1;
}

/* Results are written a depth at a time, as soon as their last slot is read. That frees their
 * registers, so a tile can be deep. */
#define DEPTHS_PER_SLOT (NNP_BACKWARD ? NNP_STRIDE_D : 1)

/* The i-th depth of results that a depth of slots is the last to feed, or a negative number. */
DEVICE int depth_finished_by(int slot, int i) {
    if (NNP_BACKWARD)
        return (slot - halo_along(AXIS_D)) * NNP_STRIDE_D + i;
    const int start = slot - (NNP_TAPS_D - 1) * tap_gap(AXIS_D);
    return start % NNP_STRIDE_D == 0 ? start / NNP_STRIDE_D : -1;
}

DEVICE Coord tile_extent(const Layer *layer, int a) {
    return results_along(a);
}

DEVICE Coord tile_first(const Layer *layer, int a, Coord tile) {
    const Coord phase = (Coord)((UnsignedCoord)tile % spacing_along(a));
    const Coord in_padding =
        NNP_BACKWARD ? (Coord)((UnsignedCoord)layer->pool.axis[a].pad_begin % stride_along(a)) : 0;
    return (tile - phase) * results_along(a) + phase - in_padding;
}

DEVICE Coord result_coordinate(const Task *task, int a, int result) {
    return task->first[a] + result * spacing_along(a);
}

DEVICE Coord slot_coordinate(const Pool *pool, const Task *task, int a, int slot) {
    const Axis *axis = &pool->axis[a];
    if (!NNP_BACKWARD)
        return window_start(axis, task->first[a]) + slot * spacing_along(a);
    return divide(task->first[a] + axis->pad_begin, axis->stride) +
           (slot - halo_along(a)) * spacing_along(a);
}

/* A slot or a result of the tile. */
typedef struct {
    int along[AXES];
} Cell;

DEVICE Cell cell_at(int d, int h, int w) {
    Cell cell;
    cell.along[AXIS_D] = d;
    cell.along[AXIS_H] = h;
    cell.along[AXIS_W] = w;
    return cell;
}

DEVICE void locate_slot(const Pool *pool, const Task *task, Cell slot, Coord at[AXES]) {
    UNROLL
    for (int a = 0; a < AXES; a++)
        at[a] = slot_coordinate(pool, task, a, slot.along[a]);
}

DEVICE void locate_result(const Task *task, Cell result, Coord at[AXES]) {
    UNROLL
    for (int a = 0; a < AXES; a++)
        at[a] = result_coordinate(task, a, result.along[a]);
}

#endif
