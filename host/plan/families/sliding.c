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
        if (is_adaptive(axis) || is_fractional(axis) ||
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

/* It gains by sharing taps, or by staging rows that are ragged. */
static double slide_cost(const nnp_planning *p) {
    const bool streams = p->problem->flow == NNP_FLOW_POOL && !nnp_is_dilated(&p->pool) &&
                         nnp_windows_per_coordinate(&p->pool.axis[AXIS_W]) == 1 &&
                         nnp_windows_per_coordinate(&p->pool.axis[AXIS_H]) == 1 &&
                         nnp_has_vector_windows(p);
    double overlap = 0;
    for (const Axis *axis = p->pool.axis; axis < p->pool.axis + AXES; axis++)
        overlap += nnp_overlap_along(axis) - 1;
    return p->profile->slide_cost * fmax(overlap / p->profile->slide_overlap, 1) *
           (streams ? p->profile->vector_window_surcharge / 100.0 : 1);
}

/* It compares every input with each window that holds it. */
static double route_cost(const nnp_planning *p) {
    return nnp_cost_with_overlap(p, p->profile->route_cost, p->profile->route_overlap);
}

/* A global pool's window changes with every size, so it is not worth a compile. */
void nnp_offer_sliding(const nnp_planning *p, nnp_candidates *list) {
    const bool routes = nnp_routes(p->problem);
    if (!nnp_is_global(&p->pool))
        nnp_offer_tiled(p, routes ? NNP_ROUTE : NNP_SLIDE, routes ? route_cost(p) : slide_cost(p),
                        emit, list);
}
