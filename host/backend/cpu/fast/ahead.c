#include "ahead.h"

enum { PAGE_BYTES = 4096, MOST_PARTS = 8 };

/* `pace` is the bytes that a tick should cover. */
static nnp_span straight_span(uintptr_t first, uintptr_t bytes, uintptr_t pace) {
    return (nnp_span){first, (bytes + pace - 1) / pace, pace, UINTPTR_MAX};
}

/* A processor's own prefetcher follows each page that is being read, and keeps more lines in flight
 * than prefetch instructions can. So this span takes turns among equal parts: each step goes to the
 * next one, and creeps a little further into it. It covers the largest power of two of the bytes.
 */
static nnp_span woven_span(uintptr_t first, uintptr_t bytes, uintptr_t pace) {
    uintptr_t parts = 2, part = PAGE_BYTES;
    while (2 * parts * part <= bytes)
        *(parts < MOST_PARTS ? &parts : &part) *= 2;
    const uintptr_t creep = (pace + parts - 1) / parts;
    return (nnp_span){first, (part + creep - 1) / creep, part + creep, parts * part - 1};
}

/* Returns the new end of the list, which is at most `limit`. */
static nnp_span *add_spans(nnp_span *span, const nnp_span *limit, const nnp_grid *grid,
                           const nnp_sizes *sizes, uintptr_t pace) {
    nnp_loops loops = nnp_loops_over(grid, grid, sizes);
    for (bool more = loops.from_step[0] == 1; more && span < limit;
         more = nnp_next_turn(&loops, 1)) {
        const uintptr_t end = (uintptr_t)loops.from + (uintptr_t)(loops.turns[0] * grid->bytes);
        uintptr_t first = (uintptr_t)loops.from / NNP_CACHE_LINE * NNP_CACHE_LINE;
        for (; (end - first) / PAGE_BYTES >= 2 && span < limit; span++) {
            *span = woven_span(first, end - first, pace);
            first += span->mask + 1;
        }
        if (first < end && span < limit)
            *span++ = straight_span(first, end - first, pace);
    }
    return span;
}

void nnp_fetch(nnp_ahead *ahead, const nnp_grid *grids, int grid_count, const nnp_sizes *sizes) {
    nnp_fetcher *f = &ahead->fetcher;
    const uintptr_t ticks = f->step ? f->ticks_before + f->at / f->step : 0;
    uintptr_t bytes = 0;
    for (int i = 0; i < grid_count; i++)
        bytes += (uintptr_t)(nnp_volume(sizes) * grids[i].bytes);
    const uintptr_t pace = ticks ? bytes / ticks + 1 : NNP_CACHE_LINE / 2;

    nnp_span *last = ahead->spans;
    for (int i = 0; i < grid_count && bytes > 0; i++)
        last = add_spans(last, ahead->spans + NNP_MOST_SPANS, &grids[i], sizes,
                         pace < NNP_CACHE_LINE ? pace : NNP_CACHE_LINE);
    /* Ticks that are left over go to memory that is at hand. */
    *last = (nnp_span){.first = (uintptr_t)ahead, .ticks = UINTPTR_MAX, .step = 1};
    *f = nnp_fetcher_of(ahead->spans, 0);
}
