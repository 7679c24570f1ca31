/* Plans the tally: searches for the cheapest box, and the windows of a work-item. */
#include "plan/candidates.h"
#include "tally_box.h"

typedef struct choice {
    int64_t fewest_groups; /* that fill the device; fewer take no less time */
    nnp_tally_box box;
    double cost; /* of the call, in about an instruction; infinite if no box fits */
} choice;

/* What a stretch of so many bytes leaves unused of the sectors at its ends, as a share of itself.
 */
static double waste_of(int64_t bytes) {
    return (double)SECTOR_BYTES / (double)bytes;
}

/* Work-items that hold many leave room for fewer groups, which then hide less of their waits. */
static double cost_of_a_window(const nnp_planning *p, const nnp_tally_box *b) {
    int axes = p->problem->dims;
    for (int a = 0; a < AXES; a++)
        axes += p->pool.axis[a].dilation.value > 1;
    return (p->profile->tally_window_cost + axes * p->profile->tally_axis_cost) *
           (b->strip * b->rounds > NNP_FEW_TALLIED_WINDOWS ? 1.2 : 1);
}

static double cost_of(const nnp_planning *p, const nnp_tally_box *b, int64_t fewest_groups) {
    const nnp_profile *profile = p->profile;
    const nnp_tally_shape shape = nnp_shape_of_tally(p, b);
    const int64_t chunk = b->extent[SIDE_CHANNELS];
    const double read_waste =
        chunk < p->rasters.channels ? waste_of(chunk * nnp_element_bytes(p->problem, SOURCE)) : 0;
    const double per_window = cost_of_a_window(p, b) * (1 + read_waste / 5);
    const double per_work_item =
        profile->tally_work_item_cost + b->rounds * (profile->task_cost + b->strip * per_window);
    const double per_cell = (double)profile->tally_vector_cost / shape.components +
                            4 * nnp_element_bytes(p->problem, RESULT) * waste_of(shape.written);
    /* Groups that share the sectors of each pixel wait for memory, whatever their instructions. */
    const bool shares_sectors =
        chunk < p->rasters.channels && chunk * nnp_cell_bytes(p) < SECTOR_BYTES;
    return (shares_sectors ? 1.5 : 1) * (double)greater(shape.groups, fewest_groups) *
           ((double)shape.group_size * per_work_item + (double)shape.cells * per_cell +
            (double)shape.runs * profile->tally_run_cost + profile->tally_group_cost);
}

/* The longest that a side can be while the box fits, or 0. */
static int64_t longest_side(const nnp_planning *p, nnp_tally_box b, int side) {
    const int tuned = side < AXES ? p->options->tuning.tile[side] : 0;
    int64_t fitting = 0;
    int64_t too_long = 1 + lesser(nnp_tuned(tuned, nnp_most_cells(p)), nnp_side_size(p, side));
    while (too_long - fitting > 1) {
        b.extent[side] = (fitting + too_long) / 2;
        *(nnp_shape_of_tally(p, &b).fits ? &fitting : &too_long) = b.extent[side];
    }
    return fitting;
}

/* Cuts a side into ever more equal parts, and for each goes on with the next one outwards. The
 * outermost is cut no finer than fills the device. */
/* NOLINTNEXTLINE(misc-no-recursion): as deep as a box has sides */
static void try_side(const nnp_planning *p, nnp_tally_box b, int side, choice *best) {
    const int64_t size = nnp_side_size(p, side);
    const int64_t longest = longest_side(p, b, side);
    const bool stays_whole = side < AXES && has_fractional_windows(&p->pool);
    if (longest == 0 || (stays_whole && longest < size))
        return;
    const int outer = side == nnp_first_axis(p) ? SIDE_RASTERS : side - 1;
    for (int64_t parts = ceil_div(size, longest); parts <= size; parts += ceil_div(parts, 3)) {
        b.extent[side] = ceil_div(size, parts);
        if (side != SIDE_RASTERS && (outer != SIDE_RASTERS || parts == 1)) {
            try_side(p, b, outer, best);
            if (stays_whole || b.extent[side] * 8 < longest)
                return;
            continue;
        }
        const nnp_tally_shape shape = nnp_shape_of_tally(p, &b);
        const double cost = shape.fits ? cost_of(p, &b, best->fewest_groups) : INFINITY;
        if (cost < best->cost)
            *best = (choice){best->fewest_groups, b, cost};
        if (shape.groups >= best->fewest_groups)
            return;
    }
}

/* All the channels if they are few, and powers of two. */
static void try_chunks(const nnp_planning *p, nnp_tally_box b, choice *best) {
    const nnp_tuning *tuning = &p->options->tuning;
    const int64_t channels = p->rasters.channels;
    const int64_t most = nnp_tally_group_limit(p);
    if (tuning->chunk || channels <= most) {
        b.extent[SIDE_CHANNELS] = lesser(nnp_tuned(tuning->chunk, most), lesser(channels, most));
        try_side(p, b, AXIS_W, best);
    }
    if (tuning->chunk || tuning->mapping == NNP_STAGED_MAPPING)
        return;
    for (int64_t chunk = p->profile->wave; chunk >= 1; chunk /= 2) {
        b.extent[SIDE_CHANNELS] = chunk;
        if (chunk < channels && chunk <= most)
            try_side(p, b, AXIS_W, best);
    }
}

/* Each way to deal windows out to work-items is a kernel, so there are few. */
static choice cheapest(const nnp_planning *p, int64_t fewest_groups) {
    static const struct {
        int strip;
        int rounds;
    } deals[] = {{2, 2}, {2, 4}, {4, 2}, {4, 4}};
    const nnp_tuning *tuning = &p->options->tuning;
    const int64_t row = p->pool.axis[AXIS_W].output.value;
    choice best = {.fewest_groups = fewest_groups, .cost = INFINITY};
    for (size_t i = 0; i < (tuning->rounds ? 1 : sizeof deals / sizeof *deals); i++) {
        const nnp_tally_box b = {{1, 1, 1, 1, 1},
                                 (int)nnp_tuned(tuning->strip, lesser(deals[i].strip, row)),
                                 (int)nnp_tuned(tuning->rounds, deals[i].rounds)};
        try_chunks(p, b, &best);
    }
    return best;
}

static bool emit(nnp_planning *p, bool unused) {
    (void)unused;
    const nnp_tally_box b = cheapest(p, nnp_busy_groups(p)).box;
    if (nnp_shape_of_tally(p, &b).groups > INT32_MAX / NNP_MOST_GROUP_SIZE)
        return false;
    nnp_add_tally(p, &b);
    return true;
}

/* Samples cost it about what it would gain on the trickle, which is offered first. */
static int least_cost(const nnp_planning *p) {
    if (has_fractional_windows(&p->pool))
        return p->profile->trickle_cost;
    return nnp_element_bytes(p->problem, RESULT) < 4 ? p->profile->narrow_tally_cost
                                                     : p->profile->tally_cost;
}

/* No family's cost counts an idle device, so this one does not either. */
void nnp_offer_tally(const nnp_planning *p, nnp_candidates *list) {
    if (!nnp_routes(p->problem) || nnp_is_global(&p->pool) ||
        !nnp_pool_has_short_coords(p, (int64_t[AXES]){0}) ||
        p->rasters.count * p->rasters.channels > INT32_MAX / 2)
        return;
    const double instructions = cheapest(p, 1).cost;
    const double cost =
        p->profile->tally_instruction_cost * instructions / nnp_call_bytes(p->problem);
    if (!isinf(instructions))
        nnp_offer(p, (nnp_candidate){NNP_TALLY, false, fmax(cost, least_cost(p)), emit}, list);
}
