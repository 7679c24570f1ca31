/* Reduces short rows at stride 1 as one long strand, where they keep their length and follow each
 * other in memory. A vector may then hold the end of one row and the start of the next, and a mask
 * for each tap drops what would come from a neighbouring row. */
#ifndef NNP_CPU_STRAND_H
#define NNP_CPU_STRAND_H

#include "scores.h"

/* A turn of the main loop makes a cache line of results. */
enum { TURN_LANES = NNP_CACHE_LINE / LANE_BYTES, COLUMNS = NNP_LONGEST_STRAND_ROW + TURN_LANES };

/* By a row's element. Each goes on for a turn past the row's end. */
typedef struct Columns {
    Position absent[NNP_GROUP_TAPS][COLUMNS];
    Position first_present[COLUMNS]; /* its position, from the window's */
    Position window[COLUMNS];        /* the position of its first tap */
} Columns;

/* In elements. */
typedef struct Strand {
    const Real *from;
    Real *to;
    int64_t length, row;
    int64_t taps, pitch;
    int64_t lead, reach; /* from a result back to its first tap, and from that to its last */
    int64_t positions_at, tap_position;
    Ending ending;
} Strand;

static void mark_absent_taps(const Strand *s, Columns *columns) {
    const int64_t end = s->row + TURN_LANES;
    for (int64_t t = 0; t < s->taps; t++) {
        const int64_t offset = t * s->pitch - s->lead, count = offset < 0 ? -offset : offset;
        memset(columns->absent[t], 0, (size_t)end * LANE_BYTES);
        for (int64_t at = offset < 0 ? 0 : s->row - count; at < end; at += s->row)
            memset(columns->absent[t] + at, -1, (size_t)lesser(count, end - at) * LANE_BYTES);
    }
}

NNP_INLINE void place_windows(const Strand *s, const nnp_sweep *sweep, Columns *columns) {
    const nnp_stretch *uncut = sweep->stretches;
    for (int64_t i = 0, pixel = 0; i < s->row; pixel++) {
        int64_t tap = 0;
        while (columns->absent[tap][i])
            tap++;
        for (int64_t channel = 0; channel < sweep->width; channel++, i++) {
            columns->first_present[i] = (Position)(tap * s->tap_position);
            columns->window[i] =
                (Position)(uncut->position + (pixel - uncut->result) * sweep->coordinate_position);
        }
    }
    for (int64_t i = 0; i < TURN_LANES; i++) {
        columns->first_present[s->row + i] = columns->first_present[i];
        columns->window[s->row + i] = columns->window[i];
    }
}

/* An absent tap has a value that changes no sum and beats nothing. */
NNP_INLINE Reals present_or_nothing(nnp_join join, const Position *absent, Reals value) {
#if !HAS_RANKS
    if (!is_sum(join))
        return where(load_integers(absent), all_reals(-INFINITY), value);
#endif
    (void)join;
    return (Reals)(~load_integers(absent) & (Positions)value);
}

/* `centred` is the number of taps as a constant, if the middle one is the result's own. Else 0. */
NNP_INLINE void make_strand_vector(nnp_join join, int centred, const Strand *s,
                                   const Columns *columns, int64_t column, const Real *first,
                                   Real *to) {
    Score score = {.value =
                       present_or_nothing(join, columns->absent[0] + column, load(first, LANES))};
    if (has_positions(join))
        score.position = load_integers(columns->first_present + column);
    for (int64_t t = 1; t < (centred ? centred : s->taps); t++) {
        Score tap = {.value = load(first + t * s->pitch, LANES),
                     .position = all_positions(t * s->tap_position)};
        if (t != centred / 2)
            tap.value = present_or_nothing(join, columns->absent[t] + column, tap.value);
        score = joined(join, score, tap);
    }
    if (has_positions(join))
        score.position += load_integers(columns->window + column);
    store_score(join, to, s->positions_at, score, s->ending, LANES);
}

/* Near the strand's ends the absent taps lie outside it, so these vectors read a copy. */
NNP_INLINE void make_strand_end(nnp_join join, const Strand *s, const Columns *columns, int64_t at,
                                int64_t end) {
    Real copy[COLUMNS];
    for (; at < end; at += LANES) {
        const int64_t result = lesser(at, s->length - LANES), first = result - s->lead;
        const int64_t count = s->reach + LANES, skipped = lesser(greater(-first, 0), count);
        memset(copy, 0, (size_t)count * LANE_BYTES);
        memcpy(copy + skipped, s->from + first + skipped,
               (size_t)(lesser(count, s->length - first) - skipped) * LANE_BYTES);
        make_strand_vector(join, 0, s, columns, result % s->row, copy, s->to + result);
    }
}

/* Returns where it stopped. */
NNP_INLINE int64_t make_strand_middle(nnp_join join, int centred, Strand s, const Columns *columns,
                                      int64_t at, nnp_fetcher *given) {
    const int64_t last = s.length - TURN_LANES - (s.reach - s.lead), step = TURN_LANES % s.row;
    nnp_fetcher fetcher = *given;
    for (int64_t column = at % s.row; at <= last; at += TURN_LANES) {
        nnp_tick(&fetcher);
        UNROLL_FULLY
        for (int64_t i = 0; i < TURN_LANES; i += LANES)
            make_strand_vector(join, centred, &s, columns, column + i, s.from + at + i - s.lead,
                               s.to + at + i);
        column += column + step < s.row ? step : step - s.row;
    }
    *given = fetcher;
    return at;
}

NNP_INLINE void reduce_strand(nnp_join join, const nnp_sweep *sweep) {
    if (join == NNP_LONG_SUM || join == NNP_LATER_ARGMAX)
        return;
    const nnp_stretch *uncut = sweep->stretches;
    const int64_t pitch = sweep->tap_step * sweep->width;
    const Strand s = {.from = sweep->from,
                      .to = sweep->to,
                      .length = sweep->lines * sweep->to_line,
                      .row = sweep->to_line,
                      .taps = uncut->taps,
                      .pitch = pitch,
                      .lead = (uncut->result - uncut->first) * sweep->width,
                      .reach = (uncut->taps - 1) * pitch,
                      .positions_at = sweep->positions_at,
                      .tap_position = sweep->tap_position,
                      .ending = ending_of(sweep)};
    Columns columns;
    mark_absent_taps(&s, &columns);
    if (has_positions(join))
        place_windows(&s, sweep, &columns);
    const int64_t begin = lesser(round_up(s.lead, LANES), s.length);
    make_strand_end(join, &s, &columns, 0, begin);
    const int64_t centred = 2 * s.lead == s.reach ? s.taps : 0;
    const int64_t end =
        centred == 3   ? make_strand_middle(join, 3, s, &columns, begin, sweep->fetcher)
        : centred == 5 ? make_strand_middle(join, 5, s, &columns, begin, sweep->fetcher)
                       : make_strand_middle(join, 0, s, &columns, begin, sweep->fetcher);
    make_strand_end(join, &s, &columns, end, s.length);
}

FOR_EACH_JOIN(strand, reduce_strand)

#endif
