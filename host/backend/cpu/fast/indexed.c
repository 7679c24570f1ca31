/* Indices first become offsets. A scatter's tile is a box of inputs, which one thread clears and
 * then sends every window that reaches it, in row-major order. A gather's is a box of windows. */
#include "indexed.h"

#include "tiles.h"

enum { MOST_COORDINATE = 1 << 29 }; /* so that sums of a few fit 32 bits */

/* Offsets in a thread's memory. */
typedef struct places {
    int64_t indices, offsets, values, results, lost, spare;
    int64_t start[AXES], end[AXES], channel_offsets;
} places;

typedef struct plan {
    nnp_frame frame;
    const nnp_kernels *kernels;
    bool gathers;
    nnp_landing landing;
    places at;
    atomic_bool has_strays;
} plan;

/* A thread's state. Its table for W stays while tiles have the same columns. */
typedef struct desk {
    plan *plan;
    char *memory;
    Pool pool;
    int64_t tabled[4];
} desk;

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

static nnp_tile_needs lay_out(void *state, const nnp_sizes *tile) {
    plan *p = state;
    const nnp_frame *frame = &p->frame;
    const nnp_problem *problem = frame->problem;
    const nnp_sizes windows = p->gathers ? *tile : nnp_most_sources(frame, tile);
    const int64_t bytes = (int64_t)nnpool_dtype_size(p->kernels->dtype);
    const int64_t count = nnp_volume(&windows), results = nnp_volume(tile);
    nnp_tile_needs needs = {.slowdown = 1};
    places *at = &p->at;
    at->indices = nnp_reserve(&needs, count, sizeof(int32_t));
    at->offsets = nnp_reserve(&needs, count, sizeof(int32_t));
    at->values = nnp_reserve(&needs, count, bytes);
    at->results = nnp_reserve(&needs, NNP_MISSES + results, bytes) + NNP_MISSES * bytes;
    at->lost =
        nnp_reserve(&needs, NNP_MISSES + (p->landing == NNP_PILE_UP_HIGH ? results : 0), bytes) +
        NNP_MISSES * bytes;
    at->spare = nnp_reserve(&needs, problem->accumulate ? results : 0, bytes);
    for (int a = 0; a < AXES; a++) {
        const int64_t length =
            a == AXIS_W ? nnp_volume_from(&windows, DIM_W) : windows.of[nnp_dim_of(a)];
        at->start[a] = nnp_reserve(&needs, length, sizeof(int32_t));
        at->end[a] = nnp_reserve(&needs, length, sizeof(int32_t));
    }
    at->channel_offsets = nnp_reserve(&needs, nnp_volume_from(&windows, DIM_W), sizeof(int32_t));
    needs.cached_bytes = (double)needs.bytes;
    const nnp_sizes planes = whole_planes(&frame->pool, *tile);
    if (p->gathers) /* offsets have 32 bits */
        needs.bytes += reach_of(&frame->tensor[SOURCE], &planes) / (1 << 30) << 26;
    return needs;
}

static int32_t *ints_at(const desk *d, int64_t place) {
    return (int32_t *)(d->memory + place);
}

/* Each window's bounds, `repeats` times, and zeros in the vector to spare. */
static void tabulate(const desk *d, int a, const nnp_box *windows, int64_t repeats) {
    const Axis *axis = &d->pool.axis[a];
    int32_t *start = ints_at(d, d->plan->at.start[a]), *end = ints_at(d, d->plan->at.end[a]);
    const int64_t first = windows->first[nnp_dim_of(a)];
    for (int64_t o = first; o < first + windows->sizes.of[nnp_dim_of(a)]; o++) {
        const int32_t from = (int32_t)window_start(axis, o), to = (int32_t)window_end(axis, o);
        for (int64_t i = 0; i < repeats; i++) {
            *start++ = from;
            *end++ = to;
        }
    }
    memset(start, 0, NNP_WIDEST_VECTOR);
    memset(end, 0, NNP_WIDEST_VECTOR);
}

static void tabulate_columns(desk *d, const nnp_box *windows, int64_t channel_stride) {
    const int64_t width = windows->sizes.of[DIM_W], channels = windows->sizes.of[DIM_CHANNEL];
    const int64_t wanted[] = {windows->first[DIM_W], width, channels, channel_stride};
    if (!memcmp(wanted, d->tabled, sizeof wanted) && !has_fractional_windows(&d->pool))
        return;
    memcpy(d->tabled, wanted, sizeof wanted);
    tabulate(d, AXIS_W, windows, channels);
    int32_t *offsets = ints_at(d, d->plan->at.channel_offsets);
    for (int64_t w = 0; w < width; w++) {
        for (int32_t c = 0; c < channels; c++)
            *offsets++ = c * (int32_t)channel_stride;
    }
    memset(offsets, 0, NNP_WIDEST_VECTOR);
}

/* Leaves the offsets in `target`, which holds `inputs`, of what some windows' indices name. */
static void aim_at(desk *d, const nnp_grid *target, const nnp_box *inputs, const nnp_box *windows) {
    plan *p = d->plan;
    const nnp_problem *problem = p->frame.problem;
    const bool in_window = nnp_has_window_indices(problem);
    const nnp_sizes *sizes = &windows->sizes;
    const nnp_grid given = nnp_grid_at(&p->frame, INDICES, windows);
    const nnp_grid indices = nnp_dense_grid(d->memory + p->at.indices, sizes, NNPOOL_I32);
    nnp_move(p->kernels, p->kernels->read_indices, (nnp_rows){.dtype = given.dtype}, &indices,
             &given, sizes);

    int32_t stride[DIMS];
    for (int dim = 0; dim < DIMS; dim++)
        stride[dim] = inputs->sizes.of[dim] > 1 ? (int32_t)target->stride[dim] : 0;
    tabulate(d, AXIS_D, windows, 1);
    tabulate(d, AXIS_H, windows, 1);
    tabulate_columns(d, windows, stride[DIM_CHANNEL]);
    nnp_aim aim = {.indices = ints_at(d, p->at.indices),
                   .offsets = ints_at(d, p->at.offsets),
                   .planes = sizes->of[DIM_PLANE],
                   .depth = sizes->of[DIM_D],
                   .height = sizes->of[DIM_H],
                   .width = nnp_volume_from(sizes, DIM_W),
                   .plane_stride = stride[DIM_PLANE],
                   .channel_offsets = ints_at(d, p->at.channel_offsets),
                   .outermost = AXIS_W,
                   .limit = (int32_t)(in_window ? window_volume(&d->pool) : input_volume(&d->pool)),
                   .in_window = in_window,
                   .anywhere = p->gathers};
    for (int a = AXIS_W; a >= 0; a--) {
        const Axis *axis = &d->pool.axis[a];
        const int dim = nnp_dim_of(a);
        aim.axis[a] = (nnp_aim_axis){ints_at(d, p->at.start[a]),
                                     ints_at(d, p->at.end[a]),
                                     (int32_t)index_radix(axis, in_window).value,
                                     (int32_t)axis->dilation.value,
                                     (int32_t)inputs->first[dim],
                                     (int32_t)inputs->sizes.of[dim],
                                     stride[dim]};
        if (axis->input.value > 1 || !nnp_is_identity(axis))
            aim.outermost = a;
    }
    if (p->kernels->aim(&aim) && problem->flow == NNP_FLOW_UNPOOL)
        atomic_store_explicit(&p->has_strays, true, memory_order_relaxed);
}

static void write_results(const desk *d, const nnp_grid *lanes, const nnp_box *box) {
    const plan *p = d->plan;
    const nnp_grid result = nnp_grid_at(&p->frame, RESULT, box);
    if (p->frame.problem->accumulate)
        nnp_accumulate(p->kernels, &result, lanes, &box->sizes, d->memory + p->at.spare);
    else
        nnp_store(p->kernels, NNP_COPY, 0, &result, lanes, &box->sizes);
}

static nnp_grid cleared_target(const desk *d, int64_t place, const nnp_sizes *sizes) {
    const nnp_grid grid = nnp_dense_grid(d->memory + place, sizes, d->plan->kernels->dtype);
    const int64_t misses = (int64_t)NNP_MISSES * grid.bytes;
    memset(grid.first - misses, 0, (size_t)(misses + nnp_volume(sizes) * grid.bytes));
    return grid;
}

static void scatter_into(desk *d, const nnp_box *inputs) {
    const plan *p = d->plan;
    const nnpool_dtype dtype = p->kernels->dtype;
    const nnp_box windows = nnp_sources_of(&p->frame, &d->pool, inputs);
    const nnp_grid target = cleared_target(d, p->at.results, &inputs->sizes);
    const nnp_grid lost =
        p->landing == NNP_PILE_UP_HIGH ? cleared_target(d, p->at.lost, &inputs->sizes) : target;
    if (nnp_volume(&windows.sizes) > 0) {
        aim_at(d, &target, inputs, &windows);
        const nnp_grid source = nnp_grid_at(&p->frame, SOURCE, &windows);
        nnp_grid values = source;
        if (source.dtype != dtype || !nnp_is_dense(&source, &windows.sizes)) {
            values = nnp_dense_grid(d->memory + p->at.values, &windows.sizes, dtype);
            nnp_load(p->kernels, NNP_COPY, 0, &values, &source, &windows.sizes);
        }
        p->kernels->scatter(&(nnp_scatter){target.first, values.first, ints_at(d, p->at.offsets),
                                           nnp_volume(&windows.sizes), p->landing, lost.first});
    }
    if (p->landing == NNP_PILE_UP_HIGH)
        nnp_store(p->kernels, NNP_ADD, 0, &target, &lost, &inputs->sizes);
    write_results(d, &target, inputs);
}

NNP_INLINE void pick(char *to, const char *from, const int32_t *offsets, int64_t count,
                     size_t bytes) {
    static const char zero[sizeof(double)];
    for (int64_t i = 0; i < count; i++, to += bytes)
        memcpy(to, offsets[i] < 0 ? zero : from + offsets[i] * bytes, bytes);
}

static void gather_into(desk *d, const nnp_box *windows) {
    const plan *p = d->plan;
    const nnp_box planes = {
        windows->item,
        {[DIM_PLANE] = windows->first[DIM_PLANE], [DIM_CHANNEL] = windows->first[DIM_CHANNEL]},
        whole_planes(&d->pool, windows->sizes)};
    const nnp_grid source = nnp_grid_at(&p->frame, SOURCE, &planes);
    aim_at(d, &source, &planes, windows);
    const nnp_grid picked = nnp_dense_grid(d->memory + p->at.values, &windows->sizes, source.dtype);
    const int32_t *offsets = ints_at(d, p->at.offsets);
    const int64_t count = nnp_volume(&windows->sizes);
    if (source.bytes == 2)
        pick(picked.first, source.first, offsets, count, 2);
    else if (source.bytes == 4)
        pick(picked.first, source.first, offsets, count, 4);
    else
        pick(picked.first, source.first, offsets, count, 8);
    nnp_grid lanes = picked;
    if (picked.dtype != p->kernels->dtype) {
        lanes = nnp_dense_grid(d->memory + p->at.results, &windows->sizes, p->kernels->dtype);
        nnp_load(p->kernels, NNP_COPY, 0, &lanes, &picked, &windows->sizes);
    }
    write_results(d, &lanes, windows);
}

static void run_tiles(void *state, const nnp_tiling *tiling, char *memory, int64_t first,
                      int64_t end) {
    desk d = {.plan = state};
    d.memory = memory;
    for (int64_t number = first; number < end; number++) {
        const nnp_box box = nnp_tile_at(tiling, number);
        d.pool = nnp_pool_at(&d.plan->frame, &box);
        (d.plan->gathers ? gather_into : scatter_into)(&d, &box);
    }
    d.plan->kernels->end_streams();
}

/* Whether the kernel's 32-bit coordinates and its division serve. */
static bool is_within_reach(const Pool *pool) {
    bool within =
        input_volume(pool) < MOST_COORDINATE && window_volume(pool) < MOST_COORDINATE &&
        pool->axis[AXIS_D].input.value * pool->axis[AXIS_H].input.value < NNP_MOST_QUOTIENT;
    for (int a = 0; a < AXES; a++) {
        const Axis *axis = &pool->axis[a];
        within &= window_extent(axis) < MOST_COORDINATE && axis->dilation.value < MOST_COORDINATE &&
                  (axis->dilation.value == 1 || axis->taps.value < NNP_MOST_QUOTIENT);
    }
    return within;
}

/* An unpool's index outside its window may name an element of a tile that never looks at it. That
 * shows in some tile, if every window reaches one. */
nnp_outcome nnp_run_indexed(const nnp_job *job, nnp_cpu *cpu) {
    static const nnp_tile_work work = {lay_out, run_tiles};
    const nnp_problem *problem = job->problem;
    plan p = {.frame = nnp_frame_of(job, cpu->least_streamed_bytes),
              .gathers = problem->flow == NNP_FLOW_GATHER};
    if (!problem->windows_fit || problem->op == NNPOOL_LP || !is_within_reach(&p.frame.pool))
        return NNP_LEFT_TO_REFERENCE;
    int64_t terms = 1;
    for (int a = 0; a < AXES && problem->flow == NNP_FLOW_BACKWARD; a++)
        terms = capped_product(terms, nnp_most_taps(&p.frame, a));
    const bool adds = terms > 1 || problem->accumulate;
    const bool widens = adds && nnpool_dtype_size(problem->dtype) == 2;
    p.kernels = problem->dtype == NNPOOL_F64 || widens ? cpu->set->doubles : cpu->set->floats;
    p.landing = terms == 1                                      ? NNP_LAST_STAYS
                : terms <= nnp_most_plain_terms(problem->dtype) ? NNP_PILE_UP
                                                                : NNP_PILE_UP_HIGH;
    const nnp_outcome outcome = nnp_work_through_tiles(&p.frame, cpu, &work, &p);
    return p.has_strays ? NNP_LEFT_TO_REFERENCE : outcome;
}
