/* The operations on floats that only stencils need, in each instruction set:
 *
 *   load_bytes(from), load_signed_bytes(from), load_shorts(from)
 *       widen an integer for each lane
 *   load_halves(from)
 *   evens_of(low, high), odds_of(low, high)
 *       those lanes of both, in an order that reordered() leads to and from
 *   picked(vector, numbers)
 *       its lanes by number, modulo LANES. The baseline lacks it, and picks from memory
 *   exceeds(later, earlier), higher(later, earlier)
 *       beats() and maximum(), but a later NaN loses
 *   Watch no_nan(), watched(watch, a, b), saw_nan(watch)
 *       tell whether any of some vectors held NaN */
#ifndef NNP_CPU_STENCIL_OPERATIONS_H
#define NNP_CPU_STENCIL_OPERATIONS_H

#include "../lanes.h"

#if VECTOR_BYTES == 16

typedef uint8_t Bytes NNP_VECTOR(VECTOR_BYTES);
typedef uint16_t Shorts NNP_VECTOR(VECTOR_BYTES);
typedef uint64_t Longs NNP_VECTOR(VECTOR_BYTES);

/* Each integer is zipped with a copy of itself, which serves either byte order. */
NNP_INLINE Positions doubled_shorts(Shorts a) {
    return (Positions)NNP_SHUFFLE(a, a, Shorts, 0, 8, 1, 9, 2, 10, 3, 11);
}

NNP_INLINE Positions quadrupled_bytes(const void *from) {
    int32_t four;
    memcpy(&four, from, sizeof four);
    const Bytes a = (Bytes)(Positions){four};
    return doubled_shorts(
        (Shorts)NNP_SHUFFLE(a, a, Bytes, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23));
}

NNP_INLINE Positions load_bytes(const void *from) {
    return quadrupled_bytes(from) & UINT8_MAX;
}

NNP_INLINE Positions load_signed_bytes(const void *from) {
    return quadrupled_bytes(from) >> 24;
}

NNP_INLINE Positions load_shorts(const void *from) {
    uint64_t four;
    memcpy(&four, from, sizeof four);
    return doubled_shorts((Shorts)(Longs){four}) & UINT16_MAX;
}

NNP_INLINE Reals load_halves(const void *from) {
    uint16_t halves[HALVES] = {0};
    float floats[HALVES];
    memcpy(halves, from, LANES * sizeof *halves);
    widen_halves(floats, halves);
    return load(floats, LANES);
}

NNP_INLINE Choice exceeds(Reals later, Reals earlier) {
    return (Choice)(later > earlier);
}

NNP_INLINE Reals higher(Reals later, Reals earlier) {
    return choose(exceeds(later, earlier), later, earlier);
}

typedef Positions Watch;

NNP_INLINE Watch no_nan(void) {
    return (Watch){0};
}

NNP_INLINE Watch watched(Watch watch, Reals a, Reals b) {
    return watch | are_nan(a) | are_nan(b);
}

NNP_INLINE bool saw_nan(Watch watch) {
    uint64_t halves[2];
    memcpy(halves, &watch, sizeof halves);
    return (halves[0] | halves[1]) != 0;
}

#elif VECTOR_BYTES == 32

NNP_INLINE Positions load_bytes(const void *from) {
    return (Positions)_mm256_cvtepu8_epi32(_mm_loadl_epi64(from));
}

NNP_INLINE Positions load_signed_bytes(const void *from) {
    return (Positions)_mm256_cvtepi8_epi32(_mm_loadl_epi64(from));
}

NNP_INLINE Positions load_shorts(const void *from) {
    return (Positions)_mm256_cvtepu16_epi32(_mm_loadu_si128(from));
}

NNP_INLINE Reals load_halves(const void *from) {
    return _mm256_cvtph_ps(_mm_loadu_si128(from));
}

NNP_INLINE Reals picked(Reals vector, Positions numbers) {
    return _mm256_permutevar8x32_ps(vector, (__m256i)numbers);
}

NNP_INLINE Choice exceeds(Reals later, Reals earlier) {
    return _mm256_cmp_ps(later, earlier, _CMP_GT_OQ);
}

NNP_INLINE Reals higher(Reals later, Reals earlier) {
    return _mm256_max_ps(later, earlier);
}

typedef Reals Watch;

NNP_INLINE Watch no_nan(void) {
    return (Watch){0};
}

NNP_INLINE Watch watched(Watch watch, Reals a, Reals b) {
    return _mm256_or_ps(watch, _mm256_cmp_ps(a, b, _CMP_UNORD_Q));
}

NNP_INLINE bool saw_nan(Watch watch) {
    return _mm256_movemask_ps(watch) != 0;
}

#else

NNP_INLINE Positions load_bytes(const void *from) {
    return (Positions)_mm512_cvtepu8_epi32(_mm_loadu_si128(from));
}

NNP_INLINE Positions load_signed_bytes(const void *from) {
    return (Positions)_mm512_cvtepi8_epi32(_mm_loadu_si128(from));
}

NNP_INLINE Positions load_shorts(const void *from) {
    return (Positions)_mm512_cvtepu16_epi32(_mm256_loadu_si256(from));
}

NNP_INLINE Reals load_halves(const void *from) {
    return _mm512_cvtph_ps(_mm256_loadu_si256(from));
}

NNP_INLINE Reals picked(Reals vector, Positions numbers) {
    return _mm512_permutexvar_ps((__m512i)numbers, vector);
}

NNP_INLINE Choice exceeds(Reals later, Reals earlier) {
    return _mm512_cmp_ps_mask(later, earlier, _CMP_NGT_UQ);
}

NNP_INLINE Reals higher(Reals later, Reals earlier) {
    return _mm512_max_ps(later, earlier);
}

typedef __mmask16 Watch; /* the lanes that have held only numbers */

NNP_INLINE Watch no_nan(void) {
    return UINT16_MAX;
}

NNP_INLINE Watch watched(Watch watch, Reals a, Reals b) {
    return _mm512_mask_cmp_ps_mask(watch, a, b, _CMP_ORD_Q);
}

NNP_INLINE bool saw_nan(Watch watch) {
    return watch != UINT16_MAX;
}

#endif

#if VECTOR_BYTES == 32 /* where it costs more to move lanes between the halves */

NNP_INLINE Reals evens_of(Reals low, Reals high) {
    return _mm256_shuffle_ps(low, high, _MM_SHUFFLE(2, 0, 2, 0));
}

NNP_INLINE Reals odds_of(Reals low, Reals high) {
    return _mm256_shuffle_ps(low, high, _MM_SHUFFLE(3, 1, 3, 1));
}

NNP_INLINE Reals reordered(Reals vector) {
    return (Reals)_mm256_permute4x64_pd((__m256d)vector, _MM_SHUFFLE(3, 1, 2, 0));
}

#else

NNP_INLINE Reals evens_of(Reals low, Reals high) {
    return NNP_SHUFFLE(low, high, Positions, EVERY_OTHER(0), EVERY_OTHER(LANES));
}

NNP_INLINE Reals odds_of(Reals low, Reals high) {
    return NNP_SHUFFLE(low, high, Positions, EVERY_OTHER(1), EVERY_OTHER(LANES + 1));
}

NNP_INLINE Reals reordered(Reals vector) {
    return vector;
}

#endif

/* Makes the lanes of two vectors take turns, first in the one and then in the other. */
NNP_INLINE void interleave(Reals *a, Reals *b) {
    Reals low, high;
    zip(*a, *b, &low, &high);
    zip_blocks(low, high, a, b);
}

#endif
