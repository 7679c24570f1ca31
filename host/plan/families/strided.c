/* Plans the kernels that have a work-item per element. */
#include "plan/planning.h"
#include "problem/index_layouts.h"

static int64_t plane_count(const nnp_problem *problem) {
    return problem->batch * problem->channels;
}

nnp_step *nnp_add_strided(nnp_planning *p, nnp_family family, const nnp_constants *constants,
                          int64_t count, int per_work_item) {
    const nnp_problem *problem = p->problem;
    nnp_step *step = nnp_add_step(p, family, constants, sizeof(StridedParams));
    StridedParams *params = &step->params.strided;
    *params = (StridedParams){.pool = nnp_kernel_pool(p),
                              .count = count,
                              .channels_last = nnp_runs_along_channels(problem),
                              .channels = divider_of(problem->channels)};
    for (int tensor = 0; tensor < TENSORS; tensor++) {
        params->channel_stride[tensor] = problem->strides[tensor].channel;
        for (int a = 0; a < AXES; a++)
            params->stride[tensor * AXES + a] = problem->strides[tensor].spatial[a];
    }
    step->groups =
        lesser(ceil_div(count, (int64_t)step->group_size * per_work_item), NNP_MOST_GROUPS);
    return step;
}

/* One kernel serves every size and rank. */
static nnp_constants generic_constants(const nnp_planning *p) {
    nnp_constants constants = nnp_base_constants(p);
    constants.long_coords = true;
    constants.long_sums = nnp_averages_integers(p->problem);
    return constants;
}

bool nnp_items_have_short_coords(const nnp_problem *problem) {
    bool narrow = true;
    for (int tensor = 0; tensor < TENSORS; tensor++) {
        int64_t last = (problem->channels - 1) * problem->strides[tensor].channel;
        for (int a = 0; a < AXES; a++)
            last += (nnp_size_along(problem, tensor, a) - 1) * problem->strides[tensor].spatial[a];
        narrow = narrow && last <= INT32_MAX;
    }
    return narrow;
}

nnp_constants nnp_strided_constants(const nnp_planning *p, int64_t count) {
    nnp_constants constants = nnp_base_constants(p);
    constants.long_coords = count > NNP_MOST_SHORT_COUNT ||
                            !nnp_items_have_short_coords(p->problem) ||
                            !nnp_pool_has_short_coords(p, (int64_t[AXES]){0});
    constants.unit_axes = p->unit_axes;
    constants.windows = nnp_kind_of_windows(p);
    for (int a = 0; a < AXES; a++)
        constants.dilation[a] = p->pool.axis[a].dilation.value == 1;
    return constants;
}

/* Shrinks the group if its work-items' bytes would not fit. */
static void give_local_memory(const nnp_planning *p, nnp_step *step, int bytes_each) {
    step->group_size = (int)lesser(step->group_size, p->options->limits.local_bytes / bytes_each);
    step->local_bytes = step->group_size * bytes_each;
}

static void add_unpool(nnp_planning *p, bool if_flagged) {
    nnp_constants constants = generic_constants(p);
    constants.if_flagged = if_flagged;
    nnp_step *step = nnp_add_strided(p, NNP_UNPOOL, &constants, plane_count(p->problem), 1);
    /* Few enough to come and go quickly when there is no work, unless loops must be short. */
    step->groups = lesser(plane_count(p->problem),
                          p->options->loop_turns ? NNP_MOST_GROUPS : nnp_busy_groups(p));
    give_local_memory(p, step, sizeof(Coord));
}

static Numbering kernel_numbering(const nnp_planning *p, nnpool_index_layout layout) {
    Numbering numbering = nnp_numbering(layout, &p->pool, p->problem->channels);
    numbering.per_element = divider_of(numbering.per_element.value);
    return numbering;
}

/* A conversion or a check. */
static void add_indices(nnp_planning *p, const nnp_constants *constants) {
    const nnp_problem *problem = p->problem;
    const bool checks = problem->flow == NNP_FLOW_CHECK;
    nnp_step *step = nnp_add_strided(p, checks ? NNP_CHECK : NNP_CONVERT, constants,
                                     nnp_window_count(problem), GATHER_DEPTH);
    step->params.strided.from = kernel_numbering(p, problem->index_layout);
    step->params.strided.to = kernel_numbering(p, problem->converted_layout);
    if (checks) {
        step->groups = nnp_finding_count(problem);
        give_local_memory(p, step, sizeof(Finding));
    }
}

void nnp_plan_generic(nnp_planning *p) {
    const nnp_problem *problem = p->problem;
    const nnp_constants constants = generic_constants(p);
    const int64_t results = plane_count(problem) * nnp_plane_size(problem, RESULT);
    p->plan->name = "generic";
    if (!nnp_moves_values(problem->flow))
        add_indices(p, &constants);
    else if (problem->flow == NNP_FLOW_UNPOOL && !nnp_has_window_indices(problem))
        add_unpool(p, false);
    else if (problem->flow == NNP_FLOW_GATHER)
        nnp_add_strided(p, NNP_GATHER, &constants, results, GATHER_DEPTH);
    else
        nnp_add_strided(p, NNP_GENERIC, &constants, results, 1);
}

void nnp_plan_gather(nnp_planning *p) {
    const int64_t windows = nnp_window_count(p->problem);
    const nnp_constants constants = nnp_strided_constants(p, windows);
    p->plan->name = "gather";
    nnp_add_strided(p, NNP_GATHER, &constants, windows, GATHER_DEPTH);
}

/* An Lp's backward that no tile serves. */
void nnp_plan_lp_backward(nnp_planning *p) {
    const int64_t inputs = plane_count(p->problem) * input_volume(&p->pool);
    const nnp_constants constants = nnp_strided_constants(p, inputs);
    p->plan->name = "lp-backward";
    nnp_add_strided(p, NNP_GENERIC, &constants, inputs, 1);
}

void nnp_plan_indices(nnp_planning *p) {
    const int64_t windows = nnp_window_count(p->problem);
    nnp_constants constants = nnp_strided_constants(p, windows);
    constants.long_coords |= p->problem->channels * input_volume(&p->pool) > NNP_MOST_SHORT_COUNT;
    p->plan->name = p->problem->flow == NNP_FLOW_CHECK ? "check" : "convert";
    add_indices(p, &constants);
}

void nnp_plan_stray_unpool(nnp_planning *p) {
    p->pool = p->problem->pool;
    add_unpool(p, true);
}

/* The generic backward pass, which exits at once unless the flag is raised. */
void nnp_plan_flagged_backward(nnp_planning *p) {
    nnp_constants constants = generic_constants(p);
    constants.if_flagged = true;
    nnp_step *step = nnp_add_strided(p, NNP_GENERIC, &constants,
                                     plane_count(p->problem) * input_volume(&p->pool), 1);
    if (!p->options->loop_turns)
        step->groups = lesser(step->groups, nnp_busy_groups(p));
}
