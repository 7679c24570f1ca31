/* Finding an element in tensors of any strides, for kernels with a work-item per element. */
#ifndef NNP_KERNEL_STRIDED_H
#define NNP_KERNEL_STRIDED_H

#include "indices.h"
#include "operators.h"
#include "specialise.h"

typedef StridedParams Params;

DEVICE Params specialise(Params params) {
#ifdef NNP_FIXED_PARAMS
    const Params fixed = {NNP_FIXED_PARAMS};
    params = fixed;
#endif
    specialise_pool(&params.pool);
    return params;
}

/* One channel of one batch item, and a place in it. */
typedef struct {
    Coord item;
    Coord channel;
    Coord at[AXES];
} Place;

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
DEVICE GLOBAL u8 *address_of(const Params *params, const Buffers *buffers, int tensor,
                             const Place *place, const Coord at[AXES]) {
    Coord within_item = place->channel * params->channel_stride[tensor];
    UNROLL
    for (int a = 0; a < AXES; a++)
        within_item += at[a] * params->stride[tensor][a];
    const i64 offset = place->item * buffers->batch_stride[tensor] + within_item;
    return buffers->at[tensor] + offset * (tensor == INDICES ? INDEX_BYTES : NNP_VALUE_BYTES);
}

DEVICE Coord index_at(const Params *params, const Buffers *buffers, const Place *place,
                      const Coord window[AXES]) {
    Coord index;
    load_indices(&index, address_of(params, buffers, INDICES, place, window), 1);
    return index;
}

/* What the windows that hold an element send back to it. */
typedef struct {
    Real value;
    Coord last_window[AXES]; /* that sent something */
} Inflow;

/* An average sends a share to all its elements, a max everything to the one that its index names.
 * Gradients add up; in an unpool the last value replaces the others. */
DEVICE Inflow inflow_of(const Params *params, const Buffers *buffers, const Place *place,
                        const Coord element[AXES]) {
    const Pool *pool = &params->pool;
    const Range d = windows_holding(&pool->axis[AXIS_D], element[AXIS_D]);
    const Range h = windows_holding(&pool->axis[AXIS_H], element[AXIS_H]);
    const Range w = windows_holding(&pool->axis[AXIS_W], element[AXIS_W]);
    Inflow inflow = {0, {-1, -1, -1}};
    LongSum sum = {0, 0};
    Coord window[AXES];
    ROLLED
    for (window[AXIS_D] = d.first; window[AXIS_D] < d.end; window[AXIS_D] += d.step) {
        ROLLED
        for (window[AXIS_H] = h.first; window[AXIS_H] < h.end; window[AXIS_H] += h.step) {
            ROLLED
            for (window[AXIS_W] = w.first; window[AXIS_W] < w.end; window[AXIS_W] += w.step) {
                if (NNP_MAX && index_at(params, buffers, place, window) !=
                                   index_of(pool, WINDOW_INDICES, window, element))
                    continue;
                const Real value = load_value(address_of(params, buffers, SOURCE, place, window));
                add_term(&sum, NNP_MAX ? value : quotient(value, divisor_of(pool, window)));
                inflow.value = NNP_UNPOOL ? value : sum.total;
                UNROLL
                for (int a = 0; a < AXES; a++)
                    inflow.last_window[a] = window[a];
            }
        }
    }
    return inflow;
}

#endif
