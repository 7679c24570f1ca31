/* The funnel: max backward at a cost that does not grow with the window. A launch takes one axis,
 * the outermost first.
 *
 * Along a line, a maximum's position never steps back, so the windows that send to one cell are a
 * run, and agree on the rest of their index. A work-item walks a block of windows and puts each
 * run's sum in its cell, in local memory. A run that goes on into later blocks is finished by the
 * work-item in whose block it began. Sums keep the windows' order, and need no float atomics.
 *
 * Indices that no max pool made may break that rule, and are still served. The last launch then
 * has each cell of the group look at all of its windows. An earlier one raises a flag, on which the
 * last writes nothing and a generic kernel takes over. */
#ifndef NNP_KERNEL_FUNNEL_H
#define NNP_KERNEL_FUNNEL_H

#include "sendings.h"

/* Windows whose loads are in flight together. */
#define STRIP NNP_STRIP

/* A cell has a field for its sum and, unless this launch is the last, one for its index. */
#define CELL_WORDS (FIELD_WORDS * (NNP_WRITES_PARTS ? 2 : 1))

typedef struct {
    Real sum;
#if NNP_LONG_COORDS && NNP_VALUE_BYTES < 8
    u32 padding; /* as in a Score */
#endif
    Coord cell; /* negative for no run */
    Coord index;
} Run;

DEVICE Run run_of(Real sum, Coord cell, Coord index) {
    Run run;
    run.sum = sum;
    run.cell = cell;
    run.index = index;
    return run;
}

/* Field by field, which takes no branch. */
DEVICE Run either(bool takes_a, Run a, Run b) {
    return run_of(takes_a ? a.sum : b.sum, takes_a ? a.cell : b.cell, takes_a ? a.index : b.index);
}

typedef struct {
    const Params *params;
    const Pool *pool;
    const Line *line;
    const Segment *segment;
    /* In local memory, in this order: */
    LOCAL u32 *disorder;
    LOCAL Sending *staged;
    LOCAL Run *first_runs;   /* one for each work-item */
    LOCAL Coord *last_cells; /* one for each work-item */
    LOCAL u32 *cells;        /* those of this work-item's line */
} Funnel;

/* ---- The segment's cells ---- */

DEVICE LOCAL u32 *cell_at(const Funnel *funnel, Coord cell) {
    return funnel->cells + (int)(cell * funnel->params->lanes.value) * CELL_WORDS;
}

DEVICE u32 word_of(Real sum, Coord index, int i) {
    const u64 field = i < FIELD_WORDS ? bits_of_real(sum) : (u64)index;
    return (u32)(field >> (i % FIELD_WORDS * 32));
}

DEVICE void clear_cells(const Funnel *funnel) {
    const Params *params = funnel->params;
    ROLLED
    for (Coord cell = funnel->line->block; cell < params->segment; cell += params->blocks.value) {
        UNROLL
        for (int i = 0; i < CELL_WORDS; i++)
            cell_at(funnel, cell)[i] = word_of(0, -1, i);
    }
}

/* Indices out of order can make two work-items put a run in one cell, which is then never read. */
DEVICE void put_run(const Funnel *funnel, Run run) {
    UNROLL
    for (int i = 0; i < CELL_WORDS; i++)
        put_contested(cell_at(funnel, run.cell) + i, word_of(run.sum, run.index, i));
}

DEVICE Sending sending_in(const Funnel *funnel, Coord cell) {
    u64 field[2];
    field[0] = field[1] = 0;
    UNROLL
    for (int i = 0; i < CELL_WORDS; i++)
        field[i / FIELD_WORDS] |= (u64)cell_at(funnel, cell)[i] << (i % FIELD_WORDS * 32);
    return sending_of(real_of_bits(field[0]), (Coord)field[1]);
}

/* ---- Its windows ---- */

DEVICE void stage_windows(const Funnel *funnel) {
    const Params *params = funnel->params;
    const int blocks = (int)params->blocks.value;
    ROLLED
    for (int window = funnel->line->block; window < params->staged; window += STRIP * blocks) {
        Sending loaded[STRIP];
        UNROLL
        for (int i = 0; i < STRIP; i++)
            loaded[i] = read_sending(funnel->line, funnel->segment, window + i * blocks);
        UNROLL
        for (int i = 0; i < STRIP; i++) {
            if (window + i * blocks < params->staged)
                funnel->staged[window + i * blocks] = loaded[i];
        }
    }
}

/* ---- Runs ---- */

typedef struct {
    Run first; /* these two may be the same */
    Run last;
    Coord in_disorder;
} Walk;

DEVICE bool disagree(Run a, Run b) {
    return NNP_WRITES_PARTS && a.index != b.index;
}

/* A block's first run may have begun in an earlier block, so it is not put here. */
DEVICE void walk_on(const Funnel *funnel, Walk *walk, Coord window, Sending sending) {
    Run next = run_of(sending.value, -1, sending.index);
    const bool sends =
        take_cell(funnel->params, funnel->pool, funnel->segment, window, &next.index, &next.cell);
    const bool goes_on = next.cell == walk->last.cell;
    if (sends && !goes_on && walk->last.cell != walk->first.cell)
        put_run(funnel, walk->last);
    next.sum = goes_on ? walk->last.sum + next.sum : next.sum;
    if (sends && (next.cell < walk->last.cell || (goes_on && disagree(walk->last, next))))
        walk->in_disorder = true;
    walk->last = either(sends, next, walk->last);
    walk->first = either((UnsignedCoord)walk->last.cell <= (UnsignedCoord)walk->first.cell,
                         walk->last, walk->first);
}

DEVICE Walk walk_block(const Funnel *funnel) {
    const Params *params = funnel->params;
    const Coord end = (funnel->line->block + 1) * params->block;
    Walk walk;
    walk.first = walk.last = run_of(0, -1, -1);
    walk.in_disorder = false;
    Coord window = end - params->block;
#if NNP_STAGED
    ROLLED
    for (; window < end; window++)
        walk_on(funnel, &walk, window, funnel->staged[window]);
#else
    ROLLED
    for (; window < end; window += STRIP) { /* a block is whole strips */
        Sending loaded[STRIP];
        UNROLL
        for (int i = 0; i < STRIP; i++)
            loaded[i] = read_sending(funnel->line, funnel->segment, window + i);
        UNROLL
        for (int i = 0; i < STRIP; i++)
            walk_on(funnel, &walk, window + i, loaded[i]);
    }
#endif
    return walk;
}

/* The last cell that an earlier block sent to, if that is near enough to matter, else -1. */
DEVICE Coord cell_before(const Funnel *funnel) {
    const Coord blocks = lesser(funnel->params->reach, funnel->line->block);
    Coord cell = -1;
    ROLLED
    for (int back = 1; back <= blocks && cell < 0; back++)
        cell = funnel->last_cells[local_id() - back * funnel->params->lanes.value];
    return cell;
}

/* Adds what later blocks have of the walk's last run. */
DEVICE void finish_last_run(const Funnel *funnel, Walk *walk) {
    const Params *params = funnel->params;
    const Coord blocks = lesser(params->reach, params->blocks.value - 1 - funnel->line->block);
    ROLLED
    for (int ahead = 1; ahead <= blocks; ahead++) {
        const Run next = funnel->first_runs[local_id() + ahead * params->lanes.value];
        if (next.cell > walk->last.cell)
            break;
        if (next.cell == walk->last.cell) {
            walk->in_disorder |= disagree(walk->last, next);
            walk->last.sum += next.sum;
        }
    }
    put_run(funnel, walk->last);
}

/* Fills the cells, or says that the indices are out of order. */
DEVICE void sum_runs(const Funnel *funnel) {
    Walk walk = walk_block(funnel);
    const bool one_run = walk.first.cell == walk.last.cell;
    funnel->first_runs[local_id()] = walk.first;
    funnel->last_cells[local_id()] = walk.last.cell;
    local_barrier();

    if (walk.last.cell >= 0) {
        const Coord before = cell_before(funnel);
        const bool first_is_mine = walk.first.cell != before;
        walk.in_disorder |= walk.first.cell < before;
        if (first_is_mine && !one_run)
            put_run(funnel, walk.first);
        if (first_is_mine || !one_run)
            finish_last_run(funnel, &walk);
    }
    if (walk.in_disorder)
        put_contested(funnel->disorder, 1);
    local_barrier();
}

/* What a cell gets, whatever order the indices have. */
DEVICE Sending gathered(const Funnel *funnel, Coord cell) {
    const Params *params = funnel->params;
    const Segment *segment = funnel->segment;
    const Coord past_start = cell - segment->start;
    LongSum sum = {empty_score(0), 0};
    ROLLED
    for (Coord window =
             divide_up(greater(past_start + 1 - params->axis.taps.value, 0), params->hop);
         window * params->hop.value <= past_start && window < segment->windows; window++) {
        Sending sending = read_sending(funnel->line, segment, window);
        Coord named;
        if (take_cell(params, funnel->pool, segment, window, &sending.index, &named) &&
            named == cell)
            add_term(&sum, score_of(sending.value, 0));
    }
    return sending_of(sum.total.value, 0);
}

DEVICE void write_cells(const Funnel *funnel, bool in_order) {
    const Params *params = funnel->params;
    ROLLED
    for (Coord cell = funnel->line->block; cell < funnel->segment->cells;
         cell += params->blocks.value)
        write_cell(funnel->pool, funnel->line, cell,
                   in_order ? sending_in(funnel, cell) : gathered(funnel, cell));
}

DEVICE void run_group(Params params, Buffers buffers, LOCAL u8 *local_memory) {
    const Pool pool = pool_along(&params);
    Line line = line_of(&params, &buffers);
    const Segment segment = segment_of(&params, &pool, &line);
    GLOBAL u32 *flag = (GLOBAL u32 *)buffers.at[SCRATCH];
    const bool given_up = NNP_READS_PARTS && !NNP_WRITES_PARTS && *flag;

    /* An even number of each keeps the next aligned. */
    const int work_items = (group_size() + 1) / 2 * 2;
    LOCAL Sending *staged = (LOCAL Sending *)(local_memory + STAGE_HEADER);
    LOCAL Run *first_runs = (LOCAL Run *)(staged + lines_in_group(&params) * params.pitch);
    LOCAL Coord *last_cells = (LOCAL Coord *)(first_runs + work_items);
    LOCAL u32 *words = (LOCAL u32 *)local_memory;
    const int cells = (int)((LOCAL u32 *)(last_cells + work_items) - words) +
                      interleaved(&params, &line, params.segment, 0) * CELL_WORDS;
    const Funnel funnel = {&params,    &pool,      &line,
                           &segment,   words,      staged + staged_start(&params, &line),
                           first_runs, last_cells, words + held_offset(cells)};
    if (NNP_STAGED)
        stage_windows(&funnel);
    clear_cells(&funnel);
    if (local_id() == 0)
        *funnel.disorder = 0;
    local_barrier();

    sum_runs(&funnel);
    if (!line.live || given_up)
        return;
    if (!*funnel.disorder)
        write_cells(&funnel, true);
    else if (!NNP_WRITES_PARTS)
        write_cells(&funnel, false);
    else if (local_id() == 0)
        raise_flag(flag);
}

#endif
