/* The nnpool call that a cell stands for, with its tensors laid out one after another. */
#ifndef BENCH_CALL_H
#define BENCH_CALL_H

#include "cell.h"
#include "margins.h"
#include "problem/problem.h"

typedef enum bench_role {
    BENCH_INPUT,
    BENCH_OUTPUT,
    BENCH_INDICES,
    BENCH_X, /* the pool's input, where it is not the pass's */
    BENCH_SAMPLES,
    BENCH_PRIOR, /* what the output holds before a pass adds to it */
    BENCH_ROLES
} bench_role;

typedef enum bench_use {
    BENCH_ABSENT,
    BENCH_DESCRIBED, /* it has a shape, but no buffer */
    BENCH_READ,
    BENCH_WRITTEN
} bench_use;

typedef struct bench_call {
    nnpool_pass pass;
    bool checks_indices; /* of that pass, which does not run */
    nnpool_desc pool;
    nnpool_index_layout converted_layout;
    unsigned prepare_flags;
    nnpool_layout layout;  /* of the large tensors */
    bench_margins margins; /* likewise */
    bench_use uses[BENCH_ROLES];
    nnpool_tensor tensors[BENCH_ROLES];
    size_t region[BENCH_ROLES + 1]; /* where each tensor's buffer begins in a set of them */
    size_t set_bytes;
    size_t moved_bytes; /* every element that is read or written, once: what the floor counts */
} bench_call;

/* The tensors have no memory yet. */
nnpool_status bench_describe_call(const bench_cell *cell, bench_call *call);

/* The same call on the set of buffers that begins `offset` bytes into `memory`. */
bench_call bench_place_call(const bench_call *call, void *memory, size_t offset);

/* The result points into `call`. */
nnpool_args bench_call_args(const bench_call *call);

nnpool_status bench_invoke(nnpool_context *ctx, const bench_call *call, const nnpool_args *args);

/* Compiles or loads the cell's kernels, and touches no memory. */
nnpool_status bench_prepare(nnpool_context *ctx, const bench_cell *cell, nnpool_report *report);

/* What the planner is given for the cell. `host` is a context on cpu. */
nnpool_status bench_problem_of(nnpool_context *host, const bench_cell *cell, nnp_problem *problem);

nnpool_status bench_workspace_size(nnpool_context *ctx, const bench_cell *cell, size_t *bytes);

/* The margins around a tensor's planes, and the tensor with them. The arena fills and checks whole
 * frames: a pass that reads a margin meets poison, and one that writes to it is caught. */
const bench_margins *bench_margins_of(const bench_call *call, bench_role role);
nnpool_tensor bench_frame_of(const bench_call *call, bench_role role);

bool bench_holds_indices(const bench_call *call, bench_role role);

/* The product of the spatial sizes. */
size_t bench_plane_size(const nnpool_tensor *tensor);

size_t bench_count_elements(const nnpool_tensor *tensor);

/* Rounds up to the alignment of a GPU's own allocations. */
size_t bench_align(size_t bytes);

#endif
