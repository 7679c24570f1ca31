/* Chooses the register tile of the slide and the route. */
#ifndef NNP_TILES_H
#define NNP_TILES_H

#include "tile_shape.h"

/* All three need a window for which a tile of one can be unrolled. */
nnp_tiling nnp_choose_staged_tiling(const nnp_planning *p);
nnp_tiling nnp_choose_direct_tiling(const nnp_planning *p);

/* Large boxes of few tasks leave a compute unit too few work-items to hide their waits. */
double nnp_idling_surcharge(const nnp_planning *p, const nnp_tiling *staged);

/* A rough count for the whole call, or infinity if its tiles cannot be staged. */
double nnp_instructions_of(const nnp_planning *p, bool staged);

#endif
