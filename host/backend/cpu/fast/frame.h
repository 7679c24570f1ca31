/* A job's tensors as grids, with its windows in the simplest form that they have. */
#ifndef NNP_CPU_FRAME_H
#define NNP_CPU_FRAME_H

#include "backend/cpu/job.h"
#include "grid.h"

/* Channels are cut at multiples of this, the most lanes of floats. */
enum { NNP_CHANNEL_GRAIN = 16 };

/* A frame has a job's tensors, and then the x that an Lp's backward pass reads. */
enum { NNP_FRAME_X = TENSORS, NNP_FRAME_TENSORS };

typedef struct nnp_frame {
    const nnp_job *job;
    const nnp_problem *problem;
    Pool pool;
    bool backward;          /* the results are the pool's inputs */
    bool finds_positions;   /* it is a max that writes indices */
    bool has_threads_awake; /* since they have just made its sources */
    /* Batch items, where their planes do not follow each other evenly. Otherwise 1. */
    int64_t items;
    nnp_sizes results;           /* of an item */
    int64_t index_weights[AXES]; /* where it finds positions */
    nnp_grid tensor[NNP_FRAME_TENSORS];
    int64_t item_stride[NNP_FRAME_TENSORS];
} nnp_frame;

typedef struct nnp_box {
    int64_t item;
    int64_t first[DIMS];
    nnp_sizes sizes;
} nnp_box;

/* A box is cut into pieces of at most these sizes, which come in row-major order. */
nnp_box nnp_first_piece(const nnp_box *box, const nnp_sizes *most);
bool nnp_next_piece(const nnp_box *box, const nnp_sizes *most, nnp_box *piece);

nnp_frame nnp_frame_of(const nnp_job *job, int64_t least_streamed_bytes);

/* Returns whether the job's tensors are dense. If so, dimensions of one element get the strides
 * that they would have if they were longer. */
bool nnp_make_dense(nnp_frame *frame);

/* Makes each of so many inputs along an axis its own window. */
void nnp_make_identity(nnp_frame *frame, int a, int64_t size);

/* A tensor from a box's first element on. */
nnp_grid nnp_grid_at(const nnp_frame *frame, int tensor, const nnp_box *box);

/* Writes dense lanes, which it spoils, as a box of results. They go through the mapping, or through
 * what the call does with x and with the results so far. That takes `spare` room for as many. */
void nnp_write_results(const nnp_frame *frame, const nnp_kernels *kernels, nnp_mapping mapping,
                       double operand, const nnp_grid *lanes, const nnp_box *box, void *spare);

static inline bool nnp_needs_spare(const nnp_frame *frame) {
    return frame->problem->accumulate || frame->tensor[NNP_FRAME_X].first;
}

/* The frame's pool, with the samples of a box's one plane if its windows are fractional. */
Pool nnp_pool_at(const nnp_frame *frame, const nnp_box *box);

/* What a box of results is made from. It is empty if they lie in no window. */
nnp_box nnp_sources_of(const nnp_frame *frame, const Pool *pool, const nnp_box *results);

/* The most that this is for results of those sizes, wherever they lie. */
nnp_sizes nnp_most_sources(const nnp_frame *frame, const nnp_sizes *results);

/* The most taps that a result has along an axis. */
int64_t nnp_most_taps(const nnp_frame *frame, int a);

/* The results along a sliding axis whose taps no border cuts off. It may end before it begins. */
Range nnp_uncut_results(const Axis *axis, bool backward);

/* The most terms that a sum adds plainly, along one axis or to one element. Longer sums keep what
 * they round away, for the bounds of docs/semantics.md. f16 in doubles has bits to spare, and
 * integers are given lanes that round nothing. */
static inline int64_t nnp_most_plain_terms(nnpool_dtype dtype) {
    return dtype == NNPOOL_F64 ? 3 : dtype == NNPOOL_F16 || nnp_is_integer(dtype) ? INT64_MAX : 256;
}

/* Whether the axis is exactly one window. */
static inline bool nnp_is_whole(const Axis *axis) {
    return axis->output.value == 1 && axis->taps.value == axis->input.value && axis->pad_begin == 0;
}

/* Whether each input is its own window, and no other's. */
static inline bool nnp_is_identity(const Axis *axis) {
    return axis->input.value == axis->output.value && axis->taps.value == 1 &&
           axis->stride.value <= 1 && axis->pad_begin == 0 && !is_fractional(axis);
}

#endif
