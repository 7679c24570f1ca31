#include "run.h"

#include "fast/broadcast.h"
#include "fast/indexed.h"
#include "fast/separable.h"
#include "fast/stencils.h"
#include "reference/reference.h"

#include <stdlib.h>

static bool is_worth_tiling(const nnp_problem *problem, const nnp_cpu *cpu) {
    const int64_t taps = capped_product(nnp_window_count(problem), window_volume(&problem->pool));
    return cpu->set && !nnp_is_empty(problem) && nnp_moves_values(problem->flow) &&
           greater(taps, nnp_input_count(problem)) >= cpu->least_work;
}

static nnp_outcome run_fast(const nnp_job *job, nnp_cpu *cpu) {
    const nnp_problem *problem = job->problem;
    nnp_outcome outcome;
    if (nnp_try_broadcast(job, cpu, &outcome) || nnp_try_stencils(job, cpu, &outcome))
        return outcome;
    const bool separable = problem->flow == NNP_FLOW_POOL ||
                           (problem->flow == NNP_FLOW_BACKWARD && !nnp_selects(problem));
    return (separable ? nnp_run_separable : nnp_run_indexed)(job, cpu);
}

static nnpool_status run_job(const nnp_job *job, nnp_cpu *cpu) {
    const nnp_problem *problem = job->problem;
    if (is_worth_tiling(problem, cpu)) {
        const nnp_outcome outcome = run_fast(job, cpu);
        if (outcome != NNP_LEFT_TO_REFERENCE)
            return outcome == NNP_DONE ? NNPOOL_OK : NNP_FAIL_NO_MEMORY("a call's buffers");
        atomic_fetch_add_explicit(&cpu->jobs_left, 1, memory_order_relaxed);
    }
    nnp_run_reference(job, &cpu->team);
    return NNPOOL_OK;
}

/* Between the passes of a backward pass: a plane index, or the bits of a double. */
enum { KEPT_BYTES = 8 };

size_t nnp_cpu_scratch_bytes(const nnp_problem *problem) {
    return nnp_takes_two_passes(problem) ? (size_t)nnp_window_count(problem) * KEPT_BYTES : 0;
}

static nnpool_status run_two_passes(const nnp_job *whole, char *kept, nnp_cpu *cpu) {
    nnp_problem forward;
    nnp_problem backward;
    nnp_split_problem(whole->problem, KEPT_BYTES, &forward, &backward);
    const nnp_job first = {
        &forward, {[SOURCE] = whole->first[NNP_X], [INDICES] = kept, [SIDE] = whole->first[SIDE]}};
    NNP_TRY(run_job(&first, cpu));
    nnp_job second = *whole;
    second.problem = &backward;
    second.first[INDICES] = kept;
    return run_job(&second, cpu);
}

nnpool_status nnp_cpu_run(const nnp_call *call, nnp_cpu *cpu) {
    const nnp_job job = nnp_job_of(call);
    const size_t bytes = nnp_cpu_scratch_bytes(&call->problem);
    if (bytes == 0)
        return run_job(&job, cpu);
    NNP_TRY(nnp_check_workspace(&call->args, bytes));
    char *kept = job.first[SCRATCH] ? job.first[SCRATCH] : malloc(bytes);
    if (!kept)
        return NNP_FAIL_NO_MEMORY("a workspace");
    const nnpool_status status = run_two_passes(&job, kept, cpu);
    if (!job.first[SCRATCH])
        free(kept);
    return status;
}

Finding nnp_cpu_check(const nnp_call *call) {
    const nnp_job job = nnp_job_of(call);
    return nnp_check_by_reference(&job);
}
