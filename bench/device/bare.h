/* The launch of an empty kernel that a warm call is compared with. */
#ifndef BENCH_BARE_H
#define BENCH_BARE_H

#include "arena.h"
#include "timing.h"

typedef struct bench_bare {
    bench_step *launch; /* its state is this struct */
    const char *name;   /* of what it calls */
    bench_arena *arena;
    nnp_launch empty;
    /* CUDA only: */
    void *module, *function, *arguments[NNP_MAX_ARGS];
    bool pushed;
} bench_bare;

/* On CUDA the context is current from here to the close, as it is in a CUDA program. Close it
 * even after a failure. */
nnpool_status bench_bare_open(bench_arena *arena, bench_bare *bare);
void bench_bare_close(const bench_bare *bare);

#endif
