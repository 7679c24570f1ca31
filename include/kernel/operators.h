/* Max and sum, as associative operators on what part of a window has given so far. */
#ifndef NNP_KERNEL_OPERATORS_H
#define NNP_KERNEL_OPERATORS_H

#include "values.h"

/* Whether the operator is a max, and whether it must also say where the maximum was. */
#define TAKES_MAX (NNP_MAX && !NNP_BACKWARD)
#define TRACKS_INDEX (TAKES_MAX && NNP_INDEX_BYTES > 0)

/* A tuned unpool must notice a plane index that lies outside its window. See unpool.h. */
#define FINDS_STRAYS (NNP_UNPOOL && !WINDOW_INDICES)

/* A plain 16-bit max can work on stored bits, two lanes to an instruction. */
#define PACKED_MAX (TAKES_MAX && !TRACKS_INDEX && NNP_VALUE_BYTES == 2 && NNP_PTX >= 80)

/* ---- One lane ---- */

typedef struct {
    Real value;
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
    return score_of(TAKES_MAX ? minus_infinity() : 0, first);
}

/* The first of equal maxima wins, and the last NaN. */
DEVICE bool displaces(Real earlier, Real later) {
    return (later > earlier) | (later != later);
}

DEVICE Score join_scores(Score earlier, Score later) {
    if (!TAKES_MAX)
        return score_of(earlier.value + later.value, 0);
#if NNP_PTX >= 80 && NNP_VALUE_BYTES < 8 && !TRACKS_INDEX
    return score_of(ptx_max_f32(earlier.value, later.value), 0);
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

/* ---- All of a work-item's lanes ---- */

#if PACKED_MAX

typedef Bits Partial;

DEVICE Partial partial_of(Bits bits, Coord at) {
    return bits;
}

DEVICE Score score_in(Partial partial, int lane) {
    return score_of(value_in(partial, lane), 0);
}

DEVICE Partial join(Partial earlier, Partial later) {
    UNROLL
    for (int i = 0; i < VALUE_WORDS; i++)
        earlier.word[i] = NNP_BF16 ? ptx_max_bf16x2(earlier.word[i], later.word[i])
                                   : ptx_max_f16x2(earlier.word[i], later.word[i]);
    return earlier;
}

DEVICE Partial merge(Partial a, Partial b) {
    return join(a, b);
}

#else

typedef struct {
    Score lane[NNP_LANES];
} Partial;

DEVICE Partial partial_of(Bits bits, Coord at) {
    Partial partial;
    UNROLL
    for (int lane = 0; lane < NNP_LANES; lane++)
        partial.lane[lane] = score_of(value_in(bits, lane), at);
    return partial;
}

DEVICE Score score_in(Partial partial, int lane) {
    return partial.lane[lane];
}

DEVICE Partial join(Partial earlier, Partial later) {
    UNROLL
    for (int lane = 0; lane < NNP_LANES; lane++)
        earlier.lane[lane] = join_scores(earlier.lane[lane], later.lane[lane]);
    return earlier;
}

DEVICE Partial merge(Partial a, Partial b) {
    UNROLL
    for (int lane = 0; lane < NNP_LANES; lane++)
        a.lane[lane] = merge_scores(a.lane[lane], b.lane[lane]);
    return a;
}

#endif

/* What padding reads as: it changes no score. */
DEVICE Bits neutral_bits(void) {
    const Bits zeros = {{0}};
    return TAKES_MAX ? minus_infinity_bits() : zeros;
}

/* ---- Averages ---- */

DEVICE Real divisor_of(const Pool *pool, const Coord window[AXES]) {
    if (NNP_ONE_DIVISOR || pool->divisor != 0)
        return (Real)pool->divisor;
    return (Real)counted_taps(pool, AXIS_D, window[AXIS_D]) *
           (Real)counted_taps(pool, AXIS_H, window[AXIS_H]) *
           (Real)counted_taps(pool, AXIS_W, window[AXIS_W]);
}

/* A division that costs a few multiplications and does not depend on the device's own. For f32 the
 * remainder corrects it, so that an average of ones is 1; 16-bit rounding hides the difference. */
DEVICE Real quotient(Real value, Real divisor) {
#if NNP_VALUE_BYTES == 8
    return value / divisor;
#else
    const float reciprocal = rough_reciprocal(divisor);
    const float rough = value * reciprocal;
    if (NNP_VALUE_BYTES == 2)
        return rough;
    const float corrected = fma(fma(-rough, divisor, value), reciprocal, rough);
    return corrected != corrected ? rough : corrected; /* an infinity has no remainder */
#endif
}

/* A sum of any length whose error does not grow with it (Kahan). */
typedef struct {
    Real total;
    Real excess;
} LongSum;

DEVICE void add_term(LongSum *sum, Real term) {
    const Real owed = term - sum->excess;
    const Real total = sum->total + owed;
    sum->excess = isfinite(total) ? (total - sum->total) - owed : 0;
    sum->total = total;
}

#endif
