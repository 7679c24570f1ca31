/* The mapping of the kernels that take one axis to a launch: the sweep and the funnel.
 *
 * A tensor is many lines along that axis. Where windows are dilated, or strided and followed
 * backward, a line splits further into interleaved "phases" that have nothing to do with each
 * other. Each phase counts as a line, so the kernels know only windows of neighbouring "cells".
 *
 * A group takes one segment of several lines, and a work-item one block of one line:
 *
 *   local id:  lane, block, row      (the line is row * lanes + lane)
 *   group id:  segment, run of lines
 *
 * Lanes are lines that lie side by side in memory. Where they are many, a work-item's accesses are
 * coalesced as they are. Where they are few (NNP_STAGED), a line's work-items first copy its
 * segment to local memory, taking turns at its cells.
 *
 * Between launches, what each line has come to lies unrounded in the workspace, as "parts": a
 * launch with NNP_WRITES_PARTS leaves them for one with NNP_READS_PARTS. */
#ifndef NNP_KERNEL_LINES_H
#define NNP_KERNEL_LINES_H

#include "kernel/core/operators.h"
#include "kernel/core/specialise.h"
#include "kernel/shared/line_params.h"

typedef LineParams Params;

/* A part is a value, and may have a second field: a position, an exponent, or its divisor so far.
 * The last is for an average of integers, which no launch may round but the last. */
#define HAS_DIVISORS (NNP_INTEGERS && AVERAGES && !NNP_ONE_DIVISOR)
#define HAS_POSITIONS (NNP_SELECTS && NNP_INDEX_BYTES > 0)
#define PART_FIELDS (HAS_POSITIONS || SCALED || HAS_DIVISORS ? 2 : 1)
#define FIELD_WORDS (REAL_BYTES == 8 || (HAS_POSITIONS && NNP_LONG_COORDS) ? 2 : 1)
#define PART_BYTES (4 * FIELD_WORDS * PART_FIELDS)

typedef struct {
    GLOBAL u8 *start[SIDE + 1]; /* of the line in each tensor, and in x */
    Coord step[SIDE + 1];       /* in bytes */
    Coord position;             /* what the axes that no launch takes add to a plane index */
    Coord phase;
    Coord segment;
    int lane;
    int block;
    int row;
    int live; /* 0 past the last line, where a work-item repeats that one and writes nothing */
} Line;

/* The 1-D pool along the axis, in the place of W. */
DEVICE Pool pool_along(const Params *params) {
    Pool pool;
    pool.axis[AXIS_W] = params->axis;
    pool.divisor = NNP_ONE_DIVISOR ? params->divisor : 0;
    pool.counts_padding = params->counts_padding;
    pool.power = params->power;
    specialise_pool(&pool);
    return pool;
}

DEVICE bool is_dilated(void) {
    return NNP_DILATION_W != 1;
}

/* From one window of a phase to the next, as the axis numbers them. */
DEVICE Divider period_of(const Params *params) {
    return is_dilated() ? params->period : divider_of(1);
}

/* The first window that would hold input i if its taps went on for ever both ways, or -1. */
DEVICE Coord first_window_in_step(const Params *params, Coord i) {
    if (!is_dilated())
        return 0;
    const Axis *axis = &params->axis;
    const Coord padded = i + axis->pad_begin;
    const Coord solution =
        (Coord)((i64)(padded / axis->common) * axis->inverse % params->period.value);
    return padded % axis->common == 0 ? solution : -1;
}

DEVICE int bytes_in(int buffer) {
    const bool in_parts = buffer == SOURCE ? NNP_READS_PARTS : buffer == RESULT && NNP_WRITES_PARTS;
    return in_parts ? PART_BYTES : element_bytes(buffer);
}

/* x lies in its buffer as the result does. */
DEVICE int shaped_as(int buffer) {
    return buffer == SIDE ? RESULT : buffer;
}

DEVICE Line line_of(const Params *params, const Buffers *buffers) {
    Line line;
    Coord id = local_id();
    line.lane = (int)take_digit(&id, params->lanes);
    line.block = (int)take_digit(&id, params->blocks);
    line.row = (int)id;
    Coord run = group_id();
    line.segment = take_digit(&run, params->segments);
    Coord number = (run * params->rows + line.row) * params->lanes.value + line.lane;
    line.live = number < params->lines;
    number = lesser(number, params->lines - 1);

    Coord sum[LINE_TERMS];
    clear_coords(sum, LINE_TERMS);
    UNROLL
    for (int i = 0; i < LINE_DIGITS; i++) {
        if (i < params->digits) {
            const Coord digit =
                take_digit(&number, params->radix[i]) * (i == 0 ? NNP_COMPONENTS : 1);
            UNROLL
            for (int term = 0; term < LINE_TERMS; term++)
                sum[term] += digit * params->term[i * LINE_TERMS + term];
        }
    }
    UNROLL
    for (int buffer = 0; buffer <= SIDE; buffer++) {
        const i64 offset =
            number * buffers->batch_stride[shaped_as(buffer)] + sum[shaped_as(buffer)];
        line.start[buffer] = buffers->at[buffer] + offset * bytes_in(buffer);
        line.step[buffer] = params->step[shaped_as(buffer)] * bytes_in(buffer);
    }
    line.position = sum[LINE_POSITION];
    line.phase = sum[LINE_PHASE];
    return line;
}

DEVICE GLOBAL u8 *address_on(const Line *line, int buffer, Coord n) {
    return line->start[buffer] + (u64)(UnsignedCoord)n * (UnsignedCoord)line->step[buffer];
}

/* Makes address_on() count the coordinates first, first + spacing, ... of the sources' tensors or
 * of the results'. Each access then takes one instruction to find. */
DEVICE void count_from(Line *line, bool sources, Coord first, Coord spacing) {
    UNROLL
    for (int buffer = 0; buffer <= SIDE; buffer++) {
        if (sources != (buffer == SOURCE || (buffer == INDICES && NNP_BACKWARD)))
            continue;
        GLOBAL u8 *start = address_on(line, buffer, first);
        /* Through a held address, NVRTC would split a vector's store into words. */
        const bool scalar = NNP_COMPONENTS * bytes_in(buffer) <= 4;
        line->start[buffer] = sources || scalar ? held_address(start) : start;
        line->step[buffer] *= spacing;
    }
}

/* ---- Local memory, in elements ---- */

DEVICE int lines_in_group(const Params *params) {
    return (int)(params->rows * params->lanes.value);
}

/* Where the line's staged sources begin. */
DEVICE int staged_start(const Params *params, const Line *line) {
    return (int)((line->row * params->lanes.value + line->lane) * params->pitch);
}

/* The n-th of `count` elements that each line has, where lanes lie side by side. */
DEVICE int interleaved(const Params *params, const Line *line, Coord count, Coord n) {
    return (int)((line->row * count + n) * params->lanes.value + line->lane);
}

/* ---- Parts, as fields of raw bits ---- */

/* All components' parts are one vector. */
DEVICE void load_parts(u64 field[NNP_COMPONENTS * PART_FIELDS], GLOBAL const u8 *from) {
    u32 word[4];
    load_words(word, from, NNP_COMPONENTS * PART_BYTES);
    UNROLL
    for (int i = 0; i < NNP_COMPONENTS * PART_FIELDS; i++)
        field[i] = FIELD_WORDS == 2 ? (u64)word[2 * i + 1] << 32 | word[2 * i] : word[i];
}

DEVICE void store_parts(GLOBAL u8 *to, const u64 field[NNP_COMPONENTS * PART_FIELDS]) {
    u32 word[4];
    UNROLL
    for (int i = 0; i < NNP_COMPONENTS * PART_FIELDS * FIELD_WORDS; i++)
        word[i] = (u32)(field[i / FIELD_WORDS] >> (i % FIELD_WORDS * 32));
    store_words(to, word, NNP_COMPONENTS * PART_BYTES);
}

#endif
