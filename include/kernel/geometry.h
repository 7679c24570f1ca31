/* Which inputs a window holds, and which windows hold an input. Also compiles as C11. */
#ifndef NNP_KERNEL_GEOMETRY_H
#define NNP_KERNEL_GEOMETRY_H

#include "coord.h"

enum { AXIS_D, AXIS_H, AXIS_W, AXES };

/* NNP_WINDOWS: what a kernel may assume of every axis. A unit axis is both. */
enum { ANY_WINDOWS, SLIDING_WINDOWS, ADAPTIVE_WINDOWS };

typedef struct {
    Divider input;  /* elements */
    Divider output; /* windows */
    Divider taps;   /* the kernel's size; for adaptive windows, the widest's */
    Divider stride; /* 0 for adaptive windows */
    Divider dilation;
    Coord pad_begin;
    Coord pad_end;
    Coord common;  /* gcd(stride, dilation) */
    Coord inverse; /* of stride / common, modulo dilation / common */
} Axis;

typedef struct {
    Axis axis[AXES];
    Coord divisor;        /* of every average, or 0 if it depends on the window */
    Coord counts_padding; /* in that case */
} Pool;

/* The coordinates first, first + step, ... that lie below end. */
typedef struct {
    Coord first;
    Coord end;
    Coord step;
} Range;

/* NNP_UNIT_AXES has a bit for each axis that the problem is known to lack. */
DEVICE bool is_unit_axis(int a) {
    return (NNP_UNIT_AXES >> a & 1) != 0;
}

DEVICE int outermost_axis(void) {
    return !is_unit_axis(AXIS_D) ? AXIS_D : !is_unit_axis(AXIS_H) ? AXIS_H : AXIS_W;
}

DEVICE Axis unit_axis(void) {
    const Divider one = divider_of(1);
    const Axis axis = {one, one, one, one, one, 0, 0, 1, 0};
    return axis;
}

DEVICE bool is_adaptive(const Axis *axis) {
    const int known = NNP_WINDOWS;
    return known == ANY_WINDOWS ? axis->stride.value == 0 : known == ADAPTIVE_WINDOWS;
}

/* From a sliding window's first tap to its last. */
DEVICE Coord window_extent(const Axis *axis) {
    return (axis->taps.value - 1) * axis->dilation.value + 1;
}

/* Where window o's first tap is: below 0 if in the padding. */
DEVICE Coord window_start(const Axis *axis, Coord o) {
    if (is_adaptive(axis))
        return divide(o * axis->input.value, axis->output);
    return o * axis->stride.value - axis->pad_begin;
}

/* One past window o's last tap: above the input's size if in the padding. */
DEVICE Coord window_end(const Axis *axis, Coord o) {
    if (is_adaptive(axis))
        return divide_up((o + 1) * axis->input.value, axis->output);
    return window_start(axis, o) + window_extent(axis);
}

/* The input elements of window o. */
DEVICE Range window_inputs(const Axis *axis, Coord o) {
    const Coord start = window_start(axis, o);
    const Coord padded_taps = divide_up(greater(-start, 0), axis->dilation);
    const Range inputs = {start + padded_taps * axis->dilation.value,
                          lesser(window_end(axis, o), axis->input.value), axis->dilation.value};
    return inputs;
}

DEVICE bool window_holds(const Axis *axis, Coord o, Coord i) {
    const Coord past_start = i - window_start(axis, o);
    Coord taps = greater(past_start, 0);
    return is_below(past_start, window_end(axis, o) - window_start(axis, o)) &
           (take_digit(&taps, axis->dilation) == 0);
}

/* The windows that begin at or before input i and end after it. Dilated ones may skip it. */
DEVICE Range windows_around(const Axis *axis, Coord i) {
    Range windows = {0, 0, 1};
    if (is_adaptive(axis)) {
        windows.first = divide(i * axis->output.value, axis->input);
        windows.end = divide_up((i + 1) * axis->output.value, axis->input);
    } else {
        const Coord padded = i + axis->pad_begin;
        windows.first = divide_up(greater(padded + 1 - window_extent(axis), 0), axis->stride);
        windows.end = lesser(divide(padded, axis->stride) + 1, axis->output.value);
    }
    return windows;
}

/* The windows that hold input i. */
DEVICE Range windows_holding(const Axis *axis, Coord i) {
    Range windows = windows_around(axis, i);
    if (axis->dilation.value > 1) {
        /* They solve o * stride = i + pad_begin, modulo the dilation. */
        const Coord padded = i + axis->pad_begin;
        const Coord period = axis->dilation.value / axis->common;
        const Coord solution = (Coord)((i64)(padded / axis->common) * axis->inverse % period);
        windows.first += (solution + period - windows.first % period) % period;
        windows.step = period;
        if (padded % axis->common != 0)
            windows.end = 0;
    }
    return windows;
}

/* This axis's factor of window o's divisor, where Pool.divisor is 0. */
DEVICE Coord counted_taps(const Pool *pool, int a, Coord o) {
    const Axis *axis = &pool->axis[a];
    if (pool->counts_padding) {
        const Coord end = lesser(window_end(axis, o), axis->input.value + axis->pad_end);
        return divide_up(end - window_start(axis, o), axis->dilation);
    }
    const Range inputs = window_inputs(axis, o);
    return divide_up(inputs.end - inputs.first, axis->dilation);
}

#endif
