/* Max, sum and sum of powers, as associative operators on a Score: what part of a window has
 * given so far or, backward, what some windows have sent to an element.
 *
 *   forward:   input_score() of each input, joined, then pooled_value() and pooled_index()
 *   backward:  gradient_score() of each window, joined, then gradient_of()
 *
 * A Score is a value, with its position for a max that writes indices, or with an exponent for
 * an Lp (scaled.h).
 *
 * A max and a min both select an element (NNP_SELECTS), and differ only in their order (NNP_MIN):
 * displaces(), losing_bits() and three instructions of ptx.h. So what a kernel says of a max holds
 * for a min too. */
#ifndef NNP_KERNEL_SCORES_H
#define NNP_KERNEL_SCORES_H

#include "rounding.h"
#include "scaled.h"

/* Whether the kernel compares its inputs, and whether it must also say where the winner was. */
#define TAKES_EXTREME (NNP_SELECTS && !NNP_BACKWARD)
#define TRACKS_INDEX (TAKES_EXTREME && NNP_INDEX_BYTES > 0)

/* An Lp pools magnitudes, and its backward needs x. */
#define TAKES_MAGNITUDES (NNP_NORM != NO_NORM && !NNP_BACKWARD)
#define READS_X (NNP_NORM != NO_NORM && NNP_BACKWARD)

#if SCALED

typedef Scaled Score;

DEVICE Score empty_score(Coord first) {
    const Score score = {0, EMPTY_EXPONENT};
    return score;
}

DEVICE Score input_score(const Pool *pool, Real value, Coord at) {
    return norm_term(pool, value);
}

DEVICE Score moved_by(Score score, Coord distance) {
    return score;
}

DEVICE Score join_scores(Score earlier, Score later) {
    return add_scaled(earlier, later);
}

DEVICE Score merge_scores(Score a, Score b) {
    return add_scaled(a, b);
}

#else

typedef struct {
    Real value;
#if TRACKS_INDEX && NNP_LONG_COORDS == (NNP_VALUE_BYTES < 8)
    u32 padding; /* beside the narrower field: rusticl 22.3 and 25.0 miscount what is implicit */
#endif
#if TRACKS_INDEX
    Coord at;
#endif
} Score;

DEVICE Score score_of(Real value, Coord at) {
    Score score;
    score.value = value;
#if TRACKS_INDEX
    score.at = at;
#endif
    return score;
}

DEVICE Coord position_of(Score score) {
#if TRACKS_INDEX
    return score.at;
#else
    return 0;
#endif
}

/* The score of nothing. A window of minus infinities must name its first element. */
DEVICE Score empty_score(Coord first) {
    return score_of(TAKES_EXTREME ? losing_value() : 0, first);
}

DEVICE Score input_score(const Pool *pool, Real value, Coord at) {
    if (NNP_QUANTISED)
        return score_of(value - (Real)quantisation_of(pool).x_zero_point, at);
    return score_of(TAKES_MAGNITUDES ? (Real)fabs((Float)value) : value, at);
}

DEVICE Score moved_by(Score score, Coord distance) {
    return score_of(score.value, position_of(score) + distance);
}

/* The first of equal maxima wins, and the last NaN. */
DEVICE bool displaces(Real earlier, Real later) {
    return (NNP_MIN ? later < earlier : later > earlier) | (later != later);
}

DEVICE Score join_scores(Score earlier, Score later) {
    if (!TAKES_EXTREME)
        return score_of(earlier.value + later.value, 0);
#if NNP_PTX >= 80 && NNP_VALUE_BYTES < 8 && !NNP_INTEGERS && !TRACKS_INDEX
    return score_of(ptx_extreme_f32(earlier.value, later.value), 0);
#else
    const bool take = displaces(earlier.value, later.value);
    return score_of(take ? later.value : earlier.value,
                    take ? position_of(later) : position_of(earlier));
#endif
}

/* The same for two scores in either order. */
DEVICE Score merge_scores(Score a, Score b) {
    if (!TRACKS_INDEX)
        return join_scores(a, b);
    const bool take_b = position_of(a) < position_of(b) ? displaces(a.value, b.value)
                                                        : !displaces(b.value, a.value);
    return score_of(take_b ? b.value : a.value, take_b ? position_of(b) : position_of(a));
}

#endif

/* A sum of any length whose error does not grow with it (Kahan). */
typedef struct {
    Score total;
    Real excess;
} LongSum;

DEVICE void add_term(LongSum *sum, Score term) {
#if SCALED
    const Real exponent = fmax(sum->total.exponent, term.exponent);
    const Real shrink = shrinking(exponent - sum->total.exponent);
    sum->total.exponent = exponent;
    sum->total.value *= shrink;
    sum->excess *= shrink;
    term.value *= shrinking(exponent - term.exponent);
#endif
    const Real owed = term.value - sum->excess;
    const Real total = sum->total.value + owed;
    sum->excess = isfinite((Float)total) ? (total - sum->total.value) - owed : 0;
    sum->total.value = total;
}

/* ---- From a score to a result ---- */

DEVICE bool has_one_divisor(const Pool *pool) {
    return NNP_ONE_DIVISOR || pool->divisor != 0;
}

DEVICE Real divisor_of(const Pool *pool, const Coord window[AXES]) {
    if (has_one_divisor(pool))
        return (Real)pool->divisor;
    return (Real)counted_taps(pool, AXIS_D, window[AXIS_D]) *
           (Real)counted_taps(pool, AXIS_H, window[AXIS_H]) *
           (Real)counted_taps(pool, AXIS_W, window[AXIS_W]);
}

#define AVERAGES (!NNP_SELECTS && NNP_NORM == NO_NORM)

DEVICE Real average_of(const Pool *pool, Real sum, Real divisor) {
#if NNP_INTEGERS
    return rounded_average(pool, sum, divisor);
#else
    return quotient(sum, divisor);
#endif
}

DEVICE Real pooled_value(const Pool *pool, const Coord window[AXES], Score score) {
#if SCALED
    return norm_of(pool, score);
#else
    return AVERAGES ? average_of(pool, score.value, divisor_of(pool, window)) : score.value;
#endif
}

/* What a forward pass leaves for the backward one: the maximum's position, or the norm. */
DEVICE Coord pooled_index(const Pool *pool, Score score) {
#if SCALED
    return index_of_norm(norm_of(pool, score));
#else
    return position_of(score);
#endif
}

/* What a window sends to an element. A window that is not there has dy 0 and a negative index. */
DEVICE Score gradient_score(const Pool *pool, Real dy, Real divisor, Coord index) {
#if SCALED
    const Score term = gradient_term(pool, dy, norm_of_index(index));
    const Score score = {index < 0 ? 0 : term.value, index < 0 ? EMPTY_EXPONENT : term.exponent};
    return score;
#else
    return score_of(AVERAGES ? quotient(dy, divisor) : dy, 0);
#endif
}

/* An element's gradient, from all that was sent to it. */
DEVICE Real gradient_of(const Pool *pool, Score inflow, Real x) {
#if SCALED
    const Real gradient = norm_gradient(pool, inflow, x);
#else
    const Real gradient = inflow.value;
#endif
    if (!READS_X)
        return gradient;
    return x == 0 || gradient == 0 ? 0 : x > 0 ? gradient : x < 0 ? -gradient : x;
}

#endif
