/* Plans the reduce: how many work-items share a window, and how they divide it. */
#include "plan/candidates.h"

/* A member adds up at most this many rows, and as many strips, which keeps sums accurate. */
enum { MOST_TERMS = 256 };

static int ceil_log2(int64_t n) {
    return n > 1 ? nnp_floor_log2(n - 1) + 1 : 0;
}

/* The most input elements of a window along an axis, in accesses. */
static int64_t accesses_along(const nnp_tiling *tiling, int a) {
    const Axis *axis = &tiling->layer.pool.axis[a];
    const int width =
        a == AXIS_W && tiling->constants.vector_along_w ? tiling->constants.components : 1;
    return ceil_div(lesser(axis->taps.value, axis->input.value), width);
}

static int64_t share_along(const nnp_tiling *tiling, int a) {
    return ceil_div(accesses_along(tiling, a), INT64_C(1) << tiling->layer.members_log2[a]);
}

static int64_t share_rows(const nnp_tiling *tiling) {
    return share_along(tiling, AXIS_D) * share_along(tiling, AXIS_H);
}

static int64_t share_of(const nnp_tiling *tiling) {
    return share_rows(tiling) * share_along(tiling, AXIS_W);
}

/* Doubles the members. Rows are dealt out first, unless they are longer than `long_row`. */
static void double_members(nnp_tiling *tiling, int64_t long_row) {
    const int64_t row = share_along(tiling, AXIS_W);
    int a = share_along(tiling, AXIS_D) >= share_along(tiling, AXIS_H) ? AXIS_D : AXIS_H;
    if (row > long_row || share_rows(tiling) == 1)
        a = AXIS_W;
    tiling->layer.members_log2[a]++;
}

static bool is_accurate(const nnp_tiling *tiling) {
    return share_rows(tiling) <= MOST_TERMS &&
           share_along(tiling, AXIS_W) <= 4 * (int64_t)MOST_TERMS;
}

/* A strip that wastes few loads on a member's row, out of a few since each is a kernel. Large
 * accesses get a short one, whose registers leave room for other groups. */
static int choose_strip(const nnp_planning *p, const nnp_tiling *tiling) {
    const bool large = tiling->constants.components * tiling->constants.value_bytes >= 8;
    const bool global = output_volume(&p->pool) == 1;
    const nnp_profile *profile = p->profile;
    const int longest = !large                             ? profile->strip
                        : global                           ? profile->global_strip
                        : tiling->constants.vector_along_w ? profile->row_strip
                                                           : profile->vector_strip;
    const int64_t row = share_along(tiling, AXIS_W);
    const int64_t strip = global || row > 6 ? longest : lesser(round_up(row, 3), longest);
    return (int)nnp_tuned(p->options->tuning.strip, strip);
}

static int score_bytes(const nnp_constants *constants, bool long_coords) {
    const int real = nnp_real_bytes(constants);
    if (constants->norm == NORM_2 || constants->norm == NORM_ANY)
        return 2 * real;
    return constants->index_bytes ? 2 * (long_coords ? 8 : real) : real;
}

static int result_components(const nnp_constants *constants) {
    return constants->vector_along_w ? 1 : constants->components;
}

static void set_team(const nnp_planning *p, nnp_tiling *tiling, int team_log2) {
    nnp_constants *constants = &tiling->constants;
    tiling->layer.team_log2 = team_log2;
    tiling->layer.parts_log2 = nnp_members_log2(tiling) - team_log2;
    constants->team = nnp_members_log2(tiling) > 0;
    constants->writes_parts = tiling->layer.parts_log2 > 0;
    constants->strip = choose_strip(p, tiling);
    constants->one_strip = !constants->team && constants->strip >= share_along(tiling, AXIS_W) &&
                           constants->strip <= 3;
    if (team_log2 > 0)
        tiling->exchange_bytes =
            score_bytes(constants, constants->long_coords) * result_components(constants);
}

/* A fractional window's size is the caller's choice, so a small one is worth compiling in. */
static bool compiles_window(const nnp_planning *p) {
    return has_fractional_windows(&p->pool) &&
           window_volume(&p->pool) <= p->profile->compiled_fractional_taps &&
           !p->options->tuning.team;
}

/* Without a team, a work-item takes a column of small windows until it has `accesses` to make. */
static void set_rows(const nnp_planning *p, nnp_tiling *tiling, int64_t accesses) {
    if (tiling->constants.team)
        return;
    for (int a = 0; a < AXES && compiles_window(p); a++)
        tiling->constants.taps[a] = (int)p->pool.axis[a].taps.value;
    const int64_t rows =
        compiles_window(p) ? p->profile->compiled_fractional_rows : accesses / share_of(tiling);
    nnp_set_patch(tiling, AXIS_H, nnp_tuned(p->options->tuning.tile[AXIS_H], rows));
}

/* A box of large windows may be mostly halo, or a great many short runs. A small call costs
 * its launch either way. */
static bool is_worth_staging(const nnp_planning *p, const nnp_tiling *tiling) {
    const double bytes = fmax(nnp_call_bytes(p->problem), 1024.0 * p->profile->launch_kilobytes);
    return p->options->tuning.mapping == NNP_STAGED_MAPPING ||
           nnp_staging_cost(p, tiling) <= bytes * p->profile->staged_reduce_percent / 100;
}

static bool plan_staged(nnp_planning *p) {
    nnp_tiling tiling = nnp_start_tiling(p, NNP_REDUCE);
    const int64_t accesses = p->profile->staged_member_bytes / tiling.constants.value_bytes;
    const int64_t most = greater(tiling.group_size / p->rasters.channels, 1);
    const int team = p->options->tuning.team;
    /* A box must hold enough tasks to keep a group busy, and the device enough boxes. */
    const int64_t windows = nnp_window_count(p->problem);
    const int64_t wanted = greater(
        ceil_div(input_volume(&p->pool) / output_volume(&p->pool), accesses),
        lesser(nnp_device_fill(p) / 4 / windows, share_of(&tiling) / p->profile->least_share));
    while (!compiles_window(p) && INT64_C(2) << nnp_members_log2(&tiling) <= most &&
           1 << nnp_members_log2(&tiling) < nnp_tuned(team, wanted))
        double_members(&tiling, p->profile->long_staged_row);
    set_team(p, &tiling, nnp_members_log2(&tiling));
    set_rows(p, &tiling, p->profile->staged_reduce_accesses);
    return is_accurate(&tiling) && is_worth_staging(p, &tiling) && nnp_map_staged(p, &tiling);
}

static int64_t work_items(const nnp_planning *p, const nnp_tiling *tiling) {
    const int64_t tasks = nnp_window_count(p->problem) / result_components(&tiling->constants);
    return capped_product(tasks, INT64_C(1) << nnp_members_log2(tiling));
}

/* Doubles the members, to at most 2^most_log2, while the device has room and shares stay long. */
static void deal_out(const nnp_planning *p, nnp_tiling *tiling, int most_log2, int64_t enough,
                     int64_t least_share) {
    while (nnp_members_log2(tiling) < most_log2 && work_items(p, tiling) < enough &&
           share_of(tiling) >= 2 * least_share)
        double_members(tiling, p->profile->long_row);
}

static int most_team_log2(const nnp_tiling *tiling) {
    return nnp_floor_log2(greater(tiling->group_size / tiling->chunk, 1));
}

/* Chooses the chunk and the members. Teams are tried first, of narrower chunks if need be, since
 * parts take a workspace and a second launch. */
static void choose_members(const nnp_planning *p, nnp_tiling *tiling) {
    const nnp_tuning *tuning = &p->options->tuning;
    const int components = result_components(&tiling->constants);
    const int64_t fill = nnp_device_fill(p);
    const nnp_tiling undealt = *tiling;
    const bool few = work_items(p, tiling) * p->profile->least_share < fill / 2;
    tiling->chunk = (int)lesser(
        nnp_choose_chunk(p, components, few ? p->profile->narrow_chunk : p->profile->wave),
        tiling->group_size);
    if (compiles_window(p))
        return;
    if (tuning->team) {
        deal_out(p, tiling, ceil_log2(tuning->team) + ceil_log2(tuning->parts), INT64_MAX, 0);
        return;
    }
    /* Channels first, only a team's accesses are coalesced, so it is as large as can be. Finding
     * an index makes merging dearer. */
    const int64_t least_share = p->rasters.channels_last  ? p->profile->least_share
                                : p->problem->index_bytes ? 2 * p->profile->least_share
                                                          : p->profile->least_share / 2;
    deal_out(p, tiling, most_team_log2(tiling), p->rasters.channels_last ? 4 * fill : INT64_MAX,
             least_share);
    if (tiling->constants.vector_along_w && output_volume(&p->pool) == 1) /* to fill sectors */
        deal_out(p, tiling, (int)lesser(most_team_log2(tiling), 2), INT64_MAX,
                 p->profile->least_share / 2);
    deal_out(p, tiling, most_team_log2(tiling), fill / 2, p->profile->least_share / 2);
    if (work_items(p, tiling) < 2 * fill / 5 && share_of(tiling) >= p->profile->long_share) {
        *tiling = undealt;
        tiling->chunk =
            (int)lesser(nnp_choose_chunk(p, components, p->profile->wave), tiling->group_size);
        const int most_log2 = most_team_log2(tiling) + nnp_floor_log2(NNP_MOST_PLAIN_TERMS);
        deal_out(p, tiling, most_log2, fill / 2, p->profile->least_share);
        deal_out(p, tiling, most_log2, 2 * fill, p->profile->long_share / 2);
    }
}

/* The launch that merges the parts of the one before. */
static bool plan_merge(nnp_planning *p, nnp_tiling tiling) {
    nnp_constants *constants = &tiling.constants;
    constants->writes_parts = false;
    constants->reads_parts = true;
    constants->strip = 1;
    constants->components = 1;
    constants->vector_along_w = false;
    tiling.chunk =
        (int)lesser(lesser(p->rasters.channels, p->profile->narrow_chunk), tiling.group_size);
    tiling.layer.team_log2 = lesser(most_team_log2(&tiling), tiling.layer.parts_log2);
    tiling.exchange_bytes = score_bytes(constants, constants->long_coords);
    p->plan->scratch_bytes = (size_t)(nnp_window_count(p->problem) << tiling.layer.parts_log2) *
                             (size_t)score_bytes(constants, constants->long_coords);
    return INT64_C(1) << (tiling.layer.parts_log2 - tiling.layer.team_log2) <=
               NNP_MOST_PLAIN_TERMS &&
           nnp_map_direct(p, &tiling);
}

/* Smaller groups wait less at their barriers, but leave less room for a team beside a chunk. */
static bool has_tasks_to_spare(const nnp_planning *p) {
    return !(p->rasters.channels_last && output_volume(&p->pool) == 1) &&
           p->rasters.count * output_volume(&p->pool) >=
               (int64_t)p->profile->spare_windows_per_unit * p->options->limits.compute_units;
}

static bool plan_direct(nnp_planning *p) {
    nnp_tiling tiling = nnp_start_tiling(p, NNP_REDUCE);
    nnp_constants *constants = &tiling.constants;
    constants->vector_along_w = nnp_components_along_rows(p) > 1;
    constants->components =
        constants->vector_along_w
            ? nnp_components_along_rows(p)
            : nnp_direct_components(p,
                                    nnp_has_pairs(p->problem) ? p->profile->paired_components : 16);
    if (has_tasks_to_spare(p))
        nnp_limit_group(p, &tiling, p->profile->reduce_group_size);
    const int exchange_bytes = score_bytes(constants, true) * result_components(constants);
    tiling.group_size =
        (int)lesser(tiling.group_size, greater(p->options->limits.local_bytes / exchange_bytes, 1));
    choose_members(p, &tiling);
    while (!is_accurate(&tiling))
        double_members(&tiling, p->profile->long_row);
    const int team = (int)nnp_tuned(p->options->tuning.team, NNP_MOST_GROUP_SIZE);
    const int team_log2 =
        (int)lesser(lesser(nnp_members_log2(&tiling), ceil_log2(team)), most_team_log2(&tiling));
    constants->long_coords = !nnp_tiles_have_short_coords(p, &tiling);
    set_team(p, &tiling, team_log2);
    set_rows(p, &tiling, p->profile->reduce_accesses);
    return nnp_map_direct(p, &tiling) && (!constants->writes_parts || plan_merge(p, tiling));
}

static bool emit(nnp_planning *p, bool staged) {
    nnp_lay_on_one_axis(p, AXIS_W);
    return staged ? plan_staged(p) : plan_direct(p);
}

/* A member's step is a multiple of the dilation, and must stay far from overflowing a Coord. */
static bool has_short_steps(const Pool *pool) {
    enum { MOST_DILATED_EXTENT = 1 << 15 };
    bool is_short = true;
    for (const Axis *axis = pool->axis; axis < pool->axis + AXES; axis++)
        is_short &= axis->dilation.value == 1 || window_extent(axis) <= MOST_DILATED_EXTENT;
    return is_short;
}

void nnp_offer_reduce(const nnp_planning *p, nnp_candidates *list) {
    const nnp_profile *profile = p->profile;
    if (p->problem->flow != NNP_FLOW_POOL || !has_short_steps(&p->pool))
        return;
    nnp_planning laid = *p;
    nnp_lay_on_one_axis(&laid, AXIS_W);
    const double cost = nnp_cost_with_overlap(p, profile->reduce_cost);
    if (!nnp_has_vector_windows(&laid)) {
        nnp_offer_tiled(p, NNP_REDUCE, nnp_can_stage(p), cost, emit, list);
        return;
    }
    const double staged_cost = cost * profile->vector_window_surcharge / 100.0;
    nnp_offer(p, (nnp_candidate){NNP_REDUCE, false, cost, emit}, list);
    if (nnp_can_stage(p))
        nnp_offer(p, (nnp_candidate){NNP_REDUCE, true, staged_cost, emit}, list);
}
