/* The fast path: tiles that stay in cache, worked on by vector kernels. */
#ifndef NNP_CPU_FAST_H
#define NNP_CPU_FAST_H

#include "backend/cpu/team.h"
#include "backend/cpu/vector/instruction_sets.h"

#include <stdatomic.h>

typedef struct nnp_block nnp_block;

/* What the host runs calls with. Several threads may share it. */
typedef struct nnp_cpu {
    nnp_team team;
    const nnp_instruction_set *set; /* NULL for the reference alone */
    int64_t least_work;             /* calls with fewer taps in all are quicker on the reference */
    int64_t least_stencil_inputs;   /* fewer are done before a stencil or a broadcast is planned */
    int64_t elements_per_thread;    /* fewer are done before another thread has woken */
    int64_t least_streamed_bytes;   /* a call that moves so many writes past the cache */
    int64_t longest_side;           /* of a tile, which bounds its tables */
    _Atomic(nnp_block *) kept;      /* memory from an earlier call, for its owner to free() */
    atomic_uint jobs_left;          /* by the fast path to the reference, for tests to see */
    atomic_uint stencil_jobs;       /* likewise */
} nnp_cpu;

typedef enum nnp_outcome {
    NNP_DONE,
    NNP_LEFT_TO_REFERENCE,
    NNP_NO_MEMORY /* and nothing was written */
} nnp_outcome;

#endif
