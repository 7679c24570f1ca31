/* What the host passes to the repack. Also compiles as C11. */
#ifndef NNP_KERNEL_REPACK_PARAMS_H
#define NNP_KERNEL_REPACK_PARAMS_H

#include "params.h"

/* Of a batch item, with its channels. A tile spans the first two. */
enum { REPACK_AXES = AXES + 1, TILE_AXES = 2 };

/* A work-item's elements. */
enum { REPACK_DEPTH = 16 };

typedef struct {
    Divider tile[TILE_AXES];
    Coord size[TILE_AXES];
    Divider tiles[REPACK_AXES];
    Coord source_stride[REPACK_AXES];
    Coord result_stride[REPACK_AXES];
    Coord transposes; /* the result runs along the second axis, and not the first */
} RepackParams;

#endif
