/* The two index layouts that kernels read and write. Also compiles as C11.
 *
 * Both are mixed-radix numbers: a plane index of an element's coordinates, a window index of the
 * taps that reach it from its window's start. */
#ifndef NNP_KERNEL_INDICES_H
#define NNP_KERNEL_INDICES_H

#include "geometry.h"

/* Field by field: LLVM makes a choice of structs one of addresses, which keeps the kernel's
 * arguments in memory. */
DEVICE Divider index_radix(const Axis *axis, bool in_window) {
    const Divider taps = axis->taps;
    const Divider input = axis->input;
    const Divider radix = {in_window ? taps.value : input.value,
                           in_window ? taps.multiplier : input.multiplier,
                           in_window ? taps.shift : input.shift};
    return radix;
}

/* What one step along axis a adds to an index. */
DEVICE Coord index_weight(const Pool *pool, bool in_window, int a) {
    const Coord h = a < AXIS_H ? index_radix(&pool->axis[AXIS_H], in_window).value : 1;
    const Coord w = a < AXIS_W ? index_radix(&pool->axis[AXIS_W], in_window).value : 1;
    return h * w;
}

/* The index by which a window names one of its elements. */
DEVICE Coord index_of(const Pool *pool, bool in_window, const Coord window[AXES],
                      const Coord element[AXES]) {
    Coord index = 0;
    UNROLL
    for (Turn a = 0; a < AXES; a++) {
        const Axis *axis = &pool->axis[a];
        const Coord digit = in_window
                                ? divide(element[a] - window_start(axis, window[a]), axis->dilation)
                                : element[a];
        index = index * index_radix(axis, in_window).value + digit;
    }
    return index;
}

/* Takes axis a's digit off an index, and gives whether that names a coordinate. */
DEVICE bool take_coordinate(const Pool *pool, int a, bool in_window, const Coord window[AXES],
                            Coord *index, Coord element[AXES]) {
    const Axis *axis = &pool->axis[a];
    const Divider radix = index_radix(axis, in_window);
    element[a] = a > outermost_axis()    ? take_digit(index, radix)
                 : a == outermost_axis() ? lesser(*index, radix.value)
                                         : 0;
    bool found = a != outermost_axis() || *index < radix.value;
    if (in_window) {
        const Range inputs = window_inputs(axis, window[a]);
        element[a] = window_start(axis, window[a]) + element[a] * inputs.step;
        found &= element[a] >= inputs.first && element[a] < inputs.end;
    }
    return found;
}

/* The element that a window's index names, or false if it names none. */
DEVICE bool find_element(const Pool *pool, bool in_window, const Coord window[AXES], Coord index,
                         Coord element[AXES]) {
    bool found = index >= 0;
    index = greater(index, 0);
    found &= take_coordinate(pool, AXIS_W, in_window, window, &index, element);
    found &= take_coordinate(pool, AXIS_H, in_window, window, &index, element);
    found &= take_coordinate(pool, AXIS_D, in_window, window, &index, element);
    return found;
}

/* The window index of an element that the window holds, from its plane index. */
DEVICE Coord window_index_of(const Pool *pool, const Coord window[AXES], Coord plane_index) {
    Coord element[AXES];
    find_element(pool, false, window, plane_index, element);
    return index_of(pool, true, window, element);
}

DEVICE bool holds_element(const Pool *pool, const Coord window[AXES], const Coord element[AXES]) {
    bool held = true;
    UNROLL
    for (Turn a = 0; a < AXES; a++)
        held &= window_holds(&pool->axis[a], window[a], element[a]);
    return held;
}

/* One channel of one batch item, and a place in it. */
typedef struct {
    Coord item;
    Coord channel;
    Coord at[AXES];
} Place;

#endif
