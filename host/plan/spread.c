/* Plans the spread: how long a column each work-item walks. */
#include "planning.h"

/* The kernel's plain sum is accurate over this many windows. */
enum {
    MOST_WINDOWS_PER_INPUT = 1000
};

static int64_t windows_per_input(const Pool *pool) {
    int64_t windows = 1;
    for (const Axis *axis = pool->axis; axis < pool->axis + AXES; axis++) {
        const int64_t along = is_adaptive(axis) ? axis->output.value / axis->input.value + 2
                                                : ceil_div(axis->taps.value, axis->stride.value);
        windows = capped_product(windows, lesser(along, axis->output.value));
    }
    return windows;
}

/* Columns of about `rows`, of equal length, and shorter if the device would be idle. */
static nnp_tiling tiling_of(const nnp_planning *p, int lanes, int64_t rows, bool odd) {
    nnp_tiling tiling = nnp_start_tiling(p, NNP_SPREAD);
    const int64_t height = p->pool.axis[AXIS_H].input.value;
    const int64_t stores = p->images.count * input_volume(&p->pool) * p->images.channels / lanes;
    rows = greater(lesser(rows, stores / nnp_device_fill(p)), 2);
    rows = ceil_div(height, ceil_div(height, nnp_tuned(p->options->tuning.rows, rows)));
    rows += odd && rows % 2 == 0 && rows < height;
    tiling.constants.lanes = lanes;
    tiling.layer.tile_rows = rows;
    tiling.extent[AXIS_H] = rows;
    tiling.tiles[AXIS_H] = ceil_div(height, rows);
    return tiling;
}

bool nnp_plan_spread(nnp_planning *p) {
    enum {
        STAGED_COLUMN_BYTES = 128,
        DIRECT_ROWS = 16
    };
    if (windows_per_input(&p->pool) > MOST_WINDOWS_PER_INPUT)
        return false;
    if (nnp_can_stage(p)) {
        /* Columns that lie end to end meet on no bank if their length is odd. */
        const bool end_to_end = p->pool.axis[AXIS_W].input.value == 1;
        const nnp_tiling tiling = tiling_of(
            p, 1, STAGED_COLUMN_BYTES / nnp_element_bytes(p->problem, RESULT), end_to_end);
        p->plan->name = "spread-staged";
        if (nnp_drive_staged(p, &tiling))
            return true;
    }
    const int lanes = nnp_direct_lanes(p, 16);
    nnp_tiling tiling = tiling_of(p, lanes, DIRECT_ROWS, false);
    tiling.chunk = nnp_choose_chunk(p, lanes, NNP_MOST_GROUP_SIZE);
    p->plan->name = "spread-direct";
    return nnp_drive_direct(p, &tiling);
}
