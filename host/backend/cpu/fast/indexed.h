/* The passes that follow indices: max backward, unpool and the gathers. */
#ifndef NNP_CPU_INDEXED_H
#define NNP_CPU_INDEXED_H

#include "backend/cpu/job.h"
#include "fast.h"

nnp_outcome nnp_run_indexed(const nnp_job *job, nnp_cpu *cpu);

#endif
