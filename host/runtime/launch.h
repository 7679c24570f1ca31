/* A plan whose kernels are loaded, and launching it on a call's memory. */
#ifndef NNP_LAUNCH_H
#define NNP_LAUNCH_H

#include "backend/backend.h"
#include "plan/plan.h"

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
        int32_t short_words[sizeof(nnp_params) / sizeof(Coord)];
        nnp_params long_words;
    } params;
} nnp_ready_step;

typedef struct nnp_ready_plan {
    const char *name;
    size_t scratch_bytes;
    bool fixed_shape;
    bool fallback;
    bool after_refusal; /* the device would not launch a plan that aimed higher */
    bool miscompiled;   /* or a kernel of one failed its self-test */
    bool generic_only;  /* these three are what it was planned for */
    unsigned barred;
    nnp_limits limits;
    unsigned era; /* of the cache, when it had no plan for the problem */
    int step_count;
    nnp_ready_step steps[NNP_MOST_STEPS];
} nnp_ready_plan;

void nnp_pack_step(const nnp_step *step, nnp_kernel *kernel, nnp_ready_step *ready);

/* Sets `*refused` to the step that the device lacks the resources for, or -1. */
nnpool_status nnp_submit_plan(nnp_session *session, const nnp_call *call,
                              const nnp_ready_plan *ready, int *refused);

#endif
