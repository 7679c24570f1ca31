/* Plans the fill, which clears equal runs of bytes. */
#include "fill.h"

/* `longest` is the greatest of the lengths and strides that the kernel counts in Coords. */
static nnp_step *add_fill_step(nnp_planning *p, FillParams params, int64_t longest, int pitched) {
    const nnp_constants constants = {.ptx = nnp_ptx_level(&p->options->limits),
                                     .long_coords =
                                         greater(params.count, longest) > NNP_MOST_SHORT_COUNT,
                                     .value_bytes = nnp_element_bytes(p->problem, RESULT),
                                     .integers = true, /* and so needs no fp64 */
                                     .components = 1,
                                     .pitched = pitched};
    nnp_step *step = nnp_add_step(p, NNP_FILL, &constants, sizeof(FillParams));
    step->params.fill = params;
    step->groups = ceil_div(params.count, (int64_t)step->group_size * FILL_DEPTH);
    return step;
}

/* `items` times `runs` runs. */
static nnp_step *add_fill(nnp_planning *p, int64_t items, int64_t runs, int64_t run_bytes,
                          int64_t run_stride, bool aligned) {
    const int64_t vectors = ceil_div(run_bytes + (aligned ? 0 : 15), 16);
    const FillParams params = {.count = items * runs * vectors,
                               .vectors_per_run = divider_of(vectors),
                               .runs = divider_of(runs),
                               .run_bytes = run_bytes,
                               .run_stride = run_stride};
    return add_fill_step(p, params, greater(run_bytes, run_stride), 0);
}

/* One of the axes along which runs repeat. */
typedef struct repetition {
    int64_t size;
    int64_t stride; /* in bytes */
} repetition;

/* Returns a run's bytes. A run takes in at least one of the four axes: channels first a row, and
 * channels last the one raster of its item. */
static int64_t find_runs(const nnp_planning *p, repetition along[1 + FILL_OUTER_AXES]) {
    const nnp_problem *problem = p->problem;
    const Pitches *pitches = &p->rasters.pitches[RESULT];
    const int64_t bytes = nnp_element_bytes(problem, RESULT);
    const repetition axes[AXES + 1] = {
        {nnp_size_along(problem, RESULT, AXIS_W), p->rasters.pitch[RESULT] * bytes},
        {nnp_size_along(problem, RESULT, AXIS_H), pitches->row * bytes},
        {nnp_size_along(problem, RESULT, AXIS_D), pitches->depth * bytes},
        {problem->channels / p->rasters.channels, pitches->raster * bytes}};
    int64_t run_bytes = p->rasters.channels * bytes;
    int found = 0;
    for (const repetition *axis = axes; axis < axes + AXES + 1; axis++) {
        if (found == 0 && axis->stride == run_bytes)
            run_bytes *= axis->size;
        else if (axis->size > 1)
            along[found++] = *axis;
    }
    while (found <= FILL_OUTER_AXES)
        along[found++] = (repetition){1, 0};
    return run_bytes;
}

/* For a result with gaps between its rows, depths or planes. */
static nnp_step *add_pitched_fill(nnp_planning *p) {
    const nnp_problem *problem = p->problem;
    const int bytes = nnp_element_bytes(problem, RESULT);
    repetition along[1 + FILL_OUTER_AXES];
    const int64_t run_bytes = find_runs(p, along);
    int64_t runs = problem->batch;
    int64_t all_offsets = problem->alignment[RESULT] | problem->strides[RESULT].batch * bytes;
    int64_t longest = run_bytes;
    for (int a = 0; a <= FILL_OUTER_AXES; a++) {
        runs *= along[a].size;
        all_offsets |= along[a].stride;
        longest = greater(longest, along[a].stride);
    }
    const int64_t vectors = ceil_div(run_bytes + 16 - (all_offsets & -all_offsets), 16);
    FillParams params = {.count = runs * vectors,
                         .vectors_per_run = divider_of(vectors),
                         .runs = divider_of(along[0].size),
                         .run_bytes = run_bytes,
                         .run_stride = along[0].stride};
    for (int a = 0; a < FILL_OUTER_AXES; a++) {
        params.outer_size[a] = divider_of(along[1 + a].size);
        params.outer_stride[a] = along[1 + a].stride;
    }
    return add_fill_step(p, params, longest, PITCHED_INPUTS);
}

nnp_step *nnp_add_result_fill(nnp_planning *p) {
    if (p->rasters.gaps[RESULT])
        return add_pitched_fill(p);
    const nnp_problem *problem = p->problem;
    const int64_t bytes = nnp_element_bytes(problem, RESULT);
    const int64_t pixels = input_volume(&p->pool);
    const int64_t pitch = p->rasters.pitch[RESULT];
    const bool sliced = pitch != p->rasters.channels;
    const int64_t steps = (sliced ? pitch : 0) | problem->strides[RESULT].batch;
    const bool aligned = problem->alignment[RESULT] == 16 && steps * bytes % 16 == 0;
    if (sliced)
        return add_fill(p, problem->batch, pixels, problem->channels * bytes, pitch * bytes,
                        aligned);
    if (p->rasters.one_item)
        return add_fill(p, 1, 1, problem->batch * problem->channels * pixels * bytes, 0, aligned);
    return add_fill(p, problem->batch, 1, problem->channels * pixels * bytes, 0, aligned);
}

void nnp_plan_flag_clearing(nnp_planning *p) {
    enum { FLAG_BYTES = 16 };
    add_fill(p, 1, 1, FLAG_BYTES, 0, true)->binding.to[RESULT] = SCRATCH;
    p->plan->scratch_bytes = FLAG_BYTES;
}
