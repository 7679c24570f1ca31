/* The one form that every call takes once it is checked. */
#ifndef NNP_PROBLEM_H
#define NNP_PROBLEM_H

#include "shared_geometry.h"
#include "view.h"

/* The five passes come down to four ways of moving values. */
typedef enum nnp_flow {
    NNP_FLOW_POOL,     /* inputs to windows: forward, and an average's double backward */
    NNP_FLOW_BACKWARD, /* windows to inputs, summed */
    NNP_FLOW_UNPOOL,   /* windows to inputs, the last kept */
    NNP_FLOW_GATHER    /* one input to each window: a max's double backward, an unpool's backward */
} nnp_flow;

/* In elements, and 0 on an axis of size 1. */
typedef struct nnp_strides {
    int64_t batch;
    int64_t channel;
    int64_t spatial[AXES];
} nnp_strides;

/* All that a plan depends on. It has no padding bytes, so it is hashed and compared as it lies. */
typedef struct nnp_problem {
    Pool pool;
    int64_t batch;
    int64_t channels;
    nnp_strides strides[TENSORS];
    int alignment[TENSORS]; /* of the first element, in bytes, up to 16 */
    nnp_flow flow;
    nnpool_op op;
    nnpool_dtype dtype;
    int index_bytes; /* 0 without indices; 1 and 2 are window indices */
    int dims;
    int accumulate;
    int windows_fit; /* false for an unpool whose hint does not fit its tensors */
} nnp_problem;

_Static_assert(sizeof(nnp_problem) == offsetof(nnp_problem, windows_fit) + sizeof(int),
               "nnp_problem must end without padding");

typedef struct nnp_call {
    nnp_problem problem;
    nnpool_args args;
    nnp_view view[BUFFERS]; /* memory is NULL for indices or a workspace not given */
} nnp_call;

/* Checks a whole call. `ahead` is for preparing and asking, where tensors need no memory yet. */
nnpool_status nnp_read_call(nnpool_context *ctx, nnpool_pass pass, const nnpool_desc *pool,
                            const nnpool_args *args, bool ahead, nnp_call *call);

static inline bool nnp_is_empty(const nnp_problem *problem) {
    return problem->batch == 0 || problem->channels == 0;
}

static inline bool nnp_writes_inputs(nnp_flow flow) {
    return flow == NNP_FLOW_BACKWARD || flow == NNP_FLOW_UNPOOL;
}

static inline bool nnp_has_window_indices(const nnp_problem *problem) {
    return problem->index_bytes == 1 || problem->index_bytes == 2;
}

/* Whether a tensor is shaped as the pool's input, and not as its windows. */
static inline bool nnp_is_input_shaped(nnp_flow flow, int tensor) {
    return tensor == (nnp_writes_inputs(flow) ? RESULT : SOURCE);
}

static inline int64_t nnp_size_along(const nnp_problem *problem, int tensor, int a) {
    const Axis *axis = &problem->pool.axis[a];
    return nnp_is_input_shaped(problem->flow, tensor) ? axis->input.value : axis->output.value;
}

static inline int64_t nnp_plane_size(const nnp_problem *problem, int tensor) {
    return nnp_is_input_shaped(problem->flow, tensor) ? input_volume(&problem->pool)
                                                      : output_volume(&problem->pool);
}

/* 0 for indices that are not there. */
static inline int nnp_element_bytes(const nnp_problem *problem, int tensor) {
    return tensor == INDICES ? problem->index_bytes : (int)nnpool_dtype_size(problem->dtype);
}

/* Whether the large tensor has its channels closer together than its pixels. */
static inline bool nnp_runs_along_channels(const nnp_problem *problem) {
    const nnp_strides *strides =
        &problem->strides[nnp_writes_inputs(problem->flow) ? RESULT : SOURCE];
    bool innermost = strides->channel > 0;
    for (int a = 0; a < AXES; a++)
        innermost =
            innermost && (strides->spatial[a] == 0 || strides->channel < strides->spatial[a]);
    return innermost;
}

#endif
