#include "tile_shape.h"

static int64_t slots_of(const Axis *axis, bool backward, int64_t length) {
    return backward ? length + (nnp_span(axis) - 1) / axis->stride.value
                    : (length - 1) * axis->stride.value + nnp_span(axis);
}

static int64_t results_of(const Axis *axis, bool backward, int64_t length) {
    return backward ? length * axis->stride.value : length;
}

int64_t nnp_offers_per_depth(const nnp_planning *p, nnp_tile tile) {
    const Axis *axis = p->pool.axis;
    return nnp_routes(p->problem) ? capped_product(tile.along[AXIS_H] * axis[AXIS_H].taps.value,
                                                   tile.along[AXIS_W] * axis[AXIS_W].taps.value)
                                  : 0;
}

int64_t nnp_slots_per_tile(const nnp_planning *p, nnp_tile tile) {
    int64_t slots = 1;
    for (int a = 0; a < AXES; a++)
        slots = capped_product(
            slots, slots_of(&p->pool.axis[a], nnp_writes_inputs(p->problem->flow), tile.along[a]));
    return slots;
}

bool nnp_can_unroll(const nnp_planning *p, nnp_tile tile) {
    const bool backward = nnp_writes_inputs(p->problem->flow);
    const int64_t slots = nnp_slots_per_tile(p, tile);
    int64_t results = 1;
    bool shares_taps = false;
    for (int a = 0; a < AXES; a++) {
        const Axis *axis = &p->pool.axis[a];
        results = capped_product(results, results_of(axis, backward, tile.along[a]));
        shares_taps |= nnp_span(axis) >= 2 * axis->stride.value || axis->dilation.value > 1;
    }
    const int64_t offers = nnp_offers_per_depth(p, tile);
    const int64_t depths = tile.along[AXIS_D] * p->pool.axis[AXIS_D].taps.value;
    const int64_t slots_per_depth =
        slots / slots_of(&p->pool.axis[AXIS_D], backward, tile.along[AXIS_D]);
    if (nnp_routes(p->problem) &&
        capped_product(slots_per_depth, results) > p->profile->route_links)
        return false;
    /* Where large windows share few taps, the reduce does as well and needs no compile each.
     * A power is too much code for many slots. */
    return slots <= (shares_taps && !nnp_is_scaled(p->problem) ? p->profile->slots
                                                               : p->profile->strided_slots) &&
           results <= p->profile->results && offers <= p->profile->offers_per_depth &&
           offers * depths <= p->profile->offers;
}

int64_t nnp_slots_read(const nnp_planning *p, nnp_tile tile) {
    const bool backward = nnp_writes_inputs(p->problem->flow);
    int64_t taps = window_volume(&p->pool);
    for (int a = 0; a < AXES; a++)
        taps = capped_product(taps, results_of(&p->pool.axis[a], backward, tile.along[a]));
    return lesser(nnp_slots_per_tile(p, tile), taps);
}

/* See kernel/routines/slide.h and kernel/routines/route.h. */
int64_t nnp_partials_held(const nnp_planning *p, nnp_tile tile) {
    const bool backward = nnp_writes_inputs(p->problem->flow);
    const Axis *axis = p->pool.axis;
    const int64_t width = results_of(&axis[AXIS_W], backward, tile.along[AXIS_W]);
    const int64_t slice = width * results_of(&axis[AXIS_H], backward, tile.along[AXIS_H]);
    if (nnp_routes(p->problem))
        return slice *
               lesser(results_of(&axis[AXIS_D], true, tile.along[AXIS_D]), nnp_span(&axis[AXIS_D]));
    const int64_t depths = slots_of(&axis[AXIS_D], backward, 1);
    return slots_of(&axis[AXIS_W], backward, tile.along[AXIS_W]) +
           width * slots_of(&axis[AXIS_H], backward, tile.along[AXIS_H]) +
           (depths > 1 ? depths * slice : 0);
}

int64_t nnp_registers_held(const nnp_planning *p, nnp_tile tile, int components) {
    const nnp_problem *problem = p->problem;
    const nnp_constants constants = nnp_base_constants(p);
    const int real = nnp_real_bytes(&constants) / 4;
    const bool tracks_index = problem->index_bytes && !nnp_writes_inputs(problem->flow);
    const int registers = nnp_is_scaled(problem) ? 2 * real : real + tracks_index;
    return nnp_partials_held(p, tile) * components * registers;
}

bool nnp_fits_registers(const nnp_planning *p, nnp_tile tile, int components) {
    return nnp_registers_held(p, tile, components) <= p->profile->registers;
}

nnp_tiling nnp_tiling_of(const nnp_planning *p, nnp_tile tile, int components) {
    const bool backward = nnp_writes_inputs(p->problem->flow);
    nnp_tiling tiling = nnp_start_tiling(p, nnp_routes(p->problem) ? NNP_ROUTE : NNP_SLIDE);
    nnp_constants *constants = &tiling.constants;
    constants->components = components;
    tiling.tile = tile;
    for (int a = 0; a < AXES; a++) {
        const Axis *axis = &p->pool.axis[a];
        constants->taps[a] = (int)axis->taps.value;
        constants->stride[a] = (int)axis->stride.value;
        constants->slots[a] = (int)slots_of(axis, backward, tile.along[a]);
        constants->results[a] = (int)results_of(axis, backward, tile.along[a]);
        tiling.extent[a] = constants->results[a];
        tiling.spacing[a] = nnp_spacing(axis);
        const int64_t in_padding = backward ? axis->pad_begin % axis->stride.value : 0;
        tiling.tiles[a] = tiling.spacing[a] * ceil_div(tiling.tiles[a] + in_padding,
                                                       tiling.extent[a] * tiling.spacing[a]);
    }
    nnp_limit_group(p, &tiling, p->profile->tile_group_size);
    return tiling;
}
