/* Recognises the two dense layouts. Either may have gaps between batch items, and channels last
 * between pixels, which is what a channel slice of a larger buffer looks like. */
#include "planning.h"

static bool is_absent(const nnp_problem *problem, int tensor) {
    return tensor == INDICES && problem->index_bytes == 0;
}

/* Whether the pixels of a plane follow each other in row-major order, `pitch` elements apart. */
static bool has_pitch(const nnp_problem *problem, int tensor, int64_t pitch) {
    for (int a = AXES - 1; a >= 0; a--) {
        const int64_t size = nnp_size_along(problem, tensor, a);
        if (size > 1 && problem->strides[tensor].spatial[a] != pitch)
            return false;
        pitch = capped_product(pitch, size);
    }
    return true;
}

static int64_t innermost_stride(const nnp_problem *problem, int tensor) {
    for (int a = AXES - 1; a >= 0; a--) {
        if (nnp_size_along(problem, tensor, a) > 1)
            return problem->strides[tensor].spatial[a];
    }
    return problem->channels;
}

static bool try_layout(const nnp_problem *problem, bool channels_last, nnp_rasters *rasters) {
    *rasters = (nnp_rasters){.channels_last = channels_last,
                             .channels = channels_last ? problem->channels : 1,
                             .count = problem->batch * (channels_last ? 1 : problem->channels),
                             .packed = true,
                             .one_item = true};
    for (int tensor = 0; tensor < TENSORS; tensor++) {
        if (is_absent(problem, tensor))
            continue;
        const Strides *strides = &problem->strides[tensor];
        const int64_t plane = nnp_plane_size(problem, tensor);
        const int64_t pitch = channels_last ? innermost_stride(problem, tensor) : 1;
        if (pitch < rasters->channels || !has_pitch(problem, tensor, pitch) ||
            (problem->channels > 1 && strides->channel != (channels_last ? 1 : plane)))
            return false;
        rasters->pitch[tensor] = pitch;
        rasters->packed &= pitch == rasters->channels;
        rasters->one_item &=
            rasters->packed && (problem->batch == 1 || strides->batch == problem->channels * plane);
    }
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
    /* Planes of one element have both layouts, and channels last serves them better. */
    const bool prefer_last = input_volume(&problem->pool) == 1 && problem->channels > 1;
    if (!try_layout(problem, prefer_last, rasters) && !try_layout(problem, !prefer_last, rasters))
        return false;
    rasters->components = (int)lesser(16 / nnp_element_bytes(problem, SOURCE),
                                      rasters->channels & -rasters->channels);
    for (int tensor = 0; tensor < TENSORS; tensor++)
        rasters->components =
            nnp_aligned_components(problem, tensor, rasters->pitch[tensor], rasters->components);
    if (nnp_reads_x(problem))
        rasters->components = (int)lesser(
            rasters->components, problem->x_alignment / nnp_element_bytes(problem, RESULT));
    if (has_fractional_windows(&problem->pool)) /* each channel has windows of its own */
        rasters->components = 1;
    return true;
}

int nnp_components_along_rows(const nnp_planning *p) {
    const Axis *axis = &p->pool.axis[AXIS_W];
    if (p->rasters.channels_last || is_fractional(axis) ||
        (is_adaptive(axis) && axis->input.value % axis->output.value))
        return 1;
    const int64_t edges =
        axis->input.value | axis->taps.value | axis->stride.value | axis->pad_begin;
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
