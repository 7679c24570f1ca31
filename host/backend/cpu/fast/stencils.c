/* A thread goes through the results in the order of their memory, a small piece at a time. While it
 * makes one, it fetches the next one's sources and writes out the last. */
#include "stencils.h"

#include "blocks.h"
#include "outlet.h"
#include "patches.h"
#include "suiting.h"
#include "tiles.h"

#include <stdlib.h>

/* Offsets in a thread's memory. */
typedef struct places {
    int64_t covers, lanes[2], rooms[2][2];
} places;

/* Arrays of two have an entry for each of these. */
static const int written[2] = {RESULT, INDICES};

typedef struct plan {
    nnp_frame frame;
    const nnp_kernels *kernels;
    nnp_stencil_form form;
    nnp_stencil_kernel *kernel;
    nnp_patterns patterns;
    nnp_cutting cutting;
    bool streams_at_once; /* the kernel writes its values past the cache itself */
    /* Gradients are divided after they are summed. If a sum is not finite, the call is done again
     * the other way round. */
    atomic_bool *overflowed;
    places at;
    char *memory;
    int64_t member_bytes;
} plan;

static void lay_out(plan *p, const nnp_piece *largest) {
    const int64_t results = p->cutting.most_results;
    nnp_tile_needs needs = {0};
    p->at.covers = nnp_reserve(&needs, nnp_covers_bytes(&p->frame, &p->patterns, largest), 1);
    for (int i = 0; i < (p->frame.finds_positions ? 2 : 1); i++) {
        p->at.lanes[i] = nnp_reserve(&needs, results, sizeof(float));
        for (int turn = 0; turn < 2; turn++)
            p->at.rooms[i][turn] = nnp_reserve(&needs, results, p->frame.tensor[written[i]].bytes);
    }
    p->member_bytes = needs.bytes;
}

static nnp_bytes all_bytes(const nnp_frame *frame, int tensor) {
    const nnp_grid *grid = &frame->tensor[tensor];
    const int64_t count = frame->results.of[DIM_PLANE] * grid->stride[DIM_PLANE];
    return (nnp_bytes){(uintptr_t)grid->first,
                       (uintptr_t)grid->first + (uintptr_t)(count * grid->bytes)};
}

static bool sums_gradients(const nnp_frame *frame) {
    return frame->backward && nnp_windows_per_input(&frame->pool) > 1;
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
    nnp_bytes runs[NNP_MOST_FETCHED_RUNS];
    nnp_stencil stencil = {.streams = p->streams_at_once,
                           .source = all_bytes(frame, SOURCE),
                           .indices = all_bytes(frame, INDICES),
                           .picked_vectors = p->patterns.picked_vectors,
                           .multiplies = p->patterns.multiplies,
                           .sums_gradients = sums_gradients(frame)};
    nnp_piece next = nnp_piece_at(&p->cutting, first);
    stencil.to = nnp_first_result(&p->cutting, &next);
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
        const int64_t count = nnp_result_count(&p->cutting, &piece);
        nnp_move_on(&p->cutting, &next);
        nnp_fetch_piece(&p->cutting, &next,
                        nnp_cover_piece(frame, &p->patterns, &piece, covers, &stencil), runs,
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
    const int64_t unit = p->patterns.axis[AXIS_W].unit_results;
    const bool has_lines = p->form.reading == NNP_TWO_PHASES
                               ? p->frame.results.of[DIM_W] == p->patterns.axis[AXIS_W].units * unit
                               : !nnp_has_lanes_along_rows(&p->frame);
    return result->streams && (result->dtype == NNPOOL_F32 || nnp_packs_results(p->form)) &&
           has_lines && (uintptr_t)result->first % NNP_CACHE_LINE == 0 &&
           unit * result->bytes % NNP_CACHE_LINE == 0;
}

static nnp_outcome run_plan(plan *p, nnp_cpu *cpu) {
    nnp_cut_results(&p->frame, &p->patterns, cpu->longest_side, &p->cutting);
    const nnp_piece largest = nnp_piece_at(&p->cutting, 0);
    lay_out(p, &largest);
    p->streams_at_once = can_stream_at_once(p);
    const int64_t plane = greater(p->frame.tensor[RESULT].stride[DIM_PLANE],
                                  p->frame.tensor[SOURCE].stride[DIM_PLANE]);
    const int64_t pieces = p->cutting.pieces;
    const int members =
        (int)lesser(nnp_threads_for(cpu, plane * p->frame.results.of[DIM_PLANE]), pieces);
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

/* Pairs halve what a vector pays for its group. But a pixel may have few, and half of one over. */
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
