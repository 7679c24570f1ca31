#include "stretches.h"

/* Away from the borders, sliding windows repeat with this period in the results. A scan also needs
 * each result of a stretch to have the same taps as the last one, but for those at its ends. */
static int64_t period_of(const Axis *axis, bool backward, bool scans) {
    const int64_t aligned = scans ? axis->dilation.value / axis->common : 1;
    return backward ? aligned * axis->stride.value : aligned;
}

/* The last result that no border cuts, or -1 if a border cuts `result`. */
static int64_t last_uncut(const Axis *axis, bool backward, int64_t result) {
    const Range uncut = nnp_uncut_results(axis, backward);
    return result >= uncut.first ? uncut.end - 1 : -1;
}

/* The first input after one in `windows` that lies in other windows. */
static int64_t next_change(const Axis *axis, Range windows) {
    const int64_t count = axis->output.value, inputs = axis->input.value;
    return lesser(windows.first < count ? window_end(axis, windows.first) : inputs,
                  windows.end < count ? window_start(axis, windows.end) : inputs);
}

/* Adds a single result to the stretch before it, if it is like those. */
static bool extends(nnp_stretch *before, const nnp_stretch *next) {
    const int64_t advance = before->results == 1 ? next->first - before->first : before->advance;
    if (next->taps != before->taps || next->first != before->first + before->results * advance)
        return false;
    before->advance = advance;
    before->results++;
    return true;
}

void nnp_describe_axis(const nnp_frame *frame, const Pool *pool, int a, int64_t block,
                       const nnp_box *results, const nnp_box *sources, nnp_stretch *room,
                       nnp_sweep *sweep) {
    const Axis *axis = &pool->axis[a];
    const bool backward = frame->backward, in_window = nnp_has_window_indices(frame->problem);
    const bool level = backward && !block && nnp_has_level_stretches(axis);
    const bool periodic = nnp_slides(axis) && !level;
    const int64_t period = periodic ? period_of(axis, backward, block != 0) : 1;
    const int64_t weight = frame->index_weights[a];
    const int dim = nnp_dim_of(a);
    const int64_t first = results->first[dim], end = first + results->sizes.of[dim];

    int64_t count = 0;
    for (int64_t phase = first; phase < lesser(first + period, end); phase++) {
        for (int64_t result = phase; result < end;) {
            const Range taps =
                backward ? windows_holding(axis, result) : window_inputs(axis, result);
            nnp_stretch s = {.result = result - first, .result_step = period, .results = 1};
            if (taps.first < taps.end) {
                s.first = taps.first - sources->first[dim];
                s.taps = taps.step == 1 ? taps.end - taps.first
                                        : ceil_div(taps.end - taps.first, taps.step);
                s.head = block ? (block - taps.first / taps.step % block) % block : 0;
                s.position = weight * (in_window ? divide(taps.first - window_start(axis, result),
                                                          axis->dilation)
                                                 : taps.first);
            }
            if (level) {
                s.results = lesser(next_change(axis, taps), end) - result;
            } else if (periodic) {
                s.results +=
                    greater(lesser(last_uncut(axis, backward, result), end - 1) - result, 0) /
                    period;
                s.advance = backward ? period / axis->stride.value : period * axis->stride.value;
            }
            if (level || periodic || count == 0 || !extends(&room[count - 1], &s))
                room[count++] = s;
            result += s.results * period;
        }
    }
    sweep->stretches = room;
    sweep->stretch_count = count;
    sweep->block = block;
    sweep->fresh_taps = nnp_slides(axis) && !backward ? axis->stride.value
                        : backward                    ? 1
                                                      : INT32_MAX;
    sweep->tap_step =
        axis->dilation.value / (backward && axis->dilation.value > 1 ? axis->common : 1);
    sweep->tap_position = in_window ? weight : weight * axis->dilation.value;
    sweep->coordinate_position = in_window ? 0 : weight;
}
