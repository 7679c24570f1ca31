/* Problems that follow from a checked one. */
#include "problem.h"

/* The gradient at p = 1 is dy with x's sign, whatever the norm is. */
bool nnp_takes_two_passes(const nnp_problem *problem) {
    return problem->x_alignment != 0 && problem->index_bytes == 0 && problem->norm != NORM_1;
}

/* Takes the next axis outwards. */
static int64_t next_stride(int64_t *stride, int64_t size) {
    const int64_t taken = size > 1 ? *stride : 0;
    *stride *= size;
    return taken;
}

Strides nnp_strides_with_gaps(const nnp_problem *problem, bool input_shaped, bool channels_last,
                              int64_t inner_gap, int64_t item_gap) {
    Strides strides = {0};
    int64_t stride = 1;
    if (channels_last) {
        strides.channel = next_stride(&stride, problem->channels);
        stride += inner_gap;
    }
    for (int a = AXES - 1; a >= 0; a--) {
        const Axis *axis = &problem->pool.axis[a];
        strides.spatial[a] =
            next_stride(&stride, input_shaped ? axis->input.value : axis->output.value);
        stride += a == AXIS_W && !channels_last ? inner_gap : 0;
    }
    if (!channels_last)
        strides.channel = next_stride(&stride, problem->channels);
    stride += item_gap;
    strides.batch = next_stride(&stride, problem->batch);
    return strides;
}

void nnp_split_problem(const nnp_problem *problem, int index_bytes, nnp_problem *forward,
                       nnp_problem *backward) {
    *backward = *problem;
    backward->index_bytes = index_bytes;
    backward->strides[INDICES] =
        nnp_strides_with_gaps(problem, false, nnp_runs_along_channels(problem), 0, 0);
    backward->alignment[INDICES] = 16;

    *forward = *backward;
    forward->flow = NNP_FLOW_POOL;
    forward->accumulate = false;
    forward->indices_only = true;
    forward->strides[SOURCE] = problem->x_strides;
    forward->alignment[SOURCE] = problem->x_alignment;
    forward->strides[RESULT] = forward->strides[INDICES];
    forward->alignment[RESULT] = 16;
    forward->x_alignment = 0;
}

nnp_problem nnp_check_problem(const nnp_problem *problem) {
    const bool doubles = problem->pool.axis[AXIS_W].sample_bytes == sizeof(double);
    const bool held = problem->flow == NNP_FLOW_BACKWARD;
    return (nnp_problem){.pool = problem->pool,
                         .batch = problem->batch,
                         .channels = problem->channels,
                         .strides = {[INDICES] = problem->strides[INDICES]},
                         .sample_strides = problem->sample_strides,
                         .flow = NNP_FLOW_CHECK,
                         .op = NNPOOL_MAX,
                         .dtype = doubles ? NNPOOL_F64 : NNPOOL_F32,
                         .index_bytes = problem->index_bytes,
                         .index_layout = problem->index_layout,
                         .converted_layout = held ? NNPOOL_WINDOW_INDICES : NNPOOL_PLANE_INDICES,
                         .dims = problem->dims,
                         .windows_fit = problem->windows_fit};
}

int nnp_finding_count(const nnp_problem *problem) {
    enum { WINDOWS_EACH = 1024 };
    return (int)lesser(ceil_div(nnp_window_count(problem), WINDOWS_EACH), NNP_MOST_FINDINGS);
}

Finding nnp_first_finding(const Finding *findings, int count) {
    Finding first = no_finding();
    for (int i = 0; i < count; i++)
        first = earlier_finding(first, findings[i]);
    return first;
}
