/* Chooses the register tile of the slide and the route. */
#ifndef NNP_TILES_H
#define NNP_TILES_H

#include "tile_shape.h"

/* All three need a window for which a tile of one can be unrolled. */
nnp_tiling nnp_choose_staged_tiling(const nnp_planning *p);
nnp_tiling nnp_choose_direct_tiling(const nnp_planning *p);

/* A rough count for the whole call, or infinity if its tiles cannot be staged. */
double nnp_instructions_of(const nnp_planning *p, bool staged);

#endif
