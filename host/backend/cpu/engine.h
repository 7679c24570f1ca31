#ifndef NNP_CPU_ENGINE_H
#define NNP_CPU_ENGINE_H

#include "backend/engine.h"
#include "fast/fast.h"

/* The settings of an engine of cpu's, for tests to change. */
nnp_cpu *nnp_cpu_of(nnp_engine *engine);

#endif
