/* Problems that many suites use, and so share their kernels. They name no pass and no type. */
#ifndef TESTS_PROBLEMS_H
#define TESTS_PROBLEMS_H

#include "case.h"
#include "runner.h"

/* ResNet's first pool. */
#define STEM_POOL                                                                               \
    {                                                                                           \
        .dims = 2, .kernel = {3, 3}, .stride = {2, 2}, .pad_begin = {1, 1}, .pad_end = { 1, 1 } \
    }

extern const test_case stem_problem;
extern const test_case halving_problem;    /* 3-D windows that do not overlap */
extern const test_case global_problem;     /* many small planes */
extern const test_case adaptive_problem;   /* uneven windows that overlap */
extern const test_case wide_problem;       /* global, on one plane that takes two stages anywhere */
extern const test_case long_problem;       /* windows of hundreds of taps at stride 1 */
extern const test_case crowded_problem;    /* more windows to an input than a tally holds */
extern const test_case fractional_problem; /* for the max variants alone */
extern const test_case quantised_problem;  /* the stem, for an average of integers alone */

/* The problem in f32, with int64 indices if it has any, and all tensors in one order. */
test_case make_case(const test_case *problem, variant_name name, view_order order);

/* A test with so many ways runs channels first and last with the planner free, and then on the
 * generic kernels. These take its index. */
enum { WAYS = 3 };
view_order order_of(int index);
nnpool_context *context_of(int index);

/* So many copies of a line of elements, one per channel, for the caller to free. */
enum { LINES = 16 };
double *repeat_line(const double *line, int length);

#endif
