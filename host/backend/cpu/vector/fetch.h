/* Fetches the next tile from memory while kernels work on this one in cache.
 *
 * A burst of prefetches would only wait for memory sooner. So every kernel's inner loop ticks, and
 * each tick moves a little way through a list of spans. */
#ifndef NNP_CPU_FETCH_H
#define NNP_CPU_FETCH_H

#include "base/extensions.h"

#include <stdint.h>

typedef struct nnp_span {
    uintptr_t first, end;
} nnp_span;

/* A kernel works on a copy, and writes that back. */
typedef struct nnp_fetcher {
    uintptr_t next, step;
    uintptr_t first, end;        /* of the span at hand */
    uintptr_t passed;            /* in bytes, before that span */
    const nnp_span *span, *last; /* which it goes through again and again */
} nnp_fetcher;

NNP_INLINE void nnp_tick(nnp_fetcher *f) {
    NNP_PREFETCH(f->next);
    f->next += f->step;
    if (NNP_RARELY(f->next >= f->end)) {
        f->passed += f->next - f->first;
        f->span += f->span < f->last;
        f->next = f->first = f->span->first;
        f->end = f->span->end;
    }
}

#endif
