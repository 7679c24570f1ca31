/* Reduces windows that are long runs of memory, such as a global pool's with channels first.
 *
 * A window is first joined into PARTS scores, by its taps' numbers modulo PARTS, and those are
 * joined half with half. They are as many on every instruction set, so sums have one order. Once a
 * window is down to one vector, LANES windows are transposed and finished at once. */
#ifndef NNP_CPU_FOLD_H
#define NNP_CPU_FOLD_H

#include "scores.h"
#include "transpose.h"

enum { PART_VECTORS = NNP_WIDEST_VECTOR / VECTOR_BYTES, PARTS = PART_VECTORS * LANES };

typedef struct Folded {
    Reals values[LANES], positions[LANES];
    Real *results[LANES];
} Folded;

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

/* The parts' own sums have been mended, and they are few. */
NNP_INLINE Score joined_halves(nnp_join join, Score *parts, int count) {
    UNROLL_FULLY
    for (int half = count / 2; half > 0; half /= 2) {
        UNROLL_FULLY
        for (int i = 0; i < half; i++)
            parts[i] = joined_parts(is_sum(join) ? NNP_SUM : join, parts[i], parts[i + half]);
    }
    return parts[0];
}

/* A window's last PARTS taps overlap those before. `uncounted` has the lanes of the others. */
NNP_INLINE Score fold_window(nnp_join join, const Real *first, int64_t taps,
                             const Positions *uncounted, nnp_fetcher *fetcher) {
    const Taps whole = {.position_step = all_positions(PARTS),
                        .first = first,
                        .count = (taps - 1) / PARTS,
                        .pitch = PARTS,
                        .fresh = taps,
                        .fetcher = fetcher};
    Score parts[MOST_VECTORS] = {0};
    if (whole.count <= group_size(join))
        join_group(join, whole, 0, PART_VECTORS, LANES, parts);
    else
        join_taps(join, whole, PART_VECTORS, LANES, parts);
    nnp_tick(fetcher);
    UNROLL_FULLY
    for (int64_t v = 0; v < PART_VECTORS; v++) {
        const Reals last = load(first + taps - PARTS + v * LANES, LANES);
        parts[v] =
            joined(join, parts[v],
                   (Score){.value = is_sum(join) ? (Reals)((Positions)last & uncounted[v]) : last,
                           .position = all_positions(taps - PARTS)});
        parts[v].value = join == NNP_LONG_SUM ? value_of(join, parts[v]) : parts[v].value;
        parts[v].position += lane_numbers() + (Position)(v * LANES);
    }
    return joined_halves(join, parts, PART_VECTORS);
}

NNP_INLINE void finish_windows(nnp_join join, Folded *folded, int windows, int64_t positions_at) {
    Score parts[LANES];
    transpose(folded->values);
    if (has_positions(join))
        transpose(folded->positions);
    UNROLL_FULLY
    for (int lane = 0; lane < LANES; lane++)
        parts[lane] =
            (Score){.value = folded->values[lane], .position = (Positions)folded->positions[lane]};
    Score all = joined_halves(join, parts, LANES);
    all.value = value_of(is_sum(join) ? NNP_SUM : join, all);
    for (int w = 0; w < windows; w++) {
        const Position position = all.position[w];
        *folded->results[w] = all.value[w];
        if (has_positions(join))
            memcpy(folded->results[w] + positions_at, &position, sizeof position);
    }
}

/* One that a border cuts may be too short to fill the parts. */
NNP_INLINE Score fold_short_window(nnp_join join, const Real *first, int64_t taps) {
    Real padded[PARTS];
    for (int i = 0; i < PARTS; i++)
        padded[i] = i < taps ? first[i] : is_sum(join) ? 0 : (Real)-INFINITY;
    Score parts[PART_VECTORS];
    for (int64_t v = 0; v < PART_VECTORS; v++)
        parts[v] = (Score){.value = load(padded + v * LANES, LANES),
                           .position = lane_numbers() + (Position)(v * LANES)};
    return joined_halves(join, parts, PART_VECTORS);
}

NNP_INLINE void fold_lines(nnp_join join, const nnp_sweep *given) {
    if (join == NNP_LATER_ARGMAX) /* W comes first where there are positions */
        return;
    const nnp_sweep sweep = *given; /* a copy, which no store can change */
    Folded folded = {0};
    int windows = 0;
    nnp_fetcher fetcher = *sweep.fetcher;
    for (int64_t i = 0; i < sweep.stretch_count; i++) {
        const nnp_stretch s = sweep.stretches[i];
        Positions uncounted[PART_VECTORS];
        for (int64_t v = 0; v < PART_VECTORS; v++)
            uncounted[v] = (Positions)(lane_numbers() + (Position)(v * LANES) >=
                                       (Position)(-s.taps & (PARTS - 1)));
        for (int64_t line = 0, r = 0; line < sweep.lines;) {
            const Real *first =
                (const Real *)sweep.from + line * sweep.from_line + s.first + r * s.advance;
            const Score score = NNP_RARELY(s.taps <= PARTS)
                                    ? fold_short_window(join, first, s.taps)
                                    : fold_window(join, first, s.taps, uncounted, &fetcher);
            folded.values[windows] = score.value;
            if (has_positions(join))
                folded.positions[windows] =
                    (Reals)(score.position +
                            (Position)(s.position + r * s.advance * sweep.coordinate_position));
            folded.results[windows++] = (Real *)sweep.to + line * sweep.to_line +
                                        (s.result + r * s.result_step) * sweep.to_pitch;
            if (windows == LANES) {
                finish_windows(join, &folded, LANES, sweep.positions_at);
                windows = 0;
            }
            if (++r == s.results) {
                r = 0;
                line++;
            }
        }
    }
    *sweep.fetcher = fetcher;
    if (windows > 0)
        finish_windows(join, &folded, windows, sweep.positions_at);
}

FOR_EACH_JOIN(fold, fold_lines)

#endif
