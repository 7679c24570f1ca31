/* The memory that a call's threads work in. */
#ifndef NNP_CPU_BLOCKS_H
#define NNP_CPU_BLOCKS_H

#include "fast.h"

/* Sets `memory` to so many bytes, aligned for any vector. Returns NULL if there are none. */
nnp_block *nnp_take_block(nnp_cpu *cpu, int64_t bytes, char **memory);
void nnp_return_block(nnp_cpu *cpu, nnp_block *block);

#endif
