/* The random numbers that inputs are made of. The same seed gives the same on every machine. */
#ifndef BENCH_DATA_H
#define BENCH_DATA_H

#include "cell.h"

/* Uniform in [0, 1), and in [0, count). */
double bench_random(uint64_t *seed);
size_t bench_random_below(uint64_t *seed, size_t count);

/* A value for that plane of a tensor, yet to be rounded to `dtype`. */
double bench_draw_value(uint64_t *seed, bench_data data, nnpool_dtype dtype, size_t plane);

/* A sample for fractional windows, which f32 holds exactly. */
double bench_draw_sample(uint64_t *seed, bench_data data);

#endif
