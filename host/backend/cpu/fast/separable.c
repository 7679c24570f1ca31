/* Plans a reduction: its lanes, its passes, what happens to values before and after those, and a
 * thread's memory. */
#include "separable.h"

#include "reduction.h"

#include <stdlib.h>

enum {
    GROUP_BYTES = 16 << 10, /* of the lines that a pass takes at once */
    MOST_BETWEEN = 1 << 20  /* results of a first pass that runs apart */
};

static bool suits_pass(const nnp_reduction *p, int tensor, const nnp_pass *pass) {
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
static double mirror_of(const nnp_reduction *p) {
    const nnpool_dtype lanes = p->kernels->dtype;
    return nnp_is_integer(lanes)
               ? (double)(nnp_greatest_integer(lanes) - !nnp_is_integer(p->frame.problem->dtype))
               : -0.0;
}

static void choose_mappings(nnp_reduction *p) {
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

static int64_t lines_per_group(const nnp_reduction *p, const nnp_pass *pass,
                               int64_t line_elements) {
    const int64_t lines = greater(GROUP_BYTES / p->lane_bytes / line_elements, 1);
    return pass->transposed ? round_up(lines, p->kernels->lanes) : lines;
}

static nnp_tile_needs lay_out(void *state, const nnp_sizes *tile) {
    nnp_reduction *p = state;
    const int64_t lanes = p->kernels->lanes, bytes = p->lane_bytes;
    const nnp_sizes sources = nnp_most_sources(&p->frame, tile);
    nnp_sizes sizes = sources;
    int64_t buffers[2] = {0, nnp_loads_tiles(p) ? nnp_volume(&sources) : 0};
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

    /* A fold reads each source once and at speed, which it can only from the nearest cache. */
    const int64_t most_fetched = p->passes[0].method == NNP_BY_FOLD ? 0 : NNP_MOST_FETCHED_BYTES;
    p->fetches_groups =
        !nnp_loads_tiles(p) && nnp_volume(&sources) > most_fetched / p->frame.tensor[SOURCE].bytes;

    nnp_reduction_places *at = &p->at;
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

static bool needs_staging(const nnp_reduction *p) {
    return !nnp_loads_tiles(p) && (p->on_load != NNP_COPY || !suits_pass(p, SOURCE, &p->passes[0]));
}

/* The reference rounds otherwise, so what is left to it must not depend on the lanes or the
 * threads. Hence this leaves out transposing, and keeps half of the memory for that. */
static bool has_room(nnp_reduction p) {
    const nnp_sizes tile = nnp_smallest_tile(&p.frame);
    for (int i = 0; i < p.pass_count; i++)
        p.passes[i].transposed = false;
    p.stages_source = needs_staging(&p);
    return lay_out(&p, &tile).bytes <= NNP_MOST_TILE_BYTES / 2;
}

static nnp_outcome run_plan(nnp_reduction *p, nnp_cpu *cpu) {
    static const nnp_tile_work work = {lay_out, nnp_reduce_tiles};
    p->stages_source = needs_staging(p);
    p->writes_in_place = !p->frame.tensor[RESULT].streams && !p->frame.finds_positions &&
                         !nnp_needs_spare(&p->frame) && p->on_store == NNP_COPY &&
                         (p->frame.backward || !p->divisors_vary) &&
                         suits_pass(p, RESULT, &p->passes[p->pass_count - 1]);
    return nnp_work_through_tiles(&p->frame, cpu, &work, p);
}

/* A global pool of a few large planes has too few results for its threads. They could share out the
 * channels, but memory is slow to give each a few of every pixel. */
static bool leaves_threads_idle(const nnp_reduction *p, const nnp_cpu *cpu) {
    enum { CHANNELS_READ_AT_SPEED = 1024, TILES_PER_THREAD = 4 };
    const nnp_frame *frame = &p->frame;
    const nnp_sizes sources = nnp_most_sources(frame, &frame->results);
    const int64_t most_tiles = nnp_volume(&frame->results) /
                               lesser(frame->results.of[DIM_CHANNEL], CHANNELS_READ_AT_SPEED);
    const int64_t helpers = nnp_threads_for(cpu, nnp_volume(&sources)) - 1;
    nnp_sizes between = sources;
    between.of[nnp_dim_of(p->passes[0].axis)] = frame->results.of[nnp_dim_of(p->passes[0].axis)];
    return nnp_volume(&between) <= MOST_BETWEEN && !frame->backward && p->pass_count > 1 &&
           frame->items == 1 && !p->divisors_vary && !has_fractional_windows(&frame->pool) &&
           most_tiles < TILES_PER_THREAD * helpers;
}

/* All threads then share the first pass, and the others start from its results. */
static nnp_outcome run_first_pass_apart(const nnp_reduction *whole, nnp_cpu *cpu) {
    nnp_reduction first = *whole, rest = *whole;
    const int split = whole->passes[0].axis;
    for (int a = 0; a < AXES; a++) {
        const Axis *axis = &whole->frame.pool.axis[a];
        nnp_make_identity(a == split ? &rest.frame : &first.frame, a,
                          a == split ? axis->output.value : axis->input.value);
    }
    const bool positions = whole->frame.finds_positions;
    const int64_t bytes = nnp_volume(&first.frame.results) * whole->lane_bytes;
    char *between = malloc((size_t)(positions ? 2 * bytes : bytes));
    if (!between)
        return NNP_NO_MEMORY;
    first.frame.tensor[RESULT] = rest.frame.tensor[SOURCE] =
        nnp_dense_grid(between, &first.frame.results, whole->kernels->dtype);
    if (positions) {
        first.frame.tensor[INDICES] =
            nnp_dense_grid(between + bytes, &first.frame.results,
                           whole->lane_bytes == 8 ? NNPOOL_I64 : NNPOOL_I32);
        rest.source_positions = bytes;
    }
    first.pass_count = 1;
    first.on_store = rest.on_load = NNP_COPY;
    first.rounds = false;
    rest.frame.has_threads_awake = true;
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
    nnp_reduction p = {.frame = nnp_frame_of(job, cpu->least_streamed_bytes),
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
