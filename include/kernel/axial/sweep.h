/* The sweep: long sliding windows forward, and the backward of their sums, at a cost that does not
 * grow with their length. A launch takes one axis.
 *
 * A work-item has NNP_RESULTS_W neighbouring results. Their windows begin in its block of cells,
 * and are no shorter than that. With four results:
 *
 *   cells      | own block | whole blocks ... | rest | tail |
 *   result 0    a  b  c  d  ------------------------
 *   result 1       b  c  d  ------------------------  e
 *   result 2          c  d  ------------------------  e  f
 *   result 3             d  ------------------------  e  f  g
 *
 * So each is a suffix of the block, a middle that all share, and a prefix of the tail. The whole
 * blocks' totals come from the work-items that own them, through local memory. All joins are in the
 * cells' order, which settles ties, and nothing is ever subtracted. */
#ifndef NNP_KERNEL_SWEEP_H
#define NNP_KERNEL_SWEEP_H

#include "cells.h"

#define RESULTS NNP_RESULTS_W

/* Cells whose loads are in flight together, where their number is an argument. */
enum { STRIP = 4 };

/* A segment of a line. Its cells count from its first result's first. */
typedef struct {
    const Params *params;
    const Pool *pool;
    const Line *line;
    const Cells *cells;
    LOCAL Partial *staged;
} Segment;

DEVICE Coord first_result(const Segment *segment) {
    return segment->line->segment * segment->params->segment;
}

DEVICE Partial read_far(const Segment *segment, Coord cell) {
    const Coord first = segment->cells->start + first_result(segment) * hop_of(segment->params);
    return read_cell(segment->params, segment->pool, segment->line, segment->cells, first + cell);
}

DEVICE Partial cell_at(const Segment *segment, Coord cell) {
#if NNP_STAGED
    return segment->staged[cell];
#else
    return read_far(segment, cell);
#endif
}

DEVICE void write_far(const Segment *segment, Coord result, Partial partial) {
    write_result(segment->params, segment->pool, segment->line, segment->cells,
                 first_result(segment) + result, partial);
}

/* ---- Joining cells ---- */

DEVICE Partial extended(const Segment *segment, Partial partial, Coord cell, Coord end) {
    ROLLED
    for (; cell + STRIP <= end; cell += STRIP)
        partial = join(partial, join(join(cell_at(segment, cell), cell_at(segment, cell + 1)),
                                     join(cell_at(segment, cell + 2), cell_at(segment, cell + 3))));
    ROLLED
    for (; cell < end; cell++)
        partial = join(partial, cell_at(segment, cell));
    return partial;
}

/* The cells from one window's start to the next's, or to its own end if that comes first. */
DEVICE Coord cells_per_hop(const Segment *segment) {
    return NNP_HOP ? NNP_HOP : lesser(segment->params->hop.value, segment->cells->length);
}

DEVICE Partial hop_from(const Segment *segment, Coord cell) {
    Partial partial = cell_at(segment, cell);
    UNROLL
    for (int i = 1; i < NNP_HOP; i++)
        partial = join(partial, cell_at(segment, cell + i));
    return NNP_HOP ? partial : extended(segment, partial, cell + 1, cell + cells_per_hop(segment));
}

DEVICE Partial block_total(const Segment *segment, Coord block) {
    const Coord hop = hop_of(segment->params);
    Partial total = hop_from(segment, block * RESULTS * hop);
    UNROLL
    for (int i = 1; i < RESULTS; i++)
        total = join(total, hop_from(segment, (block * RESULTS + i) * hop));
    return total;
}

/* Joins the totals of the `reach` blocks after the work-item's own to `middle`. While those are
 * many, the group first makes each total stand for twice as many blocks. */
DEVICE Partial join_whole_blocks(const Segment *segment, LOCAL Partial *local_totals, Partial own,
                                 Partial middle) {
    const Params *params = segment->params;
    const Line *line = segment->line;
    const int blocks = (int)params->blocks.value;
    const int lanes = (int)params->lanes.value;
    const int count = blocks + (int)params->reach;
    LOCAL Partial *totals = local_totals + interleaved(params, line, count, 0);
    totals[line->block * lanes] = own;
    ROLLED
    for (int block = blocks + line->block; block < count; block += blocks)
        totals[block * lanes] = block_total(segment, block);
    local_barrier();

    int next = line->block + 1;
    int left = (int)params->reach;
    int span = 1;
    ROLLED
    for (int to_spare = count * lines_in_group(params); left > params->most_totals;
         to_spare = -to_spare) {
        if (left % 2) {
            middle = join(middle, totals[next * lanes]);
            next += span;
        }
        ROLLED
        for (int block = line->block; block + 2 * span <= count; block += blocks)
            totals[to_spare + block * lanes] =
                join(totals[block * lanes], totals[(block + span) * lanes]);
        totals += to_spare;
        left /= 2;
        span *= 2;
        local_barrier();
    }
    ROLLED
    for (; left > 0; left--, next += span)
        middle = join(middle, totals[next * lanes]);
    return middle;
}

DEVICE void find_results(const Segment *segment, LOCAL Partial *totals, Partial result[RESULTS]) {
    const Coord hop = hop_of(segment->params);
    const Coord first = segment->line->block * RESULTS * hop;
    const Coord tail = first + segment->cells->length;
    UNROLL
    for (Turn i = 0; i < RESULTS; i++)
        result[i] = hop_from(segment, first + i * hop);
    Partial shared = result[RESULTS - 1];
    UNROLL
    for (int i = RESULTS - 3; i >= 0; i--)
        result[i] = join(result[i], result[i + 1]);

    const Partial total = RESULTS > 1 ? join(result[0], shared) : shared;
    shared = join_whole_blocks(segment, totals, total, shared);
    shared = extended(segment, shared, first + (1 + segment->params->reach) * RESULTS * hop, tail);

    UNROLL
    for (int i = 0; i < RESULTS - 1; i++) {
        result[i] = join(result[i], shared);
        shared = join(shared, hop_from(segment, tail + i * hop));
    }
    result[RESULTS - 1] = shared;
}

/* ---- Staging ---- */

/* A work-item's turns that need no loop: a block's worth, and one for the halo. */
#define FIRST_TURNS (RESULTS * NNP_HOP + 1)

DEVICE void stage_cells(const Segment *segment) {
    const int blocks = (int)segment->params->blocks.value;
    const int end = (int)segment->params->staged;
    int cell = segment->line->block;
    Partial loaded[FIRST_TURNS + STRIP];
    UNROLL
    for (int i = 0; i < FIRST_TURNS; i++)
        loaded[i] = read_far(segment, cell + i * blocks);
    UNROLL
    for (int i = 0; i < FIRST_TURNS; i++) {
        if (i < FIRST_TURNS - 1 || cell + i * blocks < end)
            segment->staged[cell + i * blocks] = loaded[i];
    }
    ROLLED
    for (cell += FIRST_TURNS * blocks; cell < end; cell += STRIP * blocks) {
        UNROLL
        for (int i = 0; i < STRIP; i++)
            loaded[i] = read_far(segment, cell + i * blocks);
        UNROLL
        for (int i = 0; i < STRIP; i++) {
            if (cell + i * blocks < end)
                segment->staged[cell + i * blocks] = loaded[i];
        }
    }
    local_barrier();
}

/* The results take the cells' place. */
DEVICE void unstage_results(const Segment *segment, Partial result[RESULTS]) {
    const int block = segment->line->block;
    local_barrier();
    UNROLL
    for (Turn i = 0; i < RESULTS; i++)
        segment->staged[block * RESULTS + i] = result[i];
    local_barrier();
    const int blocks = (int)segment->params->blocks.value;
    UNROLL
    for (Turn i = 0; i < RESULTS; i++)
        result[i] = segment->staged[block + i * blocks];
    UNROLL
    for (Turn i = 0; i < RESULTS; i++)
        write_far(segment, block + i * blocks, result[i]);
}

DEVICE void run_group(Params params, Buffers buffers, LOCAL u8 *local_memory) {
    const Pool pool = pool_along(&params);
    Line line = line_of(&params, &buffers);
    const Cells cells = cells_of(&params, &pool, &line);
    LOCAL Partial *partials = (LOCAL Partial *)local_memory;
    const Segment segment = {&params, &pool, &line, &cells,
                             partials + staged_start(&params, &line)};
    Partial result[RESULTS];
    if (NNP_STAGED)
        stage_cells(&segment);
    find_results(&segment, partials + lines_in_group(&params) * params.pitch, result);
    if (NNP_STAGED) {
        unstage_results(&segment, result);
    } else {
        UNROLL
        for (Turn i = 0; i < RESULTS; i++)
            write_far(&segment, line.block * RESULTS + i, result[i]);
    }
}

#endif
