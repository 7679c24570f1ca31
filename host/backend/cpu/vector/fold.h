/* Reduces windows that are long runs of memory, such as a global pool's with channels first.
 *
 * A window is first joined into PARTS scores, by its taps' numbers modulo PARTS. That is as many on
 * every instruction set, so sums have one order. The parts of LANES windows are then transposed,
 * and joined for all those windows at once. */
#ifndef NNP_CPU_FOLD_H
#define NNP_CPU_FOLD_H

#include "scores.h"
#include "transpose.h"

enum { PART_VECTORS = NNP_WIDEST_VECTOR / VECTOR_BYTES, PARTS = PART_VECTORS * LANES };

typedef struct Folded {
    Reals values[PART_VECTORS][LANES], positions[PART_VECTORS][LANES];
    Real *results[LANES];
    int windows;
} Folded;

NNP_INLINE void fold_window(nnp_join join, const Real *first, int64_t taps, int64_t position,
                            nnp_fetcher *fetcher, Folded *folded) {
    const Reals nothing = all_reals(is_sum(join) ? (Real)-0.0 : (Real)-INFINITY);
    const int64_t whole = taps / PARTS * PARTS;
    Score parts[MOST_VECTORS] = {
        {.value = nothing}, {.value = nothing}, {.value = nothing}, {.value = nothing}};
    nnp_tick(fetcher);
    nnp_tick(fetcher);
    if (whole > 0)
        join_taps(join,
                  (Taps){.position_step = all_positions(PARTS),
                         .first = first,
                         .count = whole / PARTS,
                         .pitch = PARTS,
                         .fetcher = fetcher},
                  PART_VECTORS, LANES, parts);
    NNP_UNROLL
    for (int64_t v = 0; v < PART_VECTORS; v++) {
        const int64_t left = lesser(taps - whole - v * LANES, LANES);
        Score part = parts[v];
        if (left > 0) {
            const Reals rest = where((Positions)(lane_numbers() < (Position)left),
                                     load(first + whole + v * LANES, (int)left), nothing);
            part = joined(join, part, (Score){.value = rest, .position = all_positions(whole)});
        }
        folded->values[v][folded->windows] = value_of(join, part);
        if (has_positions(join))
            folded->positions[v][folded->windows] =
                (Reals)(part.position + lane_numbers() + (Position)(position + v * LANES));
    }
}

/* Parts interleave, so only their positions tell which of two equal values is the earlier. */
NNP_INLINE Score joined_parts(nnp_join join, Score a, Score b) {
    if (!has_positions(join))
        return joined(join, a, b);
    const Positions earlier = (Positions)(b.position < a.position);
    const Positions wins = (Positions)(b.value > a.value) |
                           ((Positions)(b.value == a.value) & earlier) |
                           (are_nan(b.value) & ~(are_nan(a.value) & earlier));
    return (Score){.value = where(wins, b.value, a.value),
                   .position = (Positions)where(wins, (Reals)b.position, (Reals)a.position)};
}

NNP_INLINE void finish_windows(nnp_join join, Folded *folded, int64_t positions_at) {
    Score all = {0};
    for (int v = 0; v < PART_VECTORS; v++) {
        transpose(folded->values[v]);
        if (has_positions(join))
            transpose(folded->positions[v]);
        for (int lane = 0; lane < LANES; lane++) {
            const Score part = {.value = folded->values[v][lane],
                                .position = (Positions)folded->positions[v][lane]};
            all = v == 0 && lane == 0 ? part : joined_parts(join, all, part);
        }
    }
    all.value = value_of(join, all);
    for (int w = 0; w < folded->windows; w++) {
        const Position position = all.position[w];
        *folded->results[w] = all.value[w];
        if (has_positions(join))
            memcpy(folded->results[w] + positions_at, &position, sizeof position);
    }
    folded->windows = 0;
}

NNP_INLINE void fold_lines(nnp_join join, const nnp_sweep *sweep) {
    if (join == NNP_LATER_ARGMAX) /* W comes first where there are positions */
        return;
    Folded folded = {0};
    nnp_fetcher fetcher = *sweep->fetcher;
    for (int64_t line = 0; line < sweep->lines; line++) {
        const Real *from = (const Real *)sweep->from + line * sweep->from_line;
        Real *to = (Real *)sweep->to + line * sweep->to_line;
        for (int64_t i = 0; i < sweep->stretch_count; i++) {
            const nnp_stretch s = sweep->stretches[i];
            for (int64_t r = 0; r < s.results; r++) {
                fold_window(join, from + s.first + r * s.advance, s.taps,
                            s.position + r * s.advance * sweep->coordinate_position, &fetcher,
                            &folded);
                folded.results[folded.windows++] =
                    to + (s.result + r * s.result_step) * sweep->to_pitch;
                if (folded.windows == LANES)
                    finish_windows(join, &folded, sweep->positions_at);
            }
        }
    }
    *sweep->fetcher = fetcher;
    if (folded.windows > 0)
        finish_windows(join, &folded, sweep->positions_at);
}

FOR_EACH_JOIN(fold, fold_lines)

#endif
