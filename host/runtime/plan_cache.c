#include "plan_cache.h"

#include "base/hash.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_FORGETTABLE = 2048 };

typedef struct nnp_cached_plan {
    struct nnp_cached_plan *next;
    nnp_problem problem;
    nnp_ready_plan *plan;
} entry;

void nnp_plan_cache_init(nnp_plan_cache *cache) {
    memset(cache, 0, sizeof *cache);
    nnp_mutex_init(&cache->mutex);
}

void nnp_plan_cache_destroy(nnp_plan_cache *cache) {
    nnp_forget_plans(cache, true);
    nnp_mutex_destroy(&cache->mutex);
}

/* Problems that a program has many of differ in these, which are a tenth of the whole to hash. */
static entry **bucket_of(nnp_plan_cache *cache, const nnp_problem *problem) {
    const Axis *axis = problem->pool.axis;
    const int64_t sizes[] = {problem->batch,
                             problem->channels,
                             problem->flow,
                             axis[AXIS_D].input.value,
                             axis[AXIS_H].input.value,
                             axis[AXIS_W].input.value,
                             output_volume(&problem->pool),
                             problem->strides[SOURCE].batch};
    return &cache->buckets[nnp_hash(sizes, sizeof sizes) % NNP_PLAN_BUCKETS];
}

static entry *find(entry *e, const nnp_problem *problem) {
    while (e && memcmp(&e->problem, problem, sizeof *problem) != 0)
        e = e->next;
    return e;
}

nnp_ready_plan *nnp_recall_plan(nnp_plan_cache *cache, const nnp_problem *problem, unsigned *era) {
    entry **bucket = bucket_of(cache, problem);
    nnp_lock(&cache->mutex);
    const entry *e = find(*bucket, problem);
    nnp_ready_plan *plan = e ? nnp_hold_plan(e->plan) : NULL;
    *era = cache->era;
    nnp_unlock(&cache->mutex);
    return plan;
}

static void forget(nnp_plan_cache *cache, bool fixed_shapes_too) {
    for (int bucket = 0; bucket < NNP_PLAN_BUCKETS; bucket++) {
        for (entry **link = &cache->buckets[bucket]; *link;) {
            entry *e = *link;
            if (e->plan->fixed_shape && !fixed_shapes_too) {
                link = &e->next;
            } else {
                *link = e->next;
                nnp_release_plan(e->plan);
                free(e);
            }
        }
    }
    cache->forgettable = 0;
}

void nnp_forget_plans(nnp_plan_cache *cache, bool fixed_shapes_too) {
    nnp_lock(&cache->mutex);
    forget(cache, fixed_shapes_too);
    cache->era++;
    nnp_unlock(&cache->mutex);
}

static bool remember(nnp_plan_cache *cache, const nnp_problem *problem, nnp_ready_plan *plan) {
    entry **bucket = bucket_of(cache, problem);
    if (cache->forgettable >= MOST_FORGETTABLE)
        forget(cache, false);
    entry *e = find(*bucket, problem);
    if (!e && (e = calloc(1, sizeof *e))) {
        e->next = *bucket;
        e->problem = *problem;
        *bucket = e;
        cache->forgettable += !plan->fixed_shape;
    }
    if (e && (!e->plan || !e->plan->fixed_shape || plan->after_refusal)) {
        nnp_release_plan(e->plan);
        e->plan = nnp_hold_plan(plan);
    }
    return e != NULL;
}

bool nnp_remember_plan(nnp_plan_cache *cache, const nnp_problem *problem, nnp_ready_plan *plan) {
    nnp_lock(&cache->mutex);
    const bool remembered = remember(cache, problem, plan);
    nnp_unlock(&cache->mutex);
    return remembered;
}

void nnp_offer_plan(nnp_plan_cache *cache, const nnp_problem *problem, nnp_ready_plan *plan,
                    unsigned era) {
    nnp_lock(&cache->mutex);
    if (era == cache->era)
        remember(cache, problem, plan);
    nnp_unlock(&cache->mutex);
}
