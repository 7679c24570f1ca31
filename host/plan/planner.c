/* Plans a problem of one pass: the cheapest candidate that can be laid out, else a generic kernel.
 */
#include "candidates.h"

#define FAMILY_NAMES(NAME, name) {#name, #name "-direct", #name "-staged"},

static const char *name_of(const nnp_candidate *candidate) {
    static const char *const names[NNP_FAMILIES][3] = {NNP_EACH_FAMILY(FAMILY_NAMES)};
    return names[candidate->family][nnp_is_tiled(candidate->family) + candidate->staged];
}

static bool plan_windows(nnp_planning *p) {
    static void (*const offers[])(const nnp_planning *, nnp_candidates *) = {
        nnp_offer_broadcast, nnp_offer_sliding, nnp_offer_reduce,
        nnp_offer_spread,    nnp_offer_trickle, nnp_offer_tally,
        nnp_offer_scatter,   nnp_offer_sweep,   nnp_offer_funnel};
    nnp_candidates list = {0};
    for (size_t i = 0; i < sizeof offers / sizeof *offers; i++)
        offers[i](p, &list);
    const int steps_before = p->plan->step_count;
    const size_t scratch_before = p->plan->scratch_bytes;
    for (const nnp_candidate *candidate = list.at; candidate < list.at + list.count; candidate++) {
        nnp_planning own = *p;
        p->plan->name = name_of(candidate);
        if (candidate->emit(&own, candidate->staged))
            return true;
        p->plan->step_count = steps_before;
        p->plan->scratch_bytes = scratch_before;
    }
    return false;
}

static bool plan_tuned(nnp_planning *p) {
    const nnp_problem *problem = p->problem;
    if (!nnp_moves_values(problem->flow)) {
        nnp_plan_indices(p);
        return true;
    }
    if (problem->flow == NNP_FLOW_GATHER) {
        nnp_plan_gather(p);
        return true;
    }
    if (!nnp_find_rasters(problem, &p->rasters))
        return false;
    if (problem->flow != NNP_FLOW_UNPOOL || nnp_has_window_indices(problem))
        return plan_windows(p);
    /* A plane index may lie outside its window. A tuned kernel flags that for a slower one. */
    nnp_plan_flag_clearing(p);
    if (!problem->windows_fit || !plan_windows(p))
        return false;
    nnp_plan_stray_unpool(p);
    return true;
}

static bool plan_repacked_or_tuned(nnp_planning *p) {
    const nnp_repacking repacking = nnp_choose_repacking(p);
    return repacking.buffers ? nnp_plan_repacked(p, repacking, plan_tuned) : plan_tuned(p);
}

static nnp_planning start(const nnp_problem *problem, const nnp_plan_options *options,
                          nnp_plan *plan) {
    plan->name = "none";
    plan->scratch_bytes = 0;
    plan->step_count = 0;
    memset(plan->repacking, 0, sizeof plan->repacking);
    return (nnp_planning){.problem = problem,
                          .options = options,
                          .profile = options->profile ? options->profile : &nnp_default_profile,
                          .pool = problem->pool,
                          .unit_axes = (1 << (AXES - problem->dims)) - 1,
                          .plan = plan};
}

void nnp_plan_whole(const nnp_problem *problem, const nnp_plan_options *options, nnp_plan *plan) {
    nnp_planning planning = start(problem, options, plan);
    const bool tunes = !options->generic_only && options->tuning.family != NNP_CHOSEN(NNP_GENERIC);
    if (nnp_is_empty(problem) || (tunes && plan_repacked_or_tuned(&planning)))
        return;
    planning = start(problem, options, plan);
    if (nnp_reads_x(problem) && !options->generic_only)
        nnp_plan_lp_backward(&planning);
    else
        nnp_plan_generic(&planning);
}
