/* Takes a checked call to a GPU back end: plan, kernels, launches. */
#ifndef NNP_DISPATCH_H
#define NNP_DISPATCH_H

#include "plan/plan.h"

typedef struct nnp_dispatcher nnp_dispatcher;

/* Destroy the dispatcher even if this fails. */
nnpool_status nnp_dispatcher_create(const nnp_backend *backend, nnp_session *session,
                                    const nnpool_options *options, nnp_dispatcher **made);
void nnp_dispatcher_destroy(nnp_dispatcher *dispatcher);

nnpool_status nnp_run(nnp_dispatcher *dispatcher, const nnp_call *call, nnpool_report *report);
nnpool_status nnp_prepare(nnp_dispatcher *dispatcher, const nnp_problem *problem, bool fixed_shape,
                          nnpool_report *report);
size_t nnp_scratch_bytes(nnp_dispatcher *dispatcher, const nnp_problem *problem);

/* For the tuning tool and tests, while no other thread uses the context. Forgets all plans. */
void nnp_set_tuning(nnp_dispatcher *dispatcher, const nnp_tuning *tuning);

#endif
