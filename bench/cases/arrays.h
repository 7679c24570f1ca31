/* Element-wise work on the host's dense arrays, by all its cores. */
#ifndef BENCH_ARRAYS_H
#define BENCH_ARRAYS_H

#include "cell.h"

typedef struct bench_array {
    nnpool_dtype dtype;
    void *first;
    size_t planes, plane_size;
} bench_array;

/* The values depend on the seed, and not on the number of cores. */
void bench_draw_array(bench_array to, bench_data data, uint64_t seed);

/* The arrays of each of these have one size, and any types. */
void bench_copy_array(bench_array to, bench_array from);
void bench_copy_magnitudes(bench_array to, bench_array from);

/* Adds `share` times each magnitude that is finite. */
void bench_add_share(bench_array to, bench_array from, double share, bench_array magnitudes);

#endif
