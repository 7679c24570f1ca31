/* Reduces tiles one axis at a time, as separable.c has planned.
 *
 * Passes hand a tile to each other through two dense buffers. The first reads the source where it
 * lies, and the last writes the result there, unless values need converting or gathering. */
#ifndef NNP_CPU_REDUCTION_H
#define NNP_CPU_REDUCTION_H

#include "passes.h"
#include "tiles.h"

enum { NNP_MOST_FETCHED_BYTES = 512 << 10 }; /* more would not wait in cache */

/* Offsets in a thread's memory. */
typedef struct nnp_reduction_places {
    int64_t buffers[2], lanes_to;
    int64_t positions; /* from each of those three to its positions */
    int64_t staged, lanes_from, stack;
    int64_t stretches[AXES];
    int64_t row_divisors, column_divisors;
} nnp_reduction_places;

typedef struct nnp_reduction {
    nnp_frame frame;
    const nnp_kernels *kernels;
    int lane_bytes;
    nnp_pass passes[AXES];
    int pass_count;
    nnp_mapping on_load, on_store;
    double operand;
    bool divisors_vary;
    bool rounds;              /* its sums, to averages of integers */
    atomic_bool *inexact;     /* for int64: set if a result may have lost bits in its double */
    int64_t source_positions; /* bytes from a source to its position, after a first pass apart */
    bool stages_source, writes_in_place;
    bool fetches_groups; /* of lines, and not whole tiles */
    nnp_reduction_places at;
    int64_t group_lines[AXES]; /* by pass */
} nnp_reduction;

/* Whether a tile's sources are copied to the second buffer before its first pass. */
static inline bool nnp_loads_tiles(const nnp_reduction *p) {
    return p->frame.backward || p->source_positions;
}

/* One thread's share of the tiles. `state` is the reduction. */
void nnp_reduce_tiles(void *state, const nnp_tiling *tiling, char *memory, int64_t first,
                      int64_t end);

#endif
