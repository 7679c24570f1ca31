/* Indices become offsets, a piece of a tile at a time. A scatter's tile is a box of inputs, which
 * one thread clears and then sends every window that reaches it, in row-major order. A gather's is
 * a box of windows. */
#include "indexed.h"

#include "ahead.h"
#include "tiles.h"

enum {
    MOST_COORDINATE = 1 << 30,  /* of an offset, an index or a dilation */
    MOST_FLOAT_TERMS = 1 << 16, /* beyond these, what a pile of floats loses drifts too */
    PIECE_WINDOWS = 4096
};

/* Offsets in a thread's memory. */
typedef struct places {
    int64_t indices, offsets, values; /* of a piece */
    int64_t results, lost, spare;
    struct {
        int64_t least, count, offset;
    } tables[AXES];
} places;

typedef struct plan {
    nnp_frame frame;
    const nnp_kernels *kernels;
    bool gathers;
    nnp_landing landing;
    nnp_sizes piece;
    places at;
    _Atomic int64_t hits;
} plan;

typedef struct desk {
    plan *plan;
    char *memory;
    Pool pool;
    nnp_box inputs, windows; /* of the tile */
    nnp_box next_windows;    /* of the next tile; empty after the last */
    nnp_grid target;         /* which holds the inputs */
    nnp_aim aim;
    int64_t tabled[5]; /* the table for W stays while tiles have the same columns */
    int64_t hits;
    nnp_ahead ahead;
} desk;

/* ---- Planning -------------------------------------------------------------------------------- */

/* How far a box reaches into a tensor, in elements. */
static int64_t reach_of(const nnp_grid *grid, const nnp_sizes *sizes) {
    int64_t reach = 0;
    for (int dim = 0; dim < DIMS; dim++)
        reach += (sizes->of[dim] - 1) * grid->stride[dim];
    return reach;
}

static nnp_sizes whole_planes(const Pool *pool, nnp_sizes sizes) {
    for (int a = 0; a < AXES; a++)
        sizes.of[nnp_dim_of(a)] = pool->axis[a].input.value;
    return sizes;
}

/* Whole rows, and only whole boxes of them, so that pieces come in row-major order. */
static nnp_sizes piece_of(nnp_sizes windows) {
    int64_t room = PIECE_WINDOWS / nnp_volume_from(&windows, DIM_W);
    for (int dim = DIM_H; dim >= DIM_PLANE; dim--) {
        const int64_t all = windows.of[dim];
        windows.of[dim] = greater(lesser(room, all), 1);
        room /= all;
    }
    return windows;
}

static nnp_tile_needs lay_out(void *state, const nnp_sizes *tile) {
    plan *p = state;
    const nnp_frame *frame = &p->frame;
    const nnp_sizes windows = p->gathers ? *tile : nnp_most_sources(frame, tile);
    p->piece = piece_of(windows);
    const int64_t bytes = (int64_t)nnpool_dtype_size(p->kernels->dtype);
    const int64_t count = nnp_volume(&p->piece), results = p->gathers ? count : nnp_volume(tile);
    nnp_tile_needs needs = {.slowdown = 1};
    places *at = &p->at;
    at->indices = nnp_reserve(&needs, count, sizeof(int32_t));
    at->offsets = nnp_reserve(&needs, count, sizeof(int32_t));
    at->values = nnp_reserve(&needs, count, bytes);
    at->results = nnp_reserve(&needs, NNP_MISSES + results, bytes) + NNP_MISSES * bytes;
    at->lost =
        nnp_reserve(&needs, NNP_MISSES + (p->landing == NNP_PILE_UP_HIGH ? results : 0), bytes) +
        NNP_MISSES * bytes;
    at->spare = nnp_reserve(&needs, nnp_needs_spare(frame) ? results : 0, bytes);
    for (int a = 0; a < AXES; a++) {
        const int64_t length =
            a == AXIS_W ? nnp_volume_from(&windows, DIM_W) : windows.of[nnp_dim_of(a)];
        at->tables[a].least = nnp_reserve(&needs, length, sizeof(uint32_t));
        at->tables[a].count = nnp_reserve(&needs, length, sizeof(uint32_t));
        at->tables[a].offset = nnp_reserve(&needs, length, sizeof(uint32_t));
    }
    needs.cached_bytes = (double)needs.bytes;
    if (p->gathers) {
        const nnp_sizes inputs = nnp_most_sources(frame, tile),
                        planes = whole_planes(&frame->pool, *tile);
        needs.cached_bytes += (double)nnp_volume(&inputs) * frame->tensor[SOURCE].bytes;
        /* A tile counts as too large, and the more so the further its offsets are from fitting. */
        needs.bytes +=
            reach_of(&frame->tensor[SOURCE], &planes) / MOST_COORDINATE * NNP_MOST_TILE_BYTES;
    }
    return needs;
}

/* ---- From indices to offsets ----------------------------------------------------------------- */

/* The digits by which window o names inputs of the tile, and the offset of the first of those. */
typedef struct digits {
    uint32_t least, count, offset;
} digits;

static digits digits_of(const desk *d, int a, int64_t o) {
    const Axis *axis = &d->pool.axis[a];
    const bool in_window = nnp_has_window_indices(d->plan->frame.problem);
    const int dim = nnp_dim_of(a);
    const int64_t first = d->inputs.first[dim], size = d->inputs.sizes.of[dim];
    if (d->plan->gathers && !in_window) /* a gather follows a plane index anywhere */
        return (digits){0, (uint32_t)size, 0};
    const int64_t start = window_start(axis, o);
    const int64_t skipped = divide_up(greater(first - start, 0), axis->dilation);
    const int64_t least = start + skipped * axis->dilation.value;
    const int64_t span = greater(lesser(window_end(axis, o), first + size) - least, 0);
    return (digits){(uint32_t)(in_window ? skipped : least),
                    (uint32_t)(in_window ? divide_up(span, axis->dilation) : span),
                    (uint32_t)(least - first) * (uint32_t)d->target.stride[dim]};
}

/* Along W there is an entry for each channel, and then a vector of windows that nothing hits. */
static void tabulate(desk *d, int a) {
    const int dim = nnp_dim_of(a);
    const int64_t channels = a == AXIS_W ? d->windows.sizes.of[DIM_CHANNEL] : 1;
    const uint32_t channel_stride = (uint32_t)d->target.stride[DIM_CHANNEL];
    uint32_t *least = (uint32_t *)(d->memory + d->plan->at.tables[a].least);
    uint32_t *count = (uint32_t *)(d->memory + d->plan->at.tables[a].count);
    uint32_t *offset = (uint32_t *)(d->memory + d->plan->at.tables[a].offset);
    const Axis *axis = &d->pool.axis[a];
    const bool in_window = nnp_has_window_indices(d->plan->frame.problem);
    const uint32_t dilation = (uint32_t)axis->dilation.value;
    d->aim.axis[a] =
        (nnp_aim_axis){least,
                       count,
                       offset,
                       .radix = (uint32_t)index_radix(axis, in_window).value,
                       .spacing = in_window || d->plan->gathers ? 1 : dilation,
                       .step = (in_window ? dilation : 1) * (uint32_t)d->target.stride[dim]};
    for (int64_t o = 0; o < d->windows.sizes.of[dim]; o++) {
        const digits window = digits_of(d, a, d->windows.first[dim] + o);
        for (uint32_t c = 0; c < channels; c++) {
            *least++ = window.least;
            *count++ = window.count;
            *offset++ = window.offset + c * channel_stride;
        }
    }
    memset(count, 0, NNP_WIDEST_VECTOR);
}

static void tabulate_tile(desk *d) {
    const int64_t columns[] = {d->inputs.first[DIM_W], d->inputs.sizes.of[DIM_W],
                               d->windows.first[DIM_W], d->windows.sizes.of[DIM_W],
                               d->windows.sizes.of[DIM_CHANNEL]};
    if (memcmp(columns, d->tabled, sizeof columns) != 0 || has_fractional_windows(&d->pool))
        tabulate(d, AXIS_W);
    memcpy(d->tabled, columns, sizeof columns);
    d->aim.outermost = AXIS_W;
    for (int a = AXIS_H; a >= AXIS_D; a--) {
        tabulate(d, a);
        if (d->pool.axis[a].input.value > 1 || !nnp_is_identity(&d->pool.axis[a]))
            d->aim.outermost = a;
    }
    d->aim.plane_stride = (uint32_t)d->target.stride[DIM_PLANE];
}

static const int32_t *aim_piece(desk *d, const nnp_box *piece) {
    const plan *p = d->plan;
    const nnp_grid given = nnp_grid_at(&p->frame, INDICES, piece);
    const nnp_grid indices = nnp_dense_grid(d->memory + p->at.indices, &piece->sizes, NNPOOL_I32);
    nnp_move(p->kernels, p->kernels->read_indices, (nnp_rows){.dtype = given.dtype}, &indices,
             &given, &piece->sizes);

    nnp_aim aim = d->aim;
    aim.indices = (const int32_t *)indices.first;
    aim.offsets = (int32_t *)(d->memory + p->at.offsets);
    aim.first_plane = (uint32_t)(piece->first[DIM_PLANE] - d->windows.first[DIM_PLANE]);
    aim.planes = (uint32_t)piece->sizes.of[DIM_PLANE];
    aim.fetcher = &d->ahead.fetcher;
    for (int a = 0; a < AXES; a++) {
        const int dim = nnp_dim_of(a);
        const int64_t done = piece->first[dim] - d->windows.first[dim];
        aim.axis[a].least += done;
        aim.axis[a].count += done;
        aim.axis[a].offset += done;
        aim.axis[a].windows =
            a == AXIS_W ? nnp_volume_from(&piece->sizes, dim) : piece->sizes.of[dim];
    }
    d->hits += p->kernels->aim(&aim);
    return aim.offsets;
}

/* ---- Moving values --------------------------------------------------------------------------- */

static void write_results(const desk *d, const nnp_grid *lanes, const nnp_box *box) {
    const plan *p = d->plan;
    nnp_write_results(&p->frame, p->kernels, NNP_COPY, 0, lanes, box, d->memory + p->at.spare);
}

static void scatter_piece(desk *d, const nnp_box *piece, const int32_t *offsets) {
    const plan *p = d->plan;
    const nnp_grid source = nnp_grid_at(&p->frame, SOURCE, piece);
    nnp_grid values = source;
    if (source.dtype != p->kernels->dtype || !nnp_is_dense(&source, &piece->sizes)) {
        values = nnp_dense_grid(d->memory + p->at.values, &piece->sizes, p->kernels->dtype);
        nnp_load(p->kernels, NNP_COPY, 0, &values, &source, &piece->sizes);
    }
    p->kernels->scatter(&(nnp_scatter){d->target.first, values.first, offsets,
                                       nnp_volume(&piece->sizes), p->landing,
                                       d->memory + p->at.lost, &d->ahead.fetcher});
}

static void gather_piece(desk *d, const nnp_box *piece, const int32_t *offsets) {
    const plan *p = d->plan;
    const nnp_grid picked =
        nnp_dense_grid(d->memory + p->at.values, &piece->sizes, d->target.dtype);
    p->kernels->gather(&(nnp_scatter){.to = picked.first,
                                      .from = d->target.first,
                                      .offsets = offsets,
                                      .count = nnp_volume(&piece->sizes),
                                      .fetcher = &d->ahead.fetcher},
                       picked.bytes);
    nnp_grid lanes = picked;
    if (picked.dtype != p->kernels->dtype) {
        lanes = nnp_dense_grid(d->memory + p->at.results, &piece->sizes, p->kernels->dtype);
        nnp_load(p->kernels, NNP_COPY, 0, &lanes, &picked, &piece->sizes);
    }
    write_results(d, &lanes, piece);
}

static void fetch_piece(desk *d, const nnp_box *piece) {
    const nnp_frame *frame = &d->plan->frame;
    if (!d->plan->gathers) {
        const nnp_grid grids[] = {nnp_grid_at(frame, INDICES, piece),
                                  nnp_grid_at(frame, SOURCE, piece)};
        nnp_fetch(&d->ahead, grids, 2, &piece->sizes);
    } else if (nnp_volume(&piece->sizes) >
               0) { /* what indices name most likely lies in their windows */
        const nnp_box inputs = nnp_sources_of(frame, &d->pool, piece);
        const nnp_grid source = nnp_grid_at(frame, SOURCE, &inputs);
        nnp_fetch(&d->ahead, &source, 1, &inputs.sizes);
    } else {
        nnp_fetch(&d->ahead, NULL, 0, NULL);
    }
}

static void move_values(desk *d) {
    const plan *p = d->plan;
    tabulate_tile(d);
    nnp_box next = nnp_first_piece(&d->windows, &p->piece);
    for (bool more = true; more;) {
        const nnp_box piece = next;
        more = nnp_next_piece(&d->windows, &p->piece, &next);
        if (!more)
            next = nnp_first_piece(&d->next_windows, &p->piece);
        fetch_piece(d, &next);
        (p->gathers ? gather_piece : scatter_piece)(d, &piece, aim_piece(d, &piece));
    }
}

static nnp_grid cleared_target(const desk *d, int64_t place) {
    const nnp_grid grid =
        nnp_dense_grid(d->memory + place, &d->inputs.sizes, d->plan->kernels->dtype);
    const int64_t misses = (int64_t)NNP_MISSES * grid.bytes;
    memset(grid.first - misses, 0, (size_t)(misses + nnp_volume(&d->inputs.sizes) * grid.bytes));
    return grid;
}

static void scatter_into(desk *d, const nnp_box *inputs) {
    const plan *p = d->plan;
    const bool piles_high = p->landing == NNP_PILE_UP_HIGH;
    d->inputs = *inputs;
    d->windows = nnp_sources_of(&p->frame, &d->pool, inputs);
    d->target = cleared_target(d, p->at.results);
    const nnp_grid lost = piles_high ? cleared_target(d, p->at.lost) : d->target;
    if (nnp_volume(&d->windows.sizes) > 0)
        move_values(d);
    if (piles_high)
        nnp_store(p->kernels, NNP_ADD, 0, &d->target, &lost, &inputs->sizes);
    d->target.is_exact = p->landing == NNP_LAST_STAYS;
    write_results(d, &d->target, inputs);
}

static void gather_into(desk *d, const nnp_box *windows) {
    d->windows = *windows;
    d->inputs = (nnp_box){
        windows->item,
        {[DIM_PLANE] = windows->first[DIM_PLANE], [DIM_CHANNEL] = windows->first[DIM_CHANNEL]},
        whole_planes(&d->pool, windows->sizes)};
    d->target = nnp_grid_at(&d->plan->frame, SOURCE, &d->inputs);
    move_values(d);
}

static void run_tiles(void *state, const nnp_tiling *tiling, char *memory, int64_t first,
                      int64_t end) {
    plan *p = state;
    desk d = {.plan = p};
    d.memory = memory;
    for (int64_t number = first; number < end; number++) {
        const nnp_box box = nnp_tile_at(tiling, number);
        d.pool = nnp_pool_at(&p->frame, &box);
        d.next_windows = (nnp_box){0};
        if (number + 1 < end) {
            const nnp_box next = nnp_tile_at(tiling, number + 1);
            d.next_windows = p->gathers ? next : nnp_sources_of(&p->frame, &d.pool, &next);
        }
        (p->gathers ? gather_into : scatter_into)(&d, &box);
    }
    p->kernels->end_streams();
    atomic_fetch_add_explicit(&p->hits, d.hits, memory_order_relaxed);
}

/* Whether the kernel's 32-bit coordinates and its division serve. */
static bool is_within_reach(const Pool *pool) {
    bool within =
        input_volume(pool) < MOST_COORDINATE &&
        pool->axis[AXIS_D].input.value * pool->axis[AXIS_H].input.value < NNP_MOST_QUOTIENT;
    for (int a = 0; a < AXES; a++)
        within &= pool->axis[a].dilation.value == 1 || pool->axis[a].taps.value < NNP_MOST_QUOTIENT;
    return within;
}

nnp_outcome nnp_run_indexed(const nnp_job *job, nnp_cpu *cpu) {
    static const nnp_tile_work work = {lay_out, run_tiles};
    const nnp_problem *problem = job->problem;
    plan p = {.frame = nnp_frame_of(job, cpu->least_streamed_bytes),
              .gathers = problem->flow == NNP_FLOW_GATHER};
    if (!problem->windows_fit || !is_within_reach(&p.frame.pool))
        return NNP_LEFT_TO_REFERENCE;
    int64_t terms = 1;
    for (int a = 0; a < AXES && problem->flow == NNP_FLOW_BACKWARD; a++)
        terms = capped_product(terms, nnp_most_taps(&p.frame, a));
    const bool adds = terms > 1 || problem->accumulate;
    const bool widens = (adds && problem->dtype == NNPOOL_F16) || terms > MOST_FLOAT_TERMS;
    p.kernels = p.frame.tensor[SOURCE].bytes == 8 || widens ? cpu->set->doubles : cpu->set->floats;
    p.landing = terms == 1                                      ? NNP_LAST_STAYS
                : terms <= nnp_most_plain_terms(problem->dtype) ? NNP_PILE_UP
                                                                : NNP_PILE_UP_HIGH;
    const nnp_outcome outcome = nnp_work_through_tiles(&p.frame, cpu, &work, &p);
    /* An index inside its window hits in one tile. An unpool must also follow those outside. */
    const bool may_stray = problem->flow == NNP_FLOW_UNPOOL && !nnp_has_window_indices(problem);
    return outcome == NNP_DONE && may_stray && p.hits < nnp_window_count(problem)
               ? NNP_LEFT_TO_REFERENCE
               : outcome;
}
