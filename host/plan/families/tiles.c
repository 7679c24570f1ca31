/* Chooses a sliding window's register tile.
 *
 * Along an axis with a stride, windows share few taps and a short tile does. At stride 1 a longer
 * tile reads less, but takes registers and may overhang the raster. There the cheapest of a short
 * menu wins: short, since each tile is a kernel to compile. */
#include "tiles.h"

#include <math.h>

static bool slides_by_one(const Axis *axis) {
    return axis->stride.value == 1 && axis->taps.value > 1;
}

static int64_t longest_slide(const nnp_planning *p) {
    int64_t taps = 0;
    for (const Axis *axis = p->pool.axis; axis < p->pool.axis + AXES; axis++)
        taps = greater(taps, slides_by_one(axis) ? axis->taps.value : 0);
    return taps;
}

static bool overlaps_along(const nnp_planning *p, int a) {
    return nnp_windows_per_coordinate(&p->pool.axis[a]) > 1;
}

/* As 3x3 windows at stride 2 have. */
static bool has_small_overlaps(const nnp_planning *p) {
    const Axis *axis = p->pool.axis;
    return p->problem->dims == 2 && nnp_windows_per_input(&p->pool) == 4 &&
           axis[AXIS_H].stride.value == 2 && axis[AXIS_W].stride.value == 2 &&
           !nnp_is_dilated(&p->pool);
}

static int64_t volume_of(const int along[AXES]) {
    return (int64_t)along[AXIS_D] * along[AXIS_H] * along[AXIS_W];
}

/* A 1-D pool, or one that is written with more axes. */
static bool has_one_row(const nnp_planning *p) {
    return p->pool.axis[AXIS_D].input.value == 1 && p->pool.axis[AXIS_H].input.value == 1;
}

static bool has_short_rows(const nnp_planning *p) {
    return p->pool.axis[AXIS_W].input.value <= p->profile->short_row;
}

/* ---- What a tiling costs, in about an instruction ---- */

/* Where a staged task's first source or result lies among those of its group, in elements. */
static int64_t element_of_task(const nnp_planning *p, const nnp_tiling *tiling, int tensor,
                               int64_t task) {
    int64_t step = p->rasters.channels;
    int64_t element = task % step;
    task /= step;
    for (int a = AXES - 1; a >= 0; a--) {
        const int64_t stride = tensor == SOURCE ? p->pool.axis[a].stride.value : 1;
        const int64_t tile = task % tiling->tiles[a];
        const int64_t phase = tile % tiling->spacing[a];
        const int64_t first = (tile - phase) * tiling->extent[a] + phase;
        element += (tiling->constants.backward ? first / stride : first * stride) * step;
        step *= nnp_size_along(p->problem, tensor, a);
        task /= tiling->tiles[a];
    }
    return element + task * step;
}

/* The turns that local memory takes to serve one access of a wave, over the first few waves. */
static double bank_turns(const nnp_planning *p, const nnp_tiling *tiling, int tensor) {
    enum { MOST_BANKS = 64, BANK_BYTES = 4, WAVES = 3 };
    const int banks = p->profile->banks;
    const int64_t at_once = lesser(p->profile->wave, banks);
    int64_t turns = 0;
    for (int64_t wave = 0; wave < WAVES; wave++) {
        int words[MOST_BANKS] = {0};
        int64_t previous = -1;
        int64_t most = 0;
        for (int64_t task = wave * at_once; task < (wave + 1) * at_once; task++) {
            const int64_t word = element_of_task(p, tiling, tensor, task) *
                                 tiling->constants.value_bytes / BANK_BYTES;
            if (word != previous)
                most = greater(most, ++words[word % banks]);
            previous = word;
        }
        turns += most;
    }
    return (double)turns / WAVES;
}

/* As if there were at least `fewest_tasks`. */
static double instructions_of(const nnp_planning *p, const nnp_tiling *tiling, bool staged,
                              double fewest_tasks) {
    const double staged_bytes = staged ? nnp_staging_cost(p, tiling) : 0;
    if (isinf(staged_bytes))
        return staged_bytes;
    const double staging = p->profile->staged_byte_cost * staged_bytes;
    const nnp_constants *constants = &tiling->constants;
    const double read = staged ? bank_turns(p, tiling, SOURCE) : p->profile->global_access_cost;
    const double write = staged ? bank_turns(p, tiling, RESULT) : p->profile->global_access_cost;
    const double offers = nnp_routes(p->problem) ? (double)nnp_windows_per_input(&p->pool) : 0;
    const double slots = (double)nnp_slots_read(p, tiling->tile);
    const double per_component =
        slots * (p->profile->slot_cost + read) +
        (double)volume_of(constants->results) *
            (p->profile->result_cost + write + p->profile->offer_cost * offers);
    double components = (double)(p->rasters.count * p->rasters.channels);
    for (int a = 0; a < AXES; a++)
        components *= (double)tiling->tiles[a];
    const double least = fewest_tasks * constants->components;
    return staging +
           (p->profile->task_cost + per_component) * (components > least ? components : least);
}

/* Fewer tasks than half fill the device take no less time. */
static double cost_of(const nnp_planning *p, const nnp_tiling *tiling, bool staged) {
    return instructions_of(p, tiling, staged, (double)nnp_device_fill(p) / 2);
}

/* A tile that is too large for its registers waits for those that it spills. A direct one with a
 * stride finishes its rows as it goes, and holds few. On short rows the sweep, which would take
 * over from a staged one, wastes more. */
static double spill_surcharge(const nnp_planning *p, const nnp_tiling *tiling, bool staged) {
    enum { FEW_GROUPS = 4 };
    const nnp_constants *constants = &tiling->constants;
    const int words = (int)ceil_div(constants->components, nnp_is_packed(constants) ? 2 : 1);
    const bool shares_room = staged && constants->resident > FEW_GROUPS;
    const bool matters = staged ? shares_room || !has_short_rows(p) : longest_slide(p) > 0;
    const int room = p->profile->unspilled_registers / (shares_room ? 2 : 1);
    return matters && nnp_registers_held(p, tiling->tile, words) > room ? 2 : 1;
}

double nnp_idling_surcharge(const nnp_planning *p, const nnp_tiling *staged) {
    return fmax(nnp_staged_bytes_per_item(p, staged) / p->profile->staged_item_bytes, 1);
}

/* Without PTX, a max that keeps NaN takes three instructions, and boxes pass through registers. */
static double portable_surcharge(const nnp_planning *p) {
    const bool matters = !nnp_ptx_level(&p->options->limits) && !nnp_routes(p->problem) &&
                         longest_slide(p) >= p->profile->long_window && !has_one_row(p);
    return matters ? p->profile->portable_surcharge / 100.0 : 1;
}

double nnp_instructions_of(const nnp_planning *p, bool staged) {
    const nnp_tiling tiling = staged ? nnp_choose_staged_tiling(p) : nnp_choose_direct_tiling(p);
    /* Unstaged, narrow values share their accesses. */
    const double share =
        staged || nnp_has_pairs(p->problem) || tiling.constants.value_bytes >= 4 ? 1 : 2.0 / 3;
    return share * spill_surcharge(p, &tiling, staged) *
           (staged ? nnp_idling_surcharge(p, &tiling) : 1) * portable_surcharge(p) *
           instructions_of(p, &tiling, staged, 0);
}

/* ---- Choosing ---- */

/* More than two vectors of indices per work-item would leave their accesses uncoalesced. Where
 * writing them is most of the work, even two do, since each fills half of its sectors. */
static int most_index_bytes(const nnp_planning *p) {
    enum { FEW_INPUTS = 5 };
    const Pool *pool = &p->pool;
    const bool writes_mostly = p->problem->flow == NNP_FLOW_POOL && !overlaps_along(p, AXIS_D) &&
                               longest_slide(p) <= p->profile->small_window &&
                               !nnp_is_dilated(pool) &&
                               (nnp_overlap(pool) == 1 || longest_slide(p) > 0) &&
                               input_volume(pool) <= FEW_INPUTS * output_volume(pool);
    return writes_mostly && p->problem->index_bytes == 8 ? 16 : 32;
}

/* Halves the components until the tile's running results fit the registers that leave room for
 * enough groups. Those of a deep tile are written a slice at a time. */
static int direct_components(const nnp_planning *p, nnp_tile tile) {
    const nnp_problem *problem = p->problem;
    const nnp_constants constants = nnp_base_constants(p);
    const int64_t component_bytes = (nnp_is_packed(&constants) ? 2 : nnp_real_bytes(&constants)) +
                                    (nnp_has_pairs(problem) ? 4 : 0);
    const int64_t results = lesser(tile.along[AXIS_D], 2) * tile.along[AXIS_H] * tile.along[AXIS_W];
    int components = (int)lesser(most_index_bytes(p) / greater(problem->index_bytes, 1),
                                 nnp_most_components(p, SOURCE));
    while (components > 2 &&
           results * components * component_bytes > 4 * (int64_t)p->profile->result_registers)
        components /= 2;
    while (components > 1 && nnp_offers_per_depth(p, tile) * components > p->profile->vector_offers)
        components /= 2;
    while (components > 2 && nnp_routes(problem) && constants.value_bytes < 4 &&
           nnp_partials_held(p, tile) * components > p->profile->narrow_totals)
        components /= 2;
    const int64_t most_slots = nnp_is_scaled(problem)
                                   ? p->profile->vector_powers
                                   : p->profile->vector_slots / (nnp_has_pairs(problem) ? 2 : 1);
    while (components > 1 && nnp_slots_read(p, tile) * components > most_slots)
        components /= 2;
    /* Unlike a forward tile with a stride, a backward one finishes no row early. Narrower vectors
     * lose more than a few spills do. */
    while (components > 4 && nnp_writes_inputs(problem->flow) && longest_slide(p) == 0 &&
           nnp_registers_held(p, tile, components / 2) > p->profile->unspilled_registers)
        components /= 2;
    while (components > 1 && !nnp_fits_registers(p, tile, components))
        components /= 2;
    return nnp_direct_components(p, components);
}

/* Takes `wanted` along the axes that slide and `strided` along the rest, as far as that unrolls. */
static nnp_tiling tiling_from(const nnp_planning *p, nnp_tile wanted, nnp_tile strided,
                              bool staged) {
    nnp_tile tile;
    for (int a = 0; a < AXES; a++) {
        const int length = slides_by_one(&p->pool.axis[a]) ? wanted.along[a] : strided.along[a];
        tile.along[a] = p->unit_axes >> a & 1
                            ? 1
                            : (int)nnp_tuned(p->options->tuning.tile[a], greater(length, 1));
    }
    while (!nnp_can_unroll(p, tile) ||
           (volume_of(tile.along) > 1 && !nnp_fits_registers(p, tile, 1))) {
        int longest = AXIS_D;
        for (int a = AXIS_H; a < AXES; a++)
            longest = tile.along[a] > tile.along[longest] ? a : longest;
        tile.along[longest]--;
    }
    return nnp_tiling_of(p, tile, staged ? 1 : direct_components(p, tile));
}

static nnp_tiling cheapest(const nnp_planning *p, const nnp_menu *m, nnp_tile strided,
                           bool staged) {
    nnp_tiling best = tiling_from(p, m->tiles[0], strided, staged);
    if (longest_slide(p) == 0)
        return best;
    double least = cost_of(p, &best, staged);
    for (int i = 1; i < NNP_MENU_SIZE && m->tiles[i].along[AXIS_W] > 0; i++) {
        const nnp_tiling tiling = tiling_from(p, m->tiles[i], strided, staged);
        const double cost = cost_of(p, &tiling, staged);
        if (cost < least) {
            best = tiling;
            least = cost;
        }
    }
    return best;
}

/* Narrow values leave fewer instructions per element, so their tiles are taller. */
static const nnp_menu *staged_strided_menu(const nnp_planning *p) {
    const nnp_profile *profile = p->profile;
    const bool narrow = nnp_element_bytes(p->problem, SOURCE) < 4;
    if (has_one_row(p))
        return p->pool.axis[AXIS_W].stride.value < profile->long_window
                   ? &profile->menu.staged_strided_rows
                   : &profile->menu.staged_far_strided_rows;
    if (nnp_routes(p->problem) && overlaps_along(p, AXIS_D))
        return &profile->menu.staged_deep_routes;
    if (nnp_writes_inputs(p->problem->flow) && p->problem->dims == 2)
        return has_small_overlaps(p) ? &profile->menu.staged_shared_backward
                                     : &profile->menu.staged_strided_backward;
    if (nnp_writes_inputs(p->problem->flow))
        return narrow ? &profile->menu.staged_narrow_volumes_backward
                      : &profile->menu.staged_volumes_backward;
    if (overlaps_along(p, AXIS_D))
        return &profile->menu.staged_strided_deep;
    if (narrow && has_small_overlaps(p) && nnp_has_pairs(p->problem))
        return &profile->menu.staged_strided_paired;
    return narrow && overlaps_along(p, AXIS_H) ? &profile->menu.staged_strided_narrow
                                               : &profile->menu.staged_strided;
}

/* More windows than one pay only where the work outweighs the memory: in finding or following
 * indices through overlapping windows, and where small ones overlap much or are loaded in narrow
 * vectors. */
static nnp_tile direct_strided_tile(const nnp_planning *p) {
    enum { MUCH_OVERLAP = 9 };
    const nnp_profile *profile = p->profile;
    const bool backward = nnp_writes_inputs(p->problem->flow);
    const int64_t overlap = nnp_windows_per_input(&p->pool);
    if (overlaps_along(p, AXIS_D) && (backward || nnp_has_pairs(p->problem)))
        return (backward ? profile->menu.strided_deep_backward : profile->menu.strided_deep)
            .tiles[0];
    const int value_bytes = nnp_element_bytes(p->problem, SOURCE);
    if (backward && has_small_overlaps(p) && value_bytes < 4 && p->problem->index_bytes < 4)
        return profile->menu.strided_narrow_backward.tiles[0];
    if (backward && overlap > 1)
        return profile->menu.strided_backward.tiles[0];
    const bool loads_little =
        p->rasters.components == 1 ||
        (overlaps_along(p, AXIS_H) && overlaps_along(p, AXIS_W) &&
         p->rasters.components * value_bytes <= (nnp_has_pairs(p->problem) ? 8 : 4));
    const nnp_tile *tiles = profile->menu.strided_shared.tiles;
    const bool shares = p->problem->dims == 2 && overlap > 1 && longest_slide(p) == 0 &&
                        (overlap >= MUCH_OVERLAP || loads_little);
    for (int i = 0; shares && i < NNP_MENU_SIZE && tiles[i].along[AXIS_W] > 0; i++) {
        if (nnp_slots_per_tile(p, tiles[i]) <= profile->shared_slots)
            return tiles[i];
    }
    return profile->menu.strided.tiles[0];
}

/* Whether a tile that is several windows wide reads much less than a column does. */
static bool shares_rows(const nnp_planning *p) {
    enum { FEWEST_TAPS = 4, MUCH_OVERLAP = 16 };
    const Axis *axis = &p->pool.axis[AXIS_W];
    if (has_one_row(p) || nnp_has_pairs(p->problem))
        return false;
    return nnp_writes_inputs(p->problem->flow)
               ? p->problem->dims == 2 && nnp_windows_per_input(&p->pool) >= MUCH_OVERLAP
               : axis->dilation.value == 1 &&
                     axis->taps.value >= greater(2 * axis->stride.value, FEWEST_TAPS);
}

/* Where a wave's tasks span several short rows, the usual tile may overhang or meet on few banks.
 */
static nnp_menu other_strided_tiles(const nnp_planning *p) {
    if (shares_rows(p) && !(has_short_rows(p) && nnp_windows_per_input(&p->pool) <= 4))
        return overlaps_along(p, AXIS_D) ? p->profile->menu.staged_shared_volumes
                                         : p->profile->menu.staged_shared_planes;
    if (overlaps_along(p, AXIS_D) || !has_short_rows(p))
        return (nnp_menu){0};
    if (staged_strided_menu(p) == &p->profile->menu.staged_strided_paired)
        return (nnp_menu){{p->profile->menu.staged_strided_narrow.tiles[0], {{1, 3, 1}}}};
    return has_one_row(p) ? (nnp_menu){{{{1, 1, 3}}, {{1, 1, 1}}}}
                          : (nnp_menu){{{{1, 3, 1}}, {{1, 1, 1}}}};
}

/* Estimates are rough, so another tile must be clearly cheaper to replace the usual one. */
static nnp_tiling cheapest_strided(const nnp_planning *p) {
    const nnp_tile usual = staged_strided_menu(p)->tiles[0];
    const nnp_menu others = other_strided_tiles(p);
    nnp_tiling best = tiling_from(p, usual, usual, true);
    if (others.tiles[0].along[AXIS_W] == 0)
        return best;
    double least = 0.9 * cost_of(p, &best, true);
    for (int i = 0; i < NNP_MENU_SIZE && others.tiles[i].along[AXIS_W] > 0; i++) {
        const nnp_tiling tiling = tiling_from(p, others.tiles[i], others.tiles[i], true);
        const double cost = cost_of(p, &tiling, true);
        if (cost < least) {
            best = tiling;
            least = cost;
        }
    }
    return best;
}

static const nnp_menu *staged_menu(const nnp_planning *p) {
    if (has_one_row(p))
        return &p->profile->menu.staged_rows;
    if (slides_by_one(&p->pool.axis[AXIS_D]))
        return nnp_has_pairs(p->problem) ? &p->profile->menu.staged_paired_volumes
                                         : &p->profile->menu.staged_volumes;
    if (nnp_routes(p->problem))
        return &p->profile->menu.staged_routes;
    return longest_slide(p) >= p->profile->long_window ? &p->profile->menu.staged_long_windows
                                                       : &p->profile->menu.staged_planes;
}

static const nnp_menu *direct_menu(const nnp_planning *p) {
    const nnp_problem *problem = p->problem;
    const int64_t taps = longest_slide(p);
    if (has_one_row(p))
        return taps >= p->profile->long_window ? &p->profile->menu.long_rows
                                               : &p->profile->menu.rows;
    if (slides_by_one(&p->pool.axis[AXIS_D]))
        return nnp_routes(problem) ? &p->profile->menu.routed_volumes : &p->profile->menu.volumes;
    if (taps <= p->profile->small_window)
        return nnp_has_pairs(problem) ? &p->profile->menu.small_paired
                                      : &p->profile->menu.small_windows;
    if (nnp_routes(problem))
        return &p->profile->menu.small_windows;
    return taps >= p->profile->long_window && !nnp_has_pairs(problem)
               ? &p->profile->menu.long_windows
               : &p->profile->menu.planes;
}

/* Left alone, the compiler spends registers on loads in flight that more groups would hide as well.
 * Only tiles that need them all keep them. */
static nnp_tiling with_residents(const nnp_planning *p, nnp_tiling tiling, int groups) {
    groups = (int)nnp_tuned(p->options->tuning.resident, groups);
    if (groups > 1 && nnp_ptx_level(&p->options->limits) && nnp_real_bytes(&tiling.constants) < 8 &&
        tiling.group_size <= NNP_MOST_GROUP_SIZE / 2)
        tiling.constants.resident = groups;
    return tiling;
}

/* Whether the tile would spill from 64 registers. */
static bool is_large(const nnp_planning *p, nnp_tile tile) {
    enum { MANY_ROUTED = 28, MANY_OFFERS = 400, MANY_SLOTS = 200, MANY_TOTALS = 52 };
    if (nnp_routes(p->problem))
        return nnp_partials_held(p, tile) > MANY_ROUTED ||
               nnp_offers_per_depth(p, tile) > MANY_OFFERS;
    return nnp_has_pairs(p->problem) ? nnp_slots_read(p, tile) > MANY_SLOTS
                                     : nnp_partials_held(p, tile) > MANY_TOTALS;
}

static int staged_residents(const nnp_planning *p, nnp_tile tile) {
    const nnp_profile *profile = p->profile;
    const bool pairs = nnp_has_pairs(p->problem);
    const int usual = is_large(p, tile) ? profile->resident_large_tiles : profile->resident_staged;
    if (longest_slide(p) >= profile->long_window) {
        const bool has_halves = p->problem->dtype == NNPOOL_F16 || p->problem->dtype == NNPOOL_BF16;
        const int plain[] = {usual, profile->resident_long_windows, 1};
        const int paired[] = {1, has_halves ? profile->resident_groups : 1, 1};
        return pairs ? paired[p->problem->dims - 1] : plain[p->problem->dims - 1];
    }
    const bool holds_much = slides_by_one(&p->pool.axis[AXIS_D]) || (longest_slide(p) && pairs);
    if (!holds_much || nnp_routes(p->problem))
        return usual;
    return pairs ? 1 : profile->resident_long_windows;
}

nnp_tiling nnp_choose_staged_tiling(const nnp_planning *p) {
    const nnp_tiling tiling =
        longest_slide(p) ? cheapest(p, staged_menu(p), staged_strided_menu(p)->tiles[0], true)
                         : cheapest_strided(p);
    return with_residents(p, tiling, staged_residents(p, tiling.tile));
}

nnp_tiling nnp_choose_direct_tiling(const nnp_planning *p) {
    const bool holds_much = longest_slide(p) >= p->profile->long_window && p->problem->dims > 1;
    const bool many_offers = nnp_routes(p->problem) && longest_slide(p) > 0;
    return with_residents(p, cheapest(p, direct_menu(p), direct_strided_tile(p), false),
                          holds_much    ? 1
                          : many_offers ? p->profile->resident_routes
                                        : p->profile->resident_groups);
}
