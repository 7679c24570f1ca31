/* A plan whose kernels are loaded, and launching it on a call's memory. */
#ifndef NNP_LAUNCH_H
#define NNP_LAUNCH_H

#include "backend/backend.h"
#include "plan/plan.h"

#include <stdatomic.h>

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

/* Nothing changes it once it is shared, and the last of its holders frees it. */
typedef struct nnp_ready_plan {
    atomic_int holders;
    const char *name;
    size_t scratch_bytes;
    bool fixed_shape;
    bool fallback;
    bool after_refusal; /* the device would not launch a plan that aimed higher */
    bool miscompiled;   /* or a kernel of one failed its self-test */
    bool generic_only;  /* these three are what it was planned for */
    unsigned barred;
    nnp_limits limits;
    int64_t rounds; /* these two are as in nnp_rounds */
    int64_t step_bytes[NNP_CALL_BUFFERS];
    int round_steps; /* the first so many steps run in each round, and the others once after them */
    int step_count;
    nnp_ready_step steps[];
} nnp_ready_plan;

/* With one holder and one round, and its steps yet to be packed. NULL without memory. */
nnp_ready_plan *nnp_new_ready_plan(int step_count);
nnp_ready_plan *nnp_hold_plan(nnp_ready_plan *ready);
void nnp_release_plan(nnp_ready_plan *ready); /* which may be NULL */

void nnp_pack_step(const nnp_step *step, nnp_kernel *kernel, nnp_ready_step *ready);

/* The step behind a launch, by its number among those of all rounds. */
const nnp_ready_step *nnp_step_of_launch(const nnp_ready_plan *ready, int64_t launch);

/* Sets `*refused` to the launch that the device lacks the resources for, to NNP_REFUSED_TEMPORARY
 * if it lacks the temporary memory, or else to -1. */
enum { NNP_REFUSED_TEMPORARY = -2 };
nnpool_status nnp_submit_plan(nnp_session *session, const nnp_call *call,
                              const nnp_ready_plan *ready, int64_t *refused);

#endif
