/* A thread goes through the results in the order of their memory, a small piece at a time. While it
 * makes one, it fetches the next one's sources and writes out the last. */
#include "stencils.h"

#include "blocks.h"
#include "outlet.h"
#include "patches.h"
#include "suiting.h"
#include "tiles.h"

#include <stdlib.h>

enum {
    PIECE_RESULTS = 4096, /* about so many, or fewer if they would read more than the next */
    PIECE_SOURCES = 16384,
    MOST_FETCHED_RUNS = 32
};

/* Offsets in a thread's memory. */
typedef struct places {
    int64_t covers, lanes[2], rooms[2][2];
} places;

/* Both have what is written: values, and then indices. */
static const int written[2] = {RESULT, INDICES};

typedef struct plan {
    nnp_frame frame;
    const nnp_kernels *kernels;
    nnp_stencil_form form;
    nnp_stencil_kernel *kernel;
    nnp_patterns patterns;
    nnp_piece whole;
    int cut;       /* the dimension along which pieces are cut. They take the inner ones whole */
    int64_t along; /* their size there */
    bool streams_at_once; /* the kernel writes its values past the cache itself */
    /* Gradients are divided after they are summed. If a sum is not finite, the call is done again
     * the other way round. */
    atomic_bool *overflowed;
    places at;
    char *memory;
    int64_t member_bytes;
} plan;

/* ---- Planning -------------------------------------------------------------------------------- */

static int64_t unit_results(const plan *p, int dim) {
    return dim == DIM_PLANE ? p->frame.tensor[RESULT].stride[DIM_PLANE]
                            : p->patterns.axis[dim - DIM_D].unit_results;
}

static int64_t even_share(int64_t all, int64_t most) {
    return all <= most ? all : ceil_div(all, (all - 1) / most + 1);
}

/* Returns the most results that a piece has. */
static int64_t size_pieces(plan *p, const nnp_cpu *cpu) {
    const nnp_grid *source = &p->frame.tensor[SOURCE];
    const double sources_each =
        (double)source->stride[DIM_PLANE] / (double)unit_results(p, DIM_PLANE);
    const int64_t wanted = lesser((int64_t)fmin(PIECE_RESULTS, PIECE_SOURCES / sources_each),
                                  cpu->longest_side * NNP_CHANNEL_GRAIN);
    p->whole.count[DIM_PLANE] = p->frame.results.of[DIM_PLANE];
    for (int a = 0; a < AXES; a++)
        p->whole.count[nnp_dim_of(a)] = p->patterns.axis[a].units;
    while (p->cut < DIM_W && unit_results(p, p->cut) > 2 * wanted)
        p->cut++;
    const int64_t each = unit_results(p, p->cut), all = p->whole.count[p->cut];
    const int64_t period = p->cut == DIM_PLANE ? 1 : p->patterns.axis[p->cut - DIM_D].period;
    p->along = even_share(all, greater(wanted / each, 1));
    if (period * each <= wanted)
        p->along = lesser(round_up(p->along, period), all);
    return p->along * each;
}

static void lay_out(plan *p, const nnp_piece *largest, int64_t results) {
    nnp_tile_needs needs = {0};
    p->at.covers = nnp_reserve(&needs, nnp_covers_bytes(&p->frame, &p->patterns, largest), 1);
    for (int i = 0; i < (p->frame.finds_positions ? 2 : 1); i++) {
        p->at.lanes[i] = nnp_reserve(&needs, results, sizeof(float));
        for (int turn = 0; turn < 2; turn++)
            p->at.rooms[i][turn] = nnp_reserve(&needs, results, p->frame.tensor[written[i]].bytes);
    }
    p->member_bytes = needs.bytes;
}

/* ---- Running --------------------------------------------------------------------------------- */

static nnp_piece piece_at(const plan *p, int64_t number) {
    nnp_piece piece = p->whole;
    for (int dim = p->cut; dim >= DIM_PLANE; dim--) {
        const int64_t all = p->whole.count[dim], size = dim == p->cut ? p->along : 1;
        piece.first[dim] = take_digit(&number, plain_divider(ceil_div(all, size))) * size;
        piece.count[dim] = lesser(size, all - piece.first[dim]);
    }
    return piece;
}

static void move_on(const plan *p, nnp_piece *piece) {
    for (int dim = p->cut; dim >= DIM_PLANE; dim--) {
        const int64_t all = p->whole.count[dim], next = piece->first[dim] + piece->count[dim];
        piece->first[dim] = next < all ? next : 0;
        piece->count[dim] = lesser(dim == p->cut ? p->along : 1, all - piece->first[dim]);
        if (next < all)
            return;
    }
}

static int64_t first_result(const plan *p, const nnp_piece *piece) {
    int64_t first = 0;
    for (int dim = DIM_PLANE; dim <= p->cut; dim++)
        first += piece->first[dim] * unit_results(p, dim);
    return first;
}

static int64_t result_count(const plan *p, const nnp_piece *piece) {
    const int64_t each = unit_results(p, p->cut), count = piece->count[p->cut] * each;
    return p->cut < DIM_W ? count
                          : lesser(count, unit_results(p, DIM_H) - piece->first[DIM_W] * each);
}

/* The sources along a dimension that a piece reads and those before it did not. */
static Range new_sources(const plan *p, const nnp_piece *piece, int dim) {
    int64_t first = piece->first[dim], end = first + piece->count[dim];
    if (dim == DIM_PLANE)
        return (Range){first, end, 1};
    if (dim == DIM_W && nnp_has_lanes_along_rows(&p->frame)) {
        const Divider channels = plain_divider(p->frame.results.of[DIM_CHANNEL]);
        first = divide(first * unit_results(p, DIM_W), channels);
        end = divide(end * unit_results(p, DIM_W), channels);
    }
    const Axis *axis = &p->frame.pool.axis[dim - DIM_D];
    if (p->frame.backward)
        return (Range){first ? windows_begun_by(axis, first - 1) : 0,
                       windows_begun_by(axis, end - 1), 1};
    const int64_t stride = axis->stride.value, reach = window_extent(axis) - axis->pad_begin;
    return (Range){first ? greater((first - 1) * stride + reach, first * stride - axis->pad_begin)
                         : 0,
                   lesser((end - 1) * stride + reach, axis->input.value), 1};
}

static nnp_bytes bytes_of(const nnp_grid *grid, int64_t first, int64_t end) {
    return (nnp_bytes){(uintptr_t)grid->first + (uintptr_t)(first * grid->bytes),
                       (uintptr_t)grid->first + (uintptr_t)(end * grid->bytes)};
}

static nnp_bytes all_bytes(const nnp_frame *frame, int tensor) {
    const nnp_grid *grid = &frame->tensor[tensor];
    return bytes_of(grid, 0, frame->results.of[DIM_PLANE] * grid->stride[DIM_PLANE]);
}

/* Has the pump fetch what is new in a piece, while so many groups are made. */
static void fetch_piece(const plan *p, const nnp_piece *piece, int64_t groups, nnp_bytes *runs,
                        nnp_pump *pump) {
    const nnp_grid *source = &p->frame.tensor[SOURCE], *indices = &p->frame.tensor[INDICES];
    Range outer[DIM_W] = {{0, 1, 1}, {0, 1, 1}, {0, 1, 1}};
    for (int dim = DIM_PLANE; dim < p->cut; dim++)
        outer[dim] = new_sources(p, piece, dim);
    const Range inner = new_sources(p, piece, p->cut);
    const int64_t length = (inner.end - inner.first) * source->stride[p->cut];
    nnp_bytes *last = runs;
    if (p->form.task == NNP_FOLLOW) {
        const int64_t first = first_result(p, piece);
        *last++ = bytes_of(indices, first, first + result_count(p, piece));
    }
    for (int64_t z = outer[DIM_D].first; z < outer[DIM_D].end && length > 0; z++) {
        for (int64_t y = outer[DIM_H].first;
             y < outer[DIM_H].end && last + 2 <= runs + MOST_FETCHED_RUNS; y++) {
            const int64_t first = outer[DIM_PLANE].first * source->stride[DIM_PLANE] +
                                  z * source->stride[DIM_D] + y * source->stride[DIM_H] +
                                  inner.first * source->stride[p->cut];
            if (p->form.task == NNP_MATCH)
                *last++ = bytes_of(indices, first, first + length);
            *last++ = bytes_of(source, first, first + length);
        }
    }
    uintptr_t bytes = 0;
    for (const nnp_bytes *run = runs; run < last; run++)
        bytes += run->end - run->first;
    pump->pace = bytes / (uintptr_t)greater(groups - (last - runs) / 2, 1) + 1;
    pump->fetched = last > runs ? runs[0] : (nnp_bytes){(uintptr_t)runs, 0};
    pump->next = runs + 1;
    pump->last = last;
}

static bool sums_gradients(const nnp_frame *frame) {
    return frame->backward && nnp_most_holders(&frame->pool) > 1;
}

static void convert(const plan *p, int tensor, void *lanes, void *to, int64_t count) {
    const nnp_problem *problem = p->frame.problem;
    if (tensor == RESULT && nnp_averages_integers(problem))
        p->kernels->round_averages(
            &(nnp_sums){
                .values = lanes, .rows = 1, .count = count, .bound = nnp_sum_bound(problem)},
            problem->pool.divisor, &problem->quantisation);
    (tensor == RESULT ? p->kernels->narrow : p->kernels->write_indices)(
        &(nnp_rows){.to = to,
                    .from = lanes,
                    .rows = 1,
                    .count = count,
                    .to_step = 1,
                    .from_step = 1,
                    .is_exact = p->form.task != NNP_AVERAGE && !sums_gradients(&p->frame),
                    .dtype = p->frame.tensor[tensor].dtype});
}

/* A divisor of 1 or -1 leaves no other way round. Any other keeps a finite sum finite in bf16. */
static bool has_overflowed(const plan *p, const void *results, int64_t count) {
    const bool packed = nnp_packs_results(p->form);
    bool finite = true;
    for (int64_t i = 0; i < count; i++)
        finite &= isfinite(packed ? float_of_bits((uint32_t)((const uint16_t *)results)[i] << 16)
                                  : ((const float *)results)[i]) != 0;
    return !finite && llabs(p->frame.pool.divisor) != 1;
}

static void make_pieces(const void *state, int member, int64_t first, int64_t end) {
    const plan *p = state;
    const nnp_frame *frame = &p->frame;
    const int outputs = frame->finds_positions ? 2 : 1;
    const bool streams[2] = {frame->tensor[RESULT].streams && !p->streams_at_once,
                             frame->tensor[RESULT].streams};
    char *memory = p->memory + member * p->member_bytes;
    nnp_covers *covers = (nnp_covers *)(memory + p->at.covers);
    nnp_bytes runs[MOST_FETCHED_RUNS];
    nnp_stencil stencil = {.streams = p->streams_at_once,
                           .source = all_bytes(frame, SOURCE),
                           .indices = all_bytes(frame, INDICES),
                           .picked_vectors = p->patterns.picked_vectors,
                           .multiplies = p->patterns.multiplies,
                           .sums_gradients = sums_gradients(frame)};
    nnp_piece next = piece_at(p, first);
    stencil.to = first_result(p, &next);
    nnp_outlet outlets[2];
    for (int i = 0; i < outputs; i++) {
        const nnp_grid *grid = &frame->tensor[written[i]];
        outlets[i] = (nnp_outlet){.kernels = p->kernels,
                                  .drain = &stencil.pump.drains[i],
                                  .room = memory + p->at.rooms[i][0],
                                  .other_room = memory + p->at.rooms[i][1],
                                  .to = grid->first + stencil.to * grid->bytes};
    }
    for (int64_t number = first; number < end; number++) {
        const nnp_piece piece = next;
        const int64_t count = result_count(p, &piece);
        move_on(p, &next);
        fetch_piece(p, &next, nnp_cover_piece(frame, &p->patterns, &piece, covers, &stencil), runs,
                    &stencil.pump);
        void *to[2] = {0}, *lanes[2] = {0};
        for (int i = 0; i < outputs; i++) {
            const nnp_grid *grid = &frame->tensor[written[i]];
            to[i] = streams[i] ? outlets[i].room : grid->first + stencil.to * grid->bytes;
            const bool converts = grid->bytes != sizeof(float) && !nnp_packs_results(p->form);
            lanes[i] = converts ? memory + p->at.lanes[i] : to[i];
        }
        stencil.results = lanes[0];
        stencil.keys = lanes[1];
        p->kernel(&stencil);
        if (stencil.may_overflow && has_overflowed(p, stencil.results, count))
            *p->overflowed = true;
        stencil.may_overflow = false;
        for (int i = 0; i < outputs; i++) {
            if (lanes[i] != to[i])
                convert(p, written[i], lanes[i], to[i], count);
            if (streams[i])
                nnp_send_piece(&outlets[i], count * frame->tensor[written[i]].bytes);
        }
        stencil.to += count;
    }
    for (int i = 0; i < outputs; i++) {
        if (streams[i])
            nnp_close_outlet(&outlets[i]);
    }
    p->kernels->end_streams();
}

/* Each pixel, or each unit of two phases, must be whole cache lines. */
static bool can_stream_at_once(const plan *p) {
    const nnp_grid *result = &p->frame.tensor[RESULT];
    const int64_t unit = unit_results(p, DIM_W);
    const bool has_lines = p->form.reading == NNP_TWO_PHASES
                               ? p->frame.results.of[DIM_W] % unit == 0
                               : !nnp_has_lanes_along_rows(&p->frame);
    return result->streams && (result->dtype == NNPOOL_F32 || nnp_packs_results(p->form)) &&
           has_lines && (uintptr_t)result->first % NNP_CACHE_LINE == 0 &&
           unit * result->bytes % NNP_CACHE_LINE == 0;
}

static nnp_outcome run_plan(plan *p, nnp_cpu *cpu) {
    const int64_t results = size_pieces(p, cpu);
    const nnp_piece largest = piece_at(p, 0);
    lay_out(p, &largest, results);
    p->streams_at_once = can_stream_at_once(p);
    int64_t pieces = ceil_div(p->whole.count[p->cut], p->along);
    for (int dim = DIM_PLANE; dim < p->cut; dim++)
        pieces *= p->whole.count[dim];
    const int64_t plane =
        greater(unit_results(p, DIM_PLANE), p->frame.tensor[SOURCE].stride[DIM_PLANE]);
    const int members =
        (int)lesser(nnp_threads_for(cpu, plane * p->whole.count[DIM_PLANE]), pieces);
    nnp_block *block = nnp_take_block(cpu, members * p->member_bytes, &p->memory);
    if (!block)
        return NNP_NO_MEMORY;
    for (int member = 0; member < members; member++)
        nnp_begin_covers(&p->frame, &p->patterns, &largest,
                         (nnp_covers *)(p->memory + member * p->member_bytes + p->at.covers));
    nnp_share_out(&cpu->team, members, pieces, make_pieces, p);
    nnp_return_block(cpu, block);
    return NNP_DONE;
}

/* Pairs halve what a vector pays for its group, unless a pixel has few and one would be left over.
 */
static void prefer_pairs(plan *p, const nnp_cpu *cpu) {
    const int64_t channels = p->frame.results.of[DIM_CHANNEL], lanes = p->kernels->lanes;
    const int64_t vectors = ceil_div(channels, lanes);
    nnp_stencil_form paired = p->form;
    paired.reading = NNP_PAIRS;
    nnp_stencil_kernel *kernel = cpu->set->find_stencil(paired);
    if (kernel && channels >= 2 * lanes && (vectors % 2 == 0 || vectors > 6)) {
        p->form = paired;
        p->kernel = kernel;
    }
}

bool nnp_try_stencils(const nnp_job *job, nnp_cpu *cpu, nnp_outcome *outcome) {
    nnp_frame frame;
    nnp_stencil_form form;
    if (!nnp_suits_stencils(job, cpu, &frame, &form))
        return false;
    atomic_bool overflowed = false;
    plan p = {.frame = frame,
              .overflowed = &overflowed,
              .kernels = cpu->set->floats,
              .form = form,
              .kernel = cpu->set->find_stencil(form)};
    prefer_pairs(&p, cpu);
    atomic_fetch_add_explicit(&cpu->stencil_jobs, 1, memory_order_relaxed);
    *outcome = nnp_find_patterns(&p.frame, p.form.reading, p.kernels->lanes, &p.patterns)
                   ? run_plan(&p, cpu)
                   : NNP_NO_MEMORY;
    free(p.patterns.memory[0]);
    free(p.patterns.memory[1]);
    return !overflowed;
}
