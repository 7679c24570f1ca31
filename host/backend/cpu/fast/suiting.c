#include "suiting.h"

#include "patterns.h"

/* These keep a stencil's tables small, and its places within 32 bits. */
enum {
    MOST_EXTENT = 256,
    MOST_STRIDE = 16,
    MOST_CHANNELS = 8192,
    MOST_LISTED_TAPS = 1 << 14,
    MOST_PLANE_ELEMENTS = 1 << 29
};

static nnp_stencil_form form_of(const nnp_frame *frame) {
    const nnp_problem *problem = frame->problem;
    nnp_stencil_form form = {.dtype = frame->tensor[SOURCE].dtype,
                             .reading = nnp_reading_of(frame)};
    if (problem->op == NNPOOL_AVG) {
        form.task = NNP_AVERAGE;
    } else if (problem->flow == NNP_FLOW_POOL) {
        form.task = frame->finds_positions ? NNP_HIGHEST_AND_KEY : NNP_HIGHEST;
    } else {
        form.task = frame->backward ? NNP_MATCH : NNP_FOLLOW;
        form.index_dtype = frame->tensor[INDICES].dtype;
    }
    return form;
}

/* Adaptive windows slide too if they divide their axis evenly. */
static bool make_windows_slide(nnp_frame *frame) {
    for (int a = 0; a < AXES; a++) {
        Axis *axis = &frame->pool.axis[a];
        if (is_adaptive(axis) && axis->taps.value * axis->output.value == axis->input.value)
            axis->stride = axis->taps;
        if (!nnp_slides(axis))
            return false;
    }
    return true;
}

static bool has_plain_task(const nnp_problem *problem) {
    const bool follows_any_index =
        problem->flow != NNP_FLOW_POOL && problem->flow != NNP_FLOW_BACKWARD;
    if (problem->op == NNPOOL_AVG)
        return !problem->accumulate && problem->quantisation.x_zero_point == 0 &&
               (problem->pool.divisor != 0 ||
                (problem->flow == NNP_FLOW_POOL && !nnp_is_integer(problem->dtype)));
    return problem->op != NNPOOL_LP && !nnp_finds_minima(problem) && !problem->accumulate &&
           !problem->indices_only && problem->windows_fit &&
           (!follows_any_index || nnp_has_window_indices(problem));
}

static bool fits_tables(const nnp_frame *frame) {
    bool fits = frame->results.of[DIM_CHANNEL] <= MOST_CHANNELS &&
                frame->tensor[SOURCE].stride[DIM_PLANE] <= MOST_PLANE_ELEMENTS &&
                frame->tensor[RESULT].stride[DIM_PLANE] <= MOST_PLANE_ELEMENTS;
    for (int a = 0; a < AXES; a++) {
        const Axis *axis = &frame->pool.axis[a];
        fits &= window_extent(axis) <= MOST_EXTENT && axis->stride.value <= MOST_STRIDE &&
                axis->dilation.value <= MOST_EXTENT;
    }
    return fits;
}

/* A stencil visits every tap of every window. The limits in these two are where one axis at a time,
 * or a scatter, was measured to catch up. */

static bool is_faster_from_inputs(const nnp_frame *frame, nnp_stencil_form form, double overlap) {
    const Axis *w = &frame->pool.axis[AXIS_W];
    const int64_t taps = window_volume(&frame->pool);
    const bool has_keys = form.task == NNP_HIGHEST_AND_KEY || form.task == NNP_FOLLOW;
    if (form.reading == NNP_PICKED)
        return w->stride.value <= 4 && taps <= (has_keys ? 27 : 9) && overlap <= 4;
    if (form.reading == NNP_EVERY_OTHER)
        return taps <= (has_keys ? 27 : 16) && overlap <= 9;
    if (form.task == NNP_HIGHEST && form.dtype != NNPOOL_F32) /* ranks have twice the lanes */
        return taps <= 32 && overlap <= 4;
    if (nnp_has_lanes_along_rows(frame) && w->input.value == w->output.value && !has_keys)
        return taps <= 32 && overlap <= 8; /* rows that keep their length slide as one */
    if (form.task == NNP_AVERAGE && form.dtype == NNPOOL_BF16 && overlap <= 1)
        return taps <= 256; /* which pairs widen at next to no cost */
    if (form.task != NNP_AVERAGE && !nnp_has_lanes_along_rows(frame))
        return taps <= 36 && overlap <= (has_keys ? 27 : 9);
    return taps <= 32 && overlap <= (form.task == NNP_HIGHEST ? 9 : 16);
}

static bool is_faster_from_windows(const nnp_frame *frame, nnp_stencil_form form, double overlap) {
    const Axis *w = &frame->pool.axis[AXIS_W];
    int64_t visits = window_volume(&frame->pool), phases = 1;
    for (int a = 0; a < AXES; a++)
        phases *= frame->pool.axis[a].stride.value;
    if (phases > 16 ||
        (frame->problem->flow == NNP_FLOW_UNPOOL && nnp_windows_per_input(&frame->pool) > 1))
        return false;
    if (form.task == NNP_AVERAGE)
        return overlap <= (form.reading == NNP_PICKED ? 5 : 16);
    if (form.reading == NNP_PICKED) /* every lane makes as many visits as any */
        return visits / w->taps.value * nnp_windows_per_coordinate(w) * w->stride.value <= 9;
    if (form.index_dtype == NNPOOL_I64) /* which each tap must narrow */
        return visits <= (nnp_has_lanes_along_rows(frame) ? 8 : 9);
    return visits <= (nnp_has_lanes_along_rows(frame) ? 16 : 36);
}

static bool is_faster(const nnp_frame *frame, nnp_stencil_form form) {
    enum { SHORTEST_ROW = 4 };
    double overlap = 1;
    for (int a = 0; a < AXES; a++)
        overlap *=
            (double)frame->pool.axis[a].taps.value / (double)frame->pool.axis[a].stride.value;
    return nnp_volume_from(&frame->results, DIM_W) >= SHORTEST_ROW &&
           (frame->backward ? is_faster_from_windows : is_faster_from_inputs)(frame, form, overlap);
}

bool nnp_suits_stencils(const nnp_job *job, const nnp_cpu *cpu, nnp_frame *frame,
                        nnp_stencil_form *form) {
    const nnp_problem *problem = job->problem;
    if (nnp_input_count(problem) < cpu->least_stencil_inputs || !has_plain_task(problem))
        return false;
    *frame = nnp_frame_of(job, cpu->least_streamed_bytes);
    if (!make_windows_slide(frame) || !nnp_make_dense(frame) || !fits_tables(frame))
        return false;
    *form = form_of(frame);
    return is_faster(frame, *form) && cpu->set->find_stencil(*form) &&
           nnp_most_listed_taps(frame) <= MOST_LISTED_TAPS;
}
