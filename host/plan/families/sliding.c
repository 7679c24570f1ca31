/* Plans the slide and the route, whose window is compiled in. */
#include "plan/candidates.h"
#include "tiles.h"

/* Adaptive windows that tile the input slide. Only small ones are worth a compile each. */
static void let_even_windows_slide(nnp_planning *p) {
    Pool *pool = &p->pool;
    for (const Axis *axis = pool->axis; axis < pool->axis + AXES; axis++) {
        if (is_adaptive(axis) && (axis->input.value % axis->output.value != 0 ||
                                  axis->taps.value > p->profile->even_taps))
            return;
    }
    for (Axis *axis = pool->axis; axis < pool->axis + AXES; axis++) {
        if (is_adaptive(axis))
            axis->stride = axis->taps;
    }
}

static bool suits(const nnp_planning *p) {
    enum { MOST_IDLE_TILES = 16 }; /* as many interleave as the dilation, however few the results */
    for (int a = 0; a < AXES; a++) {
        const Axis *axis = &p->pool.axis[a];
        if (!nnp_slides(axis) ||
            nnp_spacing(axis) > nnp_size_along(p->problem, RESULT, a) + MOST_IDLE_TILES)
            return false;
    }
    return nnp_can_unroll(p, (nnp_tile){{1, 1, 1}});
}

/* Where small windows overlap, a group takes a cache line of channels and so more neighbouring
 * tiles, which share their halos. Wide indices want longer runs. */
static int most_chunk(const nnp_planning *p, int components) {
    const nnp_problem *problem = p->problem;
    const int64_t line = p->profile->line_bytes / (components * nnp_element_bytes(problem, SOURCE));
    const bool shares = nnp_windows_per_input(&p->pool) > 1 && problem->dims > 1 &&
                        p->pool.axis[AXIS_W].taps.value <= p->profile->small_window &&
                        !(problem->flow == NNP_FLOW_POOL && problem->index_bytes);
    return shares && p->rasters.channels / components > 2 * line
               ? (int)lesser(line, p->profile->wave)
               : p->profile->wave;
}

static bool emit(nnp_planning *p, bool staged) {
    let_even_windows_slide(p);
    if (!suits(p))
        return false;
    if (staged) {
        const nnp_tiling tiling = nnp_choose_staged_tiling(p);
        return nnp_map_staged(p, &tiling);
    }
    nnp_tiling tiling = nnp_choose_direct_tiling(p);
    const int components = tiling.constants.components;
    tiling.chunk = nnp_choose_chunk(p, components, most_chunk(p, components));
    return nnp_map_direct(p, &tiling);
}

/* Long strides make a staged route's tile large. */
static bool routes_widely(const nnp_planning *p) {
    enum { MANY_ROWS = 32 };
    const Axis *axis = p->pool.axis;
    const int64_t rows = capped_product(axis[AXIS_D].stride.value, axis[AXIS_H].stride.value);
    return nnp_can_stage(p) &&
           (rows >= MANY_ROWS || (axis[AXIS_W].stride.value > 2 && axis[AXIS_W].taps.value > 3));
}

/* The slide gains by sharing taps, or by staging rows that are ragged. */
static double least_cost(const nnp_planning *p) {
    const bool streams = p->problem->flow == NNP_FLOW_POOL && !nnp_is_dilated(&p->pool) &&
                         nnp_windows_per_coordinate(&p->pool.axis[AXIS_W]) == 1 &&
                         nnp_windows_per_coordinate(&p->pool.axis[AXIS_H]) == 1 &&
                         nnp_has_vector_windows(p);
    if (nnp_routes(p->problem))
        return routes_widely(p) ? p->profile->wide_route_cost : p->profile->route_cost;
    return p->profile->slide_cost * (streams ? p->profile->vector_window_surcharge / 100.0 : 1);
}

/* Only at stride 1 do windows share their joins. A slot's cost covers a few. */
static double surcharge_for_joins(const nnp_planning *p) {
    enum { COVERED_JOINS = 8 };
    int64_t joins = COVERED_JOINS;
    for (const Axis *axis = p->pool.axis; axis < p->pool.axis + AXES; axis++)
        joins = greater(joins, axis->stride.value > 1 ? nnp_windows_per_coordinate(axis) : 0);
    return (double)joins / COVERED_JOINS;
}

/* Whether staging pays for more channels than usual. Unstaged, a wave would read narrow values one
 * by one, or store parts of sectors that lie far apart. */
static bool has_awkward_pixels(const nnp_planning *p) {
    const int64_t stride = p->pool.axis[AXIS_W].stride.value;
    const int value_bytes = nnp_element_bytes(p->problem, RESULT);
    const bool reads_singly =
        value_bytes < 4 && p->rasters.components == 1 && !nnp_has_pairs(p->problem);
    const bool has_wide_tiles = stride > 2 && nnp_writes_inputs(p->problem->flow);
    const bool has_long_tiles = stride == 1 && p->problem->dims == 1 &&
                                p->rasters.channels * value_bytes < 2 * (int64_t)SECTOR_BYTES;
    return nnp_splits_sectors(p, 1) && !p->rasters.pitched &&
           (reads_singly || has_wide_tiles || has_long_tiles);
}

/* NVIDIA's OpenCL takes up to 40 s to compile these staged, and the tally is as fast. */
static bool routes_crowded_volumes(const nnp_planning *p) {
    enum { CROWD = 27 };
    return nnp_routes(p->problem) && nnp_windows_per_coordinate(&p->pool.axis[AXIS_D]) > 1 &&
           nnp_windows_per_input(&p->pool) >= CROWD &&
           p->options->tuning.mapping != NNP_STAGED_MAPPING;
}

static bool can_stage(const nnp_planning *p) {
    if (routes_crowded_volumes(p))
        return false;
    return nnp_can_stage(p) ||
           (has_awkward_pixels(p) && nnp_can_stage_up_to(p, p->profile->awkward_staged_channels));
}

/* As with 3x3 windows at stride 2, where the route's estimate is too high. */
static bool routes_few_windows(const nnp_planning *p) {
    enum { FEW_WINDOWS = 4 };
    return nnp_routes(p->problem) && nnp_windows_per_input(&p->pool) <= FEW_WINDOWS &&
           p->pool.axis[AXIS_W].stride.value == 2 && !nnp_is_dilated(&p->pool);
}

/* Where windows overlap, a tile's instructions can take longer than its bytes. */
static double cost_of_instructions(const nnp_planning *p, bool staged) {
    const nnp_profile *profile = p->profile;
    if (nnp_overlap(&p->pool) == 1 || routes_few_windows(p) || !suits(p))
        return 0;
    const int each = nnp_routes(p->problem)      ? profile->route_instruction_cost
                     : nnp_has_pairs(p->problem) ? profile->paired_instruction_cost
                                                 : profile->instruction_cost;
    return each * surcharge_for_joins(p) * nnp_instructions_of(p, staged) /
           nnp_call_bytes(p->problem);
}

/* A box of dilated windows may be mostly halo. The direct mapping's estimate leaves out that its
 * accesses are not coalesced, so it must be far lower. */
static bool stages_in_vain(const nnp_planning *p, double staged_cost) {
    const int percent =
        nnp_has_pairs(p->problem) && !nnp_is_strided(&p->pool) && p->rasters.channels == 1
            ? p->profile->vain_paired_percent
            : p->profile->vain_staging_percent;
    return nnp_is_dilated(&p->pool) && p->options->tuning.mapping != NNP_STAGED_MAPPING &&
           staged_cost > least_cost(p) &&
           100 * staged_cost > percent * cost_of_instructions(p, false);
}

/* With both a stride and a dilation, most of the windows that a deep tile goes through hold none of
 * its inputs. */
static double surcharge_for_gaps(const nnp_planning *p) {
    const Axis *depth = &p->pool.axis[AXIS_D];
    return nnp_routes(p->problem) && depth->stride.value > 1 && depth->dilation.value > 1
               ? p->profile->dilated_route_surcharge / 100.0
               : 1;
}

/* The estimate of instructions counts this, but windows that do not overlap get none. */
static double surcharge_for_idling(const nnp_planning *p, bool stages) {
    if (!stages || nnp_can_stage(p) || !nnp_routes(p->problem) || nnp_overlap(&p->pool) > 1 ||
        !suits(p))
        return 1;
    const nnp_tiling tiling = nnp_choose_staged_tiling(p);
    const double surcharge = nnp_idling_surcharge(p, &tiling);
    return isinf(surcharge) ? 1 : surcharge;
}

/* A global pool's window changes with every size, so it is not worth a compile. */
void nnp_offer_sliding(const nnp_planning *p, nnp_candidates *list) {
    if (nnp_is_global(&p->pool))
        return;
    const double staged_cost = can_stage(p) ? cost_of_instructions(p, true) : INFINITY;
    const bool stages = can_stage(p) && !stages_in_vain(p, staged_cost);
    const double cost =
        stages && !isinf(staged_cost) ? staged_cost : cost_of_instructions(p, false);
    /* The direct estimate takes accesses for coalesced. */
    const int uncoalesced = routes_crowded_volumes(p) && nnp_can_stage(p) ? 2 : 1;
    nnp_offer_tiled(p, nnp_routes(p->problem) ? NNP_ROUTE : NNP_SLIDE, stages,
                    surcharge_for_gaps(p) * surcharge_for_idling(p, stages) *
                        fmax(least_cost(p), uncoalesced * cost),
                    emit, list);
}
