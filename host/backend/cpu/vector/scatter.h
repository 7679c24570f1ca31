/* Sends values to offsets, one by one and in order, since two may have the same; or takes them
 * from there. */
#ifndef NNP_CPU_SCATTER_H
#define NNP_CPU_SCATTER_H

#include "lanes.h"

/* A high pile's terms often come one after another, so its top stays in registers. */
typedef struct Pile {
    int64_t offset;
    Real sum, lost;
} Pile;

NNP_INLINE void change_pile(const nnp_scatter *s, Pile *pile, int64_t offset) {
    Real *sums = s->to, *lost = s->lost;
    sums[pile->offset] = pile->sum;
    lost[pile->offset] = pile->lost;
    *pile = (Pile){offset, sums[offset], lost[offset]};
}

NNP_INLINE void land(nnp_landing landing, const nnp_scatter *s, Pile *pile, int64_t i) {
    const int64_t offset = s->offsets[i];
    const Real term = ((const Real *)s->from)[i];
    if (landing == NNP_LAST_STAYS) {
        ((Real *)s->to)[offset] = term;
    } else if (landing == NNP_PILE_UP) {
        ((Real *)s->to)[offset] += term;
    } else if (offset >= 0) {
        if (offset != pile->offset)
            change_pile(s, pile, offset);
        /* Knuth's two-sum, which an infinity would turn into NaN. */
        const Real before = pile->sum, after = before + term, taken = after - before;
        if (isfinite(after))
            pile->lost += (before - (after - taken)) + (term - taken);
        pile->sum = after;
    }
}

NNP_INLINE void scatter_as(nnp_landing landing, nnp_scatter s) {
    enum { PER_TICK = 4 };
    nnp_fetcher fetcher = *s.fetcher;
    Pile pile = {.offset = -1};
    int64_t i = 0;
    for (; i + PER_TICK <= s.count; i += PER_TICK) {
        nnp_tick(&fetcher);
        UNROLL_FULLY
        for (int next = 0; next < PER_TICK; next++)
            land(landing, &s, &pile, i + next);
    }
    for (; i < s.count; i++)
        land(landing, &s, &pile, i);
    if (landing == NNP_PILE_UP_HIGH)
        change_pile(&s, &pile, -1);
    *s.fetcher = fetcher;
}

static void scatter(const nnp_scatter *given) {
    if (given->landing == NNP_LAST_STAYS)
        scatter_as(NNP_LAST_STAYS, *given);
    else if (given->landing == NNP_PILE_UP)
        scatter_as(NNP_PILE_UP, *given);
    else
        scatter_as(NNP_PILE_UP_HIGH, *given);
}

NNP_INLINE void gather_as(size_t bytes, nnp_scatter s) {
    static const char zero[sizeof(double)];
    nnp_fetcher fetcher = *s.fetcher;
    for (int64_t i = 0; i < s.count; i++) {
        if (i % 2 == 0)
            nnp_tick(&fetcher);
        memcpy((char *)s.to + i * bytes,
               s.offsets[i] < 0 ? zero : (const char *)s.from + s.offsets[i] * bytes, bytes);
    }
    *s.fetcher = fetcher;
}

static void gather(const nnp_scatter *given, int bytes) {
    if (bytes == 2)
        gather_as(2, *given);
    else if (bytes == 4)
        gather_as(4, *given);
    else
        gather_as(8, *given);
}

#endif
