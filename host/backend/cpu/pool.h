/* Pooling on the host: plain loops that share the geometry with the kernels, and nothing else. */
#ifndef NNP_CPU_POOL_H
#define NNP_CPU_POOL_H

#include "problem/call.h"

/* `threads` is as for nnp_parallel_for(). The result does not depend on it. */
nnpool_status nnp_cpu_run(const nnp_call *call, int threads);

size_t nnp_cpu_scratch_bytes(const nnp_problem *problem);

Finding nnp_cpu_check(const nnp_call *call);

#endif
