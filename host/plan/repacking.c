/* Plans a problem whose tensors have no layout in common: the fewest bytes go through dense copies
 * in the workspace, and tuned kernels work on those. */
#include "planning.h"

#include <math.h>

/* The call's buffers that can be copied, and the tensor that each is shaped as. */
static const struct {
    int buffer;
    int tensor;
} copyable[] = {{SOURCE, SOURCE}, {INDICES, INDICES}, {RESULT, RESULT}, {NNP_X, RESULT}};

enum { COPYABLE = sizeof copyable / sizeof *copyable };

static bool copies(nnp_repacking repacking, int n) {
    return (repacking.buffers >> copyable[n].buffer & 1) != 0;
}

static const Strides *strides_of(const nnp_problem *problem, int buffer) {
    return buffer == NNP_X ? &problem->x_strides : &problem->strides[buffer];
}

/* 0 for a buffer that the kernels leave alone. */
static int64_t bytes_of(const nnp_problem *problem, int n) {
    const int buffer = copyable[n].buffer;
    const int tensor = copyable[n].tensor;
    if ((buffer == NNP_X && !nnp_reads_x(problem)) || (buffer == RESULT && problem->indices_only))
        return 0;
    const int64_t planes = problem->batch * problem->channels;
    return capped_product(planes * nnp_element_bytes(problem, tensor),
                          nnp_plane_size(problem, tensor));
}

nnp_problem nnp_repacked_problem(const nnp_problem *problem, nnp_repacking repacking) {
    nnp_problem dense = *problem;
    for (int n = 0; n < COPYABLE; n++) {
        const int buffer = copyable[n].buffer;
        if (!copies(repacking, n))
            continue;
        *(buffer == NNP_X ? &dense.x_strides : &dense.strides[buffer]) =
            nnp_strides_with_gaps(problem, nnp_is_input_shaped(problem->flow, copyable[n].tensor),
                                  repacking.channels_last, 0, 0);
        *(buffer == NNP_X ? &dense.x_alignment : &dense.alignment[buffer]) = 16;
    }
    return dense;
}

/* Of no buffers if none will do. A result that is added to stays where it is. */
static nnp_repacking cheapest_repacking(const nnp_problem *problem, double most_bytes) {
    nnp_repacking best = {0};
    double fewest = most_bytes + 1;
    for (unsigned choice = 2; choice < 2U << COPYABLE; choice++) {
        nnp_repacking tried = {.channels_last = choice % 2};
        double bytes = 0;
        for (int n = 0; n < COPYABLE; n++) {
            const unsigned taken = choice >> (1 + n) & 1;
            tried.buffers |= taken << copyable[n].buffer;
            bytes += taken * (double)bytes_of(problem, n);
        }
        if (bytes >= fewest || (problem->accumulate && tried.buffers >> RESULT & 1))
            continue;
        const nnp_problem dense = nnp_repacked_problem(problem, tried);
        nnp_rasters rasters;
        if (nnp_find_rasters(&dense, &rasters)) {
            best = tried;
            fewest = bytes;
        }
    }
    return best;
}

/* An input that repeats its elements may be far larger than the memory that holds it. So copies
 * take no more than the tensors do, or than a round has for each item. */
static double most_copied_bytes(const nnp_planning *p) {
    const nnp_problem *problem = p->problem;
    double held = 0;
    for (int n = 0; n < COPYABLE; n++) {
        const Strides *strides = strides_of(problem, copyable[n].buffer);
        double share = strides->channel ? 1 : 1 / (double)problem->channels;
        for (int a = 0; a < AXES; a++)
            share /=
                strides->spatial[a] ? 1 : (double)nnp_size_along(problem, copyable[n].tensor, a);
        held += share * (double)bytes_of(problem, n);
    }
    return fmax(held, 1024.0 * p->profile->round_kilobytes * (double)problem->batch);
}

nnp_repacking nnp_choose_repacking(const nnp_planning *p) {
    const nnp_problem *problem = p->problem;
    nnp_rasters rasters;
    if (p->options->barred >> NNP_REPACK & 1 || !nnp_moves_values(problem->flow))
        return (nnp_repacking){0};
    if (p->options->tuning.repacking.buffers)
        return p->options->tuning.repacking;
    const int64_t work = greater(capped_product(nnp_window_count(problem), window_volume(&p->pool)),
                                 nnp_input_count(problem));
    /* The gather takes any strides, and a small problem is done sooner in one launch. */
    if (problem->flow == NNP_FLOW_GATHER || work < p->profile->repack_work ||
        nnp_find_rasters(problem, &rasters))
        return (nnp_repacking){0};
    return cheapest_repacking(problem, most_copied_bytes(p));
}

static bool add_copies(nnp_planning *p, const nnp_problem *dense, const int64_t *offset,
                       nnp_repacking repacking, bool outward) {
    for (int n = 0; n < COPYABLE; n++) {
        const int buffer = copyable[n].buffer;
        if (!copies(repacking, n) || !bytes_of(dense, n) ||
            nnp_is_written(dense, buffer) != outward)
            continue;
        const nnp_copy copy = {.buffer = buffer,
                               .tensor = copyable[n].tensor,
                               .from = *strides_of(outward ? dense : p->problem, buffer),
                               .to = *strides_of(outward ? p->problem : dense, buffer),
                               .offset = offset[buffer],
                               .outward = outward};
        if (!nnp_add_repack(p, &copy))
            return false;
    }
    return true;
}

/* The copies lie at the start of the workspace, and what the kernels need for themselves after. */
bool nnp_plan_repacked(nnp_planning *p, nnp_repacking repacking, bool plan_dense(nnp_planning *)) {
    const nnp_problem dense = nnp_repacked_problem(p->problem, repacking);
    int64_t offset[NNP_CALL_BUFFERS] = {0};
    for (int n = 0; n < COPYABLE; n++) {
        offset[copyable[n].buffer] = offset[SCRATCH];
        offset[SCRATCH] += copies(repacking, n) ? round_up(bytes_of(&dense, n), STAGE_LINE) : 0;
    }
    nnp_plan *plan = p->plan;
    nnp_planning own = *p;
    own.problem = &dense;
    if (!add_copies(p, &dense, offset, repacking, false))
        return false;
    const int first = plan->step_count;
    if (!plan_dense(&own))
        return false;
    for (int i = first * BUFFERS; i < plan->step_count * BUFFERS; i++) {
        nnp_binding *binding = &plan->steps[i / BUFFERS].binding;
        const int to = binding->to[i % BUFFERS];
        if (to == SCRATCH || repacking.buffers >> to & 1) {
            binding->to[i % BUFFERS] = SCRATCH;
            binding->views.byte_offset[i % BUFFERS] += offset[to];
        }
    }
    plan->scratch_bytes += (size_t)offset[SCRATCH];
    plan->repacking[nnp_writes_inputs(dense.flow)] = repacking;
    return add_copies(p, &dense, offset, repacking, true);
}
