/* What the tiled routines and both mappings need of a tiling. */
#include "plan/planning.h"

nnp_tiling nnp_start_tiling(const nnp_planning *p, nnp_family family) {
    nnp_tiling tiling = {.family = family,
                         .constants = nnp_base_constants(p),
                         .layer = {.pool = nnp_kernel_pool(p), .channels = p->rasters.channels},
                         .extent = {1, 1, 1},
                         .spacing = {1, 1, 1},
                         .chunk = 1};
    nnp_limit_group(p, &tiling, NNP_MOST_GROUP_SIZE);
    tiling.constants.unit_axes = p->unit_axes;
    tiling.constants.pitched = p->rasters.pitched;
    tiling.constants.windows = nnp_kind_of_windows(p);
    /* Adaptive windows would need a second kernel for the sizes that they happen to divide. */
    tiling.constants.one_divisor =
        p->pool.divisor != 0 && tiling.constants.windows == SLIDING_WINDOWS;
    for (int a = 0; a < AXES; a++) {
        const Axis *axis = &p->pool.axis[a];
        tiling.tiles[a] = tiling.constants.backward ? axis->input.value : axis->output.value;
        tiling.constants.dilation[a] = (int)axis->dilation.value;
    }
    return tiling;
}

void nnp_limit_group(const nnp_planning *p, nnp_tiling *tiling, int most) {
    tiling->group_size =
        (int)lesser(nnp_tuned(p->options->tuning.group_size, most), nnp_group_limit(p));
}

void nnp_set_patch(nnp_tiling *tiling, int a, int64_t most) {
    const int64_t results = tiling->tiles[a];
    tiling->tiles[a] = ceil_div(results, greater(most, 1));
    tiling->extent[a] = tiling->layer.patch[a] = ceil_div(results, tiling->tiles[a]);
    tiling->constants.patch_axes |= ~tiling->constants.unit_axes & 1 << a;
}

int nnp_members_log2(const nnp_tiling *tiling) {
    const Coord *log2 = tiling->layer.members_log2;
    return (int)(log2[AXIS_D] + log2[AXIS_H] + log2[AXIS_W]);
}

int64_t nnp_place_count(const nnp_planning *p, const nnp_tiling *tiling) {
    const int64_t per_task =
        tiling->constants.reads_parts ? tiling->layer.team_log2 : nnp_members_log2(tiling);
    int64_t places = capped_product(p->rasters.count, INT64_C(1) << per_task);
    for (int a = 0; a < AXES; a++)
        places = capped_product(places, tiling->tiles[a]);
    return places;
}

/* Offsets then count elements, gaps included, and stay below 2^29 even where a tile overhangs. */
static bool has_short_pitches(const nnp_planning *p, int tensor, const int64_t overhang[AXES]) {
    const Pitches pitches = nnp_pitches_of(p, tensor);
    const int64_t pitch[AXES] = {pitches.depth, pitches.row, p->rasters.pitch[tensor]};
    double reach = 0;
    for (int a = nnp_first_axis(p); a < AXES; a++) {
        const Axis *axis = &p->pool.axis[a];
        const double beyond = (double)(overhang[a] + 1) * (double)greater(axis->stride.value, 1) +
                              (double)(axis->pad_begin + axis->pad_end);
        reach += (double)pitch[a] * (nnp_is_input_shaped(p->problem->flow, tensor)
                                         ? (double)axis->input.value + beyond
                                         : (double)(axis->output.value + overhang[a]));
    }
    return reach < 1 << 29 && pitches.raster <= INT32_MAX;
}

bool nnp_tiles_have_short_coords(const nnp_planning *p, const nnp_tiling *tiling) {
    int64_t overhang[AXES];
    for (int a = 0; a < AXES; a++)
        overhang[a] = tiling->extent[a] * tiling->spacing[a] - 1;
    bool narrow =
        nnp_pool_has_short_coords(p, overhang) && nnp_place_count(p, tiling) < INT32_MAX / 2;
    for (int tensor = 0; tensor < TENSORS; tensor++)
        narrow = narrow && p->rasters.pitch[tensor] < INT32_MAX / 8 &&
                 (!nnp_is_pitched(p, tensor) || has_short_pitches(p, tensor, overhang));
    return narrow;
}
