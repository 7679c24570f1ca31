/* One allocation on a device that all tensors are views of, and the kernels of arena.cl that fill,
 * check and copy it there. Places are bytes from its start. */
#ifndef BENCH_ARENA_H
#define BENCH_ARENA_H

#include "backend/backend.h"

typedef enum bench_kernel {
    BENCH_SPREAD_KERNEL,
    BENCH_COMPARE_KERNEL,
    BENCH_COPY_KERNEL,
    BENCH_EMPTY_KERNEL,
    BENCH_KERNELS
} bench_kernel;

extern const char *const bench_entries[BENCH_KERNELS];

/* Starts as {.ctx = ctx}, and borrows the context. */
typedef struct bench_arena {
    nnpool_context *ctx;
    void *memory;
    size_t bytes;
    nnp_kernel *kernels[BENCH_KERNELS]; /* each compiled at its first use */
} bench_arena;

/* Indices that count through a whole tensor are its patterns times `scale`, plus these steps for
 * each batch item and channel. All else has a scale of 1 and no steps. */
typedef struct bench_numbering {
    size_t scale, batch_step, channel_step;
} bench_numbering;

/* `count` dense planes that a tensor's planes repeat in turn: the least and the greatest value
 * that each element may have. */
typedef struct bench_patterns {
    size_t count;
    size_t lowest, highest;
    bench_numbering numbering;
} bench_patterns;

typedef struct bench_mismatch {
    size_t count;                    /* the rest describes one of them */
    size_t batch, channel, position; /* the last within the plane */
    double found, lowest, highest;
} bench_mismatch;

void bench_arena_release(bench_arena *arena);

/* Grows the arena if it must, which loses its contents. */
nnpool_status bench_arena_reserve(bench_arena *arena, size_t bytes);

nnpool_status bench_arena_upload(bench_arena *arena, size_t place, const void *host, size_t bytes);
nnpool_status bench_arena_download(bench_arena *arena, size_t place, void *host, size_t bytes);

/* Enqueues a copy in one of bench_arena_copy_ways() ways, any of which may be the fastest. Places
 * and sizes are multiples of 16, here and in the next two. */
int bench_arena_copy_ways(const bench_arena *arena);
nnpool_status bench_arena_copy(bench_arena *arena, size_t from, size_t to, size_t bytes, int way);

/* Repeats the first `period` bytes of a range over all of it. */
nnpool_status bench_arena_repeat(bench_arena *arena, size_t place, size_t period, size_t bytes);

/* Sets every bit, which is NaN in each float type and -1 as a plane index. */
nnpool_status bench_arena_poison(bench_arena *arena, size_t place, size_t bytes);

/* In these two, `view` lies in the arena and its spatial axes have no gaps between them. */
nnpool_status bench_arena_spread(bench_arena *arena, const nnpool_tensor *view,
                                 const bench_patterns *patterns);
nnpool_status bench_arena_compare(bench_arena *arena, const nnpool_tensor *view,
                                  const bench_patterns *patterns, size_t scratch,
                                  bench_mismatch *mismatch);

/* The room that bench_arena_compare() needs at `scratch`. */
size_t bench_arena_scratch_bytes(const nnpool_tensor *view);

/* Compiles a kernel now, even if it has been before. `binary` may be NULL. */
nnpool_status bench_arena_compile(bench_arena *arena, bench_kernel kernel, nnp_binary *binary);

/* A launch of the empty kernel, for the back end's submit. */
nnpool_status bench_arena_empty_launch(bench_arena *arena, nnp_launch *launch);

#endif
