/* A small problem that runs on the very kernels of a caller's, so that they can be tested on it. */
#ifndef NNP_SPECIMEN_H
#define NNP_SPECIMEN_H

#include "plan/plan.h"

typedef struct nnp_specimen {
    nnp_problem problem;
    nnp_plan plan; /* step for step the kernels of the caller's, with arguments of its own */
} nnp_specimen;

/* Between them, the two reach most of what a kernel decides at run time. */
typedef enum nnp_specimen_kind {
    NNP_PLAIN_SPECIMEN,   /* dense, in a few large groups */
    NNP_AWKWARD_SPECIMEN, /* with gaps and in many small groups; its inputs are awkward too */
    NNP_SPECIMEN_KINDS
} nnp_specimen_kind;

/* `plan` is the problem's under these options. Where no other problem has its kernels, as with a
 * fixed shape, the specimen is the problem itself. Free its plan, even if this fails. */
nnpool_status nnp_find_specimen(const nnp_problem *problem, const nnp_plan_options *options,
                                const nnp_plan *plan, nnp_specimen_kind kind,
                                nnp_specimen *specimen);

#endif
