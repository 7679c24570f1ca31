/* Reduces an axis whose windows overlap widely, by the method of van Herk, Gil and Werman.
 *
 * The axis is cut into blocks as long as a window, so a window holds the start of one block: its
 * pivot. The taps before that are its head, and the others its tail. Windows with the same pivot
 * share a stack of their heads, scanned backwards, and one tail that grows. Nothing is subtracted,
 * and blocks count from the axis's start, so no result depends on where a tile begins. */
#ifndef NNP_CPU_SCAN_H
#define NNP_CPU_SCAN_H

#include "scores.h"

enum { SCAN_VECTORS = 2 };

/* Positions count from the pivot. */
typedef struct Scan {
    Score tail[SCAN_VECTORS];
    Real *stack;
    Ending ending;
    int64_t tap_pitch, tap_position, positions_at;
    const Real *pivot;
    int64_t heads, tail_taps;
    nnp_fetcher fetcher;
} Scan;

NNP_INLINE Score tap_of(nnp_join join, const Scan *s, int64_t tap, int64_t v, int count) {
    return load_score(join, s->pivot + tap * s->tap_pitch + v * LANES, s->positions_at,
                      all_positions(tap * s->tap_position), count);
}

/* A head's position is the vector after its value. */
NNP_INLINE Real *stacked(nnp_join join, const Scan *s, int64_t taps, int64_t v, int vectors) {
    return s->stack + ((taps - 1) * vectors + v) * (has_positions(join) ? 2 * LANES : LANES);
}

NNP_INLINE void stack_heads(nnp_join join, Scan *s, int vectors, int count) {
    Score heads[SCAN_VECTORS] = {0};
    for (int64_t taps = 1; taps <= s->heads; taps++) {
        UNROLL_FULLY
        for (int v = 0; v < vectors; v++) {
            const Score tap = tap_of(join, s, -taps, v, count);
            heads[v] = taps == 1      ? tap
                       : is_sum(join) ? joined(join, heads[v], tap)
                                      : joined(join, tap, heads[v]);
            store_score(join, stacked(join, s, taps, v, vectors), LANES, heads[v], (Ending){0},
                        LANES);
        }
    }
}

NNP_INLINE void grow_tail(nnp_join join, Scan *s, int64_t taps, int vectors, int count) {
    for (; s->tail_taps < taps; s->tail_taps++) {
        nnp_tick(&s->fetcher);
        UNROLL_FULLY
        for (int v = 0; v < vectors; v++) {
            const Score tap = tap_of(join, s, s->tail_taps, v, count);
            s->tail[v] = s->tail_taps == 0 ? tap : joined(join, s->tail[v], tap);
        }
    }
}

NNP_INLINE Score with_tail(nnp_join join, const Scan *s, int v, Score head) {
    return is_sum(join) ? joined(join, s->tail[v], head) : joined(join, head, s->tail[v]);
}

NNP_INLINE Score window_score(nnp_join join, const Scan *s, int64_t head, int v, int vectors) {
    if (head == 0)
        return s->tail_taps ? s->tail[v] : (Score){0};
    const Score before =
        load_score(has_positions(join) ? NNP_LATER_ARGMAX : join,
                   stacked(join, s, head, v, vectors), LANES, (Positions){0}, LANES);
    return s->tail_taps == 0 ? before : with_tail(join, s, v, before);
}

/* Makes up to `results` more, each of which has `passed` more taps in the tail and so many fewer
 * in its head. It stops short of one without a head, and returns how many it made. */
NNP_INLINE int64_t slide_on(nnp_join join, Scan *s, Real *to, int64_t to_step, int64_t results,
                            int64_t head, int64_t passed, Positions position,
                            Positions position_step, int vectors, int count) {
    const nnp_join of_heads = has_positions(join) ? NNP_LATER_ARGMAX : join;
    int64_t made = 0;
    for (; made < results && head > passed; made++) {
        head -= passed;
        to += to_step;
        position += position_step;
        int64_t added = 0;
        do {
            nnp_tick(&s->fetcher);
            UNROLL_FULLY
            for (int v = 0; v < vectors; v++)
                s->tail[v] = joined(join, s->tail[v], tap_of(join, s, s->tail_taps, v, count));
            s->tail_taps++;
        } while (++added < passed);
        UNROLL_FULLY
        for (int v = 0; v < vectors; v++) {
            Score score = with_tail(join, s, v,
                                    load_score(of_heads, stacked(join, s, head, v, vectors), LANES,
                                               (Positions){0}, LANES));
            score.position += position;
            store_score(join, to + (int64_t)v * LANES, s->positions_at, score, s->ending, count);
        }
    }
    return made;
}

/* One line, for a few vectors of its width. */
NNP_INLINE void scan_column(nnp_join join, const nnp_sweep *given, const Real *from, Real *to,
                            int vectors, int count) {
    const nnp_sweep sweep = *given; /* a copy, which no store can change */
    Scan s = {.stack = sweep.stack,
              .ending = ending_of(&sweep),
              .tap_pitch = sweep.tap_step * sweep.from_pitch,
              .tap_position = sweep.tap_position,
              .positions_at = sweep.positions_at,
              .fetcher = *sweep.fetcher};
    for (int64_t i = 0; i < sweep.stretch_count; i++) {
        const nnp_stretch stretch = sweep.stretches[i];
        const int64_t taps_passed =
            sweep.tap_step == 1 ? stretch.advance : stretch.advance / sweep.tap_step;
        int64_t to_block = stretch.head;
        for (int64_t r = 0; r < stretch.results; r++) {
            const int64_t head = lesser(to_block, stretch.taps);
            const Real *pivot = from + (stretch.first + r * stretch.advance) * sweep.from_pitch +
                                head * s.tap_pitch;
            if (pivot != s.pivot || head > s.heads || stretch.taps - head < s.tail_taps) {
                s.pivot = pivot;
                s.heads = head;
                s.tail_taps = 0;
                stack_heads(join, &s, vectors, count);
            }
            grow_tail(join, &s, stretch.taps - head, vectors, count);
            Real *result = to + (stretch.result + r * stretch.result_step) * sweep.to_pitch;
            const Positions position =
                all_positions(stretch.position + head * s.tap_position +
                              r * stretch.advance * sweep.coordinate_position);
            UNROLL_FULLY
            for (int v = 0; v < vectors; v++) {
                Score score = window_score(join, &s, head, v, vectors);
                score.position += position;
                store_score(join, result + (int64_t)v * LANES, s.positions_at, score, s.ending,
                            count);
            }
            if (s.tail_taps > 0 && taps_passed > 0 && r + 1 < stretch.results) {
                const int64_t made =
                    slide_on(join, &s, result, stretch.result_step * sweep.to_pitch,
                             stretch.results - r - 1, head, taps_passed, position,
                             all_positions(stretch.advance * sweep.coordinate_position -
                                           taps_passed * s.tap_position),
                             vectors, count);
                r += made;
                to_block -= made * taps_passed;
            }
            to_block += to_block < taps_passed ? sweep.block - taps_passed : -taps_passed;
        }
    }
    *sweep.fetcher = s.fetcher;
}

NNP_INLINE void scan_lines(nnp_join join, const nnp_sweep *sweep) {
    const int64_t width = sweep->width, chunk = (int64_t)SCAN_VECTORS * LANES;
    for (int64_t line = 0; line < sweep->lines; line++) {
        const Real *from = (const Real *)sweep->from + line * sweep->from_line;
        Real *to = (Real *)sweep->to + line * sweep->to_line;
        for (int64_t across = 0; across < width; across += chunk) {
            const int64_t left = width - across;
            if (left > LANES && width >= chunk) { /* the last chunk overlaps the one before */
                const int64_t at = lesser(across, width - chunk);
                scan_column(join, sweep, from + at, to + at, SCAN_VECTORS, LANES);
                continue;
            }
            for (int64_t at = across; at < width; at += LANES)
                scan_column(join, sweep, from + at, to + at, 1, (int)lesser(width - at, LANES));
        }
    }
}

FOR_EACH_JOIN(scan, scan_lines)

#endif
