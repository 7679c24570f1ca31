/* Forward passes, and the backward of an average: each tile is reduced one axis at a time. */
#ifndef NNP_CPU_SEPARABLE_H
#define NNP_CPU_SEPARABLE_H

#include "backend/cpu/job.h"
#include "fast.h"

nnp_outcome nnp_run_separable(const nnp_job *job, nnp_cpu *cpu);

#endif
