/* A group's box of inputs, and the windows that reach it.
 *
 * A box is several small rasters or part of a large one, and a chunk of their channels. Each of its
 * inputs has a "cell" in local memory, in the order of the tensor's. A work-item takes ROUNDS
 * strips of neighbouring windows along W, and keeps what they send in registers. */
#ifndef NNP_KERNEL_BOX_H
#define NNP_KERNEL_BOX_H

#include "kernel/core/operators.h"
#include "kernel/core/specialise.h"
#include "kernel/shared/box_params.h"
#include "kernel/shared/indices.h"

typedef BoxParams Params;

#define STRIP NNP_STRIP
#define ROUNDS NNP_ROUNDS

typedef struct {
    GLOBAL u8 *corner[SIDE + 1]; /* its first input, or its first window; the last is in x */
    Coord item;
    Coord first[SIDES];
    Coord count[SIDES];
    Coord first_window[SIDES];
    Coord first_cell;
    u32 padding; /* as in a Score */
} Box;

/* NNP_CHANNELS is 1 where pixels are single elements that lie side by side. */
DEVICE bool is_unit_side(int side) {
    return side < AXES ? is_unit_axis(side) : side == SIDE_CHANNELS && NNP_CHANNELS == 1;
}

DEVICE Coord digit_along(int side, Coord *number, Divider radix) {
    return is_unit_side(side) ? 0 : take_digit(number, radix);
}

DEVICE Coord step_along(const Params *params, int tensor, int side) {
    const bool is_innermost = side == (NNP_CHANNELS == 1 ? AXIS_W : SIDE_CHANNELS);
    return is_innermost ? 1 : params->step[tensor * SIDES + side];
}

DEVICE Coord cell_step_along(const Params *params, int side) {
    return side == (NNP_CHANNELS == 1 ? AXIS_W : SIDE_CHANNELS) ? 1 : params->cell_step[side];
}

/* x lies in its buffer as the result does. */
DEVICE GLOBAL u8 *corner_of(const Params *params, const Buffers *buffers, const Box *box,
                            int buffer) {
    const int tensor = buffer == SIDE ? RESULT : buffer;
    u64 offset = (u32)box->item * (u64)buffers->batch_stride[tensor];
    UNROLL
    for (int side = 0; side < SIDES; side++)
        offset += (u64)(u32)(tensor == RESULT ? box->first[side] : box->first_window[side]) *
                  (u32)step_along(params, tensor, side);
    GLOBAL u8 *corner = buffers->at[buffer] + offset * element_bytes(tensor);
    /* Through a held address, NVRTC would split a vector's store into words. */
    return tensor == RESULT ? corner : held_address(corner);
}

/* The elements by which an address in the result is past a whole vector. */
DEVICE Coord past_vector(GLOBAL const u8 *address) {
    return NNP_VECTOR_ALONG_W ? (u32)(size_t)address / NNP_VALUE_BYTES % NNP_COMPONENTS : 0;
}

/* Every box takes as many windows, so one at a raster's end takes some that do not reach it.
 * Fractional windows differ from plane to plane, and their boxes have whole planes. */
DEVICE Box box_of_group(const Params *params, const Buffers *buffers) {
    Box box;
    box.item = group_id();
    UNROLL
    for (int n = 0; n < SIDES; n++) {
        const int side = side_in_memory(n);
        const Coord first =
            digit_along(side, &box.item, params->boxes[side]) * params->extent[side];
        box.first[side] = box.first_window[side] = first;
        box.count[side] =
            is_unit_side(side) ? 1 : lesser(params->extent[side], params->size[side] - first);
    }
    UNROLL
    for (int a = outermost_axis(); a < AXES && !NNP_FRACTIONAL; a++) {
        const Axis *axis = &params->pool.axis[a];
        box.first_window[a] =
            lesser(windows_before(axis, box.first[a]), axis->output.value - params->windows[a]);
    }
    UNROLL
    for (int buffer = 0; buffer <= SIDE; buffer++)
        box.corner[buffer] = corner_of(params, buffers, &box, buffer);
    box.first_cell = past_vector(box.corner[RESULT]);
    return box;
}

/* In elements from the corner, as `at` is. */
DEVICE Coord offset_of(const Params *params, int tensor, const Coord at[SIDES]) {
    Coord offset = 0;
    UNROLL
    for (int side = 0; side < SIDES; side++)
        offset += at[side] * step_along(params, tensor, side);
    return offset;
}

DEVICE GLOBAL u8 *element_at(const Box *box, int buffer, Coord offset) {
    return box->corner[buffer] + (u64)(u32)offset * element_bytes(buffer);
}

/* So many pixels further along W. */
DEVICE GLOBAL u8 *pixels_on(const Params *params, GLOBAL u8 *element, int tensor, Coord pixels) {
    return element +
           (u64)(u32)pixels * (u32)(step_along(params, tensor, AXIS_W) * element_bytes(tensor));
}

/* ---- Windows ---- */

/* The last strip of a row ends with the row, and so may begin with windows of the strip before.
 * A strip that the box lacks is a repeat of its first. So loads need no branch, and can all be in
 * flight at once. */
typedef struct {
    Coord at[SIDES]; /* of its first window, from the corner */
    Coord repeats;
    Coord index[STRIP];
    Bits bits[STRIP];
} Strip;

DEVICE void read_strip(const Params *params, const Box *box, Coord number, Strip *strip) {
    UNROLL
    for (int n = 0; n < SIDES - 1; n++)
        strip->at[side_in_memory(n)] =
            digit_along(side_in_memory(n), &number, params->strips[side_in_memory(n)]);
    const bool exists =
        number < box->count[SIDE_RASTERS] && strip->at[SIDE_CHANNELS] < box->count[SIDE_CHANNELS];
    const Coord wanted = strip->at[AXIS_W] * STRIP;
    strip->at[SIDE_RASTERS] = exists ? number : 0;
    strip->at[SIDE_CHANNELS] = exists ? strip->at[SIDE_CHANNELS] : 0;
    strip->at[AXIS_W] = lesser(wanted, params->windows[AXIS_W] - STRIP);
    strip->repeats = exists ? wanted - strip->at[AXIS_W] : STRIP;

    GLOBAL u8 *values = element_at(box, SOURCE, offset_of(params, SOURCE, strip->at));
    GLOBAL u8 *indices = element_at(box, INDICES, offset_of(params, INDICES, strip->at));
    UNROLL
    for (int i = 0; i < STRIP; i++) {
        strip->bits[i] = load_bits(pixels_on(params, values, SOURCE, i), 1);
        load_indices(&strip->index[i], pixels_on(params, indices, INDICES, i), 1);
    }
}

DEVICE void locate_window(const Box *box, const Strip *strip, int i, Coord window[AXES]) {
    UNROLL
    for (int a = 0; a < AXES; a++)
        window[a] = box->first_window[a] + strip->at[a] + (a == AXIS_W ? i : 0);
}

/* Each work-item has one, after the box's own. */
DEVICE Coord spare_cell(const Params *params) {
    return params->cells + local_id();
}

/* The cell that the strip's i-th window names, if both the window and the box hold it, else the
 * spare one. Unsigned, since an index may be wild; its
 * highest digit is then too large. */
DEVICE Coord cell_named(const Params *params, const Box *box, const Strip *strip, int i) {
    Coord window[AXES];
    locate_window(box, strip, i, window);
    bool is_mine = i >= strip->repeats;
    u32 cell = box->first_cell + strip->at[SIDE_RASTERS] * params->cell_step[SIDE_RASTERS] +
               strip->at[SIDE_CHANNELS];
    u32 index = strip->index[i];
    UNROLL
    for (int a = AXES - 1; a >= outermost_axis(); a--) {
        const Axis *axis = &params->pool.axis[a];
        const Divider radix = index_radix(axis, WINDOW_INDICES);
        const u32 rest = a == outermost_axis() ? 0 : divide(index, radix);
        const u32 digit = index - rest * radix.value;
        const Coord start = window_start(axis, window[a]);
        const u32 past_start = WINDOW_INDICES ? digit * axis->dilation.value : digit - start;
        const u32 at = past_start + start - box->first[a];
        is_mine &= is_below(at, box->count[a]);
        if (WINDOW_INDICES && !is_adaptive(axis))
            is_mine &= a > outermost_axis() || digit < (u32)radix.value;
        else
            is_mine &= is_below(past_start, window_end(axis, window[a]) - start);
        if (!WINDOW_INDICES && dilation_along(a) != 1)
            is_mine &= (u32)divide(past_start, axis->dilation) * axis->dilation.value == past_start;
        cell += at * cell_step_along(params, a);
        index = rest;
    }
    return is_mine ? (Coord)cell : spare_cell(params);
}

/* Whether a plane index names an element that its window does not hold. */
DEVICE bool is_stray(const Pool *pool, const Box *box, const Strip *strip, int i) {
    Coord window[AXES];
    Coord element[AXES];
    locate_window(box, strip, i, window);
    return find_element(pool, false, window, strip->index[i], element) &&
           !holds_element(pool, window, element);
}

#endif
