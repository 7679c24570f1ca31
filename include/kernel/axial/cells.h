/* A line as the sweep sees it, forward and backward alike: a row of cells, and results that each
 * join `length` neighbouring ones. Result j's begin at cell start + j * hop.
 *
 * Forward, cells are inputs and results are windows. Backward, cells are windows, results are
 * inputs, and the hop is 1. Cell 0 is the first that lies in the tensor. */
#ifndef NNP_KERNEL_CELLS_H
#define NNP_KERNEL_CELLS_H

#include "lines.h"

typedef struct {
    Coord first; /* cell 0's coordinate along the axis */
    Coord count; /* of the cells that lie in the tensor */
    Coord start;
    Coord length;
    Coord results; /* that the line has; 0 if it is not live */
} Cells;

DEVICE Coord hop_of(const Params *params) {
    return NNP_HOP ? NNP_HOP : params->hop.value;
}

/* From one cell to the next, along the axis. */
DEVICE Divider spacing_of(const Params *params) {
    return !is_dilated() ? divider_of(1) : NNP_BACKWARD ? params->period : params->axis.dilation;
}

/* From the coordinate of the first result's first cell, which may lie outside. */
DEVICE Cells cells_from(const Params *params, Coord origin, Coord size, Coord length) {
    const Divider spacing = spacing_of(params);
    const Coord outside = divide_up(greater(-origin, 0), spacing);
    const Coord first = origin + outside * spacing.value;
    const Cells cells = {lesser(first, size - 1), divide_up(greater(size - first, 0), spacing),
                         -outside, length, 0};
    return cells;
}

DEVICE Cells cells_in_phase(const Params *params, const Pool *pool, const Line *line) {
    const Axis *axis = &pool->axis[AXIS_W];
    if (!NNP_BACKWARD)
        return cells_from(params, line->phase * params->axis.stride.value - axis->pad_begin,
                          axis->input.value, axis->taps.value);
    /* The last window that holds the phase's first input, and the tap with which it does. */
    const Coord padded = line->phase + axis->pad_begin;
    const Coord in_step = first_window_in_step(params, line->phase);
    const Coord period = period_of(params).value;
    Coord last = divide(padded, params->axis.stride);
    last -= (last + period - in_step) % period;
    const Coord tap = divide(padded - last * params->axis.stride.value, axis->dilation);
    const Coord length = divide_up(greater(axis->taps.value - tap, 1), params->hop);
    Cells cells = cells_from(params, last - (length - 1) * period, axis->output.value, length);
    cells.count = in_step >= 0 && tap < axis->taps.value ? cells.count : 0;
    return cells;
}

/* From here on, the line's addresses count cells and results. */
DEVICE Cells cells_of(const Params *params, const Pool *pool, Line *line) {
    const Coord size = NNP_BACKWARD ? params->axis.input.value : params->axis.output.value;
    Cells cells = cells_in_phase(params, pool, line);
    cells.results = line->live ? divide_up(size - line->phase, params->phases) : 0;
    count_from(line, true, cells.first, spacing_of(params).value);
    count_from(line, false, line->phase, params->phases.value);
    return cells;
}

/* ---- Reading ---- */

#if !PACKED_EXTREME

DEVICE Score score_of_part(const u64 field[PART_FIELDS]) {
#if SCALED
    const Score score = {real_of_bits(field[0]), real_of_bits(field[1])};
    return score;
#else
    return score_of(real_of_bits(field[0]), (Coord)field[PART_FIELDS - 1]);
#endif
}

/* One divisor for all windows is applied once, on the side of dy and y. Otherwise each launch
 * applies its own axis's factor. */
DEVICE Partial read_scores(const Pool *pool, const Line *line, Coord cell, Real divisor) {
    GLOBAL const u8 *from = address_on(line, SOURCE, cell);
    Partial partial;
#if NNP_READS_PARTS
    u64 field[NNP_COMPONENTS * PART_FIELDS];
    load_parts(field, from);
    UNROLL
    for (int component = 0; component < NNP_COMPONENTS; component++) {
        Score score = score_of_part(&field[component * PART_FIELDS]);
        if (NNP_BACKWARD && AVERAGES && !NNP_ONE_DIVISOR)
            score.value = quotient(score.value, divisor);
        partial.component[component] = score;
    }
#else
    const Bits bits = load_bits(from, NNP_COMPONENTS);
    Coord index[NNP_COMPONENTS];
    clear_coords(index, NNP_COMPONENTS);
    if (READS_INDICES)
        load_indices(index, address_on(line, INDICES, cell), NNP_COMPONENTS);
    UNROLL
    for (int component = 0; component < NNP_COMPONENTS; component++) {
        const Real value = value_in(bits, component);
        partial.component[component] = NNP_BACKWARD
                                           ? gradient_score(pool, value, divisor, index[component])
                                           : input_score(pool, value, 0);
    }
#endif
    return partial;
}

#endif

/* What a cell adds to a position, which counts from cell 0 until a result is written. */
DEVICE Coord cell_weight(const Params *params) {
    return params->weight.value * (WINDOW_INDICES ? 1 : spacing_of(params).value);
}

/* A cell outside the tensor adds nothing to a sum. To a max it is a copy of the nearest inside,
 * which the same window holds, so that padding never wins. */
DEVICE Partial read_cell(const Params *params, const Pool *pool, const Line *line,
                         const Cells *cells, Coord cell) {
    const Coord nearest = greater(lesser(cell, cells->count - 1), 0);
#if PACKED_EXTREME
    return partial_of(pool, load_bits(address_on(line, SOURCE, nearest), NNP_COMPONENTS), 0);
#else
    Coord window[AXES];
    set_coords(window, 0, 0, cells->first + nearest * spacing_of(params).value);
    Partial partial = read_scores(pool, line, nearest, divisor_of(pool, window));
    UNROLL
    for (int component = 0; component < NNP_COMPONENTS; component++) {
        const Score score = moved_by(partial.component[component], nearest * cell_weight(params));
        partial.component[component] =
            TAKES_EXTREME || is_below(cell, cells->count) ? score : empty_score(0);
    }
    return partial;
#endif
}

/* ---- Writing ---- */

/* With HAS_DIVISORS, the product of this axis's factor and the earlier launches', which all cells
 * of a line share. */
DEVICE Real divisor_so_far(const Pool *pool, const Line *line, const Coord window[AXES],
                           int component) {
    Real earlier = 1;
#if HAS_DIVISORS && NNP_READS_PARTS
    u64 field[NNP_COMPONENTS * PART_FIELDS];
    load_parts(field, address_on(line, SOURCE, 0));
    earlier = real_of_bits(field[component * PART_FIELDS + 1]);
#endif
    return earlier * divisor_of(pool, window);
}

#if NNP_WRITES_PARTS

DEVICE void write_scores(const Params *params, const Pool *pool, const Line *line, Coord result,
                         const Score score[NNP_COMPONENTS]) {
    Coord window[AXES];
    set_coords(window, 0, 0, line->phase + result * params->phases.value);
    const bool divides = !NNP_BACKWARD && AVERAGES && !NNP_ONE_DIVISOR && !HAS_DIVISORS;
    u64 field[NNP_COMPONENTS * PART_FIELDS];
    UNROLL
    for (int component = 0; component < NNP_COMPONENTS; component++) {
        u64 *part = &field[component * PART_FIELDS];
        part[0] = bits_of_real(divides ? pooled_value(pool, window, score[component])
                                       : score[component].value);
#if SCALED
        part[1] = bits_of_real(score[component].exponent);
#elif TRACKS_INDEX
        part[1] = (u64)score[component].at;
#elif HAS_DIVISORS
        part[1] = bits_of_real(divisor_so_far(pool, line, window, component));
#endif
    }
    store_parts(address_on(line, RESULT, result), field);
}

#elif NNP_BACKWARD

DEVICE void write_scores(const Params *params, const Pool *pool, const Line *line, Coord result,
                         const Score score[NNP_COMPONENTS]) {
    GLOBAL u8 *to = address_on(line, RESULT, result);
    const Bits x =
        READS_X ? load_bits(address_on(line, SIDE, result), NNP_COMPONENTS) : zero_bits();
    const Bits before = NNP_ACCUMULATE ? load_bits(to, NNP_COMPONENTS) : zero_bits();
    store_bits(to, finished_gradients(pool, score, x, before), NNP_COMPONENTS);
}

#else

DEVICE void write_scores(const Params *params, const Pool *pool, const Line *line, Coord result,
                         const Score score[NNP_COMPONENTS]) {
    Coord window[AXES];
    set_coords(window, 0, 0, line->phase + result * params->phases.value);
    Real value[NNP_COMPONENTS];
    Coord index[NNP_COMPONENTS];
    UNROLL
    for (int component = 0; component < NNP_COMPONENTS; component++) {
        const Coord position = line->position + component * params->term[LINE_POSITION];
        value[component] = HAS_DIVISORS ? average_of(pool, score[component].value,
                                                     divisor_so_far(pool, line, window, component))
                                        : pooled_value(pool, window, score[component]);
        index[component] = pooled_index(pool, moved_by(score[component], position));
    }
    if (!NNP_INDICES_ONLY)
        store_bits(address_on(line, RESULT, result), bits_of(value, NNP_COMPONENTS),
                   NNP_COMPONENTS);
    if (WRITES_INDICES)
        store_indices(address_on(line, INDICES, result), index, NNP_COMPONENTS);
}

#endif

DEVICE void write_result(const Params *params, const Pool *pool, const Line *line,
                         const Cells *cells, Coord result, Partial partial) {
    if (result >= cells->results)
        return;
#if PACKED_EXTREME
    store_bits(address_on(line, RESULT, result), partial, NNP_COMPONENTS);
#else
    const Coord origin = WINDOW_INDICES ? -(cells->start + result * hop_of(params)) : cells->first;
    UNROLL
    for (int component = 0; component < NNP_COMPONENTS; component++)
        partial.component[component] =
            moved_by(partial.component[component], origin * params->weight.value);
    write_scores(params, pool, line, result, partial.component);
#endif
}

#endif
