/* Strided memory with five dimensions, and loops over boxes of it. */
#ifndef NNP_CPU_GRID_H
#define NNP_CPU_GRID_H

#include "backend/cpu/vector/kernels.h"

/* From the outermost in. Channels that come first are planes, and leave DIM_CHANNEL one element. */
enum { DIM_PLANE, DIM_D, DIM_H, DIM_W, DIM_CHANNEL, DIMS };

static inline int nnp_dim_of(int axis) {
    return DIM_D + axis;
}

typedef struct nnp_sizes {
    int64_t of[DIMS];
} nnp_sizes;

static inline int64_t nnp_volume_from(const nnp_sizes *sizes, int first_dim) {
    int64_t volume = 1;
    for (int dim = first_dim; dim < DIMS; dim++)
        volume = capped_product(volume, sizes->of[dim]);
    return volume;
}

static inline int64_t nnp_volume(const nnp_sizes *sizes) {
    return nnp_volume_from(sizes, DIM_PLANE);
}

typedef struct nnp_grid {
    char *first;
    int64_t stride[DIMS]; /* in elements */
    nnpool_dtype dtype;
    int bytes;
    bool streams;  /* it is written past the cache */
    bool is_exact; /* its lanes hold only values that the results' type has */
} nnp_grid;

nnp_grid nnp_dense_grid(void *first, const nnp_sizes *sizes, nnpool_dtype dtype);
bool nnp_is_dense(const nnp_grid *grid, const nnp_sizes *sizes);

/* The fewest loops that walk a box in two grids, from the innermost out. Those that are not needed
 * have one turn. */
typedef struct nnp_loops {
    int64_t turns[DIMS], to_step[DIMS], from_step[DIMS];
    int64_t turn[DIMS];
    char *to, *from; /* at this turn */
    int to_bytes, from_bytes;
} nnp_loops;

nnp_loops nnp_loops_over(const nnp_grid *to, const nnp_grid *from, const nnp_sizes *sizes);

/* Takes the next turn of the loops outside the innermost `inner`, or returns false. */
bool nnp_next_turn(nnp_loops *loops, int inner);

/* Runs a kernel on all rows of a box. `rows` has its other arguments. */
void nnp_move(const nnp_kernels *kernels, nnp_row_kernel *kernel, nnp_rows rows, const nnp_grid *to,
              const nnp_grid *from, const nnp_sizes *sizes);

void nnp_clear(const nnp_grid *grid, const nnp_sizes *sizes);

/* These take values between a tensor and dense lanes, through a mapping. Storing spoils `lanes`. */
void nnp_load(const nnp_kernels *kernels, nnp_mapping mapping, double operand,
              const nnp_grid *lanes, const nnp_grid *tensor, const nnp_sizes *sizes);
void nnp_store(const nnp_kernels *kernels, nnp_mapping mapping, double operand,
               const nnp_grid *tensor, const nnp_grid *lanes, const nnp_sizes *sizes);

#endif
