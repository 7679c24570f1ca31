/* From a problem to a plan that is ready: the best one whose kernels the device builds, runs and
 * gets right. */
#ifndef NNP_READYING_H
#define NNP_READYING_H

#include "kernel_cache.h"
#include "launch.h"

typedef struct nnp_readying {
    nnp_kernel_cache *kernels;
    const nnp_plan_options *first_choice; /* the context's */
    const nnp_problem *problem;
    bool may_build;
    nnpool_report *report;    /* counts the kernels that are built and tested */
    nnp_plan_options options; /* where to begin; they are lowered until a plan will do */
    bool miscompiled;         /* these two say why, as in nnp_ready_plan */
    bool after_refusal;
} nnp_readying;

/* Releases `*made`, which may be NULL, and puts the new plan there. */
nnpool_status nnp_ready_plan_for(nnp_readying *r, nnp_ready_plan **made);

/* Lowers the options after the device has refused a launch, or gives false if nothing is left. */
bool nnp_aim_below(nnp_readying *r, const nnp_ready_step *refused);

/* Likewise after it has had no memory for the workspace. */
bool nnp_aim_at_less_workspace(nnp_readying *r);

#endif
