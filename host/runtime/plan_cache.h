/* The problems that a context has seen, with their launches, so that a warm call plans nothing. */
#ifndef NNP_PLAN_CACHE_H
#define NNP_PLAN_CACHE_H

#include "base/platform.h"
#include "launch.h"

enum { NNP_PLAN_BUCKETS = 1024 };

typedef struct nnp_plan_cache {
    nnp_mutex mutex;
    unsigned era;    /* counts the calls of nnp_forget_plans() */
    int forgettable; /* plans other than those of fixed shapes */
    struct nnp_cached_plan *buckets[NNP_PLAN_BUCKETS];
} nnp_plan_cache;

void nnp_plan_cache_init(nnp_plan_cache *cache);
void nnp_plan_cache_destroy(nnp_plan_cache *cache);

/* Gives a plan to release, or NULL. Either way, sets `*era` to the cache's. */
nnp_ready_plan *nnp_recall_plan(nnp_plan_cache *cache, const nnp_problem *problem, unsigned *era);

/* Replaces the problem's plan, unless that has a fixed shape and has not been refused. Plans of no
 * fixed shape are forgotten when there are too many. Returns false if there is no memory. */
bool nnp_remember_plan(nnp_plan_cache *cache, const nnp_problem *problem, nnp_ready_plan *plan);

/* Remembers a plan that was made because none was recalled in that era, unless it is out of date:
 * another thread may have prepared a kernel that it had to do without. */
void nnp_offer_plan(nnp_plan_cache *cache, const nnp_problem *problem, nnp_ready_plan *plan,
                    unsigned era);

void nnp_forget_plans(nnp_plan_cache *cache, bool fixed_shapes_too);

#endif
