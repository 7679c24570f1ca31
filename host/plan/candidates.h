/* The ways to run a problem. Each family offers those that it has, and the planner tries them from
 * the cheapest on. */
#ifndef NNP_CANDIDATES_H
#define NNP_CANDIDATES_H

#include "planning.h"

/* Adds the candidate's steps to the plan, or gives false. It may change p's pool. */
typedef bool nnp_emitter(nnp_planning *p, bool staged);

typedef struct nnp_candidate {
    nnp_family family;
    bool staged;
    double cost; /* an estimate of the call's time, in percent of a copy's */
    nnp_emitter *emit;
} nnp_candidate;

/* From the cheapest on; of two that cost the same, the one that was offered first. */
typedef struct nnp_candidates {
    int count;
    nnp_candidate at[2 * NNP_FAMILIES];
} nnp_candidates;

/* Leaves out what the options bar, and puts first what they ask for. */
void nnp_offer(const nnp_planning *p, nnp_candidate candidate, nnp_candidates *list);

/* A routine under the direct mapping and, if it `stages`, under the staged one too. */
void nnp_offer_tiled(const nnp_planning *p, nnp_family family, bool stages, double cost,
                     nnp_emitter *emit, nnp_candidates *list);

/* What a cost is a percentage of: the bytes of the call's tensors. */
double nnp_call_bytes(const nnp_problem *problem);

/* The cost of a family that visits every tap of every window, from its cost where those are few. */
double nnp_cost_with_overlap(const nnp_planning *p, double cost);

/* What the families offer, each in its file of families/. */
void nnp_offer_broadcast(const nnp_planning *p, nnp_candidates *list);
void nnp_offer_sliding(const nnp_planning *p, nnp_candidates *list);
void nnp_offer_reduce(const nnp_planning *p, nnp_candidates *list);
void nnp_offer_spread(const nnp_planning *p, nnp_candidates *list);
void nnp_offer_trickle(const nnp_planning *p, nnp_candidates *list);
void nnp_offer_tally(const nnp_planning *p, nnp_candidates *list);
void nnp_offer_scatter(const nnp_planning *p, nnp_candidates *list);
void nnp_offer_sweep(const nnp_planning *p, nnp_candidates *list);
void nnp_offer_funnel(const nnp_planning *p, nnp_candidates *list);

#endif
