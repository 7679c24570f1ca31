#include "passes.h"

#include "stretches.h"
#include "tiles.h"

enum {
    LEAST_FOLDED_TAPS = 48,
    /* Of one window's elements, in all those channels. More would not stay in cache. */
    MOST_TRANSPOSED = 1 << 14,
    MOST_TAKEN_WHOLE = 1 << 16
};

static bool is_max(nnp_join join) {
    return join != NNP_SUM && join != NNP_LONG_SUM;
}

/* In taps. Along W, a scan's sources must also be copied or transposed first. Its lanes are then
 * rows or channels, of which there may be too few, while taps at stride 1 always fill a vector. A
 * sum takes no account of that, so that a row's bits are the same in any batch. */
static int64_t scan_overhead(const nnp_frame *frame, const nnp_pass *pass) {
    enum { ENOUGH_LINES = 4 };
    if (pass->axis != AXIS_W)
        return frame->finds_positions ? 4 : 6;
    if (!is_max(pass->join) || frame->results.of[DIM_CHANNEL] >= NNP_CHANNEL_GRAIN)
        return frame->finds_positions ? 4 : 10;
    const int64_t overhead = frame->finds_positions ? 4 : 7;
    const int64_t lines = nnp_volume(&frame->results) / frame->results.of[DIM_W];
    return frame->pool.axis[AXIS_W].stride.value == 1
               ? overhead * ENOUGH_LINES / lesser(lines, ENOUGH_LINES)
               : overhead;
}

/* A scan joins each source twice and each result once, at some cost in loads and stores. */
static bool is_worth_scanning(const nnp_frame *frame, const nnp_pass *pass, int64_t taps) {
    const Axis *axis = &frame->pool.axis[pass->axis];
    if (!nnp_slides(axis))
        return false;
    const int64_t passed = frame->backward ? 1 : axis->stride.value / axis->common;
    const int64_t overhead = scan_overhead(frame, pass);
    const int64_t sharers = frame->results.of[nnp_dim_of(pass->axis)];
    return taps > 3 * passed + overhead && sharers >= overhead;
}

static bool suits_folding(const nnp_frame *frame) {
    return !frame->backward && nnp_most_taps(frame, AXIS_W) >= LEAST_FOLDED_TAPS &&
           frame->pool.axis[AXIS_W].dilation.value == 1 && frame->results.of[DIM_CHANNEL] == 1;
}

static void choose_method(const nnp_frame *frame, nnp_pass *pass) {
    const Axis *axis = &frame->pool.axis[pass->axis];
    const int64_t taps = nnp_most_taps(frame, pass->axis);
    if (is_worth_scanning(frame, pass, taps)) {
        pass->method = NNP_BY_SCAN;
        pass->block = frame->backward ? divide(axis->taps.value * axis->common, axis->stride)
                                      : axis->taps.value;
        pass->block = lesser(pass->block, taps);
    } else if (pass->axis == AXIS_W && suits_folding(frame)) {
        pass->method = NNP_BY_FOLD;
    }
    if (pass->join == NNP_SUM && taps > nnp_most_plain_terms(frame->problem->dtype))
        pass->join = NNP_LONG_SUM;
}

/* The sources of one result, in the axes from `dim` inwards. */
static int64_t sources_from(const nnp_frame *frame, int dim) {
    const nnp_sizes result = {{1, 1, 1, 1, frame->results.of[DIM_CHANNEL]}};
    const nnp_sizes sources = nnp_most_sources(frame, &result);
    return nnp_volume_from(&sources, dim);
}

/* A sum's order is the same either way. */
static bool suits_strands(const nnp_frame *frame, const nnp_pass *pass, int lanes) {
    const Axis *w = &frame->pool.axis[AXIS_W];
    const int64_t channels = frame->results.of[DIM_CHANNEL];
    return pass->axis == AXIS_W && pass->method == NNP_BY_TAPS && pass->join != NNP_LONG_SUM &&
           nnp_slides(w) && w->stride.value == 1 && w->taps.value <= NNP_GROUP_TAPS &&
           w->input.value == w->output.value && w->input.value > window_extent(w) &&
           channels < lanes && w->input.value * channels <= NNP_LONGEST_STRAND_ROW;
}

/* These three estimate cycles: for a whole vector of results, and for a row along W. */

static double vector_cost(const nnp_frame *frame, const nnp_pass *pass) {
    const double taps = (double)nnp_most_taps(frame, AXIS_W);
    return pass->method == NNP_BY_SCAN ? 8 : 1 + taps * (is_max(pass->join) ? 1 : 0.6);
}

static double cost_in_place(const nnp_frame *frame, const nnp_pass *pass,
                            const nnp_kernels *kernels) {
    const Axis *axis = &frame->pool.axis[AXIS_W];
    const int64_t channels = frame->results.of[DIM_CHANNEL];
    const double taps = (double)nnp_most_taps(frame, AXIS_W);
    const double results = (double)frame->results.of[DIM_W];
    const double vectors = results * (double)channels / kernels->lanes;
    const double whole = vector_cost(frame, pass), partial = whole + taps / 2 + 3;
    const bool by_taps = pass->method == NNP_BY_TAPS;
    const bool along_rows = by_taps && channels == 1 && pass->join != NNP_LONG_SUM;
    const double border = along_rows && !nnp_is_integer(kernels->dtype) ? 0.5 + taps / 4 : partial;
    const bool lanes_have_positions =
        frame->finds_positions && !nnp_has_window_indices(frame->problem) && channels > 1;

    if (pass->joins_rows)
        return vectors * (whole + taps / 2);
    if (by_taps && axis->stride.value == 1 && !lanes_have_positions)
        return (vectors + 1) * whole + fmin((double)window_extent(axis) - 1, results) * border;
    if (frame->backward && channels == 1 && nnp_has_level_stretches(axis))
        return vectors + (double)axis->output.value * fmin(taps, 2) * (partial + 4);
    const bool by_twos = along_rows && !frame->backward && nnp_slides(axis) &&
                         axis->stride.value == 2 && taps <= NNP_GROUP_TAPS;
    const Range inner = by_twos ? nnp_uncut_results(axis, false) : (Range){0};
    const int64_t uncut = inner.end - inner.first;
    if (uncut >= kernels->lanes)
        return (double)ceil_div(uncut, kernels->lanes) * (whole + 0.75 * taps) +
               (results - (double)uncut) * border;
    return results * partial;
}

static double cost_transposed(const nnp_frame *frame, const nnp_pass *pass, int lanes) {
    const Axis *axis = &frame->pool.axis[AXIS_W];
    const int64_t channels = frame->results.of[DIM_CHANNEL];
    const int64_t results = nnp_volume_from(&frame->results, DIM_W);
    const int64_t rows = nnp_volume(&frame->results) / results;
    const int64_t moved =
        round_up(axis->input.value * channels, lanes) +
        round_up(axis->output.value * channels, lanes) * (frame->finds_positions ? 2 : 1);
    return (3.0 * (double)moved + (double)results * (vector_cost(frame, pass) + 1)) /
           (double)lesser(rows, lanes);
}

/* Transposing needs adjacent pixels, which only fewer channels than a grain are sure to have. */
static bool is_worth_transposing(const nnp_frame *frame, const nnp_pass *pass,
                                 const nnp_kernels *kernels) {
    return pass->axis == AXIS_W && pass->method != NNP_BY_FOLD &&
           frame->results.of[DIM_CHANNEL] < lesser(kernels->lanes, NNP_CHANNEL_GRAIN) &&
           sources_from(frame, DIM_W) <= MOST_TRANSPOSED &&
           cost_transposed(frame, pass, kernels->lanes) < cost_in_place(frame, pass, kernels);
}

/* Along W, few channels need transposing, unless they fold. So W comes last if the other axes leave
 * it fewer rows, unless there are positions: those break ties rightly only from the inside out. A
 * first pass along an outer axis takes whole windows at once, so those must be small. */
static bool ends_with_rows(const nnp_frame *frame) {
    const Axis *d = &frame->pool.axis[AXIS_D], *h = &frame->pool.axis[AXIS_H];
    return !frame->backward && !frame->finds_positions && !suits_folding(frame) &&
           frame->results.of[DIM_CHANNEL] < NNP_CHANNEL_GRAIN &&
           sources_from(frame, DIM_D) <= MOST_TAKEN_WHOLE &&
           (double)d->output.value * (double)h->output.value <=
               0.75 * (double)d->input.value * (double)h->input.value;
}

int nnp_plan_passes(const nnp_frame *frame, const nnp_kernels *kernels, nnp_pass passes[AXES]) {
    const bool positions = frame->finds_positions, outside_in = ends_with_rows(frame);
    int count = 0;
    for (int i = 0; i < AXES; i++) {
        const int a = outside_in ? i : AXES - 1 - i;
        const Axis *axis = &frame->pool.axis[a];
        const bool needed = positions && axis->input.value > 1;
        if (nnp_is_identity(axis) && !needed && (count > 0 || i < AXES - 1))
            continue;
        nnp_pass *pass = &passes[count];
        *pass = (nnp_pass){.axis = a,
                           .join = !nnp_selects(frame->problem) ? NNP_SUM
                                   : !positions                 ? NNP_MAX
                                   : count == 0                 ? NNP_FIRST_ARGMAX
                                                                : NNP_LATER_ARGMAX};
        choose_method(frame, pass);
        pass->joins_rows = suits_strands(frame, pass, kernels->lanes);
        pass->transposed = is_worth_transposing(frame, pass, kernels);
        count++;
    }
    return count;
}

static void run_transposed(const nnp_kernels *kernels, const nnp_pass *pass, nnp_sweep sweep,
                           const nnp_lane_buffers *lanes, nnp_loops loops, int64_t channels,
                           int64_t sources, int64_t results) {
    sweep.from = lanes->from;
    sweep.to = lanes->to;
    sweep.lines = 1;
    sweep.width = sweep.from_pitch = sweep.to_pitch = channels * kernels->lanes;
    nnp_rows in = {.to = lanes->from,
                   .fetcher = sweep.fetcher,
                   .count = sources * channels,
                   .from_pitch = loops.from_step[0]};
    nnp_rows out = {
        .count = results * channels, .fetcher = sweep.fetcher, .to_pitch = loops.to_step[0]};
    const int arrays = pass->join == NNP_FIRST_ARGMAX ? 2 : 1;
    do {
        for (int64_t row = 0; row < loops.turns[0]; row += kernels->lanes) {
            in.rows = out.rows = lesser(loops.turns[0] - row, kernels->lanes);
            in.from = loops.from + row * in.from_pitch * loops.from_bytes;
            kernels->rows_to_lanes(&in);
            kernels->reduce[pass->method](&sweep);
            for (int array = 0; array < arrays; array++) {
                const int64_t apart = array * sweep.positions_at;
                out.from = lanes->to + apart * loops.to_bytes;
                out.to = loops.to + (row * out.to_pitch + apart) * loops.to_bytes;
                kernels->lanes_to_rows(&out);
            }
        }
    } while (nnp_next_turn(&loops, 1));
}

/* The stretch that no border cuts, if the lines at hand make a strand. Otherwise NULL. A tile
 * with as many sources as results has no halo, so what lies past its rows is padding. */
static const nnp_stretch *strand_in(const nnp_sweep *s, int lanes, int64_t sources,
                                    int64_t results) {
    if (sources != results || s->to_pitch != s->width || s->from_pitch != s->width ||
        s->to_line != results * s->width || s->from_line != s->to_line ||
        s->lines * s->to_line < lanes)
        return NULL;
    for (int64_t i = 0; i < s->stretch_count; i++) {
        if (s->stretches[i].results > 1)
            return &s->stretches[i];
    }
    return NULL;
}

void nnp_run_pass(const nnp_kernels *kernels, const nnp_pass *pass, nnp_sweep sweep,
                  const nnp_lane_buffers *lanes, const nnp_grid *to, const nnp_grid *from,
                  nnp_sizes sizes, int64_t results) {
    const int dim = nnp_dim_of(pass->axis);
    const int64_t sources = sizes.of[dim], channels = sizes.of[DIM_CHANNEL];
    sweep.join = pass->join;
    sweep.divisor = pass->divisor;
    sizes.of[dim] = 1;
    if (pass->transposed) {
        sizes.of[DIM_CHANNEL] = 1;
        run_transposed(kernels, pass, sweep, lanes, nnp_loops_over(to, from, &sizes), channels,
                       sources, results);
        return;
    }
    nnp_loops loops = nnp_loops_over(to, from, &sizes);
    const int wide =
        pass->method != NNP_BY_FOLD && loops.to_step[0] == 1 && loops.from_step[0] == 1;
    sweep.width = wide ? loops.turns[0] : 1;
    sweep.to_pitch = to->stride[dim];
    sweep.from_pitch = from->stride[dim];
    sweep.lines = loops.turns[wide];
    sweep.to_line = loops.to_step[wide];
    sweep.from_line = loops.from_step[wide];
    const nnp_stretch *uncut =
        pass->joins_rows ? strand_in(&sweep, kernels->lanes, sources, results) : NULL;
    if (uncut) {
        sweep.stretches = uncut;
        sweep.stretch_count = 1;
    }
    do {
        sweep.to = loops.to;
        sweep.from = loops.from;
        (uncut ? kernels->reduce_strand : kernels->reduce[pass->method])(&sweep);
    } while (nnp_next_turn(&loops, wide + 1));
}
