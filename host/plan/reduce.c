/* Plans the reduce: how many work-items share a window, and how they divide it. */
#include "planning.h"

/* A member adds up at most this many rows, and as many strips, which keeps sums accurate. */
enum {
    MOST_TERMS = 256
};

/* A row of this many bytes is read well by a team, without staging. */
enum {
    WIDE_ROW_BYTES = 512
};

static int ceil_log2(int64_t n) {
    return n > 1 ? nnp_floor_log2(n - 1) + 1 : 0;
}

/* The most input elements of a window along an axis, in accesses. */
static int64_t accesses_along(const nnp_tiling *tiling, int a) {
    const Axis *axis = &tiling->layer.pool.axis[a];
    const int width = a == AXIS_W && tiling->constants.lanes_along_w ? tiling->constants.lanes : 1;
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

static int members_log2(const nnp_tiling *tiling) {
    const Coord *log2 = tiling->layer.members_log2;
    return (int)(log2[AXIS_D] + log2[AXIS_H] + log2[AXIS_W]);
}

/* Doubles the members. Rows are dealt out first, unless they are long. */
static void double_members(nnp_tiling *tiling) {
    enum {
        LONG_ROW = 16
    };
    const int64_t row = share_along(tiling, AXIS_W);
    int a = share_along(tiling, AXIS_D) >= share_along(tiling, AXIS_H) ? AXIS_D : AXIS_H;
    if (row > LONG_ROW || share_rows(tiling) == 1)
        a = AXIS_W;
    tiling->layer.members_log2[a]++;
}

static bool is_accurate(const nnp_tiling *tiling) {
    return share_rows(tiling) <= MOST_TERMS &&
           share_along(tiling, AXIS_W) <= 4 * (int64_t)MOST_TERMS;
}

/* The strip, out of a few, that wastes the fewest loads on a member's row. */
static int choose_strip(const nnp_planning *p, const nnp_tiling *tiling) {
    static const int strips[] = {8, 6, 4};
    const int64_t row = share_along(tiling, AXIS_W);
    if (p->options->fixed_shape && row <= 16)
        return (int)nnp_tuned(p->options->tuning.strip, row);
    int best = strips[0];
    for (size_t i = 1; i < sizeof strips / sizeof *strips; i++) {
        if (8 * round_up(row, strips[i]) < 7 * round_up(row, best))
            best = strips[i];
    }
    return (int)nnp_tuned(p->options->tuning.strip, best);
}

static int score_bytes(const nnp_constants *constants, bool wide) {
    const int real = constants->value_bytes == 8 ? 8 : 4;
    return constants->index_bytes ? 2 * (wide ? 8 : real) : real;
}

static int result_lanes(const nnp_constants *constants) {
    return constants->lanes_along_w ? 1 : constants->lanes;
}

static void set_team(const nnp_planning *p, nnp_tiling *tiling, int team_log2) {
    nnp_constants *constants = &tiling->constants;
    tiling->layer.team_log2 = team_log2;
    tiling->layer.parts_log2 = members_log2(tiling) - team_log2;
    constants->team = members_log2(tiling) > 0;
    constants->writes_parts = tiling->layer.parts_log2 > 0;
    constants->strip = choose_strip(p, tiling);
    if (team_log2 > 0)
        tiling->exchange_bytes = score_bytes(constants, constants->wide) * result_lanes(constants);
}

/* Without a team, a work-item takes a column of small windows until it has `accesses` to make. */
static void set_rows(const nnp_planning *p, nnp_tiling *tiling, int64_t accesses) {
    if (tiling->constants.team)
        return;
    const int64_t rows =
        nnp_tuned(p->options->tuning.rows, greater(accesses / share_of(tiling), 1));
    tiling->tiles[AXIS_H] = ceil_div(tiling->tiles[AXIS_H], rows);
    tiling->extent[AXIS_H] = ceil_div(p->pool.axis[AXIS_H].output.value, tiling->tiles[AXIS_H]);
    tiling->layer.tile_rows = tiling->extent[AXIS_H];
}

static bool plan_staged(nnp_planning *p) {
    enum {
        BYTES_PER_MEMBER = 160
    };
    nnp_tiling tiling = nnp_start_tiling(p, NNP_REDUCE);
    const int64_t accesses = BYTES_PER_MEMBER / tiling.constants.value_bytes;
    const int64_t most = greater(tiling.group_size / p->images.channels, 1);
    const int team = p->options->tuning.team;
    while (INT64_C(2) << members_log2(&tiling) <= most &&
           (team ? 1 << members_log2(&tiling) < team : share_of(&tiling) > accesses))
        double_members(&tiling);
    set_team(p, &tiling, members_log2(&tiling));
    set_rows(p, &tiling, accesses / 2);
    p->plan->name = "reduce-staged";
    return is_accurate(&tiling) && nnp_drive_staged(p, &tiling);
}

/* Channels first, lanes lie along a row if every window begins and ends on a vector. */
static int lanes_along_rows(const nnp_planning *p) {
    const Axis *axis = &p->pool.axis[AXIS_W];
    if (p->images.channels_last || (is_adaptive(axis) && axis->input.value % axis->output.value))
        return 1;
    const int64_t edges =
        axis->input.value | axis->taps.value | axis->stride.value | axis->pad_begin;
    const int most = 16 / nnp_element_bytes(p->problem, SOURCE);
    return nnp_aligned_lanes(p->problem, SOURCE, edges,
                             (int)lesser(nnp_tuned(p->options->tuning.lanes, most), most));
}

static int64_t window_count(const nnp_planning *p) {
    return p->images.count * output_volume(&p->pool);
}

/* Deals windows out until the device is full or shares are short. Returns log2 of the team. */
static int deal_out(const nnp_planning *p, nnp_tiling *tiling) {
    enum {
        SHORT_SHARE = 8,
        LEAST_PART_SHARE = 16
    };
    const nnp_tuning *tuning = &p->options->tuning;
    const int64_t tasks = window_count(p) * p->images.channels / result_lanes(&tiling->constants);
    const int most_team_log2 = nnp_floor_log2(greater(tiling->group_size / tiling->chunk, 1));
    if (tuning->team) {
        const int team_log2 = (int)lesser(nnp_floor_log2(tuning->team), most_team_log2);
        while (members_log2(tiling) < team_log2 + ceil_log2(tuning->parts) || !is_accurate(tiling))
            double_members(tiling);
        return team_log2;
    }
    for (;; double_members(tiling)) {
        const int64_t work_items = tasks << members_log2(tiling);
        const bool in_team = members_log2(tiling) < most_team_log2;
        const bool coalesced =
            tiling->chunk << members_log2(tiling) >= NNP_WARP || p->images.channels_last;
        const bool idle = in_team ? work_items < 4 * nnp_device_fill(p) || !coalesced
                                  : work_items < nnp_device_fill(p) / 4;
        if (is_accurate(tiling) &&
            !(idle && share_of(tiling) >= 2 * (int64_t)(in_team ? SHORT_SHARE : LEAST_PART_SHARE)))
            return (int)lesser(members_log2(tiling), most_team_log2);
    }
}

/* The launch that merges the parts of the one before. */
static bool plan_merge(nnp_planning *p, nnp_tiling tiling) {
    nnp_constants *constants = &tiling.constants;
    constants->writes_parts = false;
    constants->reads_parts = true;
    constants->strip = 1;
    tiling.layer.team_log2 = lesser(tiling.layer.team_log2, tiling.layer.parts_log2);
    p->plan->scratch_bytes =
        (size_t)(window_count(p) * p->images.channels << tiling.layer.parts_log2) *
        (size_t)score_bytes(constants, constants->wide);
    if (tiling.layer.parts_log2 - tiling.layer.team_log2 <= 10 && nnp_drive_direct(p, &tiling))
        return true;
    p->plan->step_count--;
    p->plan->scratch_bytes = 0;
    return false;
}

static bool plan_direct(nnp_planning *p) {
    enum {
        ACCESSES = 16
    };
    nnp_tiling tiling = nnp_start_tiling(p, NNP_REDUCE);
    nnp_constants *constants = &tiling.constants;
    constants->lanes_along_w = lanes_along_rows(p) > 1;
    constants->lanes = constants->lanes_along_w ? lanes_along_rows(p) : nnp_direct_lanes(p, 16);
    const int exchange_bytes = score_bytes(constants, true) * result_lanes(constants);
    tiling.group_size =
        (int)lesser(tiling.group_size, greater(p->options->limits.local_bytes / exchange_bytes, 1));
    const bool few =
        window_count(p) * p->images.channels / constants->lanes < nnp_device_fill(p) / 8;
    tiling.chunk = (int)lesser(nnp_choose_chunk(p, result_lanes(constants), few ? 8 : NNP_WARP),
                               tiling.group_size);
    const int team_log2 = deal_out(p, &tiling);
    constants->wide = !nnp_tiles_are_narrow(p, &tiling);
    set_team(p, &tiling, team_log2);
    set_rows(p, &tiling, ACCESSES);
    p->plan->name = "reduce-direct";
    return nnp_drive_direct(p, &tiling) && (!constants->writes_parts || plan_merge(p, tiling));
}

bool nnp_plan_reduce(nnp_planning *p) {
    const Axis *axis = &p->pool.axis[AXIS_W];
    const int value_bytes = nnp_element_bytes(p->problem, SOURCE);
    const bool wide_rows =
        lesser(axis->taps.value, axis->input.value) * value_bytes >= WIDE_ROW_BYTES &&
        lanes_along_rows(p) * value_bytes >= 8;
    const bool staged = !wide_rows || p->options->tuning.driver == NNP_STAGED_DRIVER;
    return (staged && nnp_can_stage(p) && plan_staged(p)) || plan_direct(p);
}
