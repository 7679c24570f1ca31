/* Lays tiles out for kernel/tiled/staged.h: chooses the box of a group. */
#include "box.h"

#include <math.h>
#include <string.h>

/* x is staged in the place of its gradient, so that must be free and aligned alike. */
static bool has_room_for_x(const nnp_problem *problem) {
    return !nnp_reads_x(problem) ||
           (!problem->accumulate && problem->x_alignment == 16 && problem->alignment[RESULT] == 16);
}

bool nnp_can_stage(const nnp_planning *p) {
    return nnp_can_stage_up_to(p, p->profile->staged_channels);
}

/* Where the stride and the dilation share a factor, no window reads most rows. Pixels that are
 * whole vectors are then better read where they are. */
static bool would_stage_unread_rows(const nnp_planning *p) {
    return p->problem->flow == NNP_FLOW_POOL && p->rasters.components > 1 &&
           p->pool.axis[AXIS_H].common > 1 && p->options->tuning.mapping != NNP_STAGED_MAPPING;
}

bool nnp_can_stage_up_to(const nnp_planning *p, int channels) {
    return !would_stage_unread_rows(p) && p->rasters.packed && has_room_for_x(p->problem) &&
           p->rasters.channels <= channels && nnp_group_limit(p) >= NNP_STAGED_GROUP_UNIT &&
           p->options->tuning.mapping != NNP_DIRECT_MAPPING;
}

static int64_t most_local_bytes(const nnp_planning *p) {
    return lesser(nnp_tuned(p->options->tuning.local_bytes, p->profile->large_box_bytes),
                  p->options->limits.local_bytes);
}

/* In tiles. A box that the tuning cuts has half of that axis, and all of those within it.
 * Fractional windows are never cut. */
static int64_t least_side(const nnp_planning *p, const nnp_tiling *tiling, int a) {
    const int cut = p->options->tuning.cut - 1;
    if (cut < 0 || a < cut)
        return tiling->spacing[a];
    return a > cut || has_fractional_windows(&p->pool)
               ? tiling->tiles[a]
               : round_up(ceil_div(tiling->tiles[a], 2), tiling->spacing[a]);
}

/* A small problem is better spread over the device than packed into large boxes. */
static int64_t task_budget(const nnp_planning *p, const nnp_tiling *tiling) {
    enum { MOST_TASKS = 1 << 14 };
    const int64_t per_tile = p->rasters.channels << tiling->layer.team_log2;
    int64_t tasks = p->rasters.count * per_tile;
    int64_t least = per_tile;
    for (int a = 0; a < AXES; a++) {
        tasks *= tiling->tiles[a];
        least *= least_side(p, tiling, a);
    }
    tasks /= nnp_busy_groups(p);
    const int64_t unit = nnp_staged_group_unit(p, tiling->group_size);
    const int64_t most = tiling->constants.team ? tiling->group_size / unit * unit : MOST_TASKS;
    return lesser(greater(tasks, greater(least, p->profile->fewest_box_tasks)), most);
}

static bool fits(const nnp_planning *p, const nnp_tiling *tiling, const nnp_box *b) {
    nnp_staging s;
    nnp_stage(p, tiling, b, &s);
    bool near_enough = true; /* for 32-bit offsets within the box */
    for (int tensor = 0; tensor < TENSORS; tensor++)
        near_enough &= !nnp_is_pitched(p, tensor) ||
                       (b->rasters - 1) * s.params.pitches[tensor].raster < 1 << 29;
    return near_enough && s.params.box_tasks <= task_budget(p, tiling) &&
           s.local_bytes <= b->budget;
}

/* Grows one side of the box, in steps of `unit`, towards `whole`. */
static void grow(const nnp_planning *p, const nnp_tiling *tiling, nnp_box *b, int64_t *side,
                 int64_t unit, int64_t whole) {
    const int64_t most = task_budget(p, tiling);
    *side = whole;
    if (whole <= most && fits(p, tiling, b))
        return;
    int64_t fitting = 1;
    int64_t too_many = lesser(whole / unit, most + 1);
    while (too_many - fitting > 1) {
        const int64_t middle = (fitting + too_many) / 2;
        *side = middle * unit;
        *(fits(p, tiling, b) ? &fitting : &too_many) = middle;
    }
    const int64_t boxes = ceil_div(whole, fitting * unit);
    *side = round_up(ceil_div(whole, boxes), unit); /* equal boxes, not a small last one */
    if (!fits(p, tiling, b)) /* fewer tasks can mean a larger group, and more to exchange */
        *side = fitting * unit;
}

static nnp_box smallest_box(const nnp_tiling *tiling, int64_t budget) {
    return (nnp_box){
        {tiling->spacing[AXIS_D], tiling->spacing[AXIS_H], tiling->spacing[AXIS_W]}, 1, budget};
}

static bool can_lay_out(const nnp_planning *p, const nnp_tiling *tiling) {
    const int64_t pixels = greater(input_volume(&p->pool), output_volume(&p->pool));
    const nnp_box b = smallest_box(tiling, most_local_bytes(p));
    return nnp_pool_follows_rows(p) && nnp_tiles_have_short_coords(p, tiling) &&
           pixels * p->rasters.channels < 1 << 28 && fits(p, tiling, &b);
}

static int64_t group_count(const nnp_planning *p, const nnp_tiling *tiling, const nnp_box *b) {
    int64_t groups =
        p->rasters.count / nnp_rasters_per_item(p) * ceil_div(nnp_rasters_per_item(p), b->rasters);
    for (int a = 0; a < AXES; a++)
        groups *= ceil_div(tiling->tiles[a], b->tiles[a]);
    return groups;
}

/* The bytes that all groups stage, halos included, with a toll for each group, each further run and
 * each idle work-item. */
static double cost_of(const nnp_planning *p, const nnp_tiling *tiling, const nnp_box *b) {
    nnp_staging s;
    nnp_stage(p, tiling, b, &s);
    const nnp_region source = nnp_region_of(tiling, b, true);
    const nnp_region result = nnp_region_of(tiling, b, false);
    const int64_t runs = source.count[AXIS_D] * s.params.source.runs_per_depth.value +
                         result.count[AXIS_D] * s.params.result.runs_per_depth.value;
    const double busy =
        (double)s.params.box_tasks / (double)round_up(s.params.box_tasks, s.group_size);
    return (double)group_count(p, tiling, b) *
           (double)(s.local_bytes + p->profile->group_toll_bytes +
                    p->profile->run_toll_bytes * runs) *
           2 / (1 + busy);
}

static bool is_whole(const nnp_tiling *tiling, const nnp_box *b) {
    return !memcmp(b->tiles, tiling->tiles, sizeof b->tiles);
}

/* A smaller box is there sooner. That matters where indices pass through registers, a few vectors
 * at a time, and where windows that do not overlap leave little to compute meanwhile. */
static int64_t budget_for_rasters(const nnp_planning *p, const nnp_tiling *tiling, int64_t budget) {
    const bool bypass_registers = nnp_ptx_level(&p->options->limits) >= 80 &&
                                  nnp_staged_index_bytes(p) == p->problem->index_bytes;
    if (tiling->family == NNP_ROUTE && !bypass_registers)
        return budget * p->profile->route_box_percent / 100;
    return nnp_windows_per_input(&p->pool) == 1 ? budget * p->profile->disjoint_box_percent / 100
                                                : budget;
}

/* Takes a share of each row and slice, and as much of what lies outside them as then fits. */
static nnp_box grown_box(const nnp_planning *p, const nnp_tiling *tiling, const int shares[AXES],
                         int64_t budget) {
    nnp_box b = smallest_box(tiling, budget);
    for (int a = AXES - 1; a >= 0; a--) {
        const int64_t wanted = round_up(ceil_div(tiling->tiles[a], shares[a]), tiling->spacing[a]);
        grow(p, tiling, &b, &b.tiles[a], tiling->spacing[a], wanted);
    }
    if (is_whole(tiling, &b)) {
        b.budget = budget_for_rasters(p, tiling, budget);
        grow(p, tiling, &b, &b.rasters, 1, nnp_rasters_per_item(p));
        b.budget = budget;
    }
    return b;
}

/* Whole rows make the longest runs, but where windows overlap a squarer box has less halo. */
static nnp_box cheapest_box(const nnp_planning *p, const nnp_tiling *tiling, int64_t budget) {
    static const int shares[] = {1, 2, 3, 4, 6, 8, 16};
    enum { SHARES = sizeof shares / sizeof *shares };
    nnp_box best = grown_box(p, tiling, (int[AXES]){1, 1, 1}, budget);
    if (is_whole(tiling, &best) || nnp_windows_per_input(&p->pool) == 1)
        return best;
    double least = cost_of(p, tiling, &best);
    for (int h = 0; h < (nnp_first_axis(p) < AXIS_H ? SHARES : 1); h++) {
        for (int w = 0; w < (nnp_first_axis(p) < AXIS_W ? SHARES : 1); w++) {
            const nnp_box b = grown_box(p, tiling, (int[AXES]){1, shares[h], shares[w]}, budget);
            const double cost = cost_of(p, tiling, &b);
            if (cost < least) {
                best = b;
                least = cost;
            }
        }
    }
    return best;
}

/* Several groups must fit a compute unit, so that some load while others compute. More local
 * memory than that allows must save some of the work. */
static nnp_box choose_box(const nnp_planning *p, const nnp_tiling *tiling) {
    const int64_t usual = lesser(nnp_tuned(p->options->tuning.local_bytes, p->profile->box_bytes),
                                 most_local_bytes(p));
    const nnp_box modest = cheapest_box(p, tiling, usual);
    if (modest.rasters > 1)
        return modest;
    const nnp_box large = cheapest_box(p, tiling, most_local_bytes(p));
    return cost_of(p, tiling, &large) <
                       p->profile->large_box_percent / 100.0 * cost_of(p, tiling, &modest) ||
                   !fits(p, tiling, &modest)
               ? large
               : modest;
}

static nnp_box with_tuned_cut(const nnp_planning *p, const nnp_tiling *tiling, nnp_box b) {
    const int cut = p->options->tuning.cut - 1;
    if (cut < 0 || cut == nnp_cut_axis(p, tiling, &b))
        return b;
    b = smallest_box(tiling, most_local_bytes(p));
    for (int a = 0; a < AXES; a++)
        b.tiles[a] = least_side(p, tiling, a);
    return b;
}

double nnp_staging_cost(const nnp_planning *p, const nnp_tiling *tiling) {
    if (!can_lay_out(p, tiling))
        return INFINITY;
    const nnp_box b = choose_box(p, tiling);
    return cost_of(p, tiling, &b);
}

double nnp_staged_bytes_per_item(const nnp_planning *p, const nnp_tiling *tiling) {
    if (!can_lay_out(p, tiling))
        return INFINITY;
    const nnp_box b = choose_box(p, tiling);
    nnp_staging s;
    nnp_stage(p, tiling, &b, &s);
    return (double)s.local_bytes / (double)s.group_size;
}

bool nnp_map_staged(nnp_planning *p, const nnp_tiling *tiling) {
    if (!can_lay_out(p, tiling))
        return false;
    const nnp_box b = with_tuned_cut(p, tiling, choose_box(p, tiling));
    /* Nothing bounds where a wild sample puts the windows of part of a raster. */
    if (has_fractional_windows(&p->pool) && !is_whole(tiling, &b))
        return false;
    nnp_staging s = {.params = {.layer = tiling->layer, .box_rasters = b.rasters}};
    nnp_stage(p, tiling, &b, &s);
    s.params.layer.rasters_per_item = divider_of(nnp_rasters_per_item(p));
    s.params.boxes_per_item = divider_of(ceil_div(nnp_rasters_per_item(p), b.rasters));
    const int64_t groups = group_count(p, tiling, &b);
    for (int a = 0; a < AXES; a++) {
        s.params.box_tiles[a] = divider_of(b.tiles[a]);
        s.params.boxes[a] = divider_of(ceil_div(tiling->tiles[a], b.tiles[a]));
    }
    if (!fits(p, tiling, &b) || groups > INT32_MAX / s.group_size)
        return false;

    nnp_step *step = nnp_add_step(p, tiling->family, &tiling->constants, sizeof(StagedParams));
    step->constants.staged = true;
    step->constants.channels = (int)p->rasters.channels;
    step->constants.raw_indices = nnp_stages_raw_indices(p);
    step->constants.cut_axis = s.cut_axis;
    step->params.staged = s.params;
    step->groups = groups;
    step->group_size = (int)s.group_size;
    step->local_bytes = (int)s.local_bytes;
    return true;
}
