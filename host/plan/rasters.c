/* Recognises channels first and channels last, and the views that slicing makes of either. Those
 * may have gaps between batch items, planes, depths and rows, and channels last between pixels. */
#include "rasters.h"

static bool is_absent(const nnp_problem *problem, int tensor) {
    return tensor == INDICES && problem->index_bytes == 0;
}

static int64_t innermost_stride(const nnp_problem *problem, int tensor) {
    for (int a = AXES - 1; a >= 0; a--) {
        if (nnp_size_along(problem, tensor, a) > 1)
            return problem->strides[tensor].spatial[a];
    }
    return problem->channels;
}

/* Gives false unless each axis steps over all that lies within it. An axis of size 1 gets the pitch
 * that leaves no gap. */
static bool find_pitches(const nnp_problem *problem, int tensor, nnp_rasters *rasters) {
    const Strides *strides = &problem->strides[tensor];
    int64_t pitch[AXES];
    int64_t gapless = rasters->pitch[tensor];
    int64_t span = rasters->channels;
    for (int a = AXES - 1; a >= 0; a--) {
        const int64_t size = nnp_size_along(problem, tensor, a);
        pitch[a] = size > 1 ? strides->spatial[a] : gapless;
        if (pitch[a] < span || (a == AXIS_W && pitch[a] != gapless))
            return false;
        if (pitch[a] != gapless)
            rasters->gaps[tensor] = NNP_ROW_GAPS;
        span += (size - 1) * pitch[a];
        gapless = size * pitch[a];
    }
    /* Where an item is one raster, a box may take several that are near enough. */
    const bool has_planes = problem->channels > rasters->channels;
    const bool has_near_items =
        rasters->gaps[tensor] && strides->batch >= span && strides->batch <= INT32_MAX;
    const int64_t raster = has_planes       ? strides->channel
                           : has_near_items ? strides->batch
                                            : gapless;
    if (raster != gapless && !rasters->gaps[tensor])
        rasters->gaps[tensor] = NNP_RASTER_GAPS;
    rasters->pitches[tensor] = (Pitches){raster, pitch[AXIS_D], pitch[AXIS_H]};
    return raster >= span;
}

int nnp_pitched_bit(const nnp_problem *problem, int tensor) {
    return nnp_is_input_shaped(problem->flow, tensor) ? PITCHED_INPUTS : PITCHED_WINDOWS;
}

static bool try_layout(const nnp_problem *problem, bool channels_last, nnp_rasters *rasters) {
    const int64_t per_item = channels_last ? 1 : problem->channels;
    *rasters = (nnp_rasters){.channels_last = channels_last,
                             .channels = channels_last ? problem->channels : 1,
                             .count = problem->batch * per_item,
                             .packed = true,
                             .evenly_spaced = true};
    for (int tensor = 0; tensor < TENSORS; tensor++) {
        if (is_absent(problem, tensor))
            continue;
        const Strides *strides = &problem->strides[tensor];
        rasters->pitch[tensor] = channels_last ? innermost_stride(problem, tensor) : 1;
        if ((rasters->channels > 1 && strides->channel != 1) ||
            !find_pitches(problem, tensor, rasters))
            return false;
        rasters->pitched |= rasters->gaps[tensor] ? nnp_pitched_bit(problem, tensor) : 0;
        rasters->packed &= rasters->pitch[tensor] == rasters->channels;
        rasters->evenly_spaced &=
            problem->batch == 1 || strides->batch == per_item * rasters->pitches[tensor].raster;
    }
    rasters->one_item = rasters->packed && rasters->evenly_spaced && !rasters->pitched;
    return true;
}

/* Planes of one element have both layouts, and channels last serves them better. Otherwise it is
 * the choice only where channels first would need pitches, and it needs none. */
static bool choose_layout(const nnp_problem *problem, nnp_rasters *rasters) {
    const bool prefer_last = input_volume(&problem->pool) == 1 && problem->channels > 1;
    nnp_rasters other;
    const bool found = try_layout(problem, prefer_last, rasters);
    if (found && !rasters->pitched)
        return true;
    if (!try_layout(problem, !prefer_last, &other))
        return found;
    if (!found || !other.pitched)
        *rasters = other;
    return true;
}

int nnp_aligned_components(const nnp_problem *problem, int tensor, int64_t pitch, int most) {
    const int bytes = nnp_element_bytes(problem, tensor);
    const int64_t steps = (pitch | problem->strides[tensor].batch) * bytes;
    const int64_t all_offsets = steps | problem->alignment[tensor];
    const int alignment = (int)(all_offsets & -all_offsets);
    /* More than 16 bytes move 16 at a time. */
    return alignment >= 16 || bytes == 0 ? most : (int)lesser(most, alignment / bytes);
}

bool nnp_find_rasters(const nnp_problem *problem, nnp_rasters *rasters) {
    /* Tiles read x at the offsets of its gradient. */
    if (nnp_reads_x(problem) &&
        memcmp(&problem->x_strides, &problem->strides[RESULT], sizeof(Strides)) != 0)
        return false;
    if (!choose_layout(problem, rasters))
        return false;
    rasters->components = (int)lesser(16 / nnp_element_bytes(problem, SOURCE),
                                      rasters->channels & -rasters->channels);
    for (int tensor = 0; tensor < TENSORS; tensor++) {
        const Pitches *pitches = &rasters->pitches[tensor];
        rasters->components = nnp_aligned_components(
            problem, tensor, rasters->pitch[tensor] | pitches->row | pitches->depth,
            rasters->components);
    }
    if (nnp_reads_x(problem))
        rasters->components = (int)lesser(
            rasters->components, problem->x_alignment / nnp_element_bytes(problem, RESULT));
    if (has_fractional_windows(&problem->pool)) /* each channel has windows of its own */
        rasters->components = 1;
    return true;
}
