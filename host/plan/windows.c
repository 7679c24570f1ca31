/* What several families ask of a pool's windows. */
#include "planning.h"

static bool is_whole_axis(const Axis *axis) {
    return axis->output.value == 1 &&
           (is_adaptive(axis) || (axis->taps.value == axis->input.value && axis->pad_begin == 0 &&
                                  axis->dilation.value == 1));
}

bool nnp_is_global(const Pool *pool) {
    return is_whole_axis(&pool->axis[AXIS_D]) && is_whole_axis(&pool->axis[AXIS_H]) &&
           is_whole_axis(&pool->axis[AXIS_W]);
}

bool nnp_is_dilated(const Pool *pool) {
    return pool->axis[AXIS_D].dilation.value > 1 || pool->axis[AXIS_H].dilation.value > 1 ||
           pool->axis[AXIS_W].dilation.value > 1;
}

bool nnp_is_strided(const Pool *pool) {
    return pool->axis[AXIS_D].stride.value > 1 || pool->axis[AXIS_H].stride.value > 1 ||
           pool->axis[AXIS_W].stride.value > 1;
}

static Axis one_window_over(int64_t inputs) {
    Axis axis = unit_axis();
    axis.input = axis.taps = axis.stride = plain_divider(inputs);
    return axis;
}

void nnp_lay_on_one_axis(nnp_planning *p, int a) {
    Axis only = p->pool.axis[AXIS_W];
    if (nnp_is_global(&p->pool) && nnp_has_row_gaps(p)) { /* no one axis steps over those */
        for (Axis *axis = p->pool.axis; axis < p->pool.axis + AXES; axis++)
            *axis = one_window_over(axis->input.value);
        return;
    }
    if (nnp_is_global(&p->pool)) {
        only = one_window_over(input_volume(&p->pool));
    } else if (p->problem->dims > 1) {
        return;
    }
    for (int other = 0; other < AXES; other++)
        p->pool.axis[other] = other == a ? only : unit_axis();
    p->unit_axes = ((1 << AXES) - 1) & ~(1 << a);
}

void nnp_lay_in_rows(nnp_planning *p, int64_t width) {
    const int64_t rows = input_volume(&p->pool) / width;
    p->pool.axis[AXIS_D] = unit_axis();
    p->pool.axis[AXIS_H] = one_window_over(rows);
    p->pool.axis[AXIS_W] = one_window_over(width);
    p->unit_axes = 1 << AXIS_D;
}

int nnp_kind_of_windows(const nnp_planning *p) {
    const bool adaptive = is_adaptive(&p->pool.axis[AXIS_H]) || is_adaptive(&p->pool.axis[AXIS_W]);
    return adaptive ? ADAPTIVE_WINDOWS : SLIDING_WINDOWS;
}

int64_t nnp_windows_reaching(const Axis *axis, int64_t inputs) {
    return 1 + (is_adaptive(axis) ? ceil_div(inputs * axis->output.value, axis->input.value)
                                  : (inputs + window_extent(axis) - 2) / axis->stride.value);
}

double nnp_overlap(const Pool *pool) {
    double windows = 1;
    for (const Axis *axis = pool->axis; axis < pool->axis + AXES; axis++) {
        const double taps = (double)lesser(axis->taps.value, axis->input.value);
        if (nnp_slides(axis) && nnp_windows_per_coordinate(axis) > 1)
            windows *= fmax((double)axis->output.value * taps / (double)axis->input.value, 1);
    }
    return windows;
}
