#include "frame.h"

nnp_box nnp_first_piece(const nnp_box *box, const nnp_sizes *most) {
    nnp_box piece = *box;
    for (int dim = 0; dim < DIMS; dim++)
        piece.sizes.of[dim] = lesser(box->sizes.of[dim], most->of[dim]);
    return piece;
}

bool nnp_next_piece(const nnp_box *box, const nnp_sizes *most, nnp_box *piece) {
    for (int dim = DIMS - 1; dim >= 0; dim--) {
        const int64_t end = box->first[dim] + box->sizes.of[dim];
        const bool goes_on = piece->first[dim] + most->of[dim] < end;
        piece->first[dim] = goes_on ? piece->first[dim] + most->of[dim] : box->first[dim];
        piece->sizes.of[dim] = lesser(end - piece->first[dim], most->of[dim]);
        if (goes_on)
            return true;
    }
    return false;
}

static nnpool_dtype index_dtype(int bytes) {
    return bytes == 8 ? NNPOOL_I64 : bytes == 4 ? NNPOOL_I32 : bytes == 2 ? NNPOOL_U16 : NNPOOL_U8;
}

/* An unpool only moves its values, so wide integers can pass for floats of their size. */
static nnpool_dtype value_dtype(const nnp_problem *problem) {
    if (problem->flow != NNP_FLOW_UNPOOL)
        return problem->dtype;
    return problem->dtype == NNPOOL_I64   ? NNPOOL_F64
           : problem->dtype == NNPOOL_I32 ? NNPOOL_F32
                                          : problem->dtype;
}

static void place_tensors(nnp_frame *frame) {
    const nnp_problem *problem = frame->problem;
    const bool fractional = has_fractional_windows(&problem->pool);
    const bool channels_last = nnp_runs_along_channels(problem) && !fractional;
    bool planes_follow = !fractional;
    for (int t = 0; t < NNP_FRAME_TENSORS; t++) {
        const bool is_x = t == NNP_FRAME_X;
        const Strides *strides = is_x ? &problem->x_strides : &problem->strides[t];
        char *first = !is_x                      ? frame->job->first[t]
                      : problem->op == NNPOOL_LP ? frame->job->first[NNP_X]
                                                 : NULL;
        /* Where a max has indices, another Lp has its norms. */
        const nnpool_dtype dtype = t != INDICES           ? value_dtype(problem)
                                   : nnp_selects(problem) ? index_dtype(problem->index_bytes)
                                                          : NNPOOL_F64;
        frame->tensor[t] = (nnp_grid){
            .first = first,
            .stride = {channels_last || problem->channels == 1 ? strides->batch : strides->channel,
                       strides->spatial[AXIS_D], strides->spatial[AXIS_H], strides->spatial[AXIS_W],
                       strides->channel},
            .dtype = dtype,
            .bytes = (int)nnpool_dtype_size(dtype)};
        frame->item_stride[t] = strides->batch;
        planes_follow &= !first || problem->batch == 1 || problem->channels == 1 ||
                         strides->batch == problem->channels * strides->channel;
    }
    frame->items = channels_last || planes_follow ? 1 : problem->batch;
    frame->results.of[DIM_CHANNEL] = channels_last ? problem->channels : 1;
    frame->results.of[DIM_PLANE] =
        problem->batch / frame->items * (channels_last ? 1 : problem->channels);
    if (problem->indices_only && !nnp_selects(problem))
        frame->tensor[RESULT] = frame->tensor[INDICES];
}

/* Moves the axes outside `a` inwards, over it. */
static void drop_axis(nnp_frame *frame, int a) {
    for (; a >= 0; a--) {
        frame->pool.axis[a] = a > 0 ? frame->pool.axis[a - 1] : unit_axis();
        for (int t = 0; t < NNP_FRAME_TENSORS; t++) {
            int64_t *stride = &frame->tensor[t].stride[nnp_dim_of(a)];
            *stride = a > 0 ? stride[-1] : 0;
        }
    }
}

static bool rows_follow(const nnp_grid *grid, const Axis *w) {
    return !grid->first || grid->stride[DIM_H] == w->input.value * grid->stride[DIM_W];
}

enum { LONGEST_ROW = 1 << 14 }; /* a longer one would not be converted in cache */

/* Lanes run along W, so this makes W long: axes of one element go, and a global pool's rows become
 * one. Neither changes an index. */
static void lengthen_rows(nnp_frame *frame) {
    Axis *w = &frame->pool.axis[AXIS_W];
    const Axis *h = &frame->pool.axis[AXIS_H];
    const nnp_grid *large = &frame->tensor[frame->backward ? RESULT : SOURCE],
                   *x = &frame->tensor[NNP_FRAME_X];
    for (int outer = 0; outer < AXES - 1 && nnp_is_whole(w); outer++) {
        const int64_t joined = w->input.value * h->input.value;
        if (w->input.value == 1) {
            drop_axis(frame, AXIS_W);
        } else if (nnp_is_whole(h) && h->dilation.value == 1 && w->dilation.value == 1 &&
                   joined <= LONGEST_ROW && frame->results.of[DIM_CHANNEL] == 1 &&
                   rows_follow(large, w) && rows_follow(x, w)) {
            w->input = w->taps = plain_divider(joined);
            w->stride = plain_divider(0);
            drop_axis(frame, AXIS_H);
        }
    }
}

/* Threads share a window by its rows, so a 1-D global pool's one long row becomes several, if its
 * length has a factor. That changes no index either. It changes a sum's order, and so must not
 * depend on the threads. */
static void break_lone_row(nnp_frame *frame) {
    enum { FEWEST_ROWS = 8, MOST_ROWS = 256, SHORTEST_ROW = 32 };
    Axis *w = &frame->pool.axis[AXIS_W], *h = &frame->pool.axis[AXIS_H];
    const int64_t length = w->input.value, channels = frame->results.of[DIM_CHANNEL];
    if (frame->problem->flow != NNP_FLOW_POOL || !nnp_is_whole(w) || w->dilation.value > 1 ||
        h->input.value > 1 || !nnp_is_identity(h) || length * channels <= LONGEST_ROW ||
        (channels > 1 && channels < NNP_CHANNEL_GRAIN))
        return;
    const int64_t shortest = channels == 1 ? LONGEST_ROW / FEWEST_ROWS : SHORTEST_ROW;
    int64_t rows = lesser(length / shortest, MOST_ROWS);
    while (rows >= FEWEST_ROWS && length % rows != 0)
        rows--;
    if (rows < FEWEST_ROWS)
        return;
    *h = unit_axis();
    w->input = w->taps = plain_divider(length / rows);
    w->stride = h->stride = plain_divider(0);
    h->input = h->taps = plain_divider(rows);
    frame->tensor[SOURCE].stride[DIM_H] = w->input.value * frame->tensor[SOURCE].stride[DIM_W];
}

/* A call that moves this much would push its own first results out of most caches. */
static bool outgrows_cache(const nnp_problem *problem, int64_t least_bytes) {
    double bytes = 0;
    for (int t = 0; t < TENSORS; t++)
        bytes += (double)nnp_plane_size(problem, t) * nnp_element_bytes(problem, t);
    return bytes * (double)problem->batch * (double)problem->channels >= (double)least_bytes;
}

nnp_frame nnp_frame_of(const nnp_job *job, int64_t least_streamed_bytes) {
    nnp_frame frame = {.job = job,
                       .problem = job->problem,
                       .pool = job->problem->pool,
                       .backward = nnp_writes_inputs(job->problem->flow),
                       .finds_positions = job->problem->flow == NNP_FLOW_POOL &&
                                          job->problem->index_bytes && nnp_selects(job->problem)};
    place_tensors(&frame);
    frame.tensor[RESULT].streams = frame.tensor[INDICES].streams =
        !job->problem->accumulate && outgrows_cache(job->problem, least_streamed_bytes);
    if (!has_fractional_windows(&frame.pool)) {
        lengthen_rows(&frame);
        break_lone_row(&frame);
    }
    for (int a = 0; a < AXES; a++) {
        const Axis *axis = &frame.pool.axis[a];
        frame.results.of[nnp_dim_of(a)] = frame.backward ? axis->input.value : axis->output.value;
        if (frame.finds_positions)
            frame.index_weights[a] =
                index_weight(&frame.pool, nnp_has_window_indices(job->problem), a);
    }
    return frame;
}

bool nnp_make_dense(nnp_frame *frame) {
    for (int t = 0; t < TENSORS; t++) {
        nnp_grid *grid = &frame->tensor[t];
        nnp_sizes sizes = frame->results;
        for (int a = 0; a < AXES; a++)
            sizes.of[nnp_dim_of(a)] = nnp_is_input_shaped(frame->problem->flow, t)
                                          ? frame->pool.axis[a].input.value
                                          : frame->pool.axis[a].output.value;
        if (grid->first && !nnp_is_dense(grid, &sizes))
            return false;
        memcpy(grid->stride, nnp_dense_grid(NULL, &sizes, grid->dtype).stride, sizeof grid->stride);
    }
    return frame->items == 1;
}

void nnp_make_identity(nnp_frame *frame, int a, int64_t size) {
    Axis *axis = &frame->pool.axis[a];
    *axis = unit_axis();
    axis->input = axis->output = plain_divider(size);
    frame->results.of[nnp_dim_of(a)] = size;
}

nnp_grid nnp_grid_at(const nnp_frame *frame, int tensor, const nnp_box *box) {
    nnp_grid grid = frame->tensor[tensor];
    int64_t offset = box->item * frame->item_stride[tensor];
    for (int dim = 0; dim < DIMS; dim++)
        offset += box->first[dim] * grid.stride[dim];
    grid.first += offset * grid.bytes;
    return grid;
}

void nnp_write_results(const nnp_frame *frame, const nnp_kernels *kernels, nnp_mapping mapping,
                       double operand, const nnp_grid *lanes, const nnp_box *box, void *spare) {
    const nnp_sizes *sizes = &box->sizes;
    const nnp_grid result = nnp_grid_at(frame, RESULT, box);
    const nnp_grid loaded = nnp_dense_grid(spare, sizes, kernels->dtype);
    if (frame->tensor[NNP_FRAME_X].first) {
        const nnp_grid x = nnp_grid_at(frame, NNP_FRAME_X, box);
        nnp_load(kernels, NNP_COPY, 0, &loaded, &x, sizes);
        nnp_store(kernels, frame->problem->norm == NORM_2 ? NNP_MULTIPLY_BY_X : NNP_TAKE_SIGNS, 0,
                  lanes, &loaded, sizes);
    }
    if (!frame->problem->accumulate) {
        nnp_store(kernels, mapping, operand, &result, lanes, sizes);
    } else if (result.dtype == kernels->dtype) {
        nnp_store(kernels, NNP_ADD, 0, &result, lanes, sizes);
    } else { /* so that the sum is rounded once */
        nnp_load(kernels, NNP_COPY, 0, &loaded, &result, sizes);
        nnp_store(kernels, NNP_ADD, 0, &loaded, lanes, sizes);
        nnp_store(kernels, NNP_COPY, 0, &result, &loaded, sizes);
    }
}

Pool nnp_pool_at(const nnp_frame *frame, const nnp_box *box) {
    Pool pool = frame->pool;
    const Strides *strides = &frame->problem->sample_strides;
    const void *samples = frame->job->first[SIDE];
    for (int a = 0; a < AXES; a++) {
        Axis *axis = &pool.axis[a];
        const int64_t at = box->item * strides->batch + box->first[DIM_PLANE] * strides->channel +
                           strides->spatial[a];
        if (is_fractional(axis))
            axis->sample =
                number_of(axis->sample_bytes == sizeof(double) ? ((const double *)samples)[at]
                                                               : ((const float *)samples)[at]);
    }
    return pool;
}

/* A few inputs past the last window cost less than the gap that leaving them out would make. */
static bool takes_all_inputs(const nnp_frame *frame, const Axis *axis, int64_t results) {
    return !frame->backward && results == axis->output.value && nnp_slides(axis) &&
           axis->stride.value <= window_extent(axis);
}

nnp_box nnp_sources_of(const nnp_frame *frame, const Pool *pool, const nnp_box *results) {
    nnp_box sources = *results;
    for (int a = 0; a < AXES; a++) {
        const Axis *axis = &pool->axis[a];
        const int dim = nnp_dim_of(a);
        const int64_t first = results->first[dim], last = first + results->sizes.of[dim] - 1;
        const Range range = frame->backward
                                ? windows_across(axis, first, last)
                                : (Range){greater(window_start(axis, first), 0),
                                          lesser(window_end(axis, last), axis->input.value), 1};
        sources.first[dim] = range.first;
        sources.sizes.of[dim] = takes_all_inputs(frame, axis, results->sizes.of[dim])
                                    ? axis->input.value
                                    : greater(range.end - range.first, 0);
    }
    return sources;
}

nnp_sizes nnp_most_sources(const nnp_frame *frame, const nnp_sizes *results) {
    nnp_sizes sources = *results;
    for (int a = 0; a < AXES; a++) {
        const Axis *axis = &frame->pool.axis[a];
        const int dim = nnp_dim_of(a);
        const int64_t count = results->of[dim];
        const int64_t all = frame->backward ? axis->output.value : axis->input.value;
        int64_t most = all;
        if (is_adaptive(axis))
            most = ceil_div(count * all, frame->results.of[dim]) + 1;
        else if (nnp_slides(axis) && frame->backward)
            most = divide(count + window_extent(axis) - 2, axis->stride) + 1;
        else if (nnp_slides(axis) && !takes_all_inputs(frame, axis, count))
            most = (count - 1) * axis->stride.value + window_extent(axis);
        sources.of[dim] = lesser(most, all);
    }
    return sources;
}

int64_t nnp_most_taps(const nnp_frame *frame, int a) {
    const Axis *axis = &frame->pool.axis[a];
    const int64_t inputs = axis->input.value, windows = axis->output.value;
    if (!frame->backward)
        return lesser(axis->taps.value, inputs);
    if (is_adaptive(axis))
        return inputs % windows == 0 ? 1 : lesser(ceil_div(windows, inputs) + 1, windows);
    if (is_fractional(axis)) /* samples outside [0, 1) can pile up all windows */
        return windows;
    return lesser(nnp_windows_per_coordinate(axis), windows);
}

Range nnp_uncut_results(const Axis *axis, bool backward) {
    const int64_t stride = axis->stride.value, pad = axis->pad_begin, extent = window_extent(axis);
    if (backward)
        return (Range){greater(extent - stride - pad, 0),
                       lesser(axis->output.value * stride - pad, axis->input.value), 1};
    const int64_t room = axis->input.value + pad - extent;
    return (Range){divide_up(pad, axis->stride),
                   room < 0 ? 0 : lesser(divide(room, axis->stride) + 1, axis->output.value), 1};
}
