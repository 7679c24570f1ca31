#include "ahead.h"

/* `pace` is the bytes that a tick should cover. Returns the list's new end, at most `limit`. */
static nnp_span *add_spans(nnp_span *span, const nnp_span *limit, const nnp_grid *grid,
                           const nnp_sizes *sizes, uintptr_t pace) {
    nnp_loops loops = nnp_loops_over(grid, grid, sizes);
    for (bool more = loops.from_step[0] == 1; more && span < limit;
         more = nnp_next_turn(&loops, 1)) {
        const uintptr_t end = (uintptr_t)loops.from + (uintptr_t)(loops.turns[0] * grid->bytes);
        const uintptr_t first = (uintptr_t)loops.from / NNP_CACHE_LINE * NNP_CACHE_LINE;
        *span = (nnp_span){first, (end - first + pace - 1) / pace, pace, span + 1};
        span++;
    }
    return span;
}

/* Ticks that are left over after the spans go to memory that is at hand. */
static void begin(nnp_ahead *ahead, nnp_span *end) {
    *end = (nnp_span){(uintptr_t)ahead, sizeof *ahead, 1, end};
    ahead->fetcher = nnp_fetcher_of(ahead->spans, 0);
}

void nnp_fetch(nnp_ahead *ahead, const nnp_grid *grids, int grid_count, const nnp_sizes *sizes) {
    const nnp_fetcher *f = &ahead->fetcher;
    const uintptr_t ticks = f->step ? f->ticks_before + (f->at - f->span->first) / f->step : 0;
    uintptr_t bytes = 0;
    for (int i = 0; i < grid_count; i++)
        bytes += (uintptr_t)(nnp_volume(sizes) * grids[i].bytes);
    const uintptr_t pace = ticks ? bytes / ticks + 1 : NNP_CACHE_LINE / 2;

    nnp_span *last = ahead->spans;
    for (int i = 0; i < grid_count && bytes > 0; i++)
        last = add_spans(last, ahead->spans + NNP_MOST_SPANS, &grids[i], sizes,
                         pace < NNP_CACHE_LINE ? pace : NNP_CACHE_LINE);
    begin(ahead, last);
}

void nnp_fetch_run(nnp_ahead *ahead, const char *first, int64_t bytes, int pace) {
    enum { LEAD = 32 << 10 };
    ahead->spans[0] =
        (nnp_span){(uintptr_t)first + LEAD, (uintptr_t)greater((bytes - LEAD) / pace, 1),
                   (uintptr_t)pace, &ahead->spans[1]};
    begin(ahead, &ahead->spans[1]);
}
