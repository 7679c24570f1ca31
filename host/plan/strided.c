/* Plans the kernels that have a work-item per element, and the fill. */
#include "planning.h"

/* Kernels that loop take no more groups, which keeps a grid below 2^32 work-items. */
enum { MOST_GROUPS = 1 << 22 };

/* A count of work-items that 32 bits hold with room for a whole grid's step past it. */
enum { MOST_NARROW_COUNT = (1 << 30) - (1 << 12) };

static int64_t plane_count(const nnp_problem *problem) {
    return problem->batch * problem->channels;
}

static nnp_step *add_strided(nnp_planning *p, nnp_family family, const nnp_constants *constants,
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
            params->stride[tensor][a] = problem->strides[tensor].spatial[a];
    }
    step->groups = lesser(ceil_div(count, (int64_t)step->group_size * per_work_item), MOST_GROUPS);
    return step;
}

/* One kernel serves every size and rank. */
static nnp_constants generic_constants(const nnp_planning *p) {
    nnp_constants constants = nnp_base_constants(p);
    constants.wide = true;
    return constants;
}

static bool items_are_narrow(const nnp_problem *problem) {
    bool narrow = true;
    for (int tensor = 0; tensor < TENSORS; tensor++) {
        int64_t last = (problem->channels - 1) * problem->strides[tensor].channel;
        for (int a = 0; a < AXES; a++)
            last += (nnp_size_along(problem, tensor, a) - 1) * problem->strides[tensor].spatial[a];
        narrow = narrow && last <= INT32_MAX;
    }
    return narrow;
}

static nnp_constants tuned_constants(const nnp_planning *p, int64_t count) {
    nnp_constants constants = nnp_base_constants(p);
    constants.wide = count > MOST_NARROW_COUNT || !items_are_narrow(p->problem) ||
                     !nnp_pool_is_narrow(p, (int64_t[AXES]){0});
    constants.unit_axes = p->unit_axes;
    constants.windows = nnp_kind_of_windows(p);
    for (int a = 0; a < AXES; a++)
        constants.dilation[a] = p->pool.axis[a].dilation.value == 1;
    return constants;
}

static void add_unpool(nnp_planning *p, bool if_flagged) {
    enum { GROUPS_PER_UNIT = 4 }; /* few enough to come and go quickly when there is no work */
    nnp_constants constants = generic_constants(p);
    constants.if_flagged = if_flagged;
    nnp_step *step = add_strided(p, NNP_UNPOOL, &constants, plane_count(p->problem), 1);
    const nnp_limits *limits = &p->options->limits;
    step->group_size = (int)lesser(step->group_size, limits->local_bytes / (int)sizeof(Coord));
    step->groups =
        lesser(plane_count(p->problem), greater(limits->compute_units, 1) * GROUPS_PER_UNIT);
    step->local_bytes = step->group_size * (int)sizeof(Coord);
}

void nnp_plan_generic(nnp_planning *p) {
    const nnp_problem *problem = p->problem;
    const nnp_constants constants = generic_constants(p);
    const int64_t results = plane_count(problem) * nnp_plane_size(problem, RESULT);
    p->plan->name = "generic";
    if (problem->flow == NNP_FLOW_UNPOOL && !nnp_has_window_indices(problem))
        add_unpool(p, false);
    else if (problem->flow == NNP_FLOW_GATHER)
        add_strided(p, NNP_GATHER, &constants, results, GATHER_DEPTH);
    else
        add_strided(p, NNP_GENERIC, &constants, results, 1);
}

void nnp_plan_gather(nnp_planning *p) {
    const int64_t windows = plane_count(p->problem) * output_volume(&p->pool);
    const nnp_constants constants = tuned_constants(p, windows);
    p->plan->name = "gather";
    add_strided(p, NNP_GATHER, &constants, windows, GATHER_DEPTH);
}

/* `items` times `runs` runs. */
static nnp_step *add_fill(nnp_planning *p, int64_t items, int64_t runs, int64_t run_bytes,
                          int64_t run_stride, bool aligned) {
    const int64_t vectors = ceil_div(run_bytes + (aligned ? 0 : 15), 16);
    const int64_t count = items * runs * vectors;
    const nnp_constants constants = {.wide = greater(count, greater(run_bytes, run_stride)) >
                                             MOST_NARROW_COUNT,
                                     .value_bytes = nnp_element_bytes(p->problem, RESULT),
                                     .lanes = 1};
    nnp_step *step = nnp_add_step(p, NNP_FILL, &constants, sizeof(FillParams));
    step->params.fill =
        (FillParams){count, divider_of(vectors), divider_of(runs), run_bytes, run_stride};
    step->groups = ceil_div(count, (int64_t)step->group_size * FILL_DEPTH);
    return step;
}

static nnp_step *add_result_fill(nnp_planning *p) {
    const nnp_problem *problem = p->problem;
    const int64_t bytes = nnp_element_bytes(problem, RESULT);
    const int64_t pixels = input_volume(&p->pool);
    const int64_t pitch = p->images.pitch[RESULT];
    const bool sliced = pitch != p->images.channels;
    const int64_t steps = (sliced ? pitch : 0) | problem->strides[RESULT].batch;
    const bool aligned = problem->alignment[RESULT] == 16 && steps * bytes % 16 == 0;
    if (sliced)
        return add_fill(p, problem->batch, pixels, problem->channels * bytes, pitch * bytes,
                        aligned);
    if (p->images.one_item)
        return add_fill(p, 1, 1, plane_count(problem) * pixels * bytes, 0, aligned);
    return add_fill(p, problem->batch, 1, problem->channels * pixels * bytes, 0, aligned);
}

bool nnp_plan_scatter(nnp_planning *p) {
    const int64_t windows = plane_count(p->problem) * output_volume(&p->pool);
    /* Each window looks at all that share its element: with more windows than inputs, that is
     * more work than the generic kernel's. */
    if (output_volume(&p->pool) > input_volume(&p->pool) ||
        windows > (int64_t)MOST_GROUPS * nnp_group_limit(p))
        return false;
    if (!p->problem->accumulate &&
        add_result_fill(p)->groups * nnp_group_limit(p) > UINT32_MAX / 2) {
        p->plan->step_count--;
        return false;
    }
    const nnp_constants constants = tuned_constants(p, windows);
    p->plan->name = "scatter";
    add_strided(p, NNP_SCATTER, &constants, windows, 1);
    return true;
}

void nnp_plan_flag_clearing(nnp_planning *p) {
    enum { FLAG_BYTES = 16 };
    add_fill(p, 1, 1, FLAG_BYTES, 0, true)->result_is_scratch = true;
    p->plan->scratch_bytes = FLAG_BYTES;
}

void nnp_plan_stray_unpool(nnp_planning *p) {
    p->pool = p->problem->pool;
    add_unpool(p, true);
}
