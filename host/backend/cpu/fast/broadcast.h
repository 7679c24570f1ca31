/* The backward pass of a global average, into a dense tensor. */
#ifndef NNP_CPU_BROADCAST_H
#define NNP_CPU_BROADCAST_H

#include "backend/cpu/job.h"
#include "fast.h"

/* Returns false, and does nothing, for any other job. */
bool nnp_try_broadcast(const nnp_job *job, nnp_cpu *cpu, nnp_outcome *outcome);

#endif
