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

void nnp_offer_tiled(const nnp_planning *p, nnp_family family, bool stages, double cost,
                     nnp_emitter *emit, nnp_candidates *list) {
    if (stages) {
        nnp_offer(p, (nnp_candidate){family, true, cost, emit}, list);
        cost *= p->profile->unstaged_surcharge / 100.0;
    }
    nnp_offer(p, (nnp_candidate){family, false, cost, emit}, list);
}

double nnp_call_bytes(const nnp_problem *problem) {
    double bytes = 0;
    for (int tensor = 0; tensor < TENSORS; tensor++)
        bytes += (double)nnp_plane_size(problem, tensor) * nnp_element_bytes(problem, tensor);
    return bytes * (double)(problem->batch * problem->channels);
}

double nnp_cost_with_overlap(const nnp_planning *p, double cost) {
    const double overlap = nnp_overlap(&p->pool);
    const double visits = overlap * (1 + p->profile->window_toll / (double)window_volume(&p->pool));
    /* A visit to a byte takes as long as one to a wider value, and its copy less. */
    const double free_visits =
        p->profile->free_visits / (nnp_element_bytes(p->problem, SOURCE) == 1 ? 2.0 : 1);
    return overlap > 1 ? cost * fmax(visits / free_visits, 1) : cost;
}
