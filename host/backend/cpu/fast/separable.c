/* Passes hand a tile to each other through two dense buffers. The first reads the source where it
 * lies, and the last writes the result there, unless values need converting or gathering. */
#include "separable.h"

#include "ahead.h"
#include "passes.h"
#include "stretches.h"
#include "tiles.h"

#include <stdlib.h>

enum {
    GROUP_BYTES = 16 << 10, /* of the lines that a pass takes at once */
    MOST_FETCHED_BYTES = 512 << 10,
    MOST_BETWEEN = 1 << 20 /* results of a first pass that runs apart */
};

/* Offsets in a thread's memory. */
typedef struct places {
    int64_t buffers[2], lanes_to;
    int64_t positions; /* from each of those three to its positions */
    int64_t staged, lanes_from, stack;
    int64_t stretches[AXES];
    int64_t row_divisors, column_divisors;
} places;

typedef struct plan {
    nnp_frame frame;
    const nnp_kernels *kernels;
    int lane_bytes;
    nnp_pass passes[AXES];
    int pass_count;
    nnp_mapping on_load, on_store;
    double operand;
    bool divisors_vary;
    bool rounds;          /* its sums, to averages of integers */
    atomic_bool *inexact; /* for int64: set if a result may have lost bits in its double */
    bool stages_source, writes_in_place;
    bool fetches_groups; /* since a whole tile would not wait in cache */
    places at;
    int64_t group_lines[AXES]; /* by pass */
} plan;

/* A thread's state. Its sweeps and divisors stay while tiles have the same range on their axis. */
typedef struct desk {
    const plan *plan;
    char *memory;
    Pool pool;
    nnp_box results, sources;
    nnp_sweep sweeps[AXES];
    bool has_column_divisors;
    nnp_ahead ahead;
} desk;

/* ---- Planning -------------------------------------------------------------------------------- */

static bool suits_pass(const plan *p, int tensor, const nnp_pass *pass) {
    const nnp_grid *grid = &p->frame.tensor[tensor];
    const int64_t channels = p->frame.results.of[DIM_CHANNEL];
    const bool adjacent_channels = channels == 1 || grid->stride[DIM_CHANNEL] == 1;
    const Axis *w = &p->frame.pool.axis[AXIS_W];
    const int64_t width =
        (tensor == SOURCE) == p->frame.backward ? w->output.value : w->input.value;
    const bool adjacent_pixels = width == 1 || grid->stride[DIM_W] == channels;
    /* A scan walks down columns, which is slow outside the cache. */
    return grid->dtype == p->kernels->dtype && adjacent_channels &&
           (adjacent_pixels || channels >= NNP_CHANNEL_GRAIN) &&
           (pass->method != NNP_BY_SCAN || pass->transposed);
}

/* A min is the max of what is left of this. For the ranks of floats it is one less than the
 * highest, which is NaN's and so wraps round to itself. */
static double mirror_of(const plan *p) {
    const nnpool_dtype lanes = p->kernels->dtype;
    return nnp_is_integer(lanes)
               ? (double)(nnp_greatest_integer(lanes) - !nnp_is_integer(p->frame.problem->dtype))
               : -0.0;
}

static void choose_mappings(plan *p) {
    const nnp_problem *problem = p->frame.problem;
    const int64_t divisor = problem->pool.divisor;
    if (problem->op == NNPOOL_LP && !p->frame.backward) {
        p->on_load = problem->norm == NORM_2 ? NNP_SQUARE : NNP_MAGNITUDE;
        p->on_store = problem->norm == NORM_2 ? NNP_ROOT : NNP_COPY;
    }
    if (nnp_finds_minima(problem)) {
        p->on_load = p->on_store = NNP_SUBTRACT_FROM;
        p->operand = mirror_of(p);
    }
    p->rounds = nnp_averages_integers(problem);
    if (problem->quantisation.x_zero_point) {
        p->on_load = NNP_SUBTRACT;
        p->operand = (double)problem->quantisation.x_zero_point;
    }
    p->divisors_vary = problem->op == NNPOOL_AVG && divisor == 0;
    if (problem->op != NNPOOL_AVG || p->rounds || divisor == 0 || divisor == 1)
        return;
    /* A reciprocal is exact for a power of two, and close enough in doubles for an f16. */
    const bool multiplies =
        (divisor > 0 && (divisor & (divisor - 1)) == 0) || problem->dtype == NNPOOL_F16;
    nnp_pass *last = &p->passes[p->pass_count - 1];
    if (!multiplies && !p->frame.backward && last->method != NNP_BY_FOLD) {
        last->divisor = (double)divisor; /* where the divisions hide behind the loads */
        return;
    }
    *(p->frame.backward ? &p->on_load : &p->on_store) = multiplies ? NNP_MULTIPLY : NNP_DIVIDE;
    p->operand = multiplies ? 1 / (double)divisor : (double)divisor;
}

static int64_t lines_per_group(const plan *p, const nnp_pass *pass, int64_t line_elements) {
    const int64_t lines = greater(GROUP_BYTES / p->lane_bytes / line_elements, 1);
    return pass->transposed ? round_up(lines, p->kernels->lanes) : lines;
}

static nnp_tile_needs lay_out(void *state, const nnp_sizes *tile) {
    plan *p = state;
    const int64_t lanes = p->kernels->lanes, bytes = p->lane_bytes;
    const nnp_sizes sources = nnp_most_sources(&p->frame, tile);
    nnp_sizes sizes = sources;
    int64_t buffers[2] = {0, p->frame.backward ? nnp_volume(&sources) : 0};
    int64_t staged = 0, lanes_from = 0, lanes_to = 0, block = 0;
    nnp_tile_needs needs = {.slowdown = 1};
    for (int i = 0; i < p->pass_count; i++) {
        const nnp_pass *pass = &p->passes[i];
        const int dim = nnp_dim_of(pass->axis);
        const int64_t line = nnp_volume_from(&sizes, dim), lines = nnp_volume(&sizes) / line;
        p->group_lines[i] = lesser(lines, lines_per_group(p, pass, line));
        if (i == 0 && p->stages_source)
            staged = capped_product(line, p->group_lines[i]);
        sizes.of[dim] = tile->of[dim];
        if (pass->transposed) {
            lanes_from = line + lanes;
            lanes_to = nnp_volume_from(&sizes, dim) + lanes;
            needs.slowdown = 0.5 + 0.5 * (double)round_up(lines, lanes) / (double)lines;
        }
        if (i < p->pass_count - 1 || !p->writes_in_place)
            buffers[i % 2] = greater(buffers[i % 2], nnp_volume(&sizes));
        block = greater(block, pass->block);
    }
    if (nnp_needs_spare(&p->frame))
        buffers[p->pass_count % 2] = greater(buffers[p->pass_count % 2], nnp_volume(tile));

    p->fetches_groups = !p->frame.backward &&
                        nnp_volume(&sources) > MOST_FETCHED_BYTES / p->frame.tensor[SOURCE].bytes;

    places *at = &p->at;
    at->buffers[0] = nnp_reserve(&needs, buffers[0], bytes);
    at->buffers[1] = nnp_reserve(&needs, buffers[1], bytes);
    at->lanes_to = nnp_reserve(&needs, lanes_to, lanes * bytes);
    at->positions = p->frame.finds_positions ? nnp_reserve(&needs, needs.bytes, 1) : 0;
    at->staged = nnp_reserve(&needs, staged, bytes);
    at->lanes_from = nnp_reserve(&needs, lanes_from, lanes * bytes);
    /* Even in place, a pass comes back to a tile's lines for their borders. */
    needs.cached_bytes =
        (double)needs.bytes + (double)(p->writes_in_place * bytes) * (double)nnp_volume(tile) / 4;
    if (p->passes[0].axis != AXIS_W) /* its lines are too long to be fetched one by one */
        needs.cached_bytes += (double)nnp_volume(&sources) * p->frame.tensor[SOURCE].bytes;
    at->stack = nnp_reserve(&needs, block, NNP_STACK_BYTES);
    for (int i = 0; i < p->pass_count; i++)
        at->stretches[i] =
            nnp_reserve(&needs, tile->of[nnp_dim_of(p->passes[i].axis)], sizeof(nnp_stretch));
    if (p->divisors_vary) {
        const nnp_sizes *windows = p->frame.backward ? &sources : tile;
        at->row_divisors = nnp_reserve(&needs, windows->of[DIM_D] * windows->of[DIM_H], bytes);
        at->column_divisors = nnp_reserve(&needs, nnp_volume_from(windows, DIM_W), bytes);
    }
    return needs;
}

/* ---- Running --------------------------------------------------------------------------------- */

static nnp_grid buffer_of(const desk *d, int number, const nnp_sizes *sizes) {
    return nnp_dense_grid(d->memory + d->plan->at.buffers[number % 2], sizes,
                          d->plan->kernels->dtype);
}

static void turn_to(desk *d, const nnp_box *results) {
    const plan *p = d->plan;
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

static void set_lanes(const plan *p, void *lanes, int64_t first, int64_t count, int64_t value) {
    for (int64_t i = first; i < first + count; i++) {
        if (p->lane_bytes == sizeof(float))
            ((float *)lanes)[i] = (float)value;
        else
            ((double *)lanes)[i] = (double)value;
    }
}

static void count_taps(desk *d, const nnp_box *windows) {
    const plan *p = d->plan;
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
    const plan *p = d->plan;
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

/* Fetches the next group of lines. If one is too long to wait in cache, the kernel chases the
 * fetcher through it instead. */
static void fetch_after(desk *d, nnp_grid lines, const nnp_sizes *group, bool more) {
    const nnp_kernels *kernels = d->plan->kernels;
    if (nnp_volume(group) * lines.bytes <= MOST_FETCHED_BYTES) {
        lines.first += group->of[DIM_PLANE] * lines.stride[DIM_PLANE] * lines.bytes;
        nnp_fetch(&d->ahead, &lines, more, group);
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
    const plan *p = d->plan;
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
                fetch_after(d, from, &group, line + most_lines < loops.turns[0]);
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
    const plan *p = d->plan;
    return number == p->pass_count - 1 && p->writes_in_place
               ? nnp_grid_at(&p->frame, RESULT, &d->results)
               : buffer_of(d, number, sizes);
}

static nnp_grid reduce_tile(desk *d) {
    const plan *p = d->plan;
    nnp_sizes sizes = d->sources.sizes;
    if (nnp_volume(&sizes) == 0) {
        const nnp_grid zeros = results_of_pass(d, p->pass_count - 1, &d->results.sizes);
        nnp_clear(&zeros, &d->results.sizes);
        return zeros;
    }
    nnp_grid from = nnp_grid_at(&p->frame, SOURCE, &d->sources);
    if (p->frame.backward) {
        const nnp_grid shares = buffer_of(d, 1, &sizes);
        nnp_load(p->kernels, p->on_load, p->operand, &shares, &from, &sizes);
        if (p->divisors_vary)
            divide_sums(d, &shares, &d->sources);
        if (p->frame.problem->norm == NORM_2) {
            const nnp_grid norms = nnp_grid_at(&p->frame, INDICES, &d->sources);
            nnp_load(p->kernels, NNP_DIVIDE_BY_NORMS, 0, &shares, &norms, &sizes);
        }
        from = shares;
    }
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
    const plan *p = d->plan;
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

static void run_tiles(void *state, const nnp_tiling *tiling, char *memory, int64_t first,
                      int64_t end) {
    const plan *p = state;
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

/* The lanes must hold every sum exactly, and a double its product with the scales' ratio. */
static const nnp_kernels *kernels_for_integer_sums(const nnp_problem *problem,
                                                   const nnp_instruction_set *set) {
    const int64_t bound = nnp_sum_bound(problem);
    if (bound <= 1 << 24)
        return set->floats;
    return bound <= 1 << 28 || nnp_scale_ratio(&problem->quantisation) == 1 ? set->doubles : NULL;
}

/* A float has 16 bits more than a bf16, but too few to sum f16's whole range. No f32's square
 * leaves a double's range. Other norms scale each window by its own maximum, so their axes do not
 * separate. */
static const nnp_kernels *kernels_for(const nnp_problem *problem, const nnp_instruction_set *set) {
    if (nnp_averages_integers(problem))
        return kernels_for_integer_sums(problem, set);
    const size_t bytes = nnpool_dtype_size(problem->dtype);
    if (nnp_is_extreme(problem->op) && !problem->index_bytes && bytes <= 2)
        return bytes == 1 ? set->bytes : set->shorts;
    const bool doubles = bytes == 8 || problem->dtype == NNPOOL_I32;
    if (nnp_selects(problem)) {
        const bool far = problem->index_bytes && input_volume(&problem->pool) >= 1 << 30;
        return doubles ? set->doubles : far ? NULL : set->floats;
    }
    if (problem->norm == NORM_ANY || (problem->norm == NORM_2 && doubles))
        return NULL;
    const bool squares = problem->norm == NORM_2;
    return doubles || squares || problem->dtype == NNPOOL_F16 ? set->doubles : set->floats;
}

/* At p = 2, an input's gradient is x times the sum of dy / y over its windows. With an infinite x
 * that cannot tell a sum of no terms from one of zeros. */
static bool has_finite_norms(const nnp_job *job) {
    const double *norms = (const double *)job->first[INDICES];
    const int64_t count = nnp_window_count(job->problem);
    uint64_t carries = 0; /* out of an exponent that is all ones */
    for (int64_t i = 0; i < count; i++)
        carries |= (bits_of_double(norms[i]) & INT64_MAX) + ((uint64_t)1 << 52);
    return carries <= INT64_MAX;
}

static bool needs_staging(const plan *p) {
    return !p->frame.backward && (p->on_load != NNP_COPY || !suits_pass(p, SOURCE, &p->passes[0]));
}

/* The reference rounds otherwise, so what is left to it must not depend on the lanes or the
 * threads. Hence this leaves out transposing, and keeps half of the memory for that. */
static bool has_room(plan p) {
    const nnp_sizes tile = nnp_smallest_tile(&p.frame);
    for (int i = 0; i < p.pass_count; i++)
        p.passes[i].transposed = false;
    p.stages_source = needs_staging(&p);
    return lay_out(&p, &tile).bytes <= NNP_MOST_TILE_BYTES / 2;
}

static nnp_outcome run_plan(plan *p, nnp_cpu *cpu) {
    static const nnp_tile_work work = {lay_out, run_tiles};
    p->stages_source = needs_staging(p);
    p->writes_in_place = !p->frame.tensor[RESULT].streams && !p->frame.finds_positions &&
                         !nnp_needs_spare(&p->frame) && p->on_store == NNP_COPY &&
                         (p->frame.backward || !p->divisors_vary) &&
                         suits_pass(p, RESULT, &p->passes[p->pass_count - 1]);
    return nnp_work_through_tiles(&p->frame, cpu, &work, p);
}

/* A global pool of a few large planes has fewer results than there are threads. */
static bool leaves_threads_idle(const plan *p, const nnp_cpu *cpu) {
    const nnp_frame *frame = &p->frame;
    const nnp_sizes sources = nnp_most_sources(frame, &frame->results);
    const int64_t most_tiles =
        nnp_volume(&frame->results) / lesser(frame->results.of[DIM_CHANNEL], NNP_CHANNEL_GRAIN);
    nnp_sizes between = sources;
    between.of[nnp_dim_of(p->passes[0].axis)] = frame->results.of[nnp_dim_of(p->passes[0].axis)];
    return nnp_volume(&between) <= MOST_BETWEEN && !frame->backward && p->pass_count > 1 &&
           frame->items == 1 && !frame->finds_positions && !p->divisors_vary &&
           !has_fractional_windows(&frame->pool) &&
           most_tiles < (int64_t)2 * nnp_threads_for(cpu, nnp_volume(&sources)) - 2;
}

/* All threads then share the first pass, and the others start from its results. */
static nnp_outcome run_first_pass_apart(const plan *whole, nnp_cpu *cpu) {
    plan first = *whole, rest = *whole;
    const int split = whole->passes[0].axis;
    for (int a = 0; a < AXES; a++) {
        const Axis *axis = &whole->frame.pool.axis[a];
        nnp_make_identity(a == split ? &rest.frame : &first.frame, a,
                          a == split ? axis->output.value : axis->input.value);
    }
    void *between = malloc((size_t)nnp_volume(&first.frame.results) * (size_t)whole->lane_bytes);
    if (!between)
        return NNP_NO_MEMORY;
    first.frame.tensor[RESULT] = rest.frame.tensor[SOURCE] =
        nnp_dense_grid(between, &first.frame.results, whole->kernels->dtype);
    first.pass_count = 1;
    first.on_store = rest.on_load = NNP_COPY;
    first.rounds = false;
    rest.pass_count--;
    memcpy(rest.passes, whole->passes + 1, (size_t)rest.pass_count * sizeof *rest.passes);
    nnp_outcome outcome = run_plan(&first, cpu);
    if (outcome == NNP_DONE)
        outcome = run_plan(&rest, cpu);
    free(between);
    return outcome;
}

nnp_outcome nnp_run_separable(const nnp_job *job, nnp_cpu *cpu) {
    const nnp_problem *problem = job->problem;
    const nnp_kernels *kernels = kernels_for(problem, cpu->set);
    if (!kernels ||
        (problem->flow == NNP_FLOW_BACKWARD && problem->norm == NORM_2 && !has_finite_norms(job)))
        return NNP_LEFT_TO_REFERENCE;
    atomic_bool inexact = false;
    plan p = {.frame = nnp_frame_of(job, cpu->least_streamed_bytes),
              .kernels = kernels,
              .inexact = &inexact,
              .lane_bytes = (int)nnpool_dtype_size(kernels->dtype)};
    p.pass_count = nnp_plan_passes(&p.frame, kernels, p.passes);
    choose_mappings(&p);
    if (!has_room(p))
        return NNP_LEFT_TO_REFERENCE;
    const nnp_outcome outcome =
        leaves_threads_idle(&p, cpu) ? run_first_pass_apart(&p, cpu) : run_plan(&p, cpu);
    return inexact ? NNP_LEFT_TO_REFERENCE : outcome;
}
