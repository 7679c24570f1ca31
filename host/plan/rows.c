/* What families ask of the rasters' rows, along the axes of the pool that they plan for. */
#include "planning.h"

bool nnp_is_pitched(const nnp_planning *p, int tensor) {
    return nnp_element_bytes(p->problem, tensor) &&
           p->rasters.pitched & nnp_pitched_bit(p->problem, tensor);
}

bool nnp_has_row_gaps(const nnp_planning *p) {
    const nnp_gaps *gaps = p->rasters.gaps;
    return gaps[SOURCE] == NNP_ROW_GAPS || gaps[INDICES] == NNP_ROW_GAPS ||
           gaps[RESULT] == NNP_ROW_GAPS;
}

static int64_t pool_size_along(const nnp_planning *p, int tensor, int a) {
    const Axis *axis = &p->pool.axis[a];
    return nnp_is_input_shaped(p->problem->flow, tensor) ? axis->input.value : axis->output.value;
}

Pitches nnp_pitches_of(const nnp_planning *p, int tensor) {
    Pitches pitches = p->rasters.pitches[tensor];
    if (p->rasters.gaps[tensor] != NNP_ROW_GAPS) {
        pitches.row = p->rasters.pitch[tensor] * pool_size_along(p, tensor, AXIS_W);
        pitches.depth = pitches.row * pool_size_along(p, tensor, AXIS_H);
    }
    return pitches;
}

bool nnp_pool_follows_rows(const nnp_planning *p) {
    bool follows = true;
    for (int tensor = 0; tensor < TENSORS; tensor++) {
        for (int a = 0; a < AXES && p->rasters.gaps[tensor] == NNP_ROW_GAPS; a++)
            follows &= pool_size_along(p, tensor, a) == nnp_size_along(p->problem, tensor, a);
    }
    return follows;
}

int nnp_components_along_rows(const nnp_planning *p) {
    const Axis *axis = &p->pool.axis[AXIS_W];
    if (p->rasters.channels_last || is_fractional(axis) || axis->dilation.value > 1 ||
        (is_adaptive(axis) && axis->input.value % axis->output.value))
        return 1;
    const Pitches pitches = nnp_pitches_of(p, SOURCE);
    const int64_t edges = axis->input.value | axis->taps.value | axis->stride.value |
                          axis->pad_begin | pitches.row | pitches.depth | pitches.raster;
    const int components = nnp_most_components(p, SOURCE);
    return nnp_aligned_components(p->problem, SOURCE, edges, components) == components ? components
                                                                                       : 1;
}

/* Windows of whole vectors need no staging, and staged they would meet on few banks. The exception
 * is many windows to a row, of one vector each. */
bool nnp_has_vector_windows(const nnp_planning *p) {
    const Axis *axis = &p->pool.axis[AXIS_W];
    const int components = nnp_components_along_rows(p);
    return components > 1 && (lesser(axis->taps.value, axis->input.value) > components ||
                              axis->output.value <= p->profile->one_vector_windows);
}

bool nnp_splits_sectors(const nnp_planning *p, int64_t pixels) {
    const int64_t bytes = p->rasters.channels * nnp_element_bytes(p->problem, RESULT);
    return p->rasters.channels_last && p->rasters.pitch[RESULT] == p->rasters.channels &&
           bytes < p->profile->split_pixel_bytes && pixels * bytes % SECTOR_BYTES != 0;
}

/* Samples are found by batch item and channel, so their items stay apart. */
int64_t nnp_rasters_per_item(const nnp_planning *p) {
    return p->rasters.evenly_spaced && !has_fractional_windows(&p->pool)
               ? p->rasters.count
               : p->rasters.count / p->problem->batch;
}
