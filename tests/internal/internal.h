/* What the internal suites share. */
#ifndef TESTS_INTERNAL_H
#define TESTS_INTERNAL_H

#include "call.h"
#include "random.h"

#include "plan/plan.h"

void planner_suite(void);
void specimens_suite(void);
void axial_suite(void);
void tally_suite(void);
void repacking_suite(void);
void overrides_suite(void);
void vectors_suite(void);
void vast_suite(void);
void awkward_suite(void);
void cuts_suite(void);
void profile_text_suite(void);
void profiles_suite(void);
void nvrtc_suite(void);

/* The limits of a large NVIDIA GPU. */
extern const nnp_limits large_gpu;

/* It lasts until the next call. */
const nnp_profile *built_in_profile(const char *name);

/* Half its parameters are the defaults, and the rest are anywhere in their ranges. */
nnp_profile draw_profile(rng *random);

/* A case with tensors in the order of its input view, or of its x view, that are dense but for
 * their crops, and its plan. They need no device, and no memory however large the case is. A plan
 * lasts until several more have been made. */
nnp_problem problem_of(const test_case *c);
nnp_plan plan_of(const test_case *c, const nnp_plan_options *options);

/* Likewise for the check of the case's indices. */
nnp_plan plan_of_check(const test_case *c, const nnp_plan_options *options);

#endif
