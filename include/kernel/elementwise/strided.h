/* Finding an element in tensors of any strides, for kernels with a work-item per element. */
#ifndef NNP_KERNEL_STRIDED_H
#define NNP_KERNEL_STRIDED_H

#include "kernel/core/operators.h"
#include "kernel/core/specialise.h"
#include "kernel/shared/indices.h"

typedef StridedParams Params;

DEVICE Params specialise(Params arguments) {
    Params params = KNOWN_PARAMS(arguments);
    specialise_pool(&params.pool);
    return params;
}

/* Takes a place in a plane off the number of an input element or a window. */
DEVICE void take_place(const Pool *pool, Coord *n, bool among_inputs, Coord at[AXES]) {
    const Axis *axis = pool->axis;
    at[AXIS_W] = take_digit(n, among_inputs ? axis[AXIS_W].input : axis[AXIS_W].output);
    at[AXIS_H] = take_digit(n, among_inputs ? axis[AXIS_H].input : axis[AXIS_H].output);
    at[AXIS_D] = take_digit(n, among_inputs ? axis[AXIS_D].input : axis[AXIS_D].output);
}

/* The place of the n-th input element or window, counted in the order of memory. */
DEVICE Place nth_place(const Params *params, Coord n, bool among_inputs) {
    Place place;
    if (params->channels_last)
        place.channel = take_digit(&n, params->channels);
    take_place(&params->pool, &n, among_inputs, place.at);
    if (!params->channels_last)
        place.channel = take_digit(&n, params->channels);
    place.item = n;
    return place;
}

/* Where `at` is in a tensor, in the place's batch item and channel. */
DEVICE i64 offset_in(const Params *params, const Buffers *buffers, int tensor, const Place *place,
                     const Coord at[AXES]) {
    Coord within_item = place->channel * params->channel_stride[tensor];
    UNROLL
    for (int a = 0; a < AXES; a++)
        within_item += at[a] * params->stride[tensor * AXES + a];
    return place->item * buffers->batch_stride[tensor] + within_item;
}

DEVICE GLOBAL u8 *address_of(const Params *params, const Buffers *buffers, int tensor,
                             const Place *place, const Coord at[AXES]) {
    return buffers->at[tensor] +
           offset_in(params, buffers, tensor, place, at) * element_bytes(tensor);
}

DEVICE Coord index_at(const Params *params, const Buffers *buffers, const Place *place,
                      const Coord window[AXES]) {
    Coord index;
    load_indices(&index, address_of(params, buffers, INDICES, place, window), 1);
    return index;
}

#endif
