/* Sends values to offsets, one by one and in order, since two may have the same. */
#ifndef NNP_CPU_SCATTER_H
#define NNP_CPU_SCATTER_H

#include "lanes.h"

NNP_INLINE void scatter_as(nnp_landing landing, nnp_scatter s) {
    Real *to = s.to, *lost = s.lost;
    const Real *from = s.from;
    NNP_UNROLL
    for (int64_t i = 0; i < s.count; i++) {
        const int32_t at = s.offsets[i];
        if (landing == NNP_LAST_STAYS) {
            to[at] = from[i];
            continue;
        }
        const Real before = to[at], after = before + from[i], taken = after - before;
        /* Knuth's two-sum, which an infinity would turn into NaN. */
        if (landing == NNP_PILE_UP_HIGH && isfinite(after))
            lost[at] += (before - (after - taken)) + (from[i] - taken);
        to[at] = after;
    }
}

static void scatter(const nnp_scatter *given) {
    if (given->landing == NNP_LAST_STAYS)
        scatter_as(NNP_LAST_STAYS, *given);
    else if (given->landing == NNP_PILE_UP)
        scatter_as(NNP_PILE_UP, *given);
    else
        scatter_as(NNP_PILE_UP_HIGH, *given);
}

#endif
