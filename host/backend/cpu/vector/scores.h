/* What a reduction joins: a vector of sums, of maxima, or of maxima with their positions.
 *
 * Every function takes the join as a constant, so the parts of a Score that it lacks cost nothing.
 * `count` is a number of lanes, as for load(). */
#ifndef NNP_CPU_SCORES_H
#define NNP_CPU_SCORES_H

#include "lanes.h"

typedef struct Score {
    Reals value;
    Reals lost;
    Positions position;
} Score;

/* Defines a kernel that calls an inline function of a join and a sweep, with the join as a
 * constant. Each has a function of its own, since a compiler's time grows faster than a function's
 * length. */
#define FOR_JOIN(name, function, join)                       \
    NNP_OUTLINE void name##_##join(const nnp_sweep *sweep) { \
        function(join, sweep);                               \
    }
#if HAS_RANKS
#define FOR_EACH_JOIN(name, function)          \
    static void name(const nnp_sweep *sweep) { \
        function(NNP_MAX, sweep);              \
    }
#else
#define FOR_EACH_JOIN(name, function)                                                     \
    FOR_JOIN(name, function, NNP_SUM)                                                     \
    FOR_JOIN(name, function, NNP_LONG_SUM)                                                \
    FOR_JOIN(name, function, NNP_MAX)                                                     \
    FOR_JOIN(name, function, NNP_FIRST_ARGMAX)                                            \
    FOR_JOIN(name, function, NNP_LATER_ARGMAX)                                            \
    static void name(const nnp_sweep *sweep) {                                            \
        static void (*const by_join[])(const nnp_sweep *) = {                             \
            name##_NNP_SUM, name##_NNP_LONG_SUM, name##_NNP_MAX, name##_NNP_FIRST_ARGMAX, \
            name##_NNP_LATER_ARGMAX};                                                     \
        by_join[sweep->join](sweep);                                                      \
    }
#endif

NNP_INLINE bool has_positions(nnp_join join) {
    return join == NNP_FIRST_ARGMAX || join == NNP_LATER_ARGMAX;
}

NNP_INLINE bool is_sum(nnp_join join) {
    return join == NNP_SUM || join == NNP_LONG_SUM;
}

/* A single lane needs no mask, which would reach into the next cache line. */
NNP_INLINE Reals load_lanes(const Real *from, int count) {
    return count == 1 ? (Reals){*from} : load(from, count);
}

NNP_INLINE void store_lanes(Real *to, Reals vector, int count) {
    if (count == 1)
        *to = vector[0];
    else
        store(to, vector, count);
}

NNP_INLINE Score load_score(nnp_join join, const Real *from, int64_t positions_at,
                            Positions position, int count) {
    Score score = {.value = load_lanes(from, count), .position = position};
    if (join == NNP_LATER_ARGMAX)
        score.position += (Positions)load_lanes(from + positions_at, count);
    return score;
}

/* An infinity makes `lost` NaN. Adding 0 makes -0 what a sum that starts from 0 gives. */
NNP_INLINE Reals value_of(nnp_join join, Score score) {
    if (join != NNP_LONG_SUM)
        return join == NNP_SUM ? score.value + 0 : score.value;
    return where(are_nan(score.lost), score.value, score.value + score.lost) + 0;
}

typedef struct Ending {
    bool divides;
    Real divisor;
} Ending;

NNP_INLINE Ending ending_of(const nnp_sweep *sweep) {
    return (Ending){sweep->divisor != 0, (Real)sweep->divisor};
}

NNP_INLINE Reals result_of(nnp_join join, Score score, Ending ending) {
    const Reals value = value_of(join, score);
    return is_sum(join) && ending.divides ? value / ending.divisor : value;
}

NNP_INLINE void store_score(nnp_join join, Real *to, int64_t positions_at, Score score,
                            Ending ending, int count) {
    store_lanes(to, result_of(join, score, ending), count);
    if (has_positions(join))
        store_lanes(to + positions_at, (Reals)score.position, count);
}

/* Knuth's two-sum. In floats, what it loses would itself drift over millions of terms, so as much
 * of that as the sum can hold goes back into it. */
NNP_INLINE Score with_term(Score sum, Reals term) {
    const Reals value = sum.value + term, taken = value - sum.value;
    const Reals lost = sum.lost + ((sum.value - (value - taken)) + (term - taken));
    if (LANE_BYTES == 8)
        return (Score){.value = value, .lost = lost};
    const Reals mended = where(are_nan(lost), value, value + lost);
    return (Score){.value = mended, .lost = lost - (mended - value)};
}

/* A long sum takes `later` as a single term. */
NNP_INLINE Score joined(nnp_join join, Score earlier, Score later) {
    Score both = earlier;
    if (join == NNP_LONG_SUM)
        return with_term(earlier, later.value);
    if (join == NNP_SUM) {
        both.value += later.value;
        return both;
    }
    both.value = maximum(later.value, earlier.value);
#if !HAS_RANKS
    if (has_positions(join))
        both.position = (Positions)choose(beats(later.value, earlier.value), (Reals)later.position,
                                          (Reals)earlier.position);
#endif
    return both;
}

enum { MOST_VECTORS = 4 }; /* that are joined side by side, to hide each join's latency */

typedef struct Taps {
    Positions position_step;
    const Real *first;
    int64_t count, pitch;
    int64_t positions_at;
    int64_t fresh; /* so many were no taps of the result before */
    nnp_fetcher *fetcher;
} Taps;

/* Joins one or more taps of adjacent vectors. Positions count from the first tap. It ticks for each
 * fresh cache line that it reads, so that the fetcher can keep up. */
NNP_INLINE void join_few_taps(nnp_join join, Taps taps, int vectors, int count, Score *scores) {
    Positions position = {0};
    UNROLL_FULLY
    for (int64_t v = 0; v < vectors; v++) {
        scores[v] = load_score(join, taps.first + v * LANES, taps.positions_at, position, count);
        if (v * VECTOR_BYTES % NNP_CACHE_LINE == 0)
            nnp_tick(taps.fetcher);
    }
    for (int64_t t = 1; t < taps.count; t++) {
        const Real *tap = taps.first + t * taps.pitch;
        position += taps.position_step;
        UNROLL_FULLY
        for (int64_t v = 0; v < vectors; v++)
            scores[v] =
                joined(join, scores[v],
                       load_score(join, tap + v * LANES, taps.positions_at, position, count));
        for (int read = 0; read < vectors * VECTOR_BYTES && t < taps.fresh; read += NNP_CACHE_LINE)
            nnp_tick(taps.fetcher);
    }
}

/* Many taps are joined in groups, and then group by group. That shortens a sum's chain of
 * roundings, and lets a long sum keep what it loses at little cost. */
enum { LONG_GROUP_TAPS = LANE_BYTES == 4 ? NNP_GROUP_TAPS : 3 };

NNP_INLINE int64_t group_size(nnp_join join) {
    return join == NNP_LONG_SUM ? LONG_GROUP_TAPS : NNP_GROUP_TAPS;
}

/* Joins the group that begins at tap `first` to the scores of those before it. */
NNP_INLINE void join_group(nnp_join join, Taps taps, int64_t first, int vectors, int count,
                           Score *scores) {
    const nnp_join plain = join == NNP_LONG_SUM ? NNP_SUM : join;
    const int64_t left = taps.count - first;
    Score group[MOST_VECTORS];
    taps.first += first * taps.pitch;
    taps.fresh -= first;
    taps.count = lesser(left, group_size(join));
    join_few_taps(plain, taps, vectors, count, group);
    UNROLL_FULLY
    for (int v = 0; v < vectors; v++) {
        group[v].position += taps.position_step * (Position)first;
        scores[v] = first == 0 ? group[v] : joined(join, scores[v], group[v]);
    }
}

NNP_INLINE void join_taps(nnp_join join, Taps taps, int vectors, int count, Score *scores) {
    int64_t first = 0;
    do {
        join_group(join, taps, first, vectors, count, scores);
        first += group_size(join);
    } while (first < taps.count);
}

#endif
