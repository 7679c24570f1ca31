/* Plans the slide and the fold, whose window is compiled in: chooses their register tile. */
#include "planning.h"

/* Bounds on what is unrolled, for the sake of compile time and registers. */
enum {
    MOST_SLOTS = 400,
    MOST_RESULTS = 64,
    MOST_OFFERS = 1400,
    MOST_STRIDED_SLOTS = 64
};

/* Windows per tile along each axis; backward, strides of inputs. */
typedef struct tile {
    int along[AXES];
} tile;

static int64_t spacing_of(const Axis *axis) {
    return axis->stride.value == 1 ? axis->dilation.value : 1;
}

/* The window's extent in slots. */
static int64_t span_of(const Axis *axis) {
    return (window_extent(axis) - 1) / spacing_of(axis) + 1;
}

static int64_t slots_of(const Axis *axis, bool backward, int64_t length) {
    return backward ? length + (span_of(axis) - 1) / axis->stride.value
                    : (length - 1) * axis->stride.value + span_of(axis);
}

static int64_t results_of(const Axis *axis, bool backward, int64_t length) {
    return backward ? length * axis->stride.value : length;
}

static bool overlaps(const Axis *axis) {
    return span_of(axis) > axis->stride.value;
}

static bool can_unroll(const nnp_planning *p, tile t) {
    const bool backward = nnp_writes_inputs(p->problem->flow);
    int64_t slots = 1;
    int64_t results = 1;
    int64_t offers = 1;
    bool shares_taps = false;
    for (int a = 0; a < AXES; a++) {
        const Axis *axis = &p->pool.axis[a];
        slots = capped_product(slots, slots_of(axis, backward, t.along[a]));
        results = capped_product(results, results_of(axis, backward, t.along[a]));
        offers = capped_product(offers, t.along[a] * axis->taps.value);
        shares_taps |= span_of(axis) >= 2 * axis->stride.value || axis->dilation.value > 1;
    }
    /* Where large windows share few taps, the reduce does as well and needs no compile each. */
    return slots <= (shares_taps ? MOST_SLOTS : MOST_STRIDED_SLOTS) && results <= MOST_RESULTS &&
           (offers <= MOST_OFFERS || !backward || p->problem->op != NNPOOL_MAX);
}

static tile choose_tile(const nnp_planning *p, bool staged, int lanes) {
    const bool backward = nnp_writes_inputs(p->problem->flow);
    const Axis *axis = p->pool.axis;
    tile t = {{1, 1, 1}};
    const int budget = staged ? 16 : lanes >= 8 ? 4 : 8;
    if (p->problem->dims == 1) {
        t.along[AXIS_W] = overlaps(&axis[AXIS_W]) ? (staged ? 15 : budget) : (staged ? 7 : 2);
    } else if (staged) {
        t.along[AXIS_H] = axis[AXIS_H].stride.value == 1 ? 7 : 4;
        t.along[AXIS_W] = axis[AXIS_W].stride.value == 1 && overlaps(&axis[AXIS_W]) ? 2 : 1;
    } else {
        t.along[AXIS_H] =
            overlaps(&axis[AXIS_H]) && !(backward && axis[AXIS_H].stride.value > 1) ? 2 : 1;
        t.along[AXIS_W] =
            overlaps(&axis[AXIS_W]) && axis[AXIS_W].stride.value == 1 ? budget / 2 : 2;
    }
    for (int a = 0; a < AXES; a++) {
        if (!(p->unit_axes >> a & 1))
            t.along[a] = (int)nnp_tuned(p->options->tuning.tile[a], t.along[a]);
    }
    while (!can_unroll(p, t)) {
        int longest = AXIS_D;
        for (int a = AXIS_H; a < AXES; a++)
            longest = t.along[a] > t.along[longest] ? a : longest;
        t.along[longest]--;
    }
    return t;
}

static nnp_tiling tiling_of(const nnp_planning *p, tile t, int lanes) {
    const bool backward = nnp_writes_inputs(p->problem->flow);
    nnp_tiling tiling = nnp_start_tiling(p, backward ? NNP_FOLD : NNP_SLIDE);
    nnp_constants *constants = &tiling.constants;
    constants->lanes = lanes;
    for (int a = 0; a < AXES; a++) {
        const Axis *axis = &p->pool.axis[a];
        constants->taps[a] = (int)axis->taps.value;
        constants->stride[a] = (int)axis->stride.value;
        constants->slots[a] = (int)slots_of(axis, backward, t.along[a]);
        constants->results[a] = (int)results_of(axis, backward, t.along[a]);
        tiling.extent[a] = constants->results[a];
        tiling.spacing[a] = spacing_of(axis);
        const int64_t results =
            tiling.tiles[a] + (backward ? axis->pad_begin % axis->stride.value : 0);
        tiling.tiles[a] =
            ceil_div(results, tiling.extent[a] * tiling.spacing[a]) * tiling.spacing[a];
    }
    return tiling;
}

static bool suits(const nnp_planning *p) {
    /* The slide counts window indices in slots, which are taps unless the window has gaps. */
    const bool counts_slots =
        nnp_has_window_indices(p->problem) && p->problem->flow == NNP_FLOW_POOL;
    for (const Axis *axis = p->pool.axis; axis < p->pool.axis + AXES; axis++) {
        if (is_adaptive(axis) || (counts_slots && span_of(axis) != axis->taps.value))
            return false;
    }
    return can_unroll(p, (tile){{1, 1, 1}});
}

bool nnp_plan_sliding(nnp_planning *p) {
    if (!suits(p))
        return false;
    const bool backward = nnp_writes_inputs(p->problem->flow);
    if (nnp_can_stage(p)) {
        const nnp_tiling tiling = tiling_of(p, choose_tile(p, true, 1), 1);
        p->plan->name = backward ? "fold-staged" : "slide-staged";
        if (nnp_drive_staged(p, &tiling))
            return true;
    }
    /* A work-item that moves at most 16 bytes of indices keeps them coalesced. */
    const int lanes = nnp_direct_lanes(p, 16 / (int)greater(p->problem->index_bytes, 1));
    nnp_tiling tiling = tiling_of(p, choose_tile(p, false, lanes), lanes);
    tiling.chunk = nnp_choose_chunk(p, lanes, NNP_WARP);
    p->plan->name = backward ? "fold-direct" : "slide-direct";
    return nnp_drive_direct(p, &tiling);
}
