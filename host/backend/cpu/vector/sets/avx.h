/* lanes.h's operations for AVX2 and AVX-512. */
#ifndef NNP_CPU_AVX_H
#define NNP_CPU_AVX_H

#include <immintrin.h>

/* An intrinsic's name for this type of lane. */
#if LANE_BYTES == 4
#define TYPED(name, suffix) name##_ps##suffix
#else
#define TYPED(name, suffix) name##_pd##suffix
#endif

#if VECTOR_BYTES == 32

NNP_INLINE __m256i first_lanes(int count) {
    return _mm256_cmpgt_epi32(_mm256_set1_epi32(count * LANE_BYTES),
                              _mm256_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28));
}

NNP_INLINE Reals load_first(const Real *from, int count) {
    return TYPED(_mm256_maskload, )(from, first_lanes(count));
}

/* A masked store takes AMD's processors dozens of operations. */
NNP_INLINE void store_first(Real *to, Reals vector, int count) {
    const int bytes = count * LANE_BYTES;
    char *next = (char *)to;
    __m128i rest = _mm256_castsi256_si128((__m256i)vector);
    if (bytes & 16) {
        _mm_storeu_si128((void *)next, rest);
        rest = _mm256_extracti128_si256((__m256i)vector, 1);
        next += 16;
    }
    if (bytes & 8) {
        _mm_storel_epi64((void *)next, rest);
        rest = _mm_srli_si128(rest, 8);
        next += 8;
    }
    if (bytes & 4)
        memcpy(next, &(int32_t){_mm_cvtsi128_si32(rest)}, 4);
}

typedef Reals Choice;

NNP_INLINE Choice beats(Reals later, Reals earlier) {
    return TYPED(_mm256_or, )(TYPED(_mm256_cmp, )(later, earlier, _CMP_GT_OQ),
                              TYPED(_mm256_cmp, )(later, later, _CMP_UNORD_Q));
}

NNP_INLINE Reals choose(Choice choice, Reals if_chosen, Reals otherwise) {
    return TYPED(_mm256_blendv, )(otherwise, if_chosen, choice);
}

/* The instruction gives its second operand where either is NaN, and a set mask is a NaN itself. */
NNP_INLINE Reals maximum(Reals later, Reals earlier) {
    return TYPED(_mm256_or, )(TYPED(_mm256_max, )(later, earlier),
                              TYPED(_mm256_cmp, )(later, later, _CMP_UNORD_Q));
}

NNP_INLINE void zip(Reals a, Reals b, Reals *low, Reals *high) {
    *low = TYPED(_mm256_unpacklo, )(a, b);
    *high = TYPED(_mm256_unpackhi, )(a, b);
}

NNP_INLINE void zip_blocks(Reals a, Reals b, Reals *low, Reals *high) {
    *low = TYPED(_mm256_permute2f128, )(a, b, 0x20);
    *high = TYPED(_mm256_permute2f128, )(a, b, 0x31);
}

NNP_INLINE void stream_vector(void *to, Reals vector) {
    TYPED(_mm256_stream, )(to, vector);
}

#else

#if LANE_BYTES == 4
typedef __mmask16 Choice;
#else
typedef __mmask8 Choice;
#endif

NNP_INLINE Reals load_first(const Real *from, int count) {
    return TYPED(_mm512_maskz_loadu, )((Choice)((1U << count) - 1), from);
}

NNP_INLINE void store_first(Real *to, Reals vector, int count) {
    TYPED(_mm512_mask_storeu, )(to, (Choice)((1U << count) - 1), vector);
}

NNP_INLINE Choice are_numbers(Reals values) {
    return TYPED(_mm512_cmp, _mask)(values, values, _CMP_ORD_Q);
}

/* A Choice holds the lanes that are not chosen, which takes one instruction fewer. */
NNP_INLINE Choice beats(Reals later, Reals earlier) {
    return TYPED(_mm512_mask_cmp, _mask)(are_numbers(later), later, earlier, _CMP_NGT_UQ);
}

NNP_INLINE Reals choose(Choice choice, Reals if_chosen, Reals otherwise) {
    return TYPED(_mm512_mask_blend, )(choice, if_chosen, otherwise);
}

/* The instruction gives its second operand where either is NaN. */
NNP_INLINE Reals maximum(Reals later, Reals earlier) {
    return TYPED(_mm512_mask_max, )(later, are_numbers(later), later, earlier);
}

NNP_INLINE void zip(Reals a, Reals b, Reals *low, Reals *high) {
    *low = TYPED(_mm512_unpacklo, )(a, b);
    *high = TYPED(_mm512_unpackhi, )(a, b);
}

NNP_INLINE void zip_blocks(Reals a, Reals b, Reals *low, Reals *high) {
    *low = (Reals)_mm512_permutex2var_pd((__m512d)a, _mm512_setr_epi64(0, 1, 8, 9, 2, 3, 10, 11),
                                         (__m512d)b);
    *high = (Reals)_mm512_permutex2var_pd((__m512d)a, _mm512_setr_epi64(4, 5, 12, 13, 6, 7, 14, 15),
                                          (__m512d)b);
}

NNP_INLINE void stream_vector(void *to, Reals vector) {
    TYPED(_mm512_stream, )(to, vector);
}

#endif

static inline void end_streams(void) {
    _mm_sfence();
}

NNP_INLINE void widen_halves(float *to, const uint16_t *from) {
    _mm256_storeu_ps(to, _mm256_cvtph_ps(_mm_loadu_si128((const void *)from)));
}

NNP_INLINE void narrow_halves(uint16_t *to, const float *from) {
    _mm_storeu_si128((void *)to, _mm256_cvtps_ph(_mm256_loadu_ps(from), _MM_FROUND_TO_NEAREST_INT));
}

#endif
