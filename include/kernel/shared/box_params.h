/* What the host passes to the tally. Also compiles as C11.
 *
 * It sees a tensor as boxes of inputs; boxed/box.h has the picture. */
#ifndef NNP_KERNEL_BOX_PARAMS_H
#define NNP_KERNEL_BOX_PARAMS_H

#include "params.h"

/* A box has a side along each axis, and these two. */
enum { SIDE_CHANNELS = AXES, SIDE_RASTERS, SIDES };

/* The n-th side in the order of memory, from the innermost. */
DEVICE int side_in_memory(int n) {
    return n == 0 ? SIDE_CHANNELS : n <= AXES ? AXES - n : SIDE_RASTERS;
}

typedef struct {
    Pool pool;
    Coord size[SIDES]; /* of a batch item */
    Divider boxes[SIDES];
    Coord extent[SIDES];         /* of a whole box */
    Coord cell_step[SIDES];      /* in local memory */
    Coord step[TENSORS * SIDES]; /* in elements */
    Coord cells;                 /* of a whole box */
    Coord windows[AXES];         /* the most that reach it */
    Divider strips[SIDES];       /* of those */
    Coord limb_bits;             /* see boxed/tally.h */

    /* See boxed/outflow.h: */
    Coord run_sides; /* how many a run spans, from W outwards */
    Coord runs;
    Divider runs_along[SIDES];
    Divider chunk_vectors;
    Divider crew_size; /* for each of those */
    Coord crews;
} BoxParams;

#endif
