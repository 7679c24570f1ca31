/* A trial on a device. check_case() is the whole way; the steps serve tests that act in between. */
#ifndef TESTS_CALL_H
#define TESTS_CALL_H

#include "runner.h"
#include "trial.h"

typedef struct call {
    nnpool_context *ctx;
    const trial *trial;
    nnpool_desc pool;
    view input, output, indices, x, samples; /* those that the pass lacks have no image */
    nnpool_args args;                        /* points to the views and the report */
    nnpool_report report;
    double *values;       /* the output, row-major, once verified */
    int64_t *got_indices; /* and the indices */
} call;

enum { CALL_VIEWS = 5 };

/* The views in the order above, for i below CALL_VIEWS. */
view *view_of_call(call *c, int i);

/* Allocates the tensors and uploads them, with the outputs poisoned. */
call *stage_call(nnpool_context *ctx, const trial *t);
void destroy_call(call *c);

/* Uploads the tensors again, as they were before the pass. */
void reset_call(call *c);

/* Calls the pass's function. It asserts nothing, so any thread may. */
nnpool_status submit_call(call *c);
nnpool_status submit_pass(nnpool_context *ctx, nnpool_pass pass, const nnpool_desc *pool,
                          const nnpool_args *args);

/* Downloads everything and checks the outputs, the bytes around them, and the inputs. */
void verify_call(call *c);

/* Checks the report against the case's family. */
void verify_family(const call *c);

/* Submits, and verifies the result and the family that ran. */
void complete_call(call *c);

/* Stages and completes. */
call *run_trial(nnpool_context *ctx, const trial *t);

/* Checks that no byte of any tensor has changed since it was uploaded. */
void assert_nothing_written(const call *c);

/* Runs a completed call again, which must give the same bits and compile nothing. */
void assert_repeatable(call *c);

/* Compares two completed calls of one trial with each other, not with the reference. */
void assert_calls_agree(const call *a, const call *b);

/* Runs a case against the reference and says how it ran. */
nnpool_report check_case(nnpool_context *ctx, const test_case *c);

/* Allows no error but the final rounding. `expected`, if given, repeats with the period and
 * replaces the reference's result. */
void check_exactly(nnpool_context *ctx, const test_case *c, const double *expected, size_t period);

/* nnpool_check_indices() on a staged call must name the first bad index that the reference finds,
 * or none, and write nothing. Returns whether there is one. */
bool verify_index_check(call *c);

/* The status and message must be those of a check that found this element of `indices` bad. */
void assert_names_bad_index(nnpool_status status, const nnpool_tensor *indices, int64_t element,
                            int64_t value);

/* Fails the running test, with the whole case and where it ran. */
__attribute__((format(printf, 2, 3))) _Noreturn void fail_call(const call *c, const char *format,
                                                               ...);

#endif
