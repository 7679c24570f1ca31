/* Plans the scatter. */
#include "fill.h"
#include "plan/candidates.h"

static int64_t result_count(const nnp_planning *p) {
    return p->rasters.count * p->rasters.channels * input_volume(&p->pool);
}

/* The elements that a group of the scatter clears, or 0 if that is better left to the fill. A group
 * looks at whole slices of windows, so several groups look at a slice that outgrows a span. */
static int64_t span_of(const nnp_planning *p) {
    const nnp_problem *problem = p->problem;
    const int tuned = p->options->tuning.span;
    if (problem->accumulate || !p->rasters.one_item || tuned == 1 ||
        p->rasters.channels_last != nnp_runs_along_channels(problem) ||
        (p->rasters.channels > 1 && has_fractional_windows(&p->pool)))
        return 0;
    const int64_t value_bytes = nnp_element_bytes(problem, RESULT);
    const int64_t spread = round_up(ceil_div(result_count(p) * value_bytes, nnp_busy_groups(p)),
                                    p->profile->least_span_bytes);
    const int64_t span =
        ceil_div(nnp_tuned(tuned, lesser(p->profile->span_bytes, spread)), value_bytes);
    const Axis *outer = &p->pool.axis[nnp_first_axis(p)];
    const int64_t slice = output_volume(&p->pool) / outer->output.value * p->rasters.channels;
    const int64_t slices = lesser(nnp_windows_per_coordinate(outer), outer->output.value);
    return tuned || capped_product(slice, slices) <= span / p->profile->span_per_window ? span : 0;
}

static bool plan_clearing_scatter(nnp_planning *p) {
    const int64_t results = result_count(p);
    const int64_t span = span_of(p);
    if (span == 0 || ceil_div(results, span) > NNP_MOST_GROUPS)
        return false;
    nnp_constants constants = nnp_strided_constants(p, results + span);
    constants.clears = true;
    nnp_step *step = nnp_add_strided(p, NNP_SCATTER, &constants, results, 1);
    step->params.strided.span = span;
    step->groups = ceil_div(results, span);
    step->group_size = (int)lesser(
        step->group_size, nnp_tuned(p->options->tuning.group_size, p->profile->scatter_group_size));
    return true;
}

static bool emit(nnp_planning *p, bool staged) {
    (void)staged;
    const int64_t windows = nnp_window_count(p->problem);
    /* Each window looks at all that share its element: with more windows than inputs, that is
     * more work than the generic kernel's. */
    if (output_volume(&p->pool) > input_volume(&p->pool) ||
        windows > (int64_t)NNP_MOST_GROUPS * nnp_group_limit(p))
        return false;
    if (plan_clearing_scatter(p))
        return true;
    if (!p->problem->accumulate) {
        nnp_step *fill = nnp_add_result_fill(p);
        fill->constants.long_coords |= p->options->tuning.long_fill;
        if (fill->groups * nnp_group_limit(p) > UINT32_MAX / 2)
            return false;
    }
    const nnp_constants constants = nnp_strided_constants(p, windows);
    nnp_add_strided(p, NNP_SCATTER, &constants, windows, 1);
    return true;
}

/* Each window looks at all that share its element. */
static double visits_of_a_window(const nnp_planning *p) {
    return nnp_overlap(&p->pool) == 1 ? 0 : (double)nnp_windows_per_input(&p->pool);
}

/* It writes a sector of memory per window, on top of clearing the result, so its cost falls as
 * windows grow. In 3-D it takes longer to find one. */
void nnp_offer_scatter(const nnp_planning *p, nnp_candidates *list) {
    const nnp_profile *profile = p->profile;
    if (!nnp_routes(p->problem))
        return;
    const double each = profile->scatter_window_bytes * (p->problem->dims == 3 ? 2 : 1) +
                        profile->scatter_visit_bytes * visits_of_a_window(p);
    const double for_windows =
        100 * each * (double)nnp_window_count(p->problem) / nnp_call_bytes(p->problem);
    const bool needs_fill = !p->problem->accumulate && span_of(p) == 0;
    const int least = needs_fill ? profile->filled_scatter_cost : profile->scatter_cost;
    nnp_offer(p, (nnp_candidate){NNP_SCATTER, false, least + for_windows, emit}, list);
}
