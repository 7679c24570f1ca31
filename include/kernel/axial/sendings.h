/* A line as the funnel sees it: windows that each send a value to one cell of a segment.
 *
 * An index has a digit for each axis, and a launch takes off the highest that is left. The rest of
 * it goes with the value to the next launch. */
#ifndef NNP_KERNEL_SENDINGS_H
#define NNP_KERNEL_SENDINGS_H

#include "lines.h"

/* A part. Its index is negative if nothing is sent. */
typedef struct {
    Real value;
#if NNP_LONG_COORDS && NNP_VALUE_BYTES < 8
    u32 padding; /* as in a Score */
#endif
    Coord index;
} Sending;

DEVICE Sending sending_of(Real value, Coord index) {
    Sending sending;
    sending.value = value;
    sending.index = index;
    return sending;
}

/* A segment's cells count from 0, and so do its windows, from the first that reaches it. */
typedef struct {
    Coord first_cell; /* along the axis */
    Coord cells;
    Coord windows; /* to the line's end */
    Coord start;   /* window 0's first cell */
} Segment;

/* Also moves the line's addresses to the segment's first cell and first window. */
DEVICE Segment segment_of(const Params *params, const Pool *pool, Line *line) {
    const Axis *axis = &pool->axis[AXIS_W];
    const Divider period = period_of(params);
    Segment segment;
    segment.first_cell = line->phase + line->segment * params->segment * axis->dilation.value;
    segment.cells =
        lesser(divide_up(greater(axis->input.value - segment.first_cell, 0), axis->dilation),
               params->segment);
    const Coord in_step = first_window_in_step(params, line->phase);
    const Coord before = windows_before(axis, segment.first_cell);
    const Coord first = in_step + divide_up(greater(before - in_step, 0), period) * period.value;
    segment.windows = in_step < 0 ? 0 : divide_up(greater(axis->output.value - first, 0), period);
    const Coord first_window = segment.windows > 0 ? first : 0;
    segment.start = (window_start(axis, first_window) - segment.first_cell) / axis->dilation.value;
    count_from(line, true, first_window, period.value);
    count_from(line, false, segment.cells > 0 ? segment.first_cell : 0, axis->dilation.value);
    return segment;
}

DEVICE Sending read_sending(const Line *line, const Segment *segment, Coord window) {
    const bool exists = window < segment->windows;
    const Coord at = exists ? window : 0;
    GLOBAL const u8 *from = address_on(line, SOURCE, at);
#if NNP_READS_PARTS
    u64 field[PART_FIELDS];
    load_parts(field, from);
    return sending_of(real_of_bits(field[0]), exists ? (Coord)field[1] : -1);
#else
    Coord index;
    load_indices(&index, address_on(line, INDICES, at), 1);
    return sending_of(load_value(from),
                      exists ? (Coord)((UnsignedCoord)index - line->position) : -1);
#endif
}

/* Sets the cell to which a window sends, and what is left of the index. Gives false unless both the
 * window and the segment hold that cell. */
DEVICE bool take_cell(const Params *params, const Pool *pool, const Segment *segment, Coord window,
                      Coord *index, Coord *cell) {
    const Axis *axis = &pool->axis[AXIS_W];
    const Coord beyond_any = (Coord)1 << (8 * sizeof(Coord) - 2);
    Coord digit = is_below(*index, beyond_any) ? *index : beyond_any;
    *index = take_digit(&digit, params->weight);
    const Coord start = segment->start + window * params->hop.value;
    *cell = WINDOW_INDICES ? digit + start : digit - segment->first_cell;
    if (!WINDOW_INDICES && is_dilated() && *cell > 0 && take_digit(cell, axis->dilation) != 0)
        *cell = -1;
    return is_below(*cell - start, axis->taps.value) && is_below(*cell, segment->cells) &&
           (NNP_WRITES_PARTS || *index == 0);
}

DEVICE void write_cell(const Pool *pool, const Line *line, Coord cell, Sending sending) {
#if NNP_WRITES_PARTS
    u64 field[PART_FIELDS];
    field[0] = bits_of_real(sending.value);
    field[1] = (u64)sending.index;
    store_parts(address_on(line, RESULT, cell), field);
#else
    const Real x = READS_X ? load_value(address_on(line, SIDE, cell)) : 0;
    store_result(address_on(line, RESULT, cell), gradient_of(pool, score_of(sending.value, 0), x));
#endif
}

#endif
