/* The unpool that trusts no window: plane indices may point anywhere.
 *
 * A group clears a plane and then writes its values in order, a group's worth at a time; within
 * that many, a value gives way to a later one with the same index. This is the generic unpool.
 *
 * With NNP_IF_FLAGGED it is the last of three steps. The fill clears a flag in scratch memory; a
 * tuned unpool raises it if it meets a "stray", an index outside its own window; and this kernel
 * starts over if it is raised, and otherwise returns at once. */
#ifndef NNP_KERNEL_UNPOOL_H
#define NNP_KERNEL_UNPOOL_H

#include "strided.h"

/* Unravels a plane's n-th input element or window; false past the last. */
DEVICE bool nth_in_plane(const Pool *pool, Coord n, bool among_inputs, Coord at[AXES]) {
    take_place(pool, &n, among_inputs, at);
    return n == 0;
}

DEVICE void clear_plane(const Params *params, const Buffers *buffers, const Place *plane) {
    Coord element[AXES];
    for (Coord n = local_id(); nth_in_plane(&params->pool, n, true, element); n += group_size())
        store_result(address_of(params, buffers, RESULT, plane, element), 0);
}

DEVICE bool is_named_later(LOCAL const Coord *named, Coord index) {
    bool later = false;
    for (int other = local_id() + 1; other < group_size(); other++)
        later |= named[other] == index;
    return later;
}

DEVICE void unpool_plane(const Params *params, const Buffers *buffers, const Place *plane,
                         LOCAL Coord *named) {
    const Pool *pool = &params->pool;
    const Coord windows = pool->axis[AXIS_D].output.value * pool->axis[AXIS_H].output.value *
                          pool->axis[AXIS_W].output.value;
    clear_plane(params, buffers, plane);
    for (Coord first = 0; first < windows; first += group_size()) {
        Coord window[AXES];
        Coord element[AXES];
        const bool live = nth_in_plane(pool, first + local_id(), false, window);
        const Coord index = live ? index_at(params, buffers, plane, window) : -1;
        named[local_id()] = index;
        memory_barrier();
        if (find_element(pool, false, window, index, element) && !is_named_later(named, index))
            store_result(address_of(params, buffers, RESULT, plane, element),
                         load_value(address_of(params, buffers, SOURCE, plane, window)));
        local_barrier();
    }
}

DEVICE void run_group(Params arguments, Buffers buffers, LOCAL u8 *local_memory) {
    const Params params = specialise(arguments);
    const bool needed = !NNP_IF_FLAGGED || *(GLOBAL const u32 *)buffers.at[SCRATCH] != 0;
    const Coord planes = needed ? params.count : 0;
    for (Coord n = group_id(); n < planes; n += group_count()) {
        Place plane = {n}; /* rusticl 22.3 crashes if the zeros are written out */
        plane.channel = take_digit(&plane.item, params.channels);
        unpool_plane(&params, &buffers, &plane, (LOCAL Coord *)local_memory);
    }
}

#endif
