/* Every pixel of a plane gets the same bytes. So those are divided and rounded once, repeated in a
 * buffer that stays in the first-level cache, and copied from there as often as it takes. */
#include "broadcast.h"

#include "blocks.h"
#include "tiles.h"

enum { BUFFER_BYTES = 24 << 10, MOST_PIXEL_BYTES = 32 << 10, MOST_TURN_BYTES = 256 << 10 };

typedef struct plan {
    nnp_frame frame;
    const nnp_kernels *kernels;
    int64_t pixel_bytes, pixels; /* of a plane */
    int64_t buffered;            /* of those pixels */
    int64_t planes_at_once;      /* more than 1 only if all their pixels are buffered */
    int64_t turn_pixels, turns_per_plane;
    int64_t lanes_at, shares_at, member_bytes; /* after the buffer */
    char *memory;
} plan;

static void fill_buffer(const plan *p, char *memory, int64_t first_plane, int64_t planes) {
    const nnp_grid *result = &p->frame.tensor[RESULT];
    const int64_t channels = p->frame.results.of[DIM_CHANNEL];
    const nnp_box box = {.first = {first_plane}, .sizes = {{planes, 1, 1, 1, channels}}};
    const nnp_grid gradients = nnp_grid_at(&p->frame, SOURCE, &box);
    const nnp_grid lanes = nnp_dense_grid(memory + p->lanes_at, &box.sizes, p->kernels->dtype);
    const nnp_grid shares = nnp_dense_grid(memory + p->shares_at, &box.sizes, result->dtype);
    nnp_load(p->kernels, NNP_DIVIDE, (double)p->frame.pool.divisor, &lanes, &gradients, &box.sizes);
    nnp_store(p->kernels, NNP_SUBTRACT, -0.0, &shares, &lanes, &box.sizes); /* as a sum, no -0 */
    if (channels == 1) {
        p->kernels->repeat(memory, shares.first, planes, result->bytes, p->buffered);
        return;
    }
    for (int64_t plane = 0; plane < planes; plane++) {
        char *first = memory + plane * p->buffered * p->pixel_bytes;
        memcpy(first, shares.first + plane * p->pixel_bytes, (size_t)p->pixel_bytes);
        for (int64_t done = 1; done < p->buffered; done *= 2)
            memcpy(first + done * p->pixel_bytes, first,
                   (size_t)(lesser(done, p->buffered - done) * p->pixel_bytes));
    }
}

static void put(const plan *p, char *to, const char *from, size_t bytes) {
    if (p->frame.tensor[RESULT].streams)
        p->kernels->stream(to, from, bytes);
    else
        memcpy(to, from, bytes);
}

static void take_turns(const void *state, int member, int64_t first, int64_t end) {
    const plan *p = state;
    char *memory = p->memory + member * p->member_bytes;
    for (int64_t turn = first; turn < end; turn++) {
        const int64_t plane = turn / p->turns_per_plane * p->planes_at_once;
        const int64_t planes = lesser(p->planes_at_once, p->frame.results.of[DIM_PLANE] - plane);
        const int64_t start = turn % p->turns_per_plane * p->turn_pixels;
        const int64_t stop = lesser(start + p->turn_pixels, p->pixels);
        if (turn == first || start == 0)
            fill_buffer(p, memory, plane, planes);
        for (int64_t pixel = start; pixel < stop; pixel += p->buffered)
            put(p, p->frame.tensor[RESULT].first + (plane * p->pixels + pixel) * p->pixel_bytes,
                memory, (size_t)(planes * lesser(p->buffered, stop - pixel) * p->pixel_bytes));
    }
    p->kernels->end_streams();
}

static nnp_outcome run_plan(plan *p, nnp_cpu *cpu) {
    const int64_t planes = p->frame.results.of[DIM_PLANE];
    const int64_t fitting = greater(BUFFER_BYTES / p->pixel_bytes, 1);
    p->buffered = lesser(fitting, p->pixels);
    p->planes_at_once = fitting / p->buffered;
    p->turn_pixels = round_up(MOST_TURN_BYTES / p->pixel_bytes, p->buffered);
    p->turns_per_plane = ceil_div(p->pixels, p->turn_pixels);

    const int64_t shares = p->planes_at_once * p->frame.results.of[DIM_CHANNEL];
    nnp_tile_needs needs = {0};
    nnp_reserve(&needs, fitting, p->pixel_bytes);
    p->lanes_at = nnp_reserve(&needs, shares, sizeof(double));
    p->shares_at = nnp_reserve(&needs, shares, sizeof(double));
    p->member_bytes = needs.bytes;
    const int members = nnp_threads_for(cpu, nnp_volume(&p->frame.results));
    nnp_block *block = nnp_take_block(cpu, members * p->member_bytes, &p->memory);
    if (!block)
        return NNP_NO_MEMORY;
    nnp_share_out(&cpu->team, members, ceil_div(planes, p->planes_at_once) * p->turns_per_plane,
                  take_turns, p);
    nnp_return_block(cpu, block);
    return NNP_DONE;
}

static bool is_global_average(const nnp_problem *problem) {
    bool global = problem->op == NNPOOL_AVG && problem->pool.divisor != 0;
    for (int a = 0; a < AXES; a++)
        global = global && nnp_is_whole(&problem->pool.axis[a]) &&
                 problem->pool.axis[a].dilation.value == 1;
    return global;
}

bool nnp_try_broadcast(const nnp_job *job, nnp_cpu *cpu, nnp_outcome *outcome) {
    const nnp_problem *problem = job->problem;
    /* An f16's share is made with a reciprocal elsewhere, and must come out the same. */
    if (problem->flow != NNP_FLOW_BACKWARD || problem->accumulate || problem->dtype == NNPOOL_F16 ||
        !is_global_average(problem))
        return false;
    plan p = {.frame = nnp_frame_of(job, cpu->least_streamed_bytes),
              .kernels = problem->dtype == NNPOOL_F64 ? cpu->set->doubles : cpu->set->floats,
              .pixels = input_volume(&problem->pool)};
    p.pixel_bytes = p.frame.results.of[DIM_CHANNEL] * p.frame.tensor[RESULT].bytes;
    if (nnp_volume(&p.frame.results) < cpu->least_stencil_inputs ||
        p.pixel_bytes > MOST_PIXEL_BYTES || !nnp_make_dense(&p.frame))
        return false;
    *outcome = run_plan(&p, cpu);
    return true;
}
