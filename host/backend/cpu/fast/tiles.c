#include "tiles.h"

#include "blocks.h"

enum {
    ELEMENTS_WORTH_A_SEARCH = 1 << 13,
    WORTH_WHEN_AWAKE = 8 /* a thread that need not be woken is worth so many times less work */
};

typedef struct search {
    const nnp_frame *frame;
    const nnp_tile_work *work;
    void *plan;
    int members;
    nnp_sizes sources;
} search;

/* Each doubling costs a little past a first-level cache, more past a small second-level one, and
 * much past a large one. */
static double cache_cost(double bytes) {
    return 1 + 0.04 * log2(1 + bytes / (32 << 10)) + 0.3 * log2(fmax(1, bytes / (512 << 10))) +
           log2(fmax(1, bytes / (1 << 20)));
}

/* An estimate of the time, as a multiple of what the elements alone would take. */
static double cost_of(const search *s, const nnp_sizes *tile) {
    const double new_run_bytes = 1000, new_tile_elements = 1000; /* what each costs as much as */
    const nnp_frame *frame = s->frame;
    const nnp_sizes sources = nnp_most_sources(frame, tile);
    double tiles = (double)frame->items, run_bytes = frame->tensor[SOURCE].bytes;
    bool run_goes_on = true;
    for (int dim = DIMS - 1; dim >= 0; dim--) {
        const double share = (double)tile->of[dim] / (double)frame->results.of[dim];
        tiles /= share;
        run_bytes *= run_goes_on ? (double)greater(sources.of[dim], tile->of[dim]) : 1;
        run_goes_on &= share == 1;
    }
    const nnp_tile_needs needs = s->work->lay_out(s->plan, tile);
    const double idle = s->members > 1 ? 1 + (s->members - 1) / floor(tiles) : 1;
    const double elements = (double)nnp_volume(tile) + (double)nnp_volume(&sources);
    const double needed = (double)frame->items *
                          ((double)nnp_volume(&frame->results) + (double)nnp_volume(&s->sources));
    const double repeats = 1 + 1.4 * fmax((elements + new_tile_elements) * tiles / needed - 1, 0);
    return repeats * (1 + new_run_bytes / run_bytes) * cache_cost(needs.cached_bytes) * idle *
           needs.slowdown * fmax(1, (double)needs.bytes / (NNP_MOST_TILE_BYTES / 2.0));
}

static int64_t half_of(int dim, int64_t size) {
    const int64_t half = ceil_div(size, 2);
    const bool in_lanes = dim == DIM_CHANNEL || half > (int64_t)4 * NNP_CHANNEL_GRAIN;
    return in_lanes ? lesser(round_up(half, NNP_CHANNEL_GRAIN), size) : half;
}

/* Halves whichever side gains the most, until none gains. The first cut of a side also breaks its
 * runs of memory, and may pay only with those that follow. */
static nnp_sizes cheapest_tile(const search *s, nnp_sizes tile) {
    enum { CUTS_AT_ONCE = 3 };
    for (double least = cost_of(s, &tile);;) {
        const nnp_sizes whole = tile;
        const double before = least;
        for (int dim = 0; dim < DIMS; dim++) {
            nnp_sizes cut = whole;
            for (int cuts = 0; cuts < CUTS_AT_ONCE && half_of(dim, cut.of[dim]) < cut.of[dim];
                 cuts++) {
                cut.of[dim] = half_of(dim, cut.of[dim]);
                const double cost = cost_of(s, &cut);
                if (cost < least) {
                    least = cost;
                    tile = cut;
                }
            }
        }
        if (least == before)
            return tile;
    }
}

/* Halves all sides until a thread's memory holds the tile, and leaves the plan laid out for it.
 * Returns the bytes, or 0 if not even the smallest tile fits. */
static int64_t make_fit(const search *s, nnp_sizes *tile) {
    for (;;) {
        const int64_t bytes = s->work->lay_out(s->plan, tile).bytes, before = nnp_volume(tile);
        if (bytes <= NNP_MOST_TILE_BYTES)
            return bytes;
        for (int dim = 0; dim < DIMS; dim++)
            tile->of[dim] = half_of(dim, tile->of[dim]);
        if (nnp_volume(tile) == before)
            return 0;
    }
}

/* Tiles with the same columns come one after another, since they share the longest tables. */
nnp_box nnp_tile_at(const nnp_tiling *tiling, int64_t number) {
    static const int fastest_first[DIMS] = {DIM_CHANNEL, DIM_H, DIM_D, DIM_PLANE, DIM_W};
    nnp_box box;
    for (int i = 0; i < DIMS; i++) {
        const int dim = fastest_first[i];
        if (dim == DIM_W)
            box.item = take_digit(&number, plain_divider(tiling->frame->items));
        box.first[dim] =
            take_digit(&number, plain_divider(tiling->counts.of[dim])) * tiling->tile.of[dim];
        box.sizes.of[dim] =
            lesser(tiling->tile.of[dim], tiling->frame->results.of[dim] - box.first[dim]);
    }
    return box;
}

typedef struct shift {
    const search *search;
    nnp_tiling tiling;
    char *memory;
    int64_t member_bytes;
} shift;

static void do_tiles(const void *state, int member, int64_t first, int64_t end) {
    const shift *s = state;
    s->search->work->run(s->search->plan, &s->tiling, s->memory + member * s->member_bytes, first,
                         end);
}

nnp_outcome nnp_work_through_tiles(const nnp_frame *frame, nnp_cpu *cpu, const nnp_tile_work *work,
                                   void *plan) {
    search s = {frame, work, plan, 1, nnp_most_sources(frame, &frame->results)};
    const int64_t elements =
        capped_product(frame->items, greater(nnp_volume(&frame->results), nnp_volume(&s.sources)));
    s.members = nnp_threads_for(
        cpu, capped_product(elements, frame->has_threads_awake ? WORTH_WHEN_AWAKE : 1));

    nnp_sizes tile = frame->results;
    for (int dim = 0; dim < DIMS; dim++)
        tile.of[dim] = lesser(
            tile.of[dim], round_up(cpu->longest_side, dim == DIM_CHANNEL ? NNP_CHANNEL_GRAIN : 1));
    if (has_fractional_windows(&frame->pool))
        tile.of[DIM_PLANE] = 1;
    if (elements >= ELEMENTS_WORTH_A_SEARCH)
        tile = cheapest_tile(&s, tile);

    const int64_t member_bytes = make_fit(&s, &tile);
    if (member_bytes == 0)
        return NNP_LEFT_TO_REFERENCE;
    shift all = {&s, {frame, tile, tile}, NULL, member_bytes};
    for (int dim = 0; dim < DIMS; dim++)
        all.tiling.counts.of[dim] = divide_up(frame->results.of[dim], plain_divider(tile.of[dim]));
    const int64_t tiles = frame->items * nnp_volume(&all.tiling.counts);
    const int members = (int)lesser(s.members, tiles);
    nnp_block *block = nnp_take_block(cpu, members * all.member_bytes, &all.memory);
    if (!block)
        return NNP_NO_MEMORY;
    nnp_share_out(&cpu->team, members, tiles, do_tiles, &all);
    nnp_return_block(cpu, block);
    return NNP_DONE;
}
