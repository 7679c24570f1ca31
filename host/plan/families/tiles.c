/* Chooses a sliding window's register tile.
 *
 * Along an axis with a stride, windows share few taps and a short tile does. At stride 1 a longer
 * tile reads less, but takes registers and may overhang the raster. There the cheapest of a short
 * menu wins: short, since each tile is a kernel to compile. A fixed shape has a kernel of its own
 * anyway, and also tries the menu's neighbours. */
#include "tiles.h"

#include <math.h>

enum { MENU_SIZE = 4 };

/* Lengths along the axes that slide. An entry of zeros ends it. */
typedef struct menu {
    nnp_tile tiles[MENU_SIZE];
} menu;

static bool slides(const Axis *axis) {
    return axis->stride.value == 1 && axis->taps.value > 1;
}

static int64_t longest_slide(const nnp_planning *p) {
    int64_t taps = 0;
    for (const Axis *axis = p->pool.axis; axis < p->pool.axis + AXES; axis++)
        taps = greater(taps, slides(axis) ? axis->taps.value : 0);
    return taps;
}

static int64_t volume_of(const int along[AXES]) {
    return (int64_t)along[AXIS_D] * along[AXIS_H] * along[AXIS_W];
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

/* The turns that local memory takes to serve one access of a warp, over the first few warps. */
static double bank_turns(const nnp_planning *p, const nnp_tiling *tiling, int tensor) {
    enum { BANKS = 32, BANK_BYTES = 4, WARPS = 3 };
    int64_t turns = 0;
    for (int64_t warp = 0; warp < WARPS; warp++) {
        int words[BANKS] = {0};
        int64_t previous = -1;
        int64_t most = 0;
        for (int64_t task = warp * NNP_WARP; task < (warp + 1) * NNP_WARP; task++) {
            const int64_t word = element_of_task(p, tiling, tensor, task) *
                                 tiling->constants.value_bytes / BANK_BYTES;
            if (word != previous)
                most = greater(most, ++words[word % BANKS]);
            previous = word;
        }
        turns += most;
    }
    return (double)turns / WARPS;
}

static double cost_of(const nnp_planning *p, const nnp_tiling *tiling, bool staged) {
    enum {
        PER_STAGED_BYTE = 2,
        PER_TASK = 30,
        PER_SLOT = 2,
        PER_RESULT = 6,
        PER_OFFER = 2,
        DIRECT_ACCESS = 4
    };
    const double staging = staged ? PER_STAGED_BYTE * nnp_staging_cost(p, tiling) : 0;
    if (isinf(staging))
        return staging;
    const nnp_constants *constants = &tiling->constants;
    const double read = staged ? bank_turns(p, tiling, SOURCE) : DIRECT_ACCESS;
    const double write = staged ? bank_turns(p, tiling, RESULT) : DIRECT_ACCESS;
    const double offers = nnp_routes(p->problem) ? (double)nnp_windows_per_input(&p->pool) : 0;
    const double per_component =
        (double)volume_of(constants->slots) * (PER_SLOT + read) +
        (double)volume_of(constants->results) * (PER_RESULT + write + PER_OFFER * offers);
    double components = (double)(p->rasters.count * p->rasters.channels);
    for (int a = 0; a < AXES; a++)
        components *= (double)tiling->tiles[a];
    /* Fewer tasks than half fill the device take no less time. */
    const double least = (double)nnp_device_fill(p) / 2 * constants->components;
    return staging + (PER_TASK + per_component) * (components > least ? components : least);
}

/* ---- Choosing ---- */

/* Halves the components until the tile's running results fit the registers that leave room for
 * enough groups. Those of a deep tile are written a slice at a time. */
static int direct_components(const nnp_planning *p, nnp_tile tile) {
    enum { RESULT_REGISTERS = 64, UNROLLED_OFFERS = 800, UNROLLED_POWERS = 128 };
    const nnp_problem *problem = p->problem;
    const int value_bytes = nnp_element_bytes(problem, SOURCE);
    const bool packed = nnp_takes_max(problem) && !nnp_has_pairs(problem) && value_bytes == 2 &&
                        nnp_ptx_level(&p->options->limits) >= 80;
    const int64_t component_bytes =
        (packed ? value_bytes : greater(value_bytes, 4)) + (nnp_has_pairs(problem) ? 4 : 0);
    const int64_t results = lesser(tile.along[AXIS_D], 2) * tile.along[AXIS_H] * tile.along[AXIS_W];
    /* More than 32 bytes of indices per work-item would leave their accesses uncoalesced. */
    int components = (int)lesser(32 / greater(problem->index_bytes, 1), 16 / value_bytes);
    while (components > 2 && results * components * component_bytes > 4 * (int64_t)RESULT_REGISTERS)
        components /= 2;
    while (components > 1 && nnp_offers_per_depth(p, tile) * components > UNROLLED_OFFERS)
        components /= 2;
    while (components > 1 && nnp_is_scaled(problem) &&
           nnp_slots_per_tile(p, tile) * components > UNROLLED_POWERS)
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
        const int length = slides(&p->pool.axis[a]) ? wanted.along[a] : strided.along[a];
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

/* Each length shortened as far as that adds no tile. */
static nnp_tile evened(const nnp_planning *p, nnp_tile tile) {
    for (int a = 0; a < AXES; a++) {
        const int64_t results =
            ceil_div(nnp_size_along(p->problem, RESULT, a), nnp_spacing(&p->pool.axis[a]));
        tile.along[a] = (int)ceil_div(results, ceil_div(results, tile.along[a]));
    }
    return tile;
}

static nnp_tiling cheapest(const nnp_planning *p, const menu *m, nnp_tile strided, bool staged) {
    nnp_tiling best = tiling_from(p, m->tiles[0], strided, staged);
    if (longest_slide(p) == 0)
        return best;
    double least = cost_of(p, &best, staged);
    const int variants = !p->options->fixed_shape ? 1 : staged && !nnp_routes(p->problem) ? 5 : 2;
    for (int i = 0; i < MENU_SIZE && m->tiles[i].along[AXIS_W] > 0; i++) {
        for (int variant = 0; variant < variants; variant++) {
            nnp_tile wanted = m->tiles[i];
            if (variant > 0) { /* evened: as it is, or one longer along W, H or both */
                wanted.along[AXIS_H] += (variant - 1) / 2;
                wanted.along[AXIS_W] += (variant - 1) % 2;
                wanted = evened(p, wanted);
            }
            const nnp_tiling tiling = tiling_from(p, wanted, strided, staged);
            const double cost = cost_of(p, &tiling, staged);
            if (cost < least) {
                best = tiling;
                least = cost;
            }
        }
    }
    return best;
}

enum { LONG_WINDOW = 8 };

static bool overlaps_along(const nnp_planning *p, int a) {
    return nnp_windows_per_coordinate(&p->pool.axis[a]) > 1;
}

/* Narrow values leave fewer instructions per element, so their tiles are taller. */
static nnp_tile staged_strided_tile(const nnp_planning *p) {
    const bool narrow = nnp_element_bytes(p->problem, SOURCE) < 4;
    if (p->problem->dims == 1)
        return (nnp_tile){{1, 1, p->pool.axis[AXIS_W].stride.value < LONG_WINDOW ? 7 : 3}};
    if (nnp_routes(p->problem) && overlaps_along(p, AXIS_D))
        return (nnp_tile){{2, 2, 1}};
    if (nnp_writes_inputs(p->problem->flow))
        return p->problem->dims == 2 ? (nnp_tile){{1, 2, 2}} : (nnp_tile){{1, narrow ? 4 : 2, 1}};
    if (overlaps_along(p, AXIS_D))
        return (nnp_tile){{4, 1, 1}};
    return (nnp_tile){{1, narrow && overlaps_along(p, AXIS_H) ? 7 : 4, 1}};
}

/* One window per task streams best. More pay only where finding or following indices through
 * overlapping windows makes the work outweigh the memory. */
static nnp_tile direct_strided_tile(const nnp_planning *p) {
    const bool backward = nnp_writes_inputs(p->problem->flow);
    if (overlaps_along(p, AXIS_D) && (backward || nnp_has_pairs(p->problem)))
        return (nnp_tile){{2, 1, backward ? 2 : 1}};
    return backward && nnp_windows_per_input(&p->pool) > 1 ? (nnp_tile){{1, 2, 2}}
                                                           : (nnp_tile){{1, 1, 1}};
}

/* Where a warp's tasks span several short rows, the usual tile may overhang or meet on few banks.
 * Estimates are rough, so a short column must be clearly cheaper to replace it. */
static nnp_tiling cheapest_strided(const nnp_planning *p) {
    enum { SHORT_ROW = 2 * NNP_WARP };
    const nnp_tile usual = staged_strided_tile(p);
    nnp_tiling best = tiling_from(p, usual, usual, true);
    if (overlaps_along(p, AXIS_D) || p->pool.axis[AXIS_W].input.value > SHORT_ROW)
        return best;
    double least = 0.9 * cost_of(p, &best, true);
    for (int length = 3; length > 0; length -= 2) {
        const nnp_tile column = {{1, length, p->problem->dims == 1 ? length : 1}};
        const nnp_tiling tiling = tiling_from(p, column, column, true);
        const double cost = cost_of(p, &tiling, true);
        if (cost < least) {
            best = tiling;
            least = cost;
        }
    }
    return best;
}

static const menu *staged_menu(const nnp_planning *p) {
    /* In a row, odd lengths keep neighbouring tasks on different banks. */
    static const menu rows = {{{{1, 1, 21}}, {{1, 1, 13}}, {{1, 1, 5}}}};
    static const menu rasters = {{{{1, 7, 2}}, {{1, 10, 2}}, {{1, 5, 5}}, {{1, 2, 2}}}};
    static const menu long_windows = {{{{1, 7, 7}}, {{1, 10, 5}}, {{1, 5, 5}}}};
    static const menu routes = {{{{1, 7, 2}}, {{1, 4, 2}}, {{1, 2, 2}}, {{1, 4, 1}}}};
    static const menu volumes = {{{{4, 4, 2}}, {{4, 7, 1}}, {{4, 4, 1}}}};
    if (p->problem->dims == 1)
        return &rows;
    if (slides(&p->pool.axis[AXIS_D]))
        return &volumes;
    if (nnp_routes(p->problem))
        return &routes;
    return longest_slide(p) >= LONG_WINDOW ? &long_windows : &rasters;
}

static const menu *direct_menu(const nnp_planning *p) {
    static const menu rows = {{{{1, 1, 8}}, {{1, 1, 2}}}};
    static const menu long_rows = {{{{1, 1, 24}}, {{1, 1, 8}}}};
    static const menu small_windows = {{{{1, 2, 4}}, {{1, 1, 2}}}};
    static const menu small_with_indices = {{{{1, 2, 2}}, {{1, 1, 2}}}};
    static const menu rasters = {{{{1, 4, 4}}, {{1, 2, 2}}, {{1, 1, 2}}}};
    static const menu long_windows = {{{{1, 5, 5}}, {{1, 4, 4}}, {{1, 2, 2}}}};
    static const menu volumes = {{{{2, 2, 2}}}};
    const nnp_problem *problem = p->problem;
    const int64_t taps = longest_slide(p);
    if (problem->dims == 1)
        return taps >= LONG_WINDOW ? &long_rows : &rows;
    if (slides(&p->pool.axis[AXIS_D]))
        return &volumes;
    if (taps <= 3)
        return nnp_has_pairs(problem) ? &small_with_indices : &small_windows;
    if (nnp_routes(problem))
        return &small_windows;
    return taps >= LONG_WINDOW && !nnp_has_pairs(problem) ? &long_windows : &rasters;
}

/* Left alone, the compiler spends registers on loads in flight that more groups would hide as well.
 * Only tiles that need them all keep them. */
static nnp_tiling with_residents(const nnp_planning *p, nnp_tiling tiling, int groups) {
    groups = (int)nnp_tuned(p->options->tuning.resident, groups);
    if (groups > 1 && nnp_ptx_level(&p->options->limits) && tiling.constants.value_bytes < 8 &&
        tiling.group_size <= NNP_MOST_GROUP_SIZE / 2)
        tiling.constants.resident = groups;
    return tiling;
}

static int staged_residents(const nnp_planning *p) {
    const bool pairs = nnp_has_pairs(p->problem);
    static const int long_windows_by_dims[] = {8, 4, 1};
    if (longest_slide(p) >= LONG_WINDOW)
        return pairs ? 1 : long_windows_by_dims[p->problem->dims - 1];
    const bool holds_much = slides(&p->pool.axis[AXIS_D]) || (longest_slide(p) && pairs);
    return holds_much && !nnp_routes(p->problem) ? 1 : 8;
}

nnp_tiling nnp_choose_staged_tiling(const nnp_planning *p) {
    const nnp_tiling tiling = longest_slide(p)
                                  ? cheapest(p, staged_menu(p), staged_strided_tile(p), true)
                                  : cheapest_strided(p);
    return with_residents(p, tiling, staged_residents(p));
}

nnp_tiling nnp_choose_direct_tiling(const nnp_planning *p) {
    const bool holds_much = longest_slide(p) >= LONG_WINDOW && p->problem->dims > 1;
    const bool many_offers = nnp_routes(p->problem) && longest_slide(p) > 0;
    return with_residents(p, cheapest(p, direct_menu(p), direct_strided_tile(p), false),
                          holds_much    ? 1
                          : many_offers ? 4
                                        : 3);
}
