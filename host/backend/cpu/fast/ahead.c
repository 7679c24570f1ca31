#include "ahead.h"

/* Returns the new count. */
static int add_spans(nnp_span *spans, int count, const nnp_grid *grid, const nnp_sizes *sizes) {
    nnp_loops loops = nnp_loops_over(grid, grid, sizes);
    for (bool more = loops.from_step[0] == 1; more && count < NNP_MOST_SPANS;
         more = nnp_next_turn(&loops, 1)) {
        const uintptr_t first = (uintptr_t)loops.from;
        spans[count++] = (nnp_span){first - first % NNP_CACHE_LINE,
                                    first + (uintptr_t)(loops.turns[0] * grid->bytes)};
    }
    return count;
}

void nnp_fetch(nnp_ahead *ahead, const nnp_grid *grids, int grid_count, const nnp_sizes *sizes) {
    nnp_span *spans = ahead->spans;
    int count = 0;
    for (int i = 0; i < grid_count && nnp_volume(sizes) > 0; i++)
        count = add_spans(spans, count, &grids[i], sizes);
    uintptr_t bytes = 0;
    for (int i = 0; i < count; i++)
        bytes += spans[i].end - spans[i].first;
    /* Ticks that are left over go to memory that is at hand. */
    spans[count] = (nnp_span){(uintptr_t)ahead, (uintptr_t)(ahead + 1)};

    nnp_fetcher *f = &ahead->fetcher;
    const uintptr_t ticks = f->step ? (f->passed + f->next - f->first) / f->step : 0;
    const uintptr_t pace = ticks ? bytes / ticks + 1 : NNP_CACHE_LINE / 2;
    *f = (nnp_fetcher){.next = spans->first,
                       .step = bytes ? (uintptr_t)lesser((int64_t)pace, NNP_CACHE_LINE) : 0,
                       .first = spans->first,
                       .end = spans->end,
                       .span = spans,
                       .last = spans + count};
}
