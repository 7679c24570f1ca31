/* The operators of scores.h, on all of a work-item's components at once.
 *
 * A Partial is a Score per component or, for a plain max of 16-bit floats, the stored bits
 * themselves. join() takes two in row-major order, which settles ties; merge() takes them in any
 * order, and compares positions. */
#ifndef NNP_KERNEL_OPERATORS_H
#define NNP_KERNEL_OPERATORS_H

#include "scores.h"

#define READS_INDICES (NNP_BACKWARD && NNP_INDEX_BYTES > 0)
#define WRITES_INDICES (!NNP_BACKWARD && NNP_INDEX_BYTES > 0)

/* A tuned unpool must notice a plane index that lies outside its window. See unpool.h. */
#define FINDS_STRAYS (NNP_UNPOOL && !WINDOW_INDICES)

/* A plain max of 16-bit floats can work on stored bits, two components to an instruction. */
#define PACKED_EXTREME \
    (TAKES_EXTREME && !TRACKS_INDEX && NNP_VALUE_BYTES == 2 && !NNP_INTEGERS && NNP_PTX >= 80)

/* What padding reads as: it changes no score. */
DEVICE Bits padding_bits(const Pool *pool) {
    if (NNP_QUANTISED)
        return repeated_bits((u64)quantisation_of(pool).x_zero_point);
    return TAKES_EXTREME && !TAKES_MAGNITUDES ? losing_bits() : zero_bits();
}

#if PACKED_EXTREME

typedef Bits Partial;

DEVICE Partial empty_partial(Coord first) {
    return TAKES_MAGNITUDES ? zero_bits() : losing_bits();
}

DEVICE Partial partial_of(const Pool *pool, Bits bits, Coord at) {
    UNROLL
    for (int i = 0; i < VALUE_WORDS; i++)
        bits.word[i] &= TAKES_MAGNITUDES ? 0x7fff7fffu : 0xffffffffu;
    return bits;
}

DEVICE Score score_in(Partial partial, int component) {
    return score_of(value_in(partial, component), 0);
}

DEVICE Partial join(Partial earlier, Partial later) {
    UNROLL
    for (int i = 0; i < VALUE_WORDS; i++)
        earlier.word[i] = NNP_BF16 ? ptx_extreme_bf16x2(earlier.word[i], later.word[i])
                                   : ptx_extreme_f16x2(earlier.word[i], later.word[i]);
    return earlier;
}

DEVICE Partial merge(Partial a, Partial b) {
    return join(a, b);
}

#else

typedef struct {
    Score component[NNP_COMPONENTS];
} Partial;

DEVICE Partial empty_partial(Coord first) {
    Partial partial;
    UNROLL
    for (int component = 0; component < NNP_COMPONENTS; component++)
        partial.component[component] = empty_score(first);
    return partial;
}

DEVICE Partial partial_of(const Pool *pool, Bits bits, Coord at) {
    Partial partial;
    UNROLL
    for (int component = 0; component < NNP_COMPONENTS; component++)
        partial.component[component] = input_score(pool, value_in(bits, component), at);
    return partial;
}

DEVICE Score score_in(Partial partial, int component) {
    return partial.component[component];
}

DEVICE Partial join(Partial earlier, Partial later) {
    UNROLL
    for (int component = 0; component < NNP_COMPONENTS; component++)
        earlier.component[component] =
            join_scores(earlier.component[component], later.component[component]);
    return earlier;
}

DEVICE Partial merge(Partial a, Partial b) {
    UNROLL
    for (int component = 0; component < NNP_COMPONENTS; component++)
        a.component[component] = merge_scores(a.component[component], b.component[component]);
    return a;
}

#endif

/* SETTLE for partial[0], partial[step], ... */
DEVICE void settle(Partial *partial, int count, int step) {
#if defined(__AMDGCN__)
    UNROLL
    for (int i = 0; i < count * NNP_COMPONENTS; i++) {
        Score *score = &partial[i / NNP_COMPONENTS * step].component[i % NNP_COMPONENTS];
        SETTLE(score->value);
#if SCALED
        SETTLE(score->exponent);
#elif TRACKS_INDEX
        SETTLE(score->at);
#endif
    }
#endif
}

#if NNP_BACKWARD

/* A pixel of the result. With NNP_ACCUMULATE it adds to what was there before, and rounds once. */
DEVICE Bits finished_gradients(const Pool *pool, const Score inflow[NNP_COMPONENTS], Bits x,
                               Bits before) {
    Real total[NNP_COMPONENTS];
    UNROLL
    for (Turn component = 0; component < NNP_COMPONENTS; component++) {
        const Real gradient = gradient_of(pool, inflow[component], value_in(x, component));
        total[component] = NNP_ACCUMULATE ? gradient + value_in(before, component) : gradient;
    }
    return bits_of(total, NNP_COMPONENTS);
}

#endif

#endif
