/* Fetches the next tile from memory while kernels work on this one in cache.
 *
 * A burst of prefetches would only wait for memory sooner. So every kernel's inner loop ticks, and
 * each tick moves a little way through a list of spans. */
#ifndef NNP_CPU_FETCH_H
#define NNP_CPU_FETCH_H

#include "base/extensions.h"

#include <stdint.h>

typedef struct nnp_span {
    uintptr_t first, ticks, step;
    const struct nnp_span *next; /* the list's last one repeats */
} nnp_span;

/* A kernel works on a copy, and writes that back. */
typedef struct nnp_fetcher {
    uintptr_t at, step, end; /* of the span at hand, so as to stay in registers */
    uintptr_t ticks_before;
    const nnp_span *span;
} nnp_fetcher;

NNP_INLINE nnp_fetcher nnp_fetcher_of(const nnp_span *span, uintptr_t ticks_before) {
    return (nnp_fetcher){.at = span->first,
                         .step = span->step,
                         .end = span->first + span->ticks * span->step,
                         .ticks_before = ticks_before,
                         .span = span};
}

NNP_INLINE void nnp_tick(nnp_fetcher *f) {
    NNP_PREFETCH(f->at);
    f->at += f->step;
    if (NNP_RARELY(f->at == f->end))
        *f = nnp_fetcher_of(f->span->next, f->ticks_before + f->span->ticks);
}

#endif
