/* The engine of the GPU back ends, which takes a checked call through plan, kernels and launches.
 */
#ifndef NNP_DISPATCH_H
#define NNP_DISPATCH_H

#include "backend/engine.h"
#include "plan/plan.h"

extern const nnp_engine_ops nnp_kernel_engine;

/* For the tuner and for tests, while no other thread uses the context. They forget all plans. */
void nnp_set_tuning(nnp_engine *engine, const nnp_tuning *tuning);
void nnp_set_profile(nnp_engine *engine, const nnp_profile *profile);

const nnp_plan_options *nnp_plan_options_of(const nnp_engine *engine);

#endif
