/* Walks a problem a row of results in a block at a time. */
#include "reference.h"

#include "block.h"
#include "sum.h"

static double divisor_of(const Pool *pool, const Coord window[AXES]) {
    if (pool->divisor != 0)
        return (double)pool->divisor;
    double taps = 1;
    for (int a = 0; a < AXES; a++)
        taps *= (double)counted_taps(pool, a, window[a]);
    return taps;
}

/* The greatest rank wins. */
static inline double rank_at(const block *b, int c, const Coord at[AXES]) {
    const double value = source_at(b, c, at);
    return b->problem->op == NNPOOL_LP    ? fabs(value)
           : b->problem->op == NNPOOL_MIN ? -value
                                          : value;
}

/* Two int64 can differ and yet have one rank. */
static bool breaks_tie(const block *b, int c, const Coord later[AXES], const Coord earlier[AXES]) {
    return b->problem->op == NNPOOL_MIN ? int64_at(b, c, later) < int64_at(b, c, earlier)
                                        : int64_at(b, c, later) > int64_at(b, c, earlier);
}

static void take_extreme(const block *b, const Coord window[AXES], const Range inputs[AXES]) {
    const nnp_problem *problem = b->problem;
    double best[BLOCK_CHANNELS];
    Coord where[BLOCK_CHANNELS][AXES];
    Coord at[AXES];
    enter(inputs, at);
    for (int c = 0; c < b->channels; c++) {
        best[c] = rank_at(b, c, at);
        memcpy(where[c], at, sizeof at);
    }
    while (advance(inputs, at)) {
        for (int c = 0; c < b->channels; c++) {
            const double rank = rank_at(b, c, at);
            if (rank > best[c] || isnan(rank) ||
                (problem->dtype == NNPOOL_I64 && rank == best[c] &&
                 breaks_tie(b, c, at, where[c]))) {
                best[c] = rank;
                memcpy(where[c], at, sizeof at);
            }
        }
    }
    for (int c = 0; c < b->channels; c++) {
        if (!problem->indices_only && problem->op == NNPOOL_LP)
            set_result(b, c, window, best[c]);
        else if (!problem->indices_only)
            copy_to_result(b, c, window, where[c]);
        if (problem->index_bytes)
            set_index(b, c, window,
                      index_of(&b->pool, nnp_has_window_indices(problem), window, where[c]));
    }
}

static void take_average(const block *b, const Coord window[AXES], const Range inputs[AXES]) {
    block_sums sums;
    clear_sums(b, &sums);
    Coord at[AXES];
    for (bool live = enter(inputs, at); live; live = advance(inputs, at)) {
        if (is_compensated(b)) { /* compilers do not move this test out of the loop */
            for (int c = 0; c < b->channels; c++)
                add_to(b, &sums, c, source_at(b, c, at));
        } else {
            for (int c = 0; c < b->channels; c++)
                sums.rounded[c] += source_at(b, c, at);
        }
    }
    const double divisor = divisor_of(&b->pool, window);
    for (int c = 0; c < b->channels; c++)
        set_result(b, c, window, total_of(b, &sums, c) / divisor);
}

/* A double holds their sum exactly. */
static void take_integer_average(const block *b, const Coord window[AXES],
                                 const Range inputs[AXES]) {
    const Quantisation *quantisation = &b->problem->quantisation;
    double sums[BLOCK_CHANNELS] = {0};
    Coord at[AXES];
    for (bool live = enter(inputs, at); live; live = advance(inputs, at)) {
        for (int c = 0; c < b->channels; c++)
            sums[c] += source_at(b, c, at) - (double)quantisation->x_zero_point;
    }
    const double divisor = divisor_of(&b->pool, window);
    for (int c = 0; c < b->channels; c++)
        set_result(b, c, window, nnp_cpu_rounded_average(quantisation, sums[c], divisor));
}

static void take_gradients(const block *b, const Coord element[AXES], const Range windows[AXES]) {
    const nnp_problem *problem = b->problem;
    block_sums sums;
    clear_sums(b, &sums);
    Coord at[AXES];
    for (bool live = enter(windows, at); live; live = advance(windows, at)) {
        if (nnp_selects(problem)) {
            const Coord name = index_of(&b->pool, nnp_has_window_indices(problem), at, element);
            for (int c = 0; c < b->channels; c++) {
                if (index_at(b, c, at) == name)
                    add_to(b, &sums, c, source_at(b, c, at));
            }
        } else {
            const double divisor = divisor_of(&b->pool, at);
            for (int c = 0; c < b->channels; c++)
                add_to(b, &sums, c, source_at(b, c, at) / divisor);
        }
    }
    for (int c = 0; c < b->channels; c++) {
        const double total = total_of(b, &sums, c);
        set_result(b, c, element,
                   problem->op == NNPOOL_LP ? with_sign_of(x_at(b, c, element), total) : total);
    }
}

static bool find_named(const block *b, int c, const Coord window[AXES], Coord element[AXES]) {
    return find_element(&b->pool, nnp_has_window_indices(b->problem), window,
                        index_at(b, c, window), element);
}

static void take_named(const block *b, const Coord window[AXES]) {
    for (int c = 0; c < b->channels; c++) {
        Coord element[AXES];
        set_result(b, c, window, find_named(b, c, window, element) ? source_at(b, c, element) : 0);
    }
}

/* What feeds a result, along one axis. */
static Range feeders(const block *b, int a, Coord result) {
    const Axis *axis = &b->pool.axis[a];
    return b->problem->flow == NNP_FLOW_BACKWARD ? windows_holding(axis, result)
                                                 : window_inputs(axis, result);
}

static void compute_row(const block *b, int64_t row) {
    const nnp_problem *problem = b->problem;
    const bool norm = problem->op == NNPOOL_LP && !nnp_selects(problem);
    const int64_t height = nnp_size_along(problem, RESULT, AXIS_H);
    const int64_t width = nnp_size_along(problem, RESULT, AXIS_W);
    Coord at[AXES] = {row / height, row % height, 0};
    Range from[AXES] = {feeders(b, AXIS_D, at[AXIS_D]), feeders(b, AXIS_H, at[AXIS_H])};
    for (; at[AXIS_W] < width; at[AXIS_W]++) {
        from[AXIS_W] = feeders(b, AXIS_W, at[AXIS_W]);
        if (problem->flow == NNP_FLOW_CONVERT)
            nnp_cpu_convert(b, at);
        else if (problem->flow == NNP_FLOW_GATHER)
            take_named(b, at);
        else if (problem->flow == NNP_FLOW_BACKWARD)
            (norm ? nnp_cpu_take_norm_gradients : take_gradients)(b, at, from);
        else if (nnp_selects(problem))
            take_extreme(b, at, from);
        else if (nnp_averages_integers(problem))
            take_integer_average(b, at, from);
        else
            (norm ? nnp_cpu_take_norm : take_average)(b, at, from);
    }
}

static void all_windows(const Pool *pool, Range windows[AXES]) {
    for (int a = 0; a < AXES; a++)
        windows[a] = (Range){0, pool->axis[a].output.value, 1};
}

/* An index may point anywhere, so an unpool's unit of work is the whole plane. */
static void unpool_planes(const block *b) {
    Range inputs[AXES];
    Range windows[AXES];
    for (int a = 0; a < AXES; a++)
        inputs[a] = (Range){0, b->pool.axis[a].input.value, 1};
    all_windows(&b->pool, windows);
    Coord at[AXES];
    for (bool live = enter(inputs, at); live; live = advance(inputs, at)) {
        for (int c = 0; c < b->channels; c++)
            set_result(b, c, at, 0);
    }
    for (bool live = enter(windows, at); live; live = advance(windows, at)) {
        for (int c = 0; c < b->channels; c++) {
            Coord element[AXES];
            if (find_named(b, c, at, element))
                copy_to_result(b, c, element, at);
        }
    }
}

static void *plane_of(char *first, const Strides *strides, const block *b, int64_t bytes) {
    return first ? first + (b->item * strides->batch + b->channel * strides->channel) * bytes
                 : NULL;
}

static block block_at(const nnp_job *job, int64_t item, int64_t channel, int64_t width) {
    const nnp_problem *problem = job->problem;
    block b = {.problem = problem,
               .pool = problem->pool,
               .item = item,
               .channel = channel,
               .channels = (int)lesser(width, problem->channels - channel)};
    for (int tensor = 0; tensor < TENSORS; tensor++)
        b.first[tensor] = plane_of(job->first[tensor], &problem->strides[tensor], &b,
                                   nnp_element_bytes(problem, tensor));
    b.first_x =
        plane_of(job->first[NNP_X], &problem->x_strides, &b, nnp_element_bytes(problem, SOURCE));
    for (int a = 0; a < AXES; a++) {
        Axis *axis = &b.pool.axis[a];
        if (!is_fractional(axis))
            continue;
        const Strides *strides = &problem->sample_strides;
        axis->sample = number_of(load_value(
            axis->sample_bytes == sizeof(double) ? NNPOOL_F64 : NNPOOL_F32, job->first[SIDE],
            item * strides->batch + channel * strides->channel + strides->spatial[a]));
    }
    return b;
}

static int64_t block_width(const nnp_problem *problem) {
    return nnp_runs_along_channels(problem) && !has_fractional_windows(&problem->pool)
               ? BLOCK_CHANNELS
               : 1;
}

static int64_t blocks_per_item(const nnp_problem *problem) {
    return ceil_div(problem->channels, block_width(problem));
}

static int64_t units_per_block(const nnp_problem *problem) {
    return problem->flow == NNP_FLOW_UNPOOL
               ? 1
               : nnp_size_along(problem, RESULT, AXIS_D) * nnp_size_along(problem, RESULT, AXIS_H);
}

static void run_units(const void *state, int member, int64_t first, int64_t end) {
    (void)member;
    const nnp_job *job = state;
    const int64_t width = block_width(job->problem);
    const int64_t blocks = blocks_per_item(job->problem);
    const int64_t rows = units_per_block(job->problem);
    for (int64_t unit = first; unit < end; unit++) {
        const block b = block_at(job, unit / rows / blocks, unit / rows % blocks * width, width);
        if (job->problem->flow == NNP_FLOW_UNPOOL)
            unpool_planes(&b);
        else
            compute_row(&b, unit % rows);
    }
}

void nnp_run_reference(const nnp_job *job, const nnp_team *team) {
    enum { WORTH_THREADS = 1 << 14 };
    const nnp_problem *problem = job->problem;
    const bool large = problem->batch * problem->channels *
                           (input_volume(&problem->pool) + output_volume(&problem->pool)) >=
                       WORTH_THREADS;
    nnp_share_out(team, large ? team->threads : 1,
                  problem->batch * blocks_per_item(problem) * units_per_block(problem), run_units,
                  job);
}

Finding nnp_check_by_reference(const nnp_job *job) {
    const nnp_problem *problem = job->problem;
    const int64_t width = block_width(problem);
    const int64_t blocks = blocks_per_item(problem);
    Range windows[AXES];
    all_windows(&problem->pool, windows);
    Finding first = no_finding();
    for (int64_t unit = 0; unit < problem->batch * blocks; unit++) {
        const block b = block_at(job, unit / blocks, unit % blocks * width, width);
        Coord at[AXES];
        for (bool live = enter(windows, at); live; live = advance(windows, at))
            first = earlier_finding(first, nnp_cpu_check_window(&b, at));
    }
    return first;
}
