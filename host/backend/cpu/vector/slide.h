/* Reduces an axis by joining each result's taps. Lanes run across the width, and where one result's
 * taps follow the last one's in memory, across the results too. */
#ifndef NNP_CPU_SLIDE_H
#define NNP_CPU_SLIDE_H

#include "scores.h"

/* A stretch in all lines, with its steps in elements. */
typedef struct Strip {
    Taps taps;
    Real *to;
    Ending ending;
    int64_t lines, to_line, from_line;
    int64_t results, to_step, from_step;
    int64_t width;
    int64_t position, position_step; /* of a result's first tap */
    int64_t lane_position;           /* what each step across the width adds to that */
} Strip;

NNP_INLINE Strip strip_of(const nnp_sweep *sweep, const nnp_stretch *stretch,
                          nnp_fetcher *fetcher) {
    Strip s = {.to = (Real *)sweep->to + stretch->result * sweep->to_pitch,
               .taps = {.position_step = all_positions(sweep->tap_position),
                        .first = (const Real *)sweep->from + stretch->first * sweep->from_pitch,
                        .count = stretch->taps,
                        .pitch = sweep->tap_step * sweep->from_pitch,
                        .positions_at = sweep->positions_at,
                        .fresh = sweep->fresh_taps,
                        .fetcher = fetcher},
               .ending = ending_of(sweep),
               .lines = sweep->lines,
               .to_line = sweep->to_line,
               .from_line = sweep->from_line,
               .results = stretch->results,
               .to_step = stretch->result_step * sweep->to_pitch,
               .from_step = stretch->advance * sweep->from_pitch,
               .width = sweep->width,
               .position = stretch->position,
               .position_step = stretch->advance * sweep->coordinate_position};
    if (s.to_step == s.width && s.from_step == s.width && (s.position_step == 0 || s.width == 1)) {
        s.lane_position = s.position_step;
        s.width *= s.results;
        s.results = 1;
    }
    return s;
}

/* Of the first taps of the vector that begins so far across the width. */
NNP_INLINE Positions first_positions(const Strip *s, int64_t position, int64_t across) {
    return all_positions(position + across * s->lane_position) +
           lane_numbers() * (Position)s->lane_position;
}

NNP_INLINE void put_result(nnp_join join, const Strip *s, Real *to, Positions first, Score score,
                           int count) {
    score.position += first;
    store_score(join, to, s->taps.positions_at, score, s->ending, count);
}

NNP_INLINE void slide_vectors(nnp_join join, const Strip *s, Taps taps, Real *to, int64_t position,
                              int64_t across, int vectors, int count) {
    Score scores[MOST_VECTORS] = {0};
    taps.first += across;
    join_taps(join, taps, vectors, count, scores);
    const Positions first = first_positions(s, position, across);
    UNROLL_FULLY
    for (int64_t v = 0; v < vectors; v++)
        put_result(join, s, to + across + v * LANES,
                   first + (Position)(v * LANES * s->lane_position), scores[v], count);
}

/* With many taps, a few vectors at a time would jump about in memory. This takes each group of taps
 * across much of the width before the next. */
NNP_INLINE void slide_by_groups(nnp_join join, const Strip *s, Taps taps, Real *to,
                                int64_t position) {
    enum { AT_ONCE = 4096 / VECTOR_BYTES };
    Score scores[AT_ONCE];
    const Real *first = taps.first;
    for (int64_t done = 0; done < s->width; done += (int64_t)AT_ONCE * LANES) {
        const int64_t vectors = lesser(ceil_div(s->width - done, LANES), AT_ONCE);
        for (int64_t tap = 0; tap < taps.count; tap += group_size(join)) {
            for (int64_t v = 0; v < vectors; v++) {
                const int64_t across = lesser(done + v * LANES, s->width - LANES);
                taps.first = first + across;
                join_group(join, taps, tap, 1, LANES, &scores[v]);
                if (tap + group_size(join) >= taps.count)
                    put_result(join, s, to + across, first_positions(s, position, across),
                               scores[v], LANES);
            }
        }
    }
}

typedef enum Breadth { UNDER_A_VECTOR, ONE_VECTOR, MANY_VECTORS } Breadth;

enum { ONE_GROUP = -1 };

/* `known_taps` is their number as a constant, or ONE_GROUP if they fit in one, or else 0. */
NNP_INLINE void slide_results(nnp_join join, int known_taps, Breadth breadth, const Strip *s) {
    Taps taps = s->taps;
    if (known_taps)
        taps.count = known_taps == ONE_GROUP ? lesser(taps.count, NNP_GROUP_TAPS) : known_taps;
    for (int64_t line = 0; line < s->lines; line++) {
        for (int64_t r = 0; r < s->results; r++) {
            taps.first = s->taps.first + line * s->from_line + r * s->from_step;
            Real *to = s->to + line * s->to_line + r * s->to_step;
            const int64_t position = s->position + r * s->position_step;
            if (breadth != MANY_VECTORS) {
                const int count = breadth == ONE_VECTOR ? LANES : (int)s->width % LANES;
                slide_vectors(join, s, taps, to, position, 0, 1, count);
                continue;
            }
            const int64_t chunk = (int64_t)MOST_VECTORS * LANES;
            if (!known_taps && taps.count > (int64_t)2 * NNP_GROUP_TAPS && s->width > chunk) {
                slide_by_groups(join, s, taps, to, position);
                continue;
            }
            int64_t across = 0;
            for (; across + chunk <= s->width; across += chunk)
                slide_vectors(join, s, taps, to, position, across, MOST_VECTORS, LANES);
            for (; across + LANES <= s->width; across += LANES)
                slide_vectors(join, s, taps, to, position, across, 1, LANES);
            if (across < s->width) /* the last vector overlaps the one before */
                slide_vectors(join, s, taps, to, position, s->width - LANES, 1, LANES);
        }
    }
}

NNP_INLINE void slide_whole_vectors(nnp_join join, int known_taps, const Strip *s) {
    if (s->width == LANES)
        slide_results(join, known_taps, ONE_VECTOR, s);
    else
        slide_results(join, known_taps, MANY_VECTORS, s);
}

/* The borders of rows without channels. They are too little work for a loop over groups of taps, or
 * to move the fetcher on. */
NNP_INLINE void slide_one_lane(nnp_join join, int known_taps, const Strip *s) {
    const int64_t taps = known_taps ? known_taps : s->taps.count;
    const Real *first = s->taps.first;
    Real *to = s->to;
    for (int64_t line = 0; line < s->lines; line++, first += s->from_line, to += s->to_line) {
        Positions position = {0};
        Score score = load_score(join, first, s->taps.positions_at, position, 1);
        for (int64_t t = 1; t < taps; t++) {
            position += s->taps.position_step;
            score = joined(
                join, score,
                load_score(join, first + t * s->taps.pitch, s->taps.positions_at, position, 1));
        }
        put_result(join, s, to, all_positions(s->position), score, 1);
    }
}

/* Rows without channels at stride 2, with lanes across the results. */
NNP_INLINE void slide_by_twos(nnp_join join, int known_taps, Strip s) {
    const int64_t taps = known_taps ? known_taps : s.taps.count;
    s.lane_position = s.position_step;
    for (int64_t line = 0; line < s.lines; line++) {
        for (int64_t next = 0; next < s.results; next += LANES) {
            const int64_t across = lesser(next, s.results - LANES);
            const Real *first = s.taps.first + line * s.from_line + 2 * across;
            Score tap = {.value = load_every_other(first)}, score = tap;
            for (int64_t t = 1; t < taps; t++) {
                tap.value = load_every_other(first + t * s.taps.pitch);
                tap.position += s.taps.position_step;
                score = joined(join, score, tap);
            }
            for (int read = 0; read < 2 * VECTOR_BYTES; read += NNP_CACHE_LINE)
                nnp_tick(s.taps.fetcher);
            put_result(join, &s, s.to + line * s.to_line + across,
                       first_positions(&s, s.position, across), score, LANES);
        }
    }
}

NNP_INLINE bool runs_along_rows(nnp_join join, const Strip *s) {
    const bool by_twos =
        s->to_step == 1 && s->from_step == 2 && s->results >= LANES && join != NNP_LATER_ARGMAX;
    return s->width == 1 && (s->results == 1 || by_twos) && s->taps.count <= NNP_GROUP_TAPS &&
           join != NNP_LONG_SUM;
}

NNP_INLINE void slide_along_rows(nnp_join join, int known_taps, const Strip *s) {
    if (s->results == 1)
        slide_one_lane(join, known_taps, s);
    else
        slide_by_twos(join, known_taps, *s);
}

NNP_INLINE void fill(Real *to, int64_t count, Reals values) {
    if (count < LANES) {
        store(to, values, (int)count);
        return;
    }
    for (int64_t i = 0; i < count - LANES; i += LANES)
        store(to + i, values, LANES);
    store(to + count - LANES, values, LANES);
}

/* A backward pass has elements that lie in no window. */
NNP_INLINE void clear_results(const Strip *s) {
    const bool adjacent = s->to_step == s->width;
    for (int64_t line = 0; line < s->lines; line++) {
        for (int64_t r = 0; r < (adjacent ? 1 : s->results); r++)
            fill(s->to + line * s->to_line + r * s->to_step,
                 adjacent ? s->results * s->width : s->width, (Reals){0});
    }
}

/* And it has neighbours that lie in the same windows. */
NNP_INLINE void repeat_sum(nnp_join join, const Strip *s) {
    for (int64_t line = 0; line < s->lines; line++) {
        Taps taps = s->taps;
        taps.first += line * s->from_line;
        Score sum[MOST_VECTORS] = {0};
        join_taps(join, taps, 1, 1, sum);
        fill(s->to + line * s->to_line, s->results, all_reals(result_of(join, *sum, s->ending)[0]));
    }
}

NNP_INLINE void slide_stretches(nnp_join join, const nnp_sweep *sweep) {
    nnp_fetcher fetcher = *sweep->fetcher;
    for (int64_t i = 0; i < sweep->stretch_count; i++) {
        const Strip s = strip_of(sweep, &sweep->stretches[i], &fetcher);
        const int64_t known_taps = join == NNP_LONG_SUM ? 0 : s.taps.count;
        if (is_sum(join) && s.taps.count == 0)
            clear_results(&s);
        else if (is_sum(join) && s.width == 1 && s.to_step == 1 && s.from_step == 0)
            repeat_sum(join, &s);
        else if (runs_along_rows(join, &s) && known_taps == 2)
            slide_along_rows(join, 2, &s);
        else if (runs_along_rows(join, &s) && known_taps == 3)
            slide_along_rows(join, 3, &s);
        else if (runs_along_rows(join, &s))
            slide_along_rows(join, 0, &s);
        else if (s.width < LANES)
            slide_results(join, 0, UNDER_A_VECTOR, &s);
        else if (known_taps == 1 && is_sum(join))
            slide_whole_vectors(join, 1, &s);
        else if (known_taps == 2)
            slide_whole_vectors(join, 2, &s);
        else if (known_taps == 3)
            slide_whole_vectors(join, 3, &s);
        else if (known_taps && known_taps <= NNP_GROUP_TAPS)
            slide_whole_vectors(join, ONE_GROUP, &s);
        else
            slide_whole_vectors(join, 0, &s);
    }
    *sweep->fetcher = fetcher;
}

FOR_EACH_JOIN(slide, slide_stretches)

#endif
