/* Chooses the register tile of the slide and the route. */
#ifndef NNP_TILES_H
#define NNP_TILES_H

#include "tile_shape.h"

/* Both need a window for which a tile of one can be unrolled. */
nnp_tiling nnp_choose_staged_tiling(const nnp_planning *p);
nnp_tiling nnp_choose_direct_tiling(const nnp_planning *p);

#endif
