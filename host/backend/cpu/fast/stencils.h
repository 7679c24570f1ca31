/* Small sliding windows over dense tensors, in one pass. */
#ifndef NNP_CPU_STENCILS_H
#define NNP_CPU_STENCILS_H

#include "fast.h"
#include "frame.h"

/* Returns false for a job that must be done another way. */
bool nnp_try_stencils(const nnp_job *job, nnp_cpu *cpu, nnp_outcome *outcome);

#endif
