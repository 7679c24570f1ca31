/* The one form that every call takes once it is checked. */
#ifndef NNP_PROBLEM_H
#define NNP_PROBLEM_H

#include "shared_geometry.h"
#include "types.h"

/* The passes come down to four ways of moving values, and two of reading indices alone. */
typedef enum nnp_flow {
    NNP_FLOW_POOL,     /* inputs to windows: forward, and an average's double backward */
    NNP_FLOW_BACKWARD, /* windows to inputs, summed */
    NNP_FLOW_UNPOOL,   /* windows to inputs, the last kept */
    NNP_FLOW_GATHER,   /* one input to each window: a max's double backward, an unpool's backward */
    NNP_FLOW_CONVERT,  /* indices to the result */
    NNP_FLOW_CHECK     /* indices to Findings */
} nnp_flow;

/* A call has a kernel's buffers, with its samples as SIDE, and x where a backward pass reads it. */
enum { NNP_X = BUFFERS, NNP_CALL_BUFFERS };

/* All that a plan depends on. It has no padding bytes, so it is hashed and compared as it lies. */
typedef struct nnp_problem {
    Pool pool;
    Quantisation quantisation; /* of an average of integers */
    int64_t quantised;         /* that has more to do than to divide by its taps */
    int64_t batch;
    int64_t channels;
    Strides strides[TENSORS];
    Strides sample_strides;
    Strides x_strides;
    int alignment[TENSORS]; /* of the first element, in bytes, up to 16 */
    int x_alignment;        /* 0 unless a backward pass reads x */
    nnp_flow flow;
    nnpool_op op;
    int norm;           /* NNP_NORM */
    nnpool_dtype dtype; /* of the values; where there are none, of the samples or f32 */
    int index_bytes;    /* 0 without indices; 1 and 2 are window indices */
    nnpool_index_layout index_layout;
    /* For a check, window indices if windows must hold the elements named. */
    nnpool_index_layout converted_layout;
    int converted_bytes;
    int dims;
    int accumulate;
    int indices_only; /* a forward pass that writes no values */
    int windows_fit;  /* false for an unpool whose hint does not fit its tensors */
} nnp_problem;

_Static_assert(sizeof(nnp_problem) == offsetof(nnp_problem, windows_fit) + sizeof(int),
               "nnp_problem must end without padding");

/* A backward pass that reads x has two passes. A forward pass finds `index_bytes` per window, which
 * are a max's index or an Lp's norm, and lays them out densely for a backward pass to read. */
bool nnp_takes_two_passes(const nnp_problem *problem);
void nnp_split_problem(const nnp_problem *problem, int index_bytes, nnp_problem *forward,
                       nnp_problem *backward);

/* The strides of a tensor that is dense but for so many elements after each row (channels last,
 * each pixel) and after each batch item. */
Strides nnp_strides_with_gaps(const nnp_problem *problem, bool input_shaped, bool channels_last,
                              int64_t inner_gap, int64_t item_gap);

/* The check of a problem's indices. */
nnp_problem nnp_check_problem(const nnp_problem *problem);

/* The Findings that a check writes. */
enum { NNP_MOST_FINDINGS = 1024 };
int nnp_finding_count(const nnp_problem *problem);
Finding nnp_first_finding(const Finding *findings, int count);

static inline int64_t nnp_input_count(const nnp_problem *problem) {
    return capped_product(problem->batch * problem->channels, input_volume(&problem->pool));
}

static inline int64_t nnp_window_count(const nnp_problem *problem) {
    return problem->batch * problem->channels * output_volume(&problem->pool);
}

/* Whether a window's result is one of its elements. */
static inline bool nnp_selects(const nnp_problem *problem) {
    return nnp_is_extreme(problem->op) || problem->norm == NORM_INFINITY;
}

/* Once its indices are found, a min is no different from a max. */
static inline bool nnp_finds_minima(const nnp_problem *problem) {
    return problem->op == NNPOOL_MIN && problem->flow == NNP_FLOW_POOL;
}

static inline bool nnp_averages_integers(const nnp_problem *problem) {
    return problem->op == NNPOOL_AVG && nnp_is_integer(problem->dtype);
}

/* For those: no window's sum, with the zero points taken off, reaches this in magnitude. */
static inline int64_t nnp_sum_bound(const nnp_problem *problem) {
    return capped_product(window_volume(&problem->pool), nnp_integer_count(problem->dtype));
}

static inline double nnp_scale_ratio(const Quantisation *quantisation) {
    return float_of_bits((uint32_t)quantisation->ratio_bits);
}

/* See kernel/core/scaled.h. */
static inline bool nnp_is_scaled(const nnp_problem *problem) {
    return problem->norm == NORM_2 || problem->norm == NORM_ANY;
}

/* Whether the kernel reads x as SIDE: the backward of an Lp. */
static inline bool nnp_reads_x(const nnp_problem *problem) {
    return problem->norm != NO_NORM && problem->flow == NNP_FLOW_BACKWARD;
}

static inline bool nnp_moves_values(nnp_flow flow) {
    return flow != NNP_FLOW_CONVERT && flow != NNP_FLOW_CHECK;
}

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

static inline bool nnp_is_written(const nnp_problem *problem, int buffer) {
    return buffer == RESULT || buffer == SCRATCH ||
           (buffer == INDICES && problem->flow == NNP_FLOW_POOL);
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
    if (tensor == RESULT && problem->flow == NNP_FLOW_CONVERT)
        return problem->converted_bytes;
    return tensor == INDICES ? problem->index_bytes : (int)nnpool_dtype_size(problem->dtype);
}

/* Whether the large tensor has its channels closer together than its pixels. */
static inline bool nnp_runs_along_channels(const nnp_problem *problem) {
    const int large = nnp_writes_inputs(problem->flow) ? RESULT : SOURCE;
    const Strides *strides = &problem->strides[nnp_moves_values(problem->flow) ? large : INDICES];
    bool innermost = strides->channel > 0;
    for (int a = 0; a < AXES; a++)
        innermost =
            innermost && (strides->spatial[a] == 0 || strides->channel < strides->spatial[a]);
    return innermost;
}

#endif
