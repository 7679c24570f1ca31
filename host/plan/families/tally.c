/* Plans the tally: the patch of inputs whose totals a work-item keeps in local memory. */
#include "plan/planning.h"

static nnp_tiling tiling_of(const nnp_planning *p, int components, int64_t totals) {
    enum { SQUARE_SIDE = 7, LARGEST_GROUP = 128 };
    const nnp_tuning *tuning = &p->options->tuning;
    nnp_tiling tiling = nnp_start_tiling(p, NNP_TALLY);
    const int64_t cells = totals / components;
    const int64_t width = p->pool.axis[AXIS_W].input.value;
    /* A whole row has no neighbours whose windows it must also read. */
    const int64_t columns = p->problem->dims == 1       ? cells
                            : width <= NNP_WIDEST_PATCH ? width
                                                        : SQUARE_SIDE;
    nnp_set_patch(&tiling, AXIS_W, nnp_tuned(tuning->tile[AXIS_W], columns));
    nnp_set_patch(&tiling, AXIS_H, nnp_tuned(tuning->tile[AXIS_H], cells / tiling.extent[AXIS_W]));
    tiling.constants.components = components;
    tiling.constants.strip = (int)nnp_tuned(tuning->strip, 4);
    tiling.exchange_bytes = (int)(tiling.extent[AXIS_H] * tiling.extent[AXIS_W] * components *
                                  greater(tiling.constants.value_bytes, 4));
    const int64_t fitting = p->options->limits.local_bytes / tiling.exchange_bytes;
    nnp_limit_group(p, &tiling, LARGEST_GROUP);
    tiling.group_size =
        (int)lesser(tiling.group_size,
                    fitting >= NNP_WARP ? fitting / NNP_WARP * NNP_WARP : greater(fitting, 1));
    return tiling;
}

bool nnp_plan_tally(nnp_planning *p) {
    /* Where windows overlap widely a patch's halo is most of what it reads, so it should be large.
     * Otherwise the local memory is better spent on more work-items, with more components. */
    enum { TOTALS = 56, STAGED_WIDE_TOTALS = 64, DIRECT_WIDE_TOTALS = 192, FEW_WINDOWS = 27 };
    const bool crowded = nnp_windows_per_input(&p->pool) > FEW_WINDOWS;
    if (nnp_windows_per_input(&p->pool) > NNP_MOST_PLAIN_TERMS)
        return false;
    if (nnp_can_stage(p)) {
        const nnp_tiling tiling = tiling_of(p, 1, crowded ? STAGED_WIDE_TOTALS : TOTALS);
        p->plan->name = "tally-staged";
        if (nnp_map_staged(p, &tiling))
            return true;
    }
    const int components = nnp_direct_components(p, crowded ? 1 : 2);
    nnp_tiling tiling = tiling_of(p, components, crowded ? DIRECT_WIDE_TOTALS : 2 * TOTALS);
    tiling.chunk = nnp_choose_chunk(p, components, NNP_WARP);
    p->plan->name = "tally-direct";
    return nnp_map_direct(p, &tiling);
}
