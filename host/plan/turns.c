/* Bounds the turns that one work-item's loops take in all, for a device that cuts them short. */
#include "planning.h"

/* For the short loops over axes and components, which a compiler need not unroll. */
enum { TURNS_PER_TERM = 4, TURNS_PER_RESULT = 32 };

/* Along an axis, what feeds one result. */
static double terms_along(const nnp_step *step, const Pool *pool, int a) {
    const Axis *axis = &pool->axis[a];
    return (double)(step->constants.backward
                        ? lesser(nnp_windows_per_coordinate(axis), axis->output.value)
                        : lesser(axis->taps.value, axis->input.value));
}

/* Of three nested loops, each of which takes a last turn to find that it has ended. */
static double nested_turns(const double terms[AXES]) {
    return TURNS_PER_RESULT +
           terms[AXIS_D] * (2 + terms[AXIS_H] * (2 + terms[AXIS_W] * TURNS_PER_TERM));
}

static double strided_turns(const nnp_step *step) {
    const StridedParams *params = &step->params.strided;
    const double group = step->group_size;
    if (step->family == NNP_UNPOOL) {
        const double windows = (double)output_volume(&params->pool);
        const double elements = windows + (double)input_volume(&params->pool);
        return (double)ceil_div(params->count, step->groups) *
               (windows + group + TURNS_PER_RESULT * (elements / group + 1));
    }
    double terms[AXES] = {0};
    for (int a = 0; a < AXES && (step->family == NNP_GENERIC || step->family == NNP_SCATTER); a++)
        terms[a] = terms_along(step, &params->pool, a);
    return group + ceil((double)params->count / (double)step->groups / group) * nested_turns(terms);
}

/* Its windows are unrolled. A work-item writes its share of the cells, with a turn for each run. */
static double tally_turns(const nnp_step *step) {
    const BoxParams *params = &step->params.box;
    const double windows = step->constants.strip * step->constants.rounds;
    return TURNS_PER_RESULT *
               (windows * TURNS_PER_TERM + (double)ceil_div(params->runs, params->crews)) +
           (double)step->local_bytes / (double)(params->crews * params->crew_size.value);
}

static double task_turns(const nnp_step *step) {
    const nnp_constants *constants = &step->constants;
    const Layer *layer = nnp_layer_of(step);
    const bool merges = constants->reads_parts;
    double results = constants->components;
    double terms[AXES];
    for (int a = 0; a < AXES; a++) {
        const double members = ldexp(1, (int)layer->members_log2[a]);
        results *= (double)greater(greater(constants->results[a], layer->patch[a]), 1);
        terms[a] = merges ? 1 : ceil(terms_along(step, &layer->pool, a) / members);
    }
    if (constants->vector_along_w)
        terms[AXIS_W] = ceil(terms[AXIS_W] / constants->components);
    if (merges)
        terms[AXIS_W] = ldexp(1, (int)(layer->parts_log2 - layer->team_log2));
    /* A tile shares its terms among its results. */
    return results * nested_turns(terms) / (constants->stride[AXIS_W] ? TURNS_PER_TERM : 1);
}

static double tiled_turns(const nnp_step *step) {
    const double each = task_turns(step);
    if (!step->constants.staged)
        return each;
    const double copying = (double)step->local_bytes / 16;
    return copying + (double)ceil_div(step->params.staged.box_tasks, step->group_size) * each;
}

/* A work-item's share of a segment and its halo. The funnel may look at each cell's windows. */
static double axial_turns(const nnp_step *step) {
    const LineParams *params = &step->params.lines;
    const double blocks = (double)params->blocks.value;
    const double share = (double)params->block * (3 + ceil((double)params->reach / blocks));
    const double results = ceil((double)params->segment / blocks);
    const bool gathers = step->family == NNP_FUNNEL && !step->constants.writes_parts;
    const double windows = gathers ? (double)nnp_windows_per_coordinate(&params->axis) : 0;
    return 2 * TURNS_PER_TERM * step->constants.components *
           (share + (double)params->reach + results * (TURNS_PER_RESULT + windows / 2));
}

double nnp_loop_turns(const nnp_step *step) {
    if (nnp_is_axial(step->family))
        return axial_turns(step);
    if (step->family == NNP_TALLY)
        return tally_turns(step);
    if (step->family == NNP_REPACK)
        return REPACK_DEPTH * (double)TURNS_PER_RESULT;
    return nnp_is_tiled(step->family) ? tiled_turns(step)
           : step->family == NNP_FILL ? FILL_DEPTH * (double)TURNS_PER_RESULT
                                      : strided_turns(step);
}
