/* A cell's data: a few planes of random input, and what the cpu back end makes of them. */
#ifndef BENCH_REFERENCE_H
#define BENCH_REFERENCE_H

#include "call.h"
#include "device/arena.h"

/* Places the patterns of each tensor's frame in a block, and returns its size. */
size_t bench_lay_out_patterns(const bench_call *call, bench_patterns patterns[BENCH_ROLES]);

/* Writes that block at the start of `host`, an arena on the cpu back end's plain loops. Indices
 * that the pass reads come from a forward pass. The patterns of what it writes are made only if
 * `expect`. Work that is too long for those loops goes to `vectors`, a context with cpu's vector
 * kernels, unless that is NULL. */
nnpool_status bench_make_patterns(bench_arena *host, nnpool_context *vectors,
                                  const bench_cell *cell, bool expect);

#endif
