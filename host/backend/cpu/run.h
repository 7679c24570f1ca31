/* Runs checked calls on the host. */
#ifndef NNP_CPU_RUN_H
#define NNP_CPU_RUN_H

#include "fast/fast.h"
#include "problem/call.h"

nnpool_status nnp_cpu_run(const nnp_call *call, nnp_cpu *cpu);

size_t nnp_cpu_scratch_bytes(const nnp_problem *problem);

Finding nnp_cpu_check(const nnp_call *call);

#endif
