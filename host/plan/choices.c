/* Reads the planner's choices back from a plan, as the overrides that repeat them. */
#include "planning.h"

/* What is no constant of the kernel is made small, so that a small problem has several of it. */
static void read_tiling(const nnp_step *step, nnp_tuning *tuning) {
    enum { SMALL_PATCH = 4, FEW_PARTS = 4, SMALL_CHUNK = 2 };
    const nnp_constants *constants = &step->constants;
    const Layer *layer = nnp_layer_of(step);
    tuning->mapping = constants->staged ? NNP_STAGED_MAPPING : NNP_DIRECT_MAPPING;
    tuning->components = constants->components;
    tuning->resident = (int)greater(constants->resident, 1);
    for (int a = 0; a < AXES; a++) {
        const int results_each = constants->backward ? constants->stride[a] : 1;
        tuning->tile[a] = constants->stride[a] ? constants->results[a] / results_each
                                               : (int)lesser(layer->patch[a], SMALL_PATCH);
    }
    if (step->family == NNP_REDUCE && !constants->taps[AXIS_W])
        tuning->team = 1 << layer->team_log2;
    tuning->parts = constants->writes_parts ? FEW_PARTS : 0;
    if (constants->staged) {
        tuning->cut = 1 + constants->cut_axis;
    } else {
        const Coord chunk = step->params.direct.chunk.value;
        tuning->chunk = chunk % SMALL_CHUNK ? (int)chunk : SMALL_CHUNK;
    }
}

/* Its groups take little of a line, and join totals in pairs, so that short lines reach all that
 * long ones do. */
static void read_passes(const nnp_plan *plan, const nnp_step *first, nnp_tuning *tuning) {
    enum { FEW_BLOCKS = 3, SHORT_SEGMENT = 11 };
    for (const nnp_step *step = first;
         step < plan->steps + plan->step_count && step->family == first->family &&
         step->constants.backward == first->constants.backward;
         step++) {
        tuning->along[step->axis].mapping =
            step->constants.staged ? NNP_STAGED_MAPPING : NNP_DIRECT_MAPPING;
        tuning->along[step->axis].components = step->constants.components;
        tuning->along[step->axis].results = step->constants.results[AXIS_W];
    }
    tuning->group_size = 0;
    tuning->blocks = first->family == NNP_SWEEP ? FEW_BLOCKS : 0;
    tuning->block = NNP_SPECIMEN_BLOCK - 1; /* an odd one, which a whole strip rounds up */
    tuning->segment = SHORT_SEGMENT;
    tuning->most_totals = 1;
}

/* Its groups are small, so that a small problem fills all their rounds. */
static void read_box(const nnp_step *step, nnp_tuning *tuning) {
    enum { SMALL_GROUP = 32 };
    tuning->group_size = SMALL_GROUP;
    tuning->rounds = step->constants.rounds;
    tuning->merges = 1 + step->constants.merges;
    tuning->components = step->constants.components;
    tuning->chunk =
        step->constants.vector_along_w
            ? 0
            : (int)lesser(step->params.box.extent[SIDE_CHANNELS], 2 * (int64_t)tuning->components);
    tuning->mapping = step->constants.vector_along_w ? NNP_STAGED_MAPPING : NNP_DIRECT_MAPPING;
    tuning->limbs = step->constants.limbs;
    tuning->resident = step->constants.resident_wide;
}

/* The first step in that direction, but for the clearing and copying that may go before it. */
static const nnp_step *main_step(const nnp_plan *plan, bool backward) {
    const nnp_step *step = plan->steps;
    while (step < plan->steps + plan->step_count - 1 &&
           (step->family == NNP_FILL || step->family == NNP_REPACK ||
            (step->constants.backward != 0) != backward))
        step++;
    return step;
}

nnp_tuning nnp_choices_of(const nnp_plan *plan, bool backward) {
    enum { SMALL_SPAN_BYTES = 1024 };
    const nnp_step *step = main_step(plan, backward);
    const nnp_constants *constants = &step->constants;
    nnp_tuning tuning = {
        .family = NNP_CHOSEN(constants->windows == ANY_WINDOWS ? NNP_GENERIC : step->family),
        .group_size = step->group_size,
        .strip = constants->strip,
        .span = constants->clears ? SMALL_SPAN_BYTES : 1,
        .long_coords = constants->long_coords,
        .long_sums = constants->long_sums,
        .long_fill =
            step > plan->steps && step[-1].family == NNP_FILL && step[-1].constants.long_coords,
        .kept_bytes = constants->index_bytes,
        .repacking = plan->repacking[backward]};
    for (int i = 0; i < plan->step_count; i++)
        tuning.long_repack |=
            plan->steps[i].family == NNP_REPACK && plan->steps[i].constants.long_coords;
    if (nnp_is_tiled(step->family))
        read_tiling(step, &tuning);
    if (nnp_is_axial(step->family))
        read_passes(plan, step, &tuning);
    if (step->family == NNP_TALLY)
        read_box(step, &tuning);
    return tuning;
}
