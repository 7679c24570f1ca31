#include "candidates.h"

void nnp_offer(const nnp_planning *p, nnp_candidate candidate, nnp_candidates *list) {
    const double preferred = 1e-6;
    const nnp_tuning *tuning = &p->options->tuning;
    if (p->options->barred >> candidate.family & 1)
        return;
    if (tuning->family == NNP_CHOSEN(candidate.family))
        candidate.cost *= preferred * preferred;
    if (tuning->mapping == NNP_STAGED_MAPPING && candidate.staged)
        candidate.cost *= preferred;
    int place = list->count++;
    for (; place > 0 && list->at[place - 1].cost > candidate.cost; place--)
        list->at[place] = list->at[place - 1];
    list->at[place] = candidate;
}

void nnp_offer_tiled(const nnp_planning *p, nnp_family family, double cost, nnp_emitter *emit,
                     nnp_candidates *list) {
    if (nnp_can_stage(p)) {
        nnp_offer(p, (nnp_candidate){family, true, cost, emit}, list);
        cost *= p->profile->unstaged_surcharge / 100.0;
    }
    nnp_offer(p, (nnp_candidate){family, false, cost, emit}, list);
}

double nnp_cost_with_overlap(const nnp_planning *p, double cost, double free_visits) {
    double visits = 1;
    for (const Axis *axis = p->pool.axis; axis < p->pool.axis + AXES; axis++)
        visits *= nnp_overlap_along(axis);
    return cost * fmax(visits / free_visits, 1);
}
