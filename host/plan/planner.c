/* Chooses the kernel family, trying the most specialised first. */
#include "planning.h"

static bool is_whole_axis(const Axis *axis) {
    return axis->output.value == 1 &&
           (is_adaptive(axis) || (axis->taps.value == axis->input.value && axis->pad_begin == 0 &&
                                  axis->dilation.value == 1));
}

static bool is_global(const Pool *pool) {
    return is_whole_axis(&pool->axis[AXIS_D]) && is_whole_axis(&pool->axis[AXIS_H]) &&
           is_whole_axis(&pool->axis[AXIS_W]);
}

static bool is_dilated(const Pool *pool) {
    return pool->axis[AXIS_D].dilation.value > 1 || pool->axis[AXIS_H].dilation.value > 1 ||
           pool->axis[AXIS_W].dilation.value > 1;
}

/* Adaptive windows that tile the input slide. Only small ones are worth a compile each. */
static void let_even_windows_slide(Pool *pool) {
    enum { MOST_TAPS = 4 };
    for (const Axis *axis = pool->axis; axis < pool->axis + AXES; axis++) {
        if (is_adaptive(axis) &&
            (axis->input.value % axis->output.value != 0 || axis->taps.value > MOST_TAPS))
            return;
    }
    for (Axis *axis = pool->axis; axis < pool->axis + AXES; axis++) {
        if (is_adaptive(axis))
            axis->stride = axis->taps;
    }
}

/* Puts a global pool's whole plane, or a 1-D pool's one axis, on axis `a`. Neither changes a
 * pixel's number or an index. */
static void lay_on_one_axis(nnp_planning *p, int a) {
    Axis only = p->pool.axis[AXIS_W];
    if (is_global(&p->pool)) {
        only = unit_axis();
        only.input = only.taps = only.stride = plain_divider(input_volume(&p->pool));
    } else if (p->problem->dims > 1) {
        return;
    }
    for (int other = 0; other < AXES; other++)
        p->pool.axis[other] = other == a ? only : unit_axis();
    p->unit_axes = ((1 << AXES) - 1) & ~(1 << a);
}

/* The route compares every input with each window that holds it. The tally reads each window once
 * per patch, which is less soonest where patches are whole rows. */
static bool overlaps_widely(const nnp_planning *p) {
    const int64_t most_offers = p->pool.axis[AXIS_W].input.value <= NNP_WIDEST_PATCH ? 64 : 128;
    return nnp_routes(p->problem) && !is_dilated(&p->pool) &&
           nnp_windows_per_input(&p->pool) > most_offers;
}

/* The scatter writes a sector of memory per window, on top of clearing the result. The tally
 * does not, but must stage its patches unless channels coalesce its accesses, and then pays
 * much for reading a window again at each depth. */
static bool has_many_windows(const nnp_planning *p) {
    const int64_t most_inputs_each = p->rasters.channels > NNP_WARP / 2 ? 128
                                     : p->problem->dims < 3             ? 32
                                                                        : 8;
    return !is_global(&p->pool) &&
           input_volume(&p->pool) / output_volume(&p->pool) < most_inputs_each;
}

/* A compiled window gains by sharing taps, or by staging rows that are ragged. */
static bool prefers_compiled_window(const nnp_planning *p) {
    const bool streams = p->problem->flow == NNP_FLOW_POOL && !is_dilated(&p->pool) &&
                         nnp_windows_per_coordinate(&p->pool.axis[AXIS_W]) == 1 &&
                         nnp_windows_per_coordinate(&p->pool.axis[AXIS_H]) == 1 &&
                         nnp_has_vector_windows(p);
    return !is_global(&p->pool) && !overlaps_widely(p) && !streams;
}

static bool plan_windows(nnp_planning *p) {
    const int routine = p->options->tuning.routine;
    const bool dilated = is_dilated(&p->pool);
    if (!routine && nnp_plan_broadcast(p))
        return true;
    if (routine ? routine == NNP_COMPILED_WINDOW : prefers_compiled_window(p)) {
        let_even_windows_slide(&p->pool);
        if (nnp_plan_sliding(p))
            return true;
    }
    if (!routine && has_fractional_windows(&p->pool) && p->problem->flow == NNP_FLOW_BACKWARD &&
        has_many_windows(p) && nnp_plan_trickle(p))
        return true;
    if (nnp_routes(p->problem)) {
        const bool tallies =
            !dilated && (routine ? routine == NNP_TALLY_ROUTINE : has_many_windows(p));
        return (tallies && nnp_plan_tally(p)) || nnp_plan_scatter(p);
    }
    if (dilated)
        return false;
    lay_on_one_axis(p, p->problem->flow == NNP_FLOW_POOL ? AXIS_W : AXIS_H);
    return p->problem->flow == NNP_FLOW_POOL ? nnp_plan_reduce(p) : nnp_plan_spread(p);
}

static bool plan_tuned(nnp_planning *p) {
    const nnp_problem *problem = p->problem;
    if (!nnp_moves_values(problem->flow)) {
        nnp_plan_indices(p);
        return true;
    }
    if (!nnp_find_rasters(problem, &p->rasters))
        return false;
    if (problem->flow == NNP_FLOW_GATHER) {
        nnp_plan_gather(p);
        return true;
    }
    if (problem->flow != NNP_FLOW_UNPOOL || nnp_has_window_indices(problem))
        return plan_windows(p);
    /* A plane index may lie outside its window. A tuned kernel flags that for a slower one. */
    nnp_plan_flag_clearing(p);
    if (!problem->windows_fit || !plan_windows(p))
        return false;
    nnp_plan_stray_unpool(p);
    return true;
}

static nnp_planning start(const nnp_problem *problem, const nnp_plan_options *options,
                          nnp_plan *plan) {
    plan->name = "none";
    plan->scratch_bytes = 0;
    plan->step_count = 0;
    return (nnp_planning){.problem = problem,
                          .options = options,
                          .pool = problem->pool,
                          .unit_axes = (1 << (AXES - problem->dims)) - 1,
                          .plan = plan};
}

void nnp_plan_whole(const nnp_problem *problem, const nnp_plan_options *options, nnp_plan *plan) {
    nnp_planning planning = start(problem, options, plan);
    const bool tunes = !options->generic_only && options->tuning.routine != NNP_GENERIC_ROUTINE;
    if (nnp_is_empty(problem) ||
        (tunes && plan_tuned(&planning) && plan->step_count <= NNP_MOST_STEPS))
        return;
    planning = start(problem, options, plan);
    if (nnp_reads_x(problem) && !options->generic_only)
        nnp_plan_lp_backward(&planning);
    else
        nnp_plan_generic(&planning);
}
