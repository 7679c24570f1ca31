/* Cuts a frame's results into tiles that stay in cache, and has a team work through them. No result
 * depends on the cut. */
#ifndef NNP_CPU_TILES_H
#define NNP_CPU_TILES_H

#include "fast.h"
#include "frame.h"

/* For a thread. A call whose smallest tile needs more is left to the reference. */
enum { NNP_MOST_TILE_BYTES = 64 << 20 };

static inline int nnp_threads_for(const nnp_cpu *cpu, int64_t elements) {
    return (int)greater(lesser(elements / cpu->elements_per_thread, cpu->team.threads), 1);
}

/* What a thread needs for one tile. */
typedef struct nnp_tile_needs {
    int64_t bytes;
    double cached_bytes; /* that it uses again and again */
    double slowdown;     /* against tiles that fill all lanes */
} nnp_tile_needs;

/* Gives out a thread's memory, in whole cache lines and with a vector to spare. */
static inline int64_t nnp_reserve(nnp_tile_needs *needs, int64_t count, int64_t bytes) {
    const int64_t too_many = (int64_t)1 << 48, at = needs->bytes;
    needs->bytes += round_up(lesser(capped_product(count, bytes), too_many), NNP_WIDEST_VECTOR) +
                    NNP_WIDEST_VECTOR;
    return at;
}

static inline nnp_sizes nnp_smallest_tile(const nnp_frame *frame) {
    return (nnp_sizes){{1, 1, 1, 1, lesser(frame->results.of[DIM_CHANNEL], NNP_CHANNEL_GRAIN)}};
}

typedef struct nnp_tiling {
    const nnp_frame *frame;
    nnp_sizes tile, counts;
} nnp_tiling;

nnp_box nnp_tile_at(const nnp_tiling *tiling, int64_t number);

typedef struct nnp_tile_work {
    /* Divides a thread's memory for tiles of that size. The last call is for the chosen size. */
    nnp_tile_needs (*lay_out)(void *plan, const nnp_sizes *tile);
    /* Does the tiles from `first` to before `end`. */
    void (*run)(void *plan, const nnp_tiling *tiling, char *memory, int64_t first, int64_t end);
} nnp_tile_work;

nnp_outcome nnp_work_through_tiles(const nnp_frame *frame, nnp_cpu *cpu, const nnp_tile_work *work,
                                   void *plan);

#endif
