/* Turns a group's joined taps into results, and writes them. */
#ifndef NNP_CPU_STENCIL_RESULTS_H
#define NNP_CPU_STENCIL_RESULTS_H

#include "groups.h"

NNP_INLINE Reals divided(Making m, Reals sum) {
    const Reals by = load(m.pattern->divisors, LANES);
    return m.stencil->multiplies ? sum * by : sum / by;
}

/* Adding 0 makes -0 what a sum that starts from 0 gives. */
NNP_INLINE void finish_sums(Making m, Reals *sums) {
    if (m.form.task == NNP_AVERAGE && m.stencil->sums_gradients) {
        Reals all = sums[0];
        UNROLL_FULLY
        for (int v = 1; v < count_of(m); v++)
            all += sums[v];
        if (NNP_RARELY(saw_nan(watched(no_nan(), all * 0, all))))
            m.stencil->may_overflow = true;
    }
    if (m.form.task == NNP_AVERAGE || (m.form.task == NNP_MATCH && m.stencil->sums_gradients)) {
        UNROLL_FULLY
        for (int v = 0; v < count_of(m); v++)
            sums[v] = m.form.task == NNP_AVERAGE ? divided(m, sums[v] + 0) : sums[v] + 0;
    }
}

NNP_INLINE void put_vectors(Making m, Real *to, const nnp_group *group, const Reals *vectors,
                            int lanes) {
    if (m.form.reading != NNP_PAIRS && lanes < LANES) {
        UNROLL_FULLY
        for (int v = 0; v < count_of(m); v++)
            store_first(to + element_of(m, group->to, v), vectors[v], lanes);
        return;
    }
    UNROLL_FULLY
    for (int v = 0; v < count_of(m); v++)
        store(to + element_of(m, group->to, v), vectors[v], LANES);
}

/* To nearest even, in the high half. No NaN that a sum of bf16 makes has a bit in the low one. */
NNP_INLINE Bits rounded_to_bf16(Making m, Reals value) {
    const Bits bits = (Bits)value;
    return m.form.task == NNP_AVERAGE || m.stencil->sums_gradients
               ? bits + 0x7fff + (bits >> 16 & 1)
               : bits;
}

/* `count` of the halves are results. */
NNP_INLINE void put_packed(Making m, uint32_t place, Reals low, Reals high, int count) {
    const Bits words = rounded_to_bf16(m, low) >> 16 | (rounded_to_bf16(m, high) & 0xffff0000);
    char *to = (char *)m.results + place * sizeof(uint16_t);
    if (m.stencil->streams) {
        stream_vector(to, (Reals)words);
    } else if (count == 2 * LANES) {
        memcpy(to, &words, sizeof words);
    } else {
        char bytes[VECTOR_BYTES];
        memcpy(bytes, &words, sizeof words);
        UNROLL_FULLY
        for (int piece = LANES; piece > 0; piece /= 2) {
            const size_t at = (size_t)(count & -2 * piece) * sizeof(uint16_t);
            if (count & piece)
                memcpy(to + at, bytes + at, (size_t)piece * sizeof(uint16_t));
        }
    }
}

NNP_INLINE void put_phases(Making m, const nnp_group *group, Reals *even, Reals *odd) {
    const int lanes = m.pattern->lanes;
    finish_sums(m, even);
    finish_sums(m, odd);
    if (nnp_packs_results(m.form)) {
        const Reals *low = is_little_endian() ? even : odd, *high = is_little_endian() ? odd : even;
        UNROLL_FULLY
        for (int v = 0; v < count_of(m); v++)
            put_packed(m, group->to[place_of(m, v)], low[v], high[v], lanes);
        return;
    }
    UNROLL_FULLY
    for (int v = 0; v < count_of(m); v++)
        interleave(&even[v], &odd[v]);
    if (m.form.dtype == NNPOOL_F32 && m.stencil->streams) {
        UNROLL_FULLY
        for (int v = 0; v < count_of(m); v++) {
            stream_vector(m.results + element_of(m, group->to, v), even[v]);
            stream_vector(m.results + element_of(m, group->to, v) + LANES, odd[v]);
        }
        return;
    }
    put_vectors(m, m.results, group, even, lanes);
    if (lanes > LANES)
        put_vectors(m, m.results + LANES, group, odd, lanes - LANES);
}

NNP_INLINE void put_results(Making m, const nnp_group *group, Partial *p) {
    const bool may_stream = (m.form.reading == NNP_ADJACENT || m.form.reading == NNP_PAIRS) &&
                            m.form.dtype == NNPOOL_F32;
    finish_sums(m, p->values);
    if (nnp_packs_results(m.form)) {
        UNROLL_FULLY
        for (int v = 1; v < count_of(m); v += 2)
            put_packed(m, group->to[place_of(m, v)], p->values[v - 1], p->values[v], 2 * LANES);
    } else if (may_stream && m.stencil->streams) {
        UNROLL_FULLY
        for (int v = 0; v < count_of(m); v++)
            stream_vector(m.results + element_of(m, group->to, v), p->values[v]);
    } else {
        put_vectors(m, m.results, group, p->values, m.pattern->lanes);
    }
    if (m.form.task == NNP_HIGHEST_AND_KEY) {
        UNROLL_FULLY
        for (int v = 0; v < count_of(m); v++)
            p->values[v] = (Reals)p->keys[v];
        put_vectors(m, (Real *)m.stencil->keys, group, p->values, m.pattern->lanes);
    }
}

#endif
