/* lanes.h's operations in C alone. They compile to SSE2 on x86-64, and to NEON on AArch64. */
#ifndef NNP_CPU_BASELINE_H
#define NNP_CPU_BASELINE_H

NNP_INLINE Reals load_first(const Real *from, int count) {
#if LANE_BYTES == 4
    return (Reals){from[0], count > 1 ? from[1] : 0, count > 2 ? from[2] : 0, 0};
#else
    (void)count;
    return (Reals){from[0], 0};
#endif
}

NNP_INLINE void store_first(Real *to, Reals vector, int count) {
    UNROLL_FULLY
    for (int lane = 0; lane < LANES - 1; lane++) {
        if (lane < count) {
            const Real value = vector[lane];
            memcpy(&to[lane], &value, sizeof value);
        }
    }
}

typedef Positions Choice;

NNP_INLINE Choice beats(Reals later, Reals earlier) {
    const Reals same = later;
    return (Choice)(later > earlier) | (Choice)(later != same);
}

NNP_INLINE Reals choose(Choice choice, Reals if_chosen, Reals otherwise) {
    return (Reals)((choice & (Choice)if_chosen) | (~choice & (Choice)otherwise));
}

NNP_INLINE Reals maximum(Reals later, Reals earlier) {
    return choose(beats(later, earlier), later, earlier);
}

NNP_INLINE void zip(Reals a, Reals b, Reals *low, Reals *high) {
#if LANE_BYTES == 4
    *low = (Reals){a[0], b[0], a[1], b[1]};
    *high = (Reals){a[2], b[2], a[3], b[3]};
#else
    *low = (Reals){a[0], b[0]};
    *high = (Reals){a[1], b[1]};
#endif
}

NNP_INLINE void zip_blocks(Reals a, Reals b, Reals *low, Reals *high) {
    *low = a;
    *high = b;
}

NNP_INLINE void stream_vector(void *to, Reals vector) {
    memcpy(to, &vector, sizeof vector);
}

static inline void end_streams(void) {}

/* Both conversions choose between results by masks, not branches, so that they vectorise. */
NNP_INLINE uint32_t if_else(bool condition, uint32_t if_true, uint32_t otherwise) {
    return otherwise ^ ((if_true ^ otherwise) & -(uint32_t)condition);
}

enum { HALF_SHIFT = 13, HALF_REBIAS = (127 - 15) << 23, HALF_INFINITY = 0x7c00 };

NNP_INLINE void widen_halves(float *to, const uint16_t *from) {
    for (int i = 0; i < HALVES; i++) {
        const int32_t size = from[i] & 0x7fff;
        const uint32_t normal = ((uint32_t)size << HALF_SHIFT) + HALF_REBIAS +
                                if_else(size >= HALF_INFINITY, HALF_REBIAS, 0);
        const uint32_t tiny = bits_of_float((float)size * 0x1p-24F);
        to[i] = float_of_bits(if_else(size < 0x400, tiny, normal) | (from[i] & 0x8000U) << 16);
    }
}

NNP_INLINE void narrow_halves(uint16_t *to, const float *from) {
    for (int i = 0; i < HALVES; i++) {
        const uint32_t bits = bits_of_float(from[i]);
        const uint32_t size = bits & 0x7fffffff;
        const uint32_t normal =
            (size - HALF_REBIAS + 0xfff + (size >> HALF_SHIFT & 1)) >> HALF_SHIFT;
        /* In any rounding mode, a conversion to an integer truncates. */
        const float units = float_of_bits(size & -(uint32_t)(size < 0x38800000)) * 0x1p24F;
        const int32_t whole = (int32_t)units;
        const float rest = units - (float)whole;
        const uint32_t tiny = (uint32_t)(whole + ((rest > 0.5F) | ((rest == 0.5F) & whole)));
        const uint32_t finite = if_else(size < 0x38800000, tiny, normal);
        const uint32_t beyond = if_else(size > 0x7f800000, 0x7e00, HALF_INFINITY);
        to[i] = (uint16_t)(if_else(size < 0x47800000, finite, beyond) | (bits >> 16 & 0x8000));
    }
}

#endif
