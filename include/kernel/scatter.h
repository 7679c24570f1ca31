/* The scatter: max backward and unpool for large windows, where few elements get anything.
 *
 * The fill has cleared the result. A work-item per window then visits the element that its index
 * names. Of the windows that name one element only the last writes, and it writes what they all
 * send, so the result needs no atomics and is the same on every run. */
#ifndef NNP_KERNEL_SCATTER_H
#define NNP_KERNEL_SCATTER_H

#include "strided.h"

DEVICE void run_scatter(Params arguments, Buffers buffers) {
    const Params params = specialise(arguments);
    /* From the end, where what the fill wrote is still in the cache. */
    const Coord n = params.count - 1 - ((Coord)group_id() * group_size() + local_id());
    if (n < 0)
        return;
    const Place place = nth_place(&params, n, false);
    const Coord index = index_at(&params, &buffers, &place, place.at);
    Coord element[AXES];
    if (!find_element(&params.pool, WINDOW_INDICES, place.at, index, element))
        return;
    if (!holds_element(&params.pool, place.at, element)) {
        if (FINDS_STRAYS)
            raise_flag((GLOBAL u32 *)buffers.at[SCRATCH]);
        return;
    }
    const Inflow inflow = inflow_of(&params, &buffers, &place, element);
    if (inflow.last_window[AXIS_D] == place.at[AXIS_D] &&
        inflow.last_window[AXIS_H] == place.at[AXIS_H] &&
        inflow.last_window[AXIS_W] == place.at[AXIS_W])
        store_result(address_of(&params, &buffers, RESULT, &place, element), inflow.value);
}

#endif
