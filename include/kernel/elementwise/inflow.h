/* What the windows that hold an element send back to it, for kernels with a work-item per
 * element: the generic backward pass, and the scatter. */
#ifndef NNP_KERNEL_INFLOW_H
#define NNP_KERNEL_INFLOW_H

#include "strided.h"

typedef struct {
    Real value;
    Coord last_window[AXES]; /* that sent something */
} Inflow;

DEVICE Real x_at(const Buffers *buffers, const Place *place, const Coord element[AXES]) {
    i64 offset = place->item * buffers->side.batch + place->channel * buffers->side.channel;
    UNROLL
    for (int a = 0; a < AXES; a++)
        offset += element[a] * buffers->side.spatial[a];
    return load_value(buffers->at[SIDE] + offset * NNP_VALUE_BYTES);
}

/* A max sends everything to the element that its index names, other operators a share to each.
 * Gradients add up; in an unpool the last value replaces the others. */
DEVICE Inflow inflow_of(const Params *params, const Buffers *buffers, const Place *place,
                        const Coord element[AXES]) {
    const Pool *pool = &params->pool;
    const Real x = READS_X ? x_at(buffers, place, element) : 0;
    const Range d = windows_holding(&pool->axis[AXIS_D], element[AXIS_D]);
    const Range h = windows_holding(&pool->axis[AXIS_H], element[AXIS_H]);
    const Range w = windows_holding(&pool->axis[AXIS_W], element[AXIS_W]);
    Inflow inflow = {0, {-1, -1, -1}};
    LongSum sum = {empty_score(0), 0};
    Coord window[AXES];
    ROLLED
    for (window[AXIS_D] = d.first; window[AXIS_D] < d.end; window[AXIS_D] += d.step) {
        ROLLED
        for (window[AXIS_H] = h.first; window[AXIS_H] < h.end; window[AXIS_H] += h.step) {
            ROLLED
            for (window[AXIS_W] = w.first; window[AXIS_W] < w.end; window[AXIS_W] += w.step) {
                const Coord index = READS_INDICES ? index_at(params, buffers, place, window) : 0;
                if (NNP_SELECTS && index != index_of(pool, WINDOW_INDICES, window, element))
                    continue;
                inflow.value = load_value(address_of(params, buffers, SOURCE, place, window));
                add_term(&sum, gradient_score(pool, inflow.value, divisor_of(pool, window), index));
                UNROLL
                for (int a = 0; a < AXES; a++)
                    inflow.last_window[a] = window[a];
            }
        }
    }
    if (!NNP_UNPOOL)
        inflow.value = gradient_of(pool, sum.total, x);
    return inflow;
}

#endif
