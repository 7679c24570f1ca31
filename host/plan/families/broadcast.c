/* Plans the broadcast. */
#include "plan/candidates.h"

/* Whether the windows along an axis hold each input once, and no padding. */
static bool is_tiled(const Axis *axis) {
    const bool abut = axis->output.value == 1 || axis->stride.value == axis->taps.value;
    return axis->taps.value * axis->output.value == axis->input.value && !is_fractional(axis) &&
           (is_adaptive(axis) || (abut && axis->pad_begin == 0 && axis->dilation.value == 1));
}

static bool has_runs_for_windows(const Pool *pool) {
    bool inner_axes_whole = true;
    for (int a = AXES - 1; a >= 0; a--) {
        const Axis *axis = &pool->axis[a];
        if (!is_tiled(axis) || (axis->taps.value > 1 && !inner_axes_whole))
            return false;
        inner_axes_whole &= axis->output.value == 1;
    }
    return true;
}

/* The slide and the route do as well on short windows, and the route notices an unpool's index
 * outside its window. */
static bool suits(const nnp_planning *p) {
    const nnp_problem *problem = p->problem;
    if (!nnp_writes_inputs(problem->flow) || p->rasters.channels_last || !p->rasters.one_item ||
        !has_runs_for_windows(&p->pool))
        return false;
    return output_volume(&p->pool) == 1 ||
           (window_volume(&p->pool) >= p->profile->broadcast_taps &&
            (problem->flow != NNP_FLOW_UNPOOL || nnp_has_window_indices(problem)));
}

/* The same windows, as the rows of a plane. That changes no index. */
static nnp_planning with_windows_as_rows(const nnp_planning *p) {
    const Divider windows = plain_divider(output_volume(&p->pool));
    const Divider taps = plain_divider(window_volume(&p->pool));
    nnp_planning rows = *p;
    Axis *axis = rows.pool.axis;
    axis[AXIS_D] = axis[AXIS_H] = axis[AXIS_W] = unit_axis();
    axis[AXIS_H].input = axis[AXIS_H].output = windows;
    axis[AXIS_W].input = axis[AXIS_W].taps = axis[AXIS_W].stride = taps;
    rows.unit_axes = 1 << AXIS_D | (windows.value == 1) << AXIS_H;
    if (rows.pool.divisor == 0)
        rows.pool.divisor = taps.value;
    return rows;
}

static bool emit(nnp_planning *p, bool staged) {
    (void)staged;
    const nnp_problem *problem = p->problem;
    const int64_t results = p->rasters.count * input_volume(&p->pool);
    const int value_bytes = nnp_element_bytes(problem, RESULT);
    const int components =
        1 << nnp_floor_log2(lesser(nnp_most_components(p, RESULT), window_volume(&p->pool)));
    const int strip = (int)nnp_tuned(p->options->tuning.strip, p->profile->broadcast_strip);
    const int64_t alignment = nnp_reads_x(problem)
                                  ? lesser(problem->alignment[RESULT], problem->x_alignment)
                                  : problem->alignment[RESULT];
    nnp_planning rows = with_windows_as_rows(p);
    nnp_constants constants = nnp_strided_constants(&rows, results);
    /* A 64-bit division for each vector would cost more than the broadcast saves. */
    if (constants.long_coords || results % components != 0 ||
        alignment < (int64_t)components * value_bytes ||
        results / components > (int64_t)NNP_MOST_GROUPS * nnp_group_limit(p) * strip)
        return false;
    constants.components = components;
    constants.strip = strip;
    nnp_add_strided(&rows, NNP_BROADCAST, &constants, results / components, strip);
    return true;
}

void nnp_offer_broadcast(const nnp_planning *p, nnp_candidates *list) {
    if (suits(p))
        nnp_offer(p, (nnp_candidate){NNP_BROADCAST, false, p->profile->broadcast_cost, emit}, list);
}
