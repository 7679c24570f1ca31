/* Which inputs a window holds, and which windows hold an input. Also compiles as C11.
 *
 * Axes are independent, so all here concerns one: o is a window's number along it, i an input's,
 * and a "tap" is one of a window's positions, which may lie in the padding. window_start() and
 * window_end() define sliding, adaptive and fractional windows; windows_before() and
 * windows_begun_by() are their inverses, and all else follows from those four. */
#ifndef NNP_KERNEL_GEOMETRY_H
#define NNP_KERNEL_GEOMETRY_H

#include "number.h"

enum { AXIS_D, AXIS_H, AXIS_W, AXES };

/* NNP_WINDOWS: what a kernel may assume of every axis. A unit axis is both. Fractional windows
 * count as sliding ones whose start is irregular, and only a kernel with NNP_FRACTIONAL serves
 * them. */
enum { ANY_WINDOWS, SLIDING_WINDOWS, ADAPTIVE_WINDOWS };

typedef struct {
    Divider input;  /* elements */
    Divider output; /* windows */
    Divider taps;   /* the kernel's size; for adaptive windows, the widest's */
    Divider stride; /* 0 for adaptive windows; for fractional ones, the usual least step */
    Divider dilation;
    Coord pad_begin;
    Coord pad_end;
    Coord common;  /* gcd(stride, dilation) */
    Coord inverse; /* of stride / common, modulo dilation / common */
    /* Fractional windows: */
    Coord sample_bytes; /* the precision of their arithmetic; 0 for other windows */
    Number pace;        /* (input - taps) / (output - 1) */
    Number sample;      /* of the plane at hand */
} Axis;

typedef struct {
    Axis axis[AXES];
    Coord divisor;        /* of every average, or 0 if it depends on the window */
    Coord counts_padding; /* in that case */
    Number power;         /* Lp's p; in a backward kernel, p - 1 */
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
    const Axis axis = {one, one, one, one, one, 0, 0, 1, 0, 0, {0, 0}, {0, 0}};
    return axis;
}

DEVICE bool is_adaptive(const Axis *axis) {
    const int known = NNP_WINDOWS;
    return known == ANY_WINDOWS ? axis->stride.value == 0 : known == ADAPTIVE_WINDOWS;
}

DEVICE bool is_fractional(const Axis *axis) {
    return NNP_FRACTIONAL && axis->sample_bytes != 0;
}

/* Lets the host's doubles give exactly what floats do. */
DEVICE Float as_sample(const Axis *axis, Float value) {
    return axis->sample_bytes == 4 ? (float)value : value;
}

/* Rounded down to [0, most]. NaN gives 0. */
DEVICE Coord coord_up_to(Float value, Coord most) {
    const Coord beyond_any = (Coord)1 << (4 * sizeof(Coord) + 14);
    return lesser((Coord)bounded(value, 0, (Float)beyond_any), most);
}

/* It never falls as o grows, whatever the sample. No step can be fused with the next. */
DEVICE Coord fractional_start(const Axis *axis, Coord o) {
    const Float sample = float_in(axis->sample);
    const Float pace = float_in(axis->pace);
    const Float paces = as_sample(axis, as_sample(axis, (Float)o) + sample);
    const Float start =
        trunc(as_sample(axis, paces * pace)) - trunc(as_sample(axis, sample * pace));
    const Coord last = axis->input.value - axis->taps.value;
    return greater(coord_up_to(as_sample(axis, start), last),
                   o < axis->output.value - 1 ? 0 : last);
}

/* How many fractional windows start at or before input i. Two probes settle it for a sample in
 * [0, 1); others end in a bisection. */
DEVICE Coord fractional_starts_by(const Axis *axis, Coord i) {
    Coord least = 0;
    Coord most = i < 0 ? 0 : axis->output.value;
    const Coord guess = coord_up_to((Float)i / float_in(axis->pace), most) + 1;
    ROLLED
    for (int probes = 0; least < most; probes++) {
        const Coord o = probes < 3 ? lesser(greater(guess, least), most - 1) : (least + most) / 2;
        if (fractional_start(axis, o) <= i)
            least = o + 1;
        else
            most = o;
    }
    return least;
}

/* (n * by + extra) / over, for an `extra` below `over`. The one axis of a 1-D pool is often so long
 * that the product passes 32 bits. Up to 2^48, what is left after a low estimate does not. */
DEVICE Coord proportion(Coord n, Divider by, Coord extra, Divider over) {
    const bool has_one_axis =
        is_unit_axis(AXIS_D) + is_unit_axis(AXIS_H) + is_unit_axis(AXIS_W) > 1;
    Coord rough = 0;
    if (has_one_axis && !NNP_LONG_COORDS) {
        const float low_ratio = (float)by.value / (float)over.value * (1 - 1.0f / (1 << 19));
        rough = (Coord)((float)n * low_ratio);
    }
    const UnsignedCoord left = (UnsignedCoord)n * by.value - (UnsignedCoord)rough * over.value;
    return rough + divide((Coord)left + extra, over);
}

/* From a sliding window's first tap to its last. */
DEVICE Coord window_extent(const Axis *axis) {
    return (axis->taps.value - 1) * axis->dilation.value + 1;
}

/* Where window o's first tap is: below 0 if in the padding. */
DEVICE Coord window_start(const Axis *axis, Coord o) {
    if (is_fractional(axis))
        return fractional_start(axis, o);
    if (is_adaptive(axis))
        return proportion(o, axis->input, 0, axis->output);
    return o * axis->stride.value - axis->pad_begin;
}

/* One past window o's last tap: above the input's size if in the padding. */
DEVICE Coord window_end(const Axis *axis, Coord o) {
    if (is_adaptive(axis))
        return proportion(o + 1, axis->input, axis->output.value - 1, axis->output);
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
    const bool within = is_below(past_start, window_end(axis, o) - window_start(axis, o));
    const bool on_tap = take_digit(&taps, axis->dilation) == 0;
    return within & on_tap;
}

/* How many windows lie wholly before input i. */
DEVICE Coord windows_before(const Axis *axis, Coord i) {
    if (is_fractional(axis))
        return fractional_starts_by(axis, i - axis->taps.value);
    if (is_adaptive(axis))
        return proportion(i, axis->output, 0, axis->input);
    return divide_up(greater(i + axis->pad_begin + 1 - window_extent(axis), 0), axis->stride);
}

/* How many begin at or before it. */
DEVICE Coord windows_begun_by(const Axis *axis, Coord i) {
    if (is_fractional(axis))
        return fractional_starts_by(axis, i);
    if (is_adaptive(axis))
        return proportion(i + 1, axis->output, axis->input.value - 1, axis->input);
    return lesser(divide(i + axis->pad_begin, axis->stride) + 1, axis->output.value);
}

/* The windows that reach the inputs from `first` to `last`. Dilated ones may skip them. */
DEVICE Range windows_across(const Axis *axis, Coord first, Coord last) {
    const Range windows = {windows_before(axis, first), windows_begun_by(axis, last), 1};
    return windows;
}

DEVICE Range windows_around(const Axis *axis, Coord i) {
    return windows_across(axis, i, i);
}

/* The windows that hold input i. */
DEVICE Range windows_holding(const Axis *axis, Coord i) {
    Range windows = windows_around(axis, i);
    if (axis->dilation.value > 1) {
        /* They solve o * stride = i + pad_begin, modulo the dilation. */
        const Coord padded = i + axis->pad_begin;
        const Coord period = quotient_of(axis->dilation.value, axis->common);
        const Coord solution =
            (Coord)long_remainder((i64)quotient_of(padded, axis->common) * axis->inverse, period);
        windows.first +=
            remainder_of(solution + period - remainder_of(windows.first, period), period);
        windows.step = period;
        if (remainder_of(padded, axis->common) != 0)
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
