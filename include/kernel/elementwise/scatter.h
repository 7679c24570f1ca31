/* The scatter: max backward and unpool for large windows, where few elements get anything.
 *
 * Once the result is cleared, a work-item per window visits the element that its index names. Of
 * the windows that name one element only the last writes, and it writes what they all send, so the
 * result needs no atomics and is the same on every run.
 *
 * With NNP_CLEARS, a group clears a span of the result itself and scatters into it while it is
 * still in the cache, so memory is written once. Otherwise the fill has gone before. */
#ifndef NNP_KERNEL_SCATTER_H
#define NNP_KERNEL_SCATTER_H

#include "inflow.h"

typedef struct {
    i64 offset; /* in the result; negative if the window writes nothing */
    Real value;
} Delivery;

/* What the n-th window writes to the result's offsets from `first` and below `end`. */
DEVICE Delivery delivery_of(Params params, const Buffers *buffers, Coord n, i64 first, i64 end) {
    Delivery delivery = {-1, 0};
    const Place place = nth_place(&params, n, false);
    const Coord index = index_at(&params, buffers, &place, place.at);
    take_samples(&params.pool, buffers, place.item, place.channel);
    Coord element[AXES];
    if (!find_element(&params.pool, WINDOW_INDICES, place.at, index, element))
        return delivery;
    if (!holds_element(&params.pool, place.at, element)) {
        if (FINDS_STRAYS)
            raise_flag((GLOBAL u32 *)buffers->at[SCRATCH]);
        return delivery;
    }
    const i64 offset = offset_in(&params, buffers, RESULT, &place, element);
    if (NNP_CLEARS && (offset < first || offset >= end))
        return delivery;
    const Inflow inflow = inflow_of(&params, buffers, &place, element);
    const bool is_last = inflow.last_window[AXIS_D] == place.at[AXIS_D] &&
                         inflow.last_window[AXIS_H] == place.at[AXIS_H] &&
                         inflow.last_window[AXIS_W] == place.at[AXIS_W];
    delivery.offset = is_last ? offset : -1;
    delivery.value = inflow.value;
    return delivery;
}

DEVICE void deliver(const Buffers *buffers, Delivery delivery) {
    if (delivery.offset >= 0)
        store_result(buffers->at[RESULT] + delivery.offset * NNP_VALUE_BYTES, delivery.value);
}

#if NNP_CLEARS

/* The windows that may hold the n-th element, numbered as nth_place() does: whole slices of them
 * along the outermost axis. */
DEVICE Range windows_near(Params params, const Buffers *buffers, Coord n) {
    const int outer = outermost_axis();
    const Place place = nth_place(&params, n, true);
    take_samples(&params.pool, buffers, place.item, place.channel);
    const Range slices = windows_around(&params.pool.axis[outer], place.at[outer]);
    const Coord raster =
        params.channels_last ? place.item : place.item * params.channels.value + place.channel;
    const Coord slices_before = raster * params.pool.axis[outer].output.value;
    Coord per_slice = params.channels_last ? params.channels.value : 1;
    UNROLL
    for (int a = 0; a < AXES; a++)
        per_slice *= a > outer ? params.pool.axis[a].output.value : 1;
    const Range windows = {(slices_before + slices.first) * per_slice,
                           (slices_before + slices.end) * per_slice, 1};
    return windows;
}

DEVICE void run_group(Params arguments, Buffers buffers, LOCAL u8 *local_memory) {
    const Params params = specialise(arguments);
    const Coord first = group_id() * params.span;
    const Coord end = lesser(first + params.span, params.count);
    const Coord windows_end = windows_near(params, &buffers, end - 1).end;
    Coord n = windows_near(params, &buffers, first).first + local_id();

    /* The wait for a first window comes before the clearing, which then has less time to age. */
    Delivery delivery = {-1, 0};
    if (n < windows_end)
        delivery = delivery_of(params, &buffers, n, first, end);
    GLOBAL u8 *start = buffers.at[RESULT] + (i64)first * NNP_VALUE_BYTES;
    const Coord bytes = (end - first) * NNP_VALUE_BYTES;
    for (Coord vector = local_id(); vector * 16 < bytes + 15; vector += group_size())
        clear_vector(start, bytes, vector);
    memory_barrier();

    deliver(&buffers, delivery);
    ROLLED
    for (n += group_size(); n < windows_end; n += group_size())
        deliver(&buffers, delivery_of(params, &buffers, n, first, end));
}

#else

DEVICE void run_group(Params arguments, Buffers buffers, LOCAL u8 *local_memory) {
    const Params params = specialise(arguments);
    /* From the end, where what the fill wrote is still in the cache. */
    const Coord n = params.count - 1 - ((Coord)group_id() * group_size() + local_id());
    if (n >= 0)
        deliver(&buffers, delivery_of(params, &buffers, n, 0, 0));
}

#endif
#endif
