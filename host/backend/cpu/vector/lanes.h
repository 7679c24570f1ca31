/* Vectors, and the few operations on them that C has no operator for. */
#ifndef NNP_CPU_LANES_H
#define NNP_CPU_LANES_H

#include "kernels.h"

/* Before a loop over a few vectors. Given a number, Clang would unroll by that before inlining
 * has told it theirs, and then keep them in memory. */
#if defined(__clang__) && !defined(NNP_DEBUG)
#pragma clang diagnostic ignored "-Wpass-failed" /* where it optimises too little to unroll */
#define UNROLL_FULLY _Pragma("clang loop unroll(full)")
#else
#define UNROLL_FULLY NNP_UNROLL
#endif

#define HAS_RANKS (LANE_BYTES < 4)

#if LANE_BYTES == 1
typedef uint8_t Real;
typedef int8_t Position;
#elif LANE_BYTES == 2
typedef uint16_t Real;
typedef int16_t Position;
#elif LANE_BYTES == 4
typedef float Real;
typedef int32_t Position;
#else
typedef double Real;
typedef int64_t Position;
#endif

typedef Real Reals NNP_VECTOR(VECTOR_BYTES);
typedef Position Positions NNP_VECTOR(VECTOR_BYTES);

enum { LANES = VECTOR_BYTES / LANE_BYTES, HALVES = 8 /* are converted at once */ };
enum { BLOCK_BYTES = 16, BLOCK_LANES = BLOCK_BYTES / LANE_BYTES, BLOCKS = LANES / BLOCK_LANES };

/* Each instruction set's header has these:
 *
 *   load_first(from, count), store_first(to, vector, count)
 *       touch only the first `count` lanes' memory; the other lanes load as zero
 *   Choice beats(later, earlier), choose(choice, if_chosen, otherwise)
 *       chooses the lanes in which a later value takes over a maximum: it is greater, or NaN.
 *       How a Choice marks them is the set's own matter
 *   maximum(later, earlier)
 *       the value that this leaves
 *   zip(a, b, &low, &high)
 *       interleaves the lanes within each block of 16 bytes
 *   zip_blocks(a, b, &low, &high)
 *       interleaves those blocks
 *   stream_vector(to, vector), end_streams()
 *       store at an aligned address, past the cache if they can
 *   widen_halves(to, from), narrow_halves(to, from)
 *       convert HALVES between f16 and f32, rounding to nearest even
 *
 * Ranks have one header for all sets. It lacks beats(), choose(), zip_blocks() and the halves,
 * and its load_first() may repeat lanes or move them. */
#if HAS_RANKS
#include "sets/ranks.h"
#elif VECTOR_BYTES == 16
#include "sets/baseline.h"
#else
#include "sets/avx.h"
#endif

/* `count` is LANES or fewer. It should be the constant LANES wherever it can. */
NNP_INLINE Reals load(const Real *from, int count) {
    if (count < LANES)
        return load_first(from, count);
    Reals vector;
    memcpy(&vector, from, sizeof vector);
    return vector;
}

NNP_INLINE void store(Real *to, Reals vector, int count) {
    if (count < LANES)
        store_first(to, vector, count);
    else
        memcpy(to, &vector, sizeof vector);
}

#define EVERY_OTHER_1(n) n
#define EVERY_OTHER_2(n) EVERY_OTHER_1(n), EVERY_OTHER_1((n) + 2)
#define EVERY_OTHER_4(n) EVERY_OTHER_2(n), EVERY_OTHER_2((n) + 4)
#define EVERY_OTHER_8(n) EVERY_OTHER_4(n), EVERY_OTHER_4((n) + 8)
#define EVERY_OTHER_16(n) EVERY_OTHER_8(n), EVERY_OTHER_8((n) + 16)

/* So many numbers fill half a vector. */
#if VECTOR_BYTES == 2 * LANE_BYTES
#define EVERY_OTHER EVERY_OTHER_1
#elif VECTOR_BYTES == 4 * LANE_BYTES
#define EVERY_OTHER EVERY_OTHER_2
#elif VECTOR_BYTES == 8 * LANE_BYTES
#define EVERY_OTHER EVERY_OTHER_4
#elif VECTOR_BYTES == 16 * LANE_BYTES
#define EVERY_OTHER EVERY_OTHER_8
#else
#define EVERY_OTHER EVERY_OTHER_16
#endif

/* The two loads overlap by a lane, so that they end at the last element that is wanted. */
NNP_INLINE Reals load_every_other(const Real *from) {
    const Reals low = load(from, LANES), high = load(from + LANES - 1, LANES);
#if VECTOR_BYTES == 32 && LANE_BYTES == 4 /* GCC's choice is slow on AMD's processors */
    const Reals pairs = _mm256_shuffle_ps(low, high, _MM_SHUFFLE(3, 1, 2, 0));
    return (Reals)_mm256_permute4x64_pd((__m256d)pairs, _MM_SHUFFLE(3, 1, 2, 0));
#else
    return NNP_SHUFFLE(low, high, Positions, EVERY_OTHER(0), EVERY_OTHER(LANES + 1));
#endif
}

NNP_INLINE Reals all_reals(Real value) {
    return value - (Reals){0};
}

NNP_INLINE Positions all_positions(int64_t position) {
    return (Position)position + (Positions){0};
}

NNP_INLINE Positions load_integers(const void *from) {
    Positions vector;
    memcpy(&vector, from, sizeof vector);
    return vector;
}

NNP_INLINE Positions lane_numbers(void) {
    static const Position numbers[] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
                                       11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
                                       22, 23, 24, 25, 26, 27, 28, 29, 30, 31};
    return load_integers(numbers);
}

/* `mask` is the result of comparing vectors. */
NNP_INLINE Reals where(Positions mask, Reals if_set, Reals otherwise) {
#if VECTOR_BYTES == 32 && !HAS_RANKS
    return choose((Choice)mask, if_set, otherwise);
#else
    return (Reals)((mask & (Positions)if_set) | (~mask & (Positions)otherwise));
#endif
}

NNP_INLINE Positions are_nan(Reals values) {
    const Reals same = values;
    return (Positions)(values != same);
}

#endif
