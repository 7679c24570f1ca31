/* The tile of the routines that take their window as an argument: a column of results along H. */
#ifndef NNP_KERNEL_COLUMN_H
#define NNP_KERNEL_COLUMN_H

#include "task.h"

DEVICE Coord tile_extent(const Layer *layer, int a) {
    return a == AXIS_H && !NNP_TEAM ? layer->tile_rows : 1;
}

DEVICE Coord tile_first(const Layer *layer, int a, Coord tile) {
    return tile * tile_extent(layer, a);
}

DEVICE Coord column_end(const Layer *layer, const Task *task) {
    return lesser(task->first[AXIS_H] + tile_extent(layer, AXIS_H),
                  result_size(&layer->pool, AXIS_H));
}

#endif
