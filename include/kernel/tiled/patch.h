/* The tile of the routines that take their window as an argument: reduce.h, spread.h and
 * trickle.h.
 *
 * A patch is Layer.patch results long on the axes in NNP_PATCH_AXES, and one on the rest. Its
 * size is an argument too, so routines loop over it, where they would unroll a tile of tile.h. */
#ifndef NNP_KERNEL_PATCH_H
#define NNP_KERNEL_PATCH_H

#include "task.h"

DEVICE Coord tile_extent(const Layer *layer, int a) {
    return (NNP_PATCH_AXES >> a & 1) != 0 ? layer->patch[a] : 1;
}

DEVICE Coord tile_first(const Layer *layer, int a, Coord tile) {
    return tile * tile_extent(layer, a);
}

DEVICE Coord patch_end(const Layer *layer, const Task *task, int a) {
    return lesser(task->first[a] + tile_extent(layer, a), result_size(&layer->pool, a));
}

DEVICE Range windows_reaching(const Layer *layer, const Task *task, int a) {
    return windows_across(&layer->pool.axis[a], task->first[a], patch_end(layer, task, a) - 1);
}

/* Where the h-th row of windows begins, if that is above `end`. */
DEVICE Coord next_start(const Axis *axis, Coord h, Coord end) {
    return h < axis->output.value ? lesser(window_start(axis, h), end) : end;
}

#endif
