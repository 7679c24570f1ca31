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

/* The place of the n-th input element or window, counted in the order of memory. */
DEVICE Place nth_place(const Params *params, Coord n, bool among_inputs) {
    Place place;
    if (params->channels_last)
        place.channel = take_digit(&n, params->channels);
    UNROLL
    for (int a = AXES - 1; a >= 0; a--) {
        const Axis *axis = &params->pool.axis[a];
        place.at[a] = take_digit(&n, among_inputs ? axis->input : axis->output);
    }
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
