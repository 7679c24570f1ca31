/* A trial on a device. check_case() is the whole way; the steps serve tests that act in between. */
#ifndef TESTS_CALL_H
#define TESTS_CALL_H

#include "runner.h"
#include "trial.h"

typedef struct call {
    nnpool_context *ctx;
    const trial *trial;
    nnpool_desc pool;
    view input, output, indices;
    nnpool_args args; /* points to the views and the report */
    nnpool_report report;
    double *values;       /* the output, row-major, once verified */
    int64_t *got_indices; /* and the indices */
} call;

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

/* Fails the running test, with the whole case and where it ran. */
__attribute__((format(printf, 2, 3))) _Noreturn void fail_call(const call *c, const char *format,
                                                               ...);

#endif
