/* The problems that a context has seen, with their launches, so that a warm call plans nothing. */
#ifndef NNP_PLAN_CACHE_H
#define NNP_PLAN_CACHE_H

#include "plan/plan.h"
#include "platform.h"

/* A step with its kernel, and its arguments as that kernel takes them. */
typedef struct nnp_ready_step {
    nnp_kernel *kernel;
    uint32_t groups;
    uint32_t group_size;
    uint32_t local_bytes;
    uint32_t params_bytes;
    bool accumulates;
    bool early;
    nnp_binding binding;
    union {
        int32_t narrow[sizeof(nnp_params) / sizeof(Coord)];
        nnp_params wide;
    } params;
} nnp_ready_step;

typedef struct nnp_ready_plan {
    const char *name;
    size_t scratch_bytes;
    bool fixed_shape;
    bool fallback;
    bool after_refusal; /* the device would not launch a plan that aimed higher */
    bool generic_only;  /* these two are what it was planned for */
    nnp_limits limits;
    unsigned era; /* of the cache, when it had no plan for the problem */
    int step_count;
    nnp_ready_step steps[NNP_MOST_STEPS];
} nnp_ready_plan;

enum { NNP_PLAN_BUCKETS = 1024 };

typedef struct nnp_plan_cache {
    nnp_mutex mutex;
    unsigned era;    /* counts the calls of nnp_forget_plans() */
    int forgettable; /* plans other than those of fixed shapes */
    struct nnp_cached_plan *buckets[NNP_PLAN_BUCKETS];
} nnp_plan_cache;

void nnp_plan_cache_init(nnp_plan_cache *cache);
void nnp_plan_cache_destroy(nnp_plan_cache *cache);

/* Without a plan to give, sets only the era. */
bool nnp_recall_plan(nnp_plan_cache *cache, const nnp_problem *problem, nnp_ready_plan *plan);

/* Replaces the problem's plan, unless that has a fixed shape and has not been refused. Plans of no
 * fixed shape are forgotten when there are too many. Returns false if there is no memory. */
bool nnp_remember_plan(nnp_plan_cache *cache, const nnp_problem *problem,
                       const nnp_ready_plan *plan);

/* Remembers a plan that was made because none was recalled, unless it is out of date by now:
 * another thread may have prepared a kernel that it had to do without. */
void nnp_offer_plan(nnp_plan_cache *cache, const nnp_problem *problem, const nnp_ready_plan *plan);

void nnp_forget_plans(nnp_plan_cache *cache, bool fixed_shapes_too);

#endif
