/* The unit of work is a row of results in a block of channels. A block is one channel, or many
 * where channels are innermost, so that memory is walked in order in either layout. Sums are kept
 * in doubles. */
#include "pool.h"

#include "elements.h"

#ifdef _OPENMP
#include <omp.h>
#endif

enum { BLOCK_CHANNELS = 64 };

typedef struct block {
    const nnp_problem *problem;
    void *first[TENSORS]; /* each tensor's element at the block's item and first channel */
    int channels;
} block;

static int64_t offset_of(const block *b, int tensor, int c, const Coord at[AXES]) {
    const nnp_strides *strides = &b->problem->strides[tensor];
    return c * strides->channel + at[AXIS_D] * strides->spatial[AXIS_D] +
           at[AXIS_H] * strides->spatial[AXIS_H] + at[AXIS_W] * strides->spatial[AXIS_W];
}

static inline double source_at(const block *b, int c, const Coord at[AXES]) {
    return load_value(b->problem->dtype, b->first[SOURCE], offset_of(b, SOURCE, c, at));
}

static inline int64_t index_at(const block *b, int c, const Coord at[AXES]) {
    return load_index(b->problem->index_bytes, b->first[INDICES], offset_of(b, INDICES, c, at));
}

static inline void set_result(const block *b, int c, const Coord at[AXES], double value) {
    const int64_t offset = offset_of(b, RESULT, c, at);
    if (b->problem->accumulate)
        value += load_value(b->problem->dtype, b->first[RESULT], offset);
    store_value(b->problem->dtype, b->first[RESULT], offset, value);
}

/* A box of coordinates is walked in row-major order: for (live = enter(); live; live = advance())
 */

static inline bool enter(const Range box[AXES], Coord at[AXES]) {
    bool filled = true;
    for (int a = 0; a < AXES; a++) {
        at[a] = box[a].first;
        filled = filled && box[a].first < box[a].end;
    }
    return filled;
}

static inline bool advance(const Range box[AXES], Coord at[AXES]) {
    for (int a = AXES - 1; a >= 0; a--) {
        at[a] += box[a].step;
        if (at[a] < box[a].end)
            return true;
        at[a] = box[a].first;
    }
    return false;
}

static double divisor_of(const Pool *pool, const Coord window[AXES]) {
    if (pool->divisor != 0)
        return (double)pool->divisor;
    double taps = 1;
    for (int a = 0; a < AXES; a++)
        taps *= (double)counted_taps(pool, a, window[a]);
    return taps;
}

static void take_max(const block *b, const Coord window[AXES], const Range inputs[AXES]) {
    const nnp_problem *problem = b->problem;
    double best[BLOCK_CHANNELS];
    Coord where[BLOCK_CHANNELS][AXES];
    Coord at[AXES];
    enter(inputs, at);
    for (int c = 0; c < b->channels; c++) {
        best[c] = source_at(b, c, at);
        memcpy(where[c], at, sizeof at);
    }
    while (advance(inputs, at)) {
        for (int c = 0; c < b->channels; c++) {
            const double value = source_at(b, c, at);
            if (value > best[c] || isnan(value)) {
                best[c] = value;
                memcpy(where[c], at, sizeof at);
            }
        }
    }
    for (int c = 0; c < b->channels; c++) {
        set_result(b, c, window, best[c]);
        if (problem->index_bytes)
            store_index(
                problem->index_bytes, b->first[INDICES], offset_of(b, INDICES, c, window),
                index_of(&problem->pool, nnp_has_window_indices(problem), window, where[c]));
    }
}

static void take_average(const block *b, const Coord window[AXES], const Range inputs[AXES]) {
    double sum[BLOCK_CHANNELS];
    memset(sum, 0, (size_t)b->channels * sizeof *sum);
    Coord at[AXES];
    for (bool live = enter(inputs, at); live; live = advance(inputs, at)) {
        for (int c = 0; c < b->channels; c++)
            sum[c] += source_at(b, c, at);
    }
    const double divisor = divisor_of(&b->problem->pool, window);
    for (int c = 0; c < b->channels; c++)
        set_result(b, c, window, sum[c] / divisor);
}

static void take_gradients(const block *b, const Coord element[AXES], const Range windows[AXES]) {
    const nnp_problem *problem = b->problem;
    double sum[BLOCK_CHANNELS];
    memset(sum, 0, (size_t)b->channels * sizeof *sum);
    Coord at[AXES];
    for (bool live = enter(windows, at); live; live = advance(windows, at)) {
        if (problem->op == NNPOOL_MAX) {
            const Coord name =
                index_of(&problem->pool, nnp_has_window_indices(problem), at, element);
            for (int c = 0; c < b->channels; c++)
                sum[c] += index_at(b, c, at) == name ? source_at(b, c, at) : 0;
        } else {
            const double divisor = divisor_of(&problem->pool, at);
            for (int c = 0; c < b->channels; c++)
                sum[c] += source_at(b, c, at) / divisor;
        }
    }
    for (int c = 0; c < b->channels; c++)
        set_result(b, c, element, sum[c]);
}

static bool find_named(const block *b, int c, const Coord window[AXES], Coord element[AXES]) {
    return find_element(&b->problem->pool, nnp_has_window_indices(b->problem), window,
                        index_at(b, c, window), element);
}

static void take_named(const block *b, const Coord window[AXES]) {
    for (int c = 0; c < b->channels; c++) {
        Coord element[AXES];
        set_result(b, c, window, find_named(b, c, window, element) ? source_at(b, c, element) : 0);
    }
}

/* What feeds a result, along one axis. */
static Range feeders(const nnp_problem *problem, int a, Coord result) {
    const Axis *axis = &problem->pool.axis[a];
    return problem->flow == NNP_FLOW_BACKWARD ? windows_holding(axis, result)
                                              : window_inputs(axis, result);
}

static void compute_row(const block *b, int64_t row) {
    const nnp_problem *problem = b->problem;
    const int64_t height = nnp_size_along(problem, RESULT, AXIS_H);
    const int64_t width = nnp_size_along(problem, RESULT, AXIS_W);
    Coord at[AXES] = {row / height, row % height, 0};
    Range from[AXES] = {feeders(problem, AXIS_D, at[AXIS_D]), feeders(problem, AXIS_H, at[AXIS_H])};
    for (; at[AXIS_W] < width; at[AXIS_W]++) {
        from[AXIS_W] = feeders(problem, AXIS_W, at[AXIS_W]);
        if (problem->flow == NNP_FLOW_GATHER)
            take_named(b, at);
        else if (problem->flow == NNP_FLOW_BACKWARD)
            take_gradients(b, at, from);
        else if (problem->op == NNPOOL_MAX)
            take_max(b, at, from);
        else
            take_average(b, at, from);
    }
}

/* An index may point anywhere, so an unpool's unit of work is the whole plane. */
static void unpool_planes(const block *b) {
    Range inputs[AXES];
    Range windows[AXES];
    for (int a = 0; a < AXES; a++) {
        inputs[a] = (Range){0, b->problem->pool.axis[a].input.value, 1};
        windows[a] = (Range){0, b->problem->pool.axis[a].output.value, 1};
    }
    Coord at[AXES];
    for (bool live = enter(inputs, at); live; live = advance(inputs, at)) {
        for (int c = 0; c < b->channels; c++)
            set_result(b, c, at, 0);
    }
    for (bool live = enter(windows, at); live; live = advance(windows, at)) {
        for (int c = 0; c < b->channels; c++) {
            Coord element[AXES];
            if (find_named(b, c, at, element))
                set_result(b, c, element, source_at(b, c, at));
        }
    }
}

static block block_at(const nnp_call *call, int64_t item, int64_t channel, int64_t width) {
    const nnp_problem *problem = &call->problem;
    block b = {.problem = problem, .channels = (int)lesser(width, problem->channels - channel)};
    for (int tensor = 0; tensor < TENSORS; tensor++) {
        /* Absent indices take no bytes, so any address serves them. */
        const nnpool_tensor *view =
            &call->view[nnp_element_bytes(problem, tensor) ? tensor : SOURCE].tensor;
        const nnp_strides *strides = &problem->strides[tensor];
        b.first[tensor] = (char *)view->memory + view->byte_offset +
                          (item * strides->batch + channel * strides->channel) *
                              nnp_element_bytes(problem, tensor);
    }
    return b;
}

void nnp_cpu_run(const nnp_call *call, int threads) {
    const nnp_problem *problem = &call->problem;
    const bool whole_planes = problem->flow == NNP_FLOW_UNPOOL;
    const int64_t width = nnp_runs_along_channels(problem) ? BLOCK_CHANNELS : 1;
    const int64_t blocks = ceil_div(problem->channels, width);
    const int64_t rows = whole_planes ? 1
                                      : nnp_size_along(problem, RESULT, AXIS_D) *
                                            nnp_size_along(problem, RESULT, AXIS_H);
    const int64_t units = problem->batch * blocks * rows;
#ifdef _OPENMP
    enum { WORTH_THREADS = 1 << 14 };
    const bool large = call->view[SOURCE].elements + call->view[RESULT].elements >= WORTH_THREADS;
#pragma omp parallel for if (large) num_threads(threads > 0 ? threads : omp_get_max_threads())
#else
    (void)threads;
#endif
    for (int64_t unit = 0; unit < units; unit++) {
        const block b = block_at(call, unit / rows / blocks, unit / rows % blocks * width, width);
        if (whole_planes)
            unpool_planes(&b);
        else
            compute_row(&b, unit % rows);
    }
}
