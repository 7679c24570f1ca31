/* Plans a backward pass that reads x. Its workspace begins with what the first pass leaves for
 * the second pass, and goes on with what the passes need for themselves. */
#include "base/error.h"
#include "planning.h"

/* A norm unrounded, or the narrowest index. One pair of generic kernels serves every size. */
static int kept_bytes(const nnp_problem *problem, bool generic) {
    if (nnp_is_scaled(problem))
        return (int)greater(nnp_element_bytes(problem, SOURCE), sizeof(float));
    const int64_t taps = window_volume(&problem->pool);
    if (!generic && taps - 1 <= UINT16_MAX)
        return taps - 1 <= UINT8_MAX ? 1 : 2;
    return generic || input_volume(&problem->pool) > INT32_MAX ? 8 : 4;
}

static void bind_pass(nnp_step *step, bool forward, int64_t kept) {
    nnp_binding *binding = &step->binding;
    for (int buffer = 0; buffer < BUFFERS; buffer++) {
        int *to = &binding->to[buffer];
        if (*to == SCRATCH)
            binding->views.byte_offset[buffer] += kept;
        else if (*to == INDICES || (forward && *to == RESULT)) /* that result is never written */
            *to = SCRATCH;
        else if (forward && *to == SOURCE)
            *to = NNP_X;
    }
}

static void plan_two_passes(const nnp_problem *problem, const nnp_plan_options *options,
                            nnp_plan *plan) {
    const int bytes =
        (int)greater(kept_bytes(problem, options->generic_only), options->tuning.kept_bytes);
    const int64_t kept = round_up(nnp_window_count(problem) * bytes, 16);
    nnp_problem forward;
    nnp_problem backward;
    nnp_split_problem(problem, bytes, &forward, &backward);
    nnp_plan_options forward_options = *options;
    if (options->first_pass)
        forward_options.tuning = *options->first_pass;
    nnp_plan second = {0};
    nnp_plan_whole(&forward, &forward_options, plan);
    nnp_plan_whole(&backward, options, &second);
    for (int i = 0; i < plan->step_count; i++)
        bind_pass(&plan->steps[i], true, kept);
    for (int i = 0; i < second.step_count; i++) {
        bind_pass(&second.steps[i], false, kept);
        *nnp_next_step(plan) = second.steps[i];
    }
    plan->name = second.name;
    plan->repacking[true] = second.repacking[true];
    plan->scratch_bytes =
        (size_t)(kept + greater((int64_t)plan->scratch_bytes, (int64_t)second.scratch_bytes));
    plan->lost_a_step |= second.lost_a_step;
    nnp_free_plan(&second);
}

nnpool_status nnp_make_plan(const nnp_problem *problem, const nnp_plan_options *options,
                            nnp_plan *plan) {
    *plan = (nnp_plan){0};
    if (nnp_takes_two_passes(problem) && !nnp_is_empty(problem))
        plan_two_passes(problem, options, plan);
    else
        nnp_plan_whole(problem, options, plan);
    return plan->lost_a_step ? NNP_FAIL_NO_MEMORY("a plan") : NNPOOL_OK;
}
