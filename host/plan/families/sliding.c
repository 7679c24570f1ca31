/* Plans the slide and the route, whose window is compiled in. */
#include "tiles.h"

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
    enum { LINE_BYTES = 128, SMALL_WINDOW = 3 };
    const nnp_problem *problem = p->problem;
    const int64_t line = LINE_BYTES / (components * nnp_element_bytes(problem, SOURCE));
    const bool shares = nnp_windows_per_input(&p->pool) > 1 && problem->dims > 1 &&
                        p->pool.axis[AXIS_W].taps.value <= SMALL_WINDOW &&
                        !(problem->flow == NNP_FLOW_POOL && problem->index_bytes);
    return shares && p->rasters.channels / components > 2 * line ? (int)lesser(line, NNP_WARP)
                                                                 : NNP_WARP;
}

bool nnp_plan_sliding(nnp_planning *p) {
    if (!suits(p))
        return false;
    const bool routes = nnp_routes(p->problem);
    if (nnp_can_stage(p)) {
        const nnp_tiling tiling = nnp_choose_staged_tiling(p);
        p->plan->name = routes ? "route-staged" : "slide-staged";
        if (nnp_map_staged(p, &tiling))
            return true;
    }
    nnp_tiling tiling = nnp_choose_direct_tiling(p);
    tiling.chunk = nnp_choose_chunk(p, tiling.constants.components,
                                    most_chunk(p, tiling.constants.components));
    p->plan->name = routes ? "route-direct" : "slide-direct";
    return nnp_map_direct(p, &tiling);
}
