/* The register tile of the slide and the route (see kernel/tiled/tile.h): what one of a given shape
 * reads, holds and costs to unroll. */
#ifndef NNP_TILE_SHAPE_H
#define NNP_TILE_SHAPE_H

#include "plan/planning.h"

static inline int64_t nnp_spacing(const Axis *axis) {
    return axis->stride.value == 1 ? axis->dilation.value : 1;
}

/* The window's extent in slots. */
static inline int64_t nnp_span(const Axis *axis) {
    return (window_extent(axis) - 1) / nnp_spacing(axis) + 1;
}

/* The comparisons that a route makes for each component and depth of windows; 0 for other routines.
 */
int64_t nnp_offers_per_depth(const nnp_planning *p, nnp_tile tile);

int64_t nnp_slots_per_tile(const nnp_planning *p, nnp_tile tile);

/* Fewer than those where the tile is dilated and strided, and so skips some. */
int64_t nnp_slots_read(const nnp_planning *p, nnp_tile tile);

/* The partial results that a component holds at once. */
int64_t nnp_partials_held(const nnp_planning *p, nnp_tile tile);

/* Whether a kernel can unroll the tile in reasonable time and registers. */
bool nnp_can_unroll(const nnp_planning *p, nnp_tile tile);

int64_t nnp_registers_held(const nnp_planning *p, nnp_tile tile, int components);

/* Whether the tile's running results leave registers for loads and addresses. */
bool nnp_fits_registers(const nnp_planning *p, nnp_tile tile, int components);

nnp_tiling nnp_tiling_of(const nnp_planning *p, nnp_tile tile, int components);

#endif
