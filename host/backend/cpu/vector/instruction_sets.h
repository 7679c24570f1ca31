/* The instruction sets that the kernels are compiled for. */
#ifndef NNP_CPU_INSTRUCTION_SETS_H
#define NNP_CPU_INSTRUCTION_SETS_H

#include "stencil/stencil.h"

typedef struct nnp_instruction_set {
    const char *name;
    const nnp_kernels *floats, *doubles;
    const nnp_kernels *bytes, *shorts; /* ranks of 8 and of 16 bits */
    nnp_stencil_finder *find_stencil;
} nnp_instruction_set;

/* Returns how many of them this CPU runs. The first is the baseline, and the last is the best. */
int nnp_instruction_sets(const nnp_instruction_set **sets);

/* The best of those, but none above the one that $NNPOOL_CPU_INSTRUCTIONS names. */
nnpool_status nnp_choose_instruction_set(const nnp_instruction_set **set);

#endif
