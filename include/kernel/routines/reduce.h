/* The reduce: forward pooling over windows of any size, global, adaptive and fractional among
 * them.
 *
 * A work-item scans a window in strips of NNP_STRIP columns, or all at once if its taps are
 * compiled in. On its own, it takes a column of whole windows.
 *
 * With NNP_TEAM, the members of a team deal out one window's depths, rows and columns like
 * cards, and merge their scores in local memory. Where there are too few windows to fill the
 * device, several teams take a part each (NNP_WRITES_PARTS) and a second launch merges those
 * (NNP_READS_PARTS). The planner keeps each member's share short, so sums are blocked at every
 * level. */
#ifndef NNP_KERNEL_REDUCE_H
#define NNP_KERNEL_REDUCE_H

#include "kernel/tiled/patch.h"

/* Components are channels, or with NNP_VECTOR_ALONG_W neighbours in a row that end up as one
 * result. */
#define RESULT_COMPONENTS (NNP_VECTOR_ALONG_W ? 1 : NNP_COMPONENTS)

typedef struct {
    Score component[RESULT_COMPONENTS];
} Scores;

/* ---- A member's share ---- */

DEVICE Range share_of(const Layer *layer, const Task *task, int a, Coord window) {
    const int inner_log2 = (a < AXIS_W ? layer->members_log2[AXIS_W] : 0) +
                           (a < AXIS_H ? layer->members_log2[AXIS_H] : 0);
    const Coord members = NNP_TEAM && !is_unit_axis(a) ? (Coord)1 << layer->members_log2[a] : 1;
    const Coord width = a == AXIS_W && NNP_VECTOR_ALONG_W ? NNP_COMPONENTS : 1;
    Range share = window_inputs(&layer->pool.axis[a], window);
    share.first += (task->member >> inner_log2 & (members - 1)) * width * share.step;
    share.step *= members * width;
    return share;
}

/* NNP_STRIP columns of the share, all the way down. Their loads are in flight together. */
DEVICE Partial scan_strip(const Pool *pool, const Task *task, Range d, Range h, Range w,
                          Partial strip) {
    Coord column[NNP_STRIP];
    UNROLL
    for (int i = 0; i < NNP_STRIP; i++) {
        const Coord at = w.first + i * w.step;
        column[i] = at < w.end ? unchecked_term(&task->source, AXIS_W, at) : OUTSIDE;
    }
    ROLLED
    for (Coord depth = d.first; depth < d.end; depth += d.step) {
        ROLLED
        for (Coord row = h.first; row < h.end; row += h.step) {
            const Coord offset = unchecked_term(&task->source, AXIS_D, depth) +
                                 unchecked_term(&task->source, AXIS_H, row);
            const Coord position = depth * index_weight(pool, false, AXIS_D) +
                                   row * index_weight(pool, false, AXIS_H) + w.first;
            Bits bits[NNP_STRIP];
            UNROLL
            for (int i = 0; i < NNP_STRIP; i++)
                bits[i] = read_source_or_padding(pool, task, offset + column[i]);
            Partial across = partial_of(pool, bits[0], position);
            UNROLL
            for (int i = 1; i < NNP_STRIP; i++)
                across = join(across, partial_of(pool, bits[i], position + i * w.step));
            strip = join(strip, across);
        }
    }
    return strip;
}

/* A small window that is compiled in, and that no edge clips. All its loads are in flight. */
DEVICE Partial scan_whole(const Pool *pool, const Task *task, Range d, Range h, Range w) {
    Partial total = empty_partial(0);
    UNROLL
    for (int tap = 0; tap < NNP_TAPS_D * NNP_TAPS_H * NNP_TAPS_W; tap++) {
        Coord taps = tap;
        Coord at[AXES];
        set_coords(at, d.first, h.first, w.first);
        Coord offset = 0;
        Coord position = 0;
        UNROLL
        for (int a = AXES - 1; a >= 0; a--) {
            at[a] += take_digit(&taps, pool->axis[a].taps);
            offset += unchecked_term(&task->source, a, at[a]);
            position += at[a] * index_weight(pool, false, a);
        }
        const Partial input = partial_of(pool, read_bits(task, SOURCE, offset), position);
        total = tap == 0 ? input : join(total, input);
    }
    return total;
}

DEVICE Scores scores_of(Partial partial) {
    Scores scores;
    UNROLL
    for (int component = 0; component < NNP_COMPONENTS; component++) {
        const Score score = score_in(partial, component);
        if (component < RESULT_COMPONENTS)
            scores.component[component] = score;
        else
            scores.component[0] = merge_scores(scores.component[0], moved_by(score, component));
    }
    return scores;
}

DEVICE Coord first_position(const Pool *pool, const Coord window[AXES]) {
    Coord first[AXES];
    UNROLL
    for (int a = 0; a < AXES; a++)
        first[a] = window_inputs(&pool->axis[a], window[a]).first;
    return index_of(pool, false, window, first);
}

DEVICE Scores scan_share(const Layer *layer, const Task *task, const Coord window[AXES]) {
    const Range d = share_of(layer, task, AXIS_D, window[AXIS_D]);
    const Range h = share_of(layer, task, AXIS_H, window[AXIS_H]);
    Range w = share_of(layer, task, AXIS_W, window[AXIS_W]);
    if (NNP_TAPS_W > 0)
        return scores_of(scan_whole(&layer->pool, task, d, h, w));
    const Partial empty = empty_partial(first_position(&layer->pool, window));
    if (NNP_ONE_STRIP)
        return scores_of(scan_strip(&layer->pool, task, d, h, w, empty));
    Partial total = empty;
    ROLLED
    for (; task->live && w.first < w.end; w.first += NNP_STRIP * w.step)
        total = merge(total, scan_strip(&layer->pool, task, d, h, w, empty));
    return scores_of(total);
}

/* ---- Parts, in scratch memory as [raster][window][part][channel] ---- */

DEVICE GLOBAL Score *part_at(const Layer *layer, const Task *task, Coord part) {
    const i64 window = (i64)task->raster * raster_pixels(&layer->pool, RESULT) +
                       offset_of(&task->result, task->first);
    return (GLOBAL Score *)task->scratch +
           ((window << layer->parts_log2) + part) * layer->channels + task->channel;
}

DEVICE Scores scan_parts(const Layer *layer, const Task *task) {
    Scores total;
    UNROLL
    for (int component = 0; component < RESULT_COMPONENTS; component++)
        total.component[component] = empty_score(first_position(&layer->pool, task->first));
    const Coord parts = task->live ? (Coord)1 << layer->parts_log2 : 0;
    for (Coord part = task->member; part < parts; part += (Coord)1 << layer->team_log2) {
        UNROLL
        for (int component = 0; component < RESULT_COMPONENTS; component++)
            total.component[component] =
                merge_scores(total.component[component], part_at(layer, task, part)[component]);
    }
    return total;
}

/* ---- The team ---- */

/* Halves the team until its first member has all the scores. */
DEVICE Scores merge_team(const Layer *layer, const Task *task, int member, Scores mine) {
    LOCAL Score *exchange =
        (LOCAL Score *)(task->local_memory + task->exchange_offset) + local_id();
    for (int staying = (1 << layer->team_log2) / 2; staying > 0; staying /= 2) {
        if (member >= staying && member < 2 * staying) {
            UNROLL
            for (int component = 0; component < RESULT_COMPONENTS; component++)
                exchange[component * group_size()] = mine.component[component];
        }
        local_barrier(); /* the only one: each work-item's place is written once */
        if (member < staying) {
            UNROLL
            for (int component = 0; component < RESULT_COMPONENTS; component++)
                mine.component[component] = merge_scores(
                    mine.component[component],
                    exchange[component * group_size() + staying * task->member_stride]);
        }
    }
    return mine;
}

/* ---- The task ---- */

DEVICE void write_window(const Pool *pool, const Task *task, const Coord window[AXES],
                         Scores scores) {
    Real value[RESULT_COMPONENTS];
    Coord index[RESULT_COMPONENTS];
    UNROLL
    for (Turn component = 0; component < RESULT_COMPONENTS; component++) {
        value[component] = pooled_value(pool, window, scores.component[component]);
        index[component] = pooled_index(pool, scores.component[component]);
        if (WINDOW_INDICES)
            index[component] = window_index_of(pool, window, index[component]);
    }
    const Coord offset = offset_of(&task->result, window);
    if (!NNP_INDICES_ONLY)
        write_bits(task, offset, bits_of(value, RESULT_COMPONENTS), RESULT_COMPONENTS);
    if (WRITES_INDICES)
        write_indices(task, offset, index, RESULT_COMPONENTS);
}

#if NNP_TEAM

DEVICE void run_task(const Layer *layer, const Task *task) {
    const int member = (int)(task->member & ((1 << layer->team_log2) - 1));
    const Scores mine =
        NNP_READS_PARTS ? scan_parts(layer, task) : scan_share(layer, task, task->first);
    const Scores scores = merge_team(layer, task, member, mine);
    if (!task->live || member != 0)
        return;
    if (NNP_WRITES_PARTS) {
        UNROLL
        for (int component = 0; component < RESULT_COMPONENTS; component++)
            part_at(layer, task, task->member >> layer->team_log2)[component] =
                scores.component[component];
    } else {
        write_window(&layer->pool, task, task->first, scores);
    }
}

#else

DEVICE void run_task(const Layer *layer, const Task *task) {
    Coord window[AXES];
    set_coords(window, task->first[AXIS_D], task->first[AXIS_H], task->first[AXIS_W]);
    ROLLED
    for (; window[AXIS_H] < patch_end(layer, task, AXIS_H); window[AXIS_H]++)
        write_window(&layer->pool, task, window, scan_share(layer, task, window));
}

#endif
#endif
