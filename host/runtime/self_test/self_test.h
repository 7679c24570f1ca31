/* Tests a plan's kernels against cpu, since no OpenCL compiler can be trusted with them. */
#ifndef NNP_SELF_TEST_H
#define NNP_SELF_TEST_H

#include "runtime/launch.h"

typedef enum nnp_test_outcome {
    NNP_TEST_PASSED,
    NNP_TEST_FAILED,
    NNP_TEST_REFUSED,  /* the device lacks the resources for a launch */
    NNP_TEST_TOO_LARGE /* the kernels serve no problem that is small enough */
} nnp_test_outcome;

typedef struct nnp_self_test {
    nnp_session *session;
    const nnp_problem *problem;
    const nnp_plan_options *options;
    const nnp_plan *plan;        /* of that problem under those options */
    const nnp_ready_plan *ready; /* and its kernels */
    /* What the test finds: */
    nnp_test_outcome outcome;
    int64_t refused; /* the step, for that outcome, when the thread's message says why */
} nnp_self_test;

/* Touches neither the caller's memory nor any of its streams, and waits for its own work. */
nnpool_status nnp_run_self_test(nnp_self_test *test);

#endif
