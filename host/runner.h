/* Takes a checked call to a GPU back end: plan, kernels, launches. */
#ifndef NNP_RUNNER_H
#define NNP_RUNNER_H

#include "plan/plan.h"

typedef struct nnp_runner nnp_runner;

/* Destroy the runner even if this fails. */
nnpool_status nnp_runner_create(const nnp_backend *backend, nnp_session *session,
                                const nnpool_options *options, nnp_runner **made);
void nnp_runner_destroy(nnp_runner *runner);

nnpool_status nnp_run(nnp_runner *runner, const nnp_call *call, nnpool_report *report);
nnpool_status nnp_prepare(nnp_runner *runner, const nnp_problem *problem, bool fixed_shape,
                          nnpool_report *report);
size_t nnp_scratch_bytes(nnp_runner *runner, const nnp_problem *problem);

/* For the tuning tool and tests, while no other thread uses the context. Forgets all plans. */
void nnp_set_tuning(nnp_runner *runner, const nnp_tuning *tuning);

#endif
