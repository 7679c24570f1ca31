#include "reduction.h"

#include "ahead.h"
#include "stretches.h"

/* A thread's state. Its sweeps and divisors stay while tiles have the same range on their axis. */
typedef struct desk {
    const nnp_reduction *plan;
    char *memory;
    Pool pool;
    nnp_box results, sources;
    nnp_sweep sweeps[AXES];
    bool has_column_divisors;
    nnp_ahead ahead;
} desk;

static nnp_grid buffer_of(const desk *d, int number, const nnp_sizes *sizes) {
    return nnp_dense_grid(d->memory + d->plan->at.buffers[number % 2], sizes,
                          d->plan->kernels->dtype);
}

static void turn_to(desk *d, const nnp_box *results) {
    const nnp_reduction *p = d->plan;
    const bool fractional = has_fractional_windows(&d->pool);
    const nnp_box before = d->results;
    if (fractional)
        d->pool = nnp_pool_at(&p->frame, results);
    d->results = *results;
    d->sources = nnp_sources_of(&p->frame, &d->pool, results);
    for (int i = 0; i < p->pass_count; i++) {
        const nnp_pass *pass = &p->passes[i];
        if (!fractional &&
            before.first[nnp_dim_of(pass->axis)] == results->first[nnp_dim_of(pass->axis)])
            continue;
        d->sweeps[i] = (nnp_sweep){.positions_at = p->at.positions / p->lane_bytes,
                                   .fetcher = &d->ahead.fetcher,
                                   .stack = d->memory + p->at.stack};
        nnp_describe_axis(&p->frame, &d->pool, pass->axis, pass->block, results, &d->sources,
                          (nnp_stretch *)(d->memory + p->at.stretches[i]), &d->sweeps[i]);
    }
    d->has_column_divisors &= before.first[DIM_W] == results->first[DIM_W] &&
                              before.sizes.of[DIM_CHANNEL] == results->sizes.of[DIM_CHANNEL];
}

static void set_lanes(const nnp_reduction *p, void *lanes, int64_t first, int64_t count,
                      int64_t value) {
    for (int64_t i = first; i < first + count; i++) {
        if (p->lane_bytes == sizeof(float))
            ((float *)lanes)[i] = (float)value;
        else
            ((double *)lanes)[i] = (double)value;
    }
}

static void count_taps(desk *d, const nnp_box *windows) {
    const nnp_reduction *p = d->plan;
    const int64_t *first = windows->first, *size = windows->sizes.of;
    char *of_rows = d->memory + p->at.row_divisors, *of_columns = d->memory + p->at.column_divisors;
    for (int64_t w = 0; w < size[DIM_W] && !d->has_column_divisors; w++)
        set_lanes(p, of_columns, w * size[DIM_CHANNEL], size[DIM_CHANNEL],
                  counted_taps(&d->pool, AXIS_W, first[DIM_W] + w));
    d->has_column_divisors = true;
    for (int64_t z = 0; z < size[DIM_D]; z++) {
        const int64_t depth = counted_taps(&d->pool, AXIS_D, first[DIM_D] + z);
        for (int64_t h = 0; h < size[DIM_H]; h++)
            set_lanes(p, of_rows, z * size[DIM_H] + h, 1,
                      depth * counted_taps(&d->pool, AXIS_H, first[DIM_H] + h));
    }
}

/* For averages of integers, and for those whose divisors vary. */
static void divide_sums(desk *d, const nnp_grid *values, const nnp_box *windows) {
    const nnp_reduction *p = d->plan;
    const nnp_problem *problem = p->frame.problem;
    const int64_t *size = windows->sizes.of;
    if (!p->divisors_vary) {
        const nnp_sums all = {.values = values->first,
                              .rows = 1,
                              .count = nnp_volume(&windows->sizes),
                              .bound = nnp_sum_bound(problem)};
        p->kernels->round_averages(&all, problem->pool.divisor, &problem->quantisation);
        return;
    }
    count_taps(d, windows);
    for (int64_t plane = 0; plane < size[DIM_PLANE]; plane++) {
        const nnp_sums sums = {values->first + plane * values->stride[DIM_PLANE] * values->bytes,
                               size[DIM_D] * size[DIM_H],
                               size[DIM_W] * size[DIM_CHANNEL],
                               d->memory + p->at.row_divisors,
                               d->memory + p->at.column_divisors,
                               0};
        if (p->rounds)
            p->kernels->round_averages(&sums, 0, &problem->quantisation);
        else
            p->kernels->divide(&sums);
    }
}

/* Fetches the next group of lines, which after a tile's last is most often the next tile's first.
 * If one is too long to wait in cache, the kernel chases the fetcher through it instead. */
static void fetch_after(desk *d, nnp_grid lines, const nnp_sizes *group) {
    const nnp_kernels *kernels = d->plan->kernels;
    if (nnp_volume(group) * lines.bytes <= NNP_MOST_FETCHED_BYTES) {
        lines.first += group->of[DIM_PLANE] * lines.stride[DIM_PLANE] * lines.bytes;
        nnp_fetch(&d->ahead, &lines, 1, group);
    } else if (d->plan->passes[0].method == NNP_BY_TAPS && !d->plan->stages_source &&
               nnp_is_dense(&lines, group)) {
        nnp_fetch_run(&d->ahead, lines.first, nnp_volume(group) * lines.bytes,
                      kernels->lanes * d->plan->lane_bytes);
    } else {
        nnp_fetch(&d->ahead, NULL, 0, NULL);
    }
}

/* Takes a few lines at a time, so that what is staged, or visited twice, is still in cache. */
static void run_pass_in_groups(desk *d, int number, nnp_grid to, nnp_grid from,
                               const nnp_sizes *sizes) {
    const nnp_reduction *p = d->plan;
    const nnp_pass *pass = &p->passes[number];
    const int dim = nnp_dim_of(pass->axis);
    const nnp_lane_buffers lanes = {d->memory + p->at.lanes_from, d->memory + p->at.lanes_to};
    const int64_t most_lines = p->group_lines[number];
    nnp_sizes outer = *sizes, group = *sizes;
    for (int other = 0; other < DIMS; other++)
        (other < dim ? &group : &outer)->of[other] = 1;
    nnp_loops loops = nnp_loops_over(&to, &from, &outer);
    to.stride[DIM_PLANE] = loops.to_step[0];
    from.stride[DIM_PLANE] = loops.from_step[0];
    do {
        for (int64_t line = 0; line < loops.turns[0]; line += most_lines) {
            group.of[DIM_PLANE] = lesser(loops.turns[0] - line, most_lines);
            to.first = loops.to + line * loops.to_step[0] * to.bytes;
            from.first = loops.from + line * loops.from_step[0] * from.bytes;
            if (number == 0 && p->fetches_groups)
                fetch_after(d, from, &group);
            nnp_grid read = from;
            if (number == 0 && p->stages_source) {
                read = nnp_dense_grid(d->memory + p->at.staged, &group, p->kernels->dtype);
                nnp_load(p->kernels, p->on_load, p->operand, &read, &from, &group);
            }
            nnp_run_pass(p->kernels, pass, d->sweeps[number], &lanes, &to, &read, group,
                         d->results.sizes.of[dim]);
        }
    } while (nnp_next_turn(&loops, 1));
}

static nnp_grid results_of_pass(const desk *d, int number, const nnp_sizes *sizes) {
    const nnp_reduction *p = d->plan;
    return number == p->pass_count - 1 && p->writes_in_place
               ? nnp_grid_at(&p->frame, RESULT, &d->results)
               : buffer_of(d, number, sizes);
}

/* Gradients become each tap's share of them, and maxima are joined by their positions. */
static nnp_grid load_tile(desk *d) {
    const nnp_reduction *p = d->plan;
    const nnp_sizes *sizes = &d->sources.sizes;
    const nnp_grid source = nnp_grid_at(&p->frame, SOURCE, &d->sources);
    const nnp_grid loaded = buffer_of(d, 1, sizes);
    nnp_load(p->kernels, p->on_load, p->operand, &loaded, &source, sizes);
    if (p->divisors_vary)
        divide_sums(d, &loaded, &d->sources);
    if (p->frame.problem->norm == NORM_2) {
        const nnp_grid norms = nnp_grid_at(&p->frame, INDICES, &d->sources);
        nnp_load(p->kernels, NNP_DIVIDE_BY_NORMS, 0, &loaded, &norms, sizes);
    }
    if (p->source_positions) {
        nnp_grid to = loaded, from = source;
        to.first += p->at.positions;
        from.first += p->source_positions;
        nnp_load(p->kernels, NNP_COPY, 0, &to, &from, sizes);
    }
    return loaded;
}

static nnp_grid reduce_tile(desk *d) {
    const nnp_reduction *p = d->plan;
    nnp_sizes sizes = d->sources.sizes;
    if (nnp_volume(&sizes) == 0) {
        const nnp_grid zeros = results_of_pass(d, p->pass_count - 1, &d->results.sizes);
        nnp_clear(&zeros, &d->results.sizes);
        return zeros;
    }
    nnp_grid from = nnp_loads_tiles(p) ? load_tile(d) : nnp_grid_at(&p->frame, SOURCE, &d->sources);
    for (int i = 0; i < p->pass_count; i++) {
        const int dim = nnp_dim_of(p->passes[i].axis);
        nnp_sizes reduced = sizes;
        reduced.of[dim] = d->results.sizes.of[dim];
        const nnp_grid to = results_of_pass(d, i, &reduced);
        run_pass_in_groups(d, i, to, from, &sizes);
        from = to;
        sizes = reduced;
    }
    return from;
}

/* Rounding int64 to doubles keeps their order. So a window's result is right, with its position,
 * if it is below 2^53 in magnitude, whatever the window's other elements are. */
static bool are_exact_integers(const double *values, int64_t count) {
    const uint64_t limit = bits_of_double(0x1p53);
    uint64_t carries = 0; /* out of a magnitude that reaches the limit */
    for (int64_t i = 0; i < count; i++)
        carries |= (bits_of_double(values[i]) & INT64_MAX) + (((uint64_t)1 << 63) - limit);
    return carries <= INT64_MAX;
}

static void write_tile(desk *d, const nnp_grid *values) {
    const nnp_reduction *p = d->plan;
    const nnp_sizes *sizes = &d->results.sizes;
    if (p->frame.tensor[RESULT].dtype == NNPOOL_I64 &&
        !are_exact_integers((const double *)values->first, nnp_volume(sizes))) {
        *p->inexact = true;
        return;
    }
    if (p->frame.finds_positions) {
        const nnp_grid indices = nnp_grid_at(&p->frame, INDICES, &d->results);
        nnp_grid positions = *values;
        positions.first += p->at.positions;
        nnp_move(p->kernels, p->kernels->write_indices, (nnp_rows){.dtype = indices.dtype},
                 &indices, &positions, sizes);
    }
    if (p->rounds || (p->divisors_vary && !p->frame.backward))
        divide_sums(d, values, &d->results);
    if (p->frame.tensor[RESULT].first)
        nnp_write_results(&p->frame, p->kernels, p->on_store, p->operand, values, &d->results,
                          buffer_of(d, p->pass_count, sizes).first);
}

/* `number` is -1 after a thread's last tile. */
static void fetch_tile(desk *d, const nnp_tiling *tiling, int64_t number) {
    if (number < 0 || d->plan->fetches_groups) {
        nnp_fetch(&d->ahead, NULL, 0, NULL);
        return;
    }
    const nnp_box results = nnp_tile_at(tiling, number);
    const nnp_box sources = nnp_sources_of(tiling->frame, &d->pool, &results);
    const nnp_grid source = nnp_grid_at(tiling->frame, SOURCE, &sources);
    nnp_fetch(&d->ahead, &source, 1, &sources.sizes);
}

void nnp_reduce_tiles(void *state, const nnp_tiling *tiling, char *memory, int64_t first,
                      int64_t end) {
    const nnp_reduction *p = state;
    desk d = {.plan = p, .pool = p->frame.pool, .results.first = {-1, -1, -1, -1, -1}};
    d.memory = memory;
    for (int64_t number = first; number < end; number++) {
        const nnp_box results = nnp_tile_at(tiling, number);
        turn_to(&d, &results);
        fetch_tile(&d, tiling, number + 1 < end ? number + 1 : -1);
        const nnp_grid values = reduce_tile(&d);
        if (!p->writes_in_place)
            write_tile(&d, &values);
    }
    p->kernels->end_streams();
}
