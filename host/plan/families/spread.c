/* Plans the spread and the trickle: how long a column each work-item walks. */
#include "plan/candidates.h"

/* The kernel keeps registers for each column of windows, and for each component of each row. */
enum { MOST_COLUMNS = 64, MOST_SHARES = 64 };

static int64_t slots_along(const nnp_planning *p, int a) {
    return nnp_windows_per_coordinate(&p->pool.axis[a]);
}

/* Columns of about `rows`, and shorter if the device would be idle. */
static nnp_tiling tiling_of(const nnp_planning *p, int components, int64_t rows) {
    nnp_tiling tiling = nnp_start_tiling(p, nnp_routes(p->problem) ? NNP_TRICKLE : NNP_SPREAD);
    const int64_t stores =
        p->rasters.count * input_volume(&p->pool) * p->rasters.channels / components;
    rows = greater(lesser(rows, stores / nnp_device_fill(p)), 2);
    nnp_set_patch(&tiling, AXIS_H, nnp_tuned(p->options->tuning.tile[AXIS_H], rows));
    tiling.constants.components = components;
    for (int a = 0; a < AXES; a++)
        tiling.constants.slots[a] = (int)slots_along(p, a);
    return tiling;
}

/* Columns that lie end to end meet on no bank if their length is odd. */
static void avoid_bank_conflicts(const nnp_planning *p, nnp_tiling *tiling) {
    if (p->pool.axis[AXIS_W].input.value == 1 && tiling->tiles[AXIS_H] > 1) {
        tiling->layer.patch[AXIS_H] = tiling->extent[AXIS_H] |= 1;
        tiling->tiles[AXIS_H] = ceil_div(p->pool.axis[AXIS_H].input.value, tiling->extent[AXIS_H]);
    }
}

/* The fewest pixels that fill whole sectors, or failing that the most, that divide a plane. */
static int64_t width_for_sectors(const nnp_planning *p, int64_t pixels) {
    enum { MOST_WIDTH = 16 };
    int64_t width = 1;
    for (int64_t wider = 2; wider <= MOST_WIDTH && nnp_splits_sectors(p, width); wider++)
        width = pixels % wider ? width : wider;
    return width;
}

/* A global or 1-D pool is one long column. Where a global one's pixels split sectors, work-items
 * must write neighbouring ones at once, and so it is several columns. */
static void lay_in_columns(nnp_planning *p, bool staged) {
    if (staged || !nnp_splits_sectors(p, 1) || nnp_has_row_gaps(p) || !nnp_is_global(&p->pool))
        nnp_lay_on_one_axis(p, AXIS_H);
    else
        nnp_lay_in_rows(p, width_for_sectors(p, input_volume(&p->pool)));
}

static bool emit_spread(nnp_planning *p, bool staged) {
    lay_in_columns(p, staged);
    if (nnp_windows_per_input(&p->pool) > NNP_MOST_PLAIN_TERMS ||
        slots_along(p, AXIS_D) * slots_along(p, AXIS_W) > MOST_COLUMNS ||
        slots_along(p, AXIS_H) > MOST_SHARES)
        return false;
    if (staged) {
        nnp_tiling tiling = tiling_of(
            p, 1, p->profile->staged_column_bytes / nnp_element_bytes(p->problem, RESULT));
        avoid_bank_conflicts(p, &tiling);
        return nnp_map_staged(p, &tiling);
    }
    const int64_t most_components =
        MOST_SHARES / slots_along(p, AXIS_H) >> nnp_has_pairs(p->problem);
    const int components =
        nnp_direct_components(p, 1 << nnp_floor_log2(greater(most_components, 1)));
    nnp_tiling tiling = tiling_of(p, components,
                                  output_volume(&p->pool) == 1 ? p->profile->global_spread_rows
                                                               : p->profile->spread_rows);
    nnp_limit_group(p, &tiling, p->profile->spread_group_size);
    tiling.chunk = nnp_choose_chunk(p, components, tiling.group_size);
    return nnp_map_direct(p, &tiling);
}

/* A pixel that is one vector is best written at once, where neighbouring columns write the next. A
 * signal has no such neighbours, and is staged if its pixels split sectors. */
static bool is_worth_staging(const nnp_planning *p) {
    const nnp_rasters *rasters = &p->rasters;
    if (nnp_is_global(&p->pool) || p->options->tuning.mapping == NNP_STAGED_MAPPING)
        return nnp_can_stage(p);
    if (p->problem->dims == 1)
        return nnp_can_stage(p) || (nnp_splits_sectors(p, 1) && !rasters->pitched &&
                                    nnp_can_stage_up_to(p, p->profile->awkward_staged_channels));
    return nnp_can_stage(p) &&
           !(rasters->components > 1 && rasters->components == rasters->channels);
}

void nnp_offer_spread(const nnp_planning *p, nnp_candidates *list) {
    if (p->problem->flow == NNP_FLOW_BACKWARD && !nnp_routes(p->problem) &&
        !nnp_is_dilated(&p->pool))
        nnp_offer_tiled(p, NNP_SPREAD, is_worth_staging(p),
                        nnp_cost_with_overlap(p, p->profile->spread_cost), emit_spread, list);
}

static bool emit_trickle(nnp_planning *p, bool staged) {
    enum { MOST_SLOTS = 4 };
    (void)staged;
    const int64_t taps = p->pool.axis[AXIS_H].taps.value;
    /* A volume has more windows to find and to read per strip, so its strips are larger. */
    const bool deep = p->problem->dims == 3;
    nnp_tiling tiling = tiling_of(p, 1, (int64_t)p->profile->trickle_rows << deep);
    nnp_set_patch(&tiling, AXIS_W,
                  nnp_tuned(p->options->tuning.tile[AXIS_W], p->profile->trickle_columns + deep));
    tiling.constants.results[AXIS_W] = (int)tiling.extent[AXIS_W];
    tiling.constants.taps[AXIS_H] = (int)taps;
    for (int a = 0; a < AXES; a++) {
        const Axis *axis = &p->pool.axis[a];
        const double reach = (double)(axis->taps.value + tiling.extent[a] - 1);
        const double usual = is_fractional(axis) ? reach / float_in(axis->pace) : 1;
        tiling.constants.slots[a] = a == AXIS_H ? 0 : (int)fmin(ceil(usual), MOST_SLOTS);
    }
    nnp_limit_group(p, &tiling, p->profile->spread_group_size);
    tiling.chunk = nnp_choose_chunk(p, 1, p->profile->wave);
    return nnp_map_direct(p, &tiling);
}

/* The kernel keeps registers for each row of a window. */
void nnp_offer_trickle(const nnp_planning *p, nnp_candidates *list) {
    enum { MOST_TAPS = 8 };
    if (has_fractional_windows(&p->pool) && p->problem->flow == NNP_FLOW_BACKWARD &&
        p->problem->dims > 1 && p->pool.axis[AXIS_H].taps.value <= MOST_TAPS &&
        !nnp_is_global(&p->pool) && nnp_windows_per_input(&p->pool) <= NNP_MOST_PLAIN_TERMS)
        nnp_offer(p, (nnp_candidate){NNP_TRICKLE, false, p->profile->trickle_cost, emit_trickle},
                  list);
}
