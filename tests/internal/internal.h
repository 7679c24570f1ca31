/* What the internal suites share. */
#ifndef TESTS_INTERNAL_H
#define TESTS_INTERNAL_H

#include "call.h"

#include "plan/plan.h"

void planner_suite(void);
void overrides_suite(void);
void cuts_suite(void);
void nvrtc_suite(void);

/* The limits of a large NVIDIA GPU. */
extern const nnp_limits large_gpu;

/* The plan for a case with dense tensors in the order of its input view, or of its x view. It needs
 * no device, and no memory however large the case is. */
nnp_plan plan_of(const test_case *c, const nnp_plan_options *options);

/* Likewise for the check of the case's indices. */
nnp_plan plan_of_check(const test_case *c, const nnp_plan_options *options);

#endif
