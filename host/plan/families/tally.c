/* Plans the tally: the patch of inputs whose totals a work-item keeps in local memory. */
#include "plan/candidates.h"

static nnp_tiling tiling_of(const nnp_planning *p, int components, int64_t totals) {
    const nnp_tuning *tuning = &p->options->tuning;
    nnp_tiling tiling = nnp_start_tiling(p, NNP_TALLY);
    const int64_t cells = totals / components;
    const int64_t width = p->pool.axis[AXIS_W].input.value;
    /* A whole row has no neighbours whose windows it must also read. */
    const int64_t columns = p->problem->dims == 1                  ? cells
                            : width <= p->profile->tally_whole_row ? width
                                                                   : p->profile->tally_columns;
    nnp_set_patch(&tiling, AXIS_W, nnp_tuned(tuning->tile[AXIS_W], columns));
    nnp_set_patch(&tiling, AXIS_H, nnp_tuned(tuning->tile[AXIS_H], cells / tiling.extent[AXIS_W]));
    tiling.constants.components = components;
    tiling.constants.strip = (int)nnp_tuned(tuning->strip, p->profile->tally_strip);
    tiling.exchange_bytes = (int)(tiling.extent[AXIS_H] * tiling.extent[AXIS_W] * components *
                                  greater(tiling.constants.value_bytes, 4));
    const int64_t fitting = p->options->limits.local_bytes / tiling.exchange_bytes;
    const int wave = p->profile->wave;
    nnp_limit_group(p, &tiling, p->profile->tally_group_size);
    tiling.group_size = (int)lesser(tiling.group_size,
                                    fitting >= wave ? fitting / wave * wave : greater(fitting, 1));
    return tiling;
}

/* Where windows are crowded a patch's halo is most of what it reads, so it should be large.
 * Otherwise the local memory is better spent on more work-items, with more components. */
static bool emit(nnp_planning *p, bool staged) {
    const nnp_profile *profile = p->profile;
    const bool crowded = nnp_windows_per_input(&p->pool) > profile->crowded_windows;
    if (staged) {
        const nnp_tiling tiling =
            tiling_of(p, 1, crowded ? profile->crowded_staged_totals : profile->tally_totals);
        return nnp_map_staged(p, &tiling);
    }
    const int components = nnp_direct_components(p, crowded ? 1 : 2);
    nnp_tiling tiling =
        tiling_of(p, components, crowded ? profile->crowded_totals : 2 * profile->tally_totals);
    tiling.chunk = nnp_choose_chunk(p, components, profile->wave);
    return nnp_map_direct(p, &tiling);
}

void nnp_offer_tally(const nnp_planning *p, nnp_candidates *list) {
    if (nnp_routes(p->problem) && !nnp_is_dilated(&p->pool) && !nnp_is_global(&p->pool) &&
        nnp_windows_per_input(&p->pool) <= NNP_MOST_PLAIN_TERMS)
        nnp_offer_tiled(p, NNP_TALLY, nnp_can_stage(p),
                        nnp_cost_with_overlap(p, p->profile->tally_cost), emit, list);
}
