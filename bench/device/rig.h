/* An open device with all that measuring cells on it takes, and its memory floor. */
#ifndef BENCH_RIG_H
#define BENCH_RIG_H

#include "arena.h"

enum { BENCH_KEPT_FLOORS = 8 };

typedef struct bench_rig {
    nnpool_context *ctx;
    bench_arena arena;
    bench_arena host;             /* on cpu's plain loops, for the reference */
    nnpool_context *host_vectors; /* cpu's vector kernels, for a reference that is long */
    bool judges_cpu;       /* so the reference keeps off them: they must not judge themselves */
    size_t rotation_bytes; /* several times the last-level cache */
    double copy_gbps;      /* 0 until measured */
    /* The latest floors that took a copy of their own: neighbouring cells move the same bytes. */
    struct {
        size_t bytes;
        double us;
    } floors[BENCH_KEPT_FLOORS];
    size_t floors_measured;
} bench_rig;

/* On failure there is nothing to close. `options` may be NULL. */
nnpool_status bench_rig_open(const char *selector, const nnpool_options *options, bench_rig *rig);
void bench_rig_close(bench_rig *rig);

/* How many buffer sets of this size to rotate over. */
size_t bench_rig_sets(const bench_rig *rig, size_t set_bytes);

/* These two overwrite the arena, and so any trial that is set up in it. */

/* Sets copy_gbps, unless it is set. */
nnpool_status bench_rig_measure_copy(bench_rig *rig);

/* The least time in which the device could move so many bytes. */
nnpool_status bench_rig_floor(bench_rig *rig, size_t bytes, double *microseconds);

#endif
