/* The gather: each window takes the element that its index names, or 0. This is the double backward
 * of a max and the backward of an unpool.
 *
 * The second load waits for the first, so a work-item keeps several windows in flight. */
#ifndef NNP_KERNEL_GATHER_H
#define NNP_KERNEL_GATHER_H

#include "strided.h"

DEVICE void gather_windows(const Params *params, const Buffers *buffers, Coord first) {
    Place place[GATHER_DEPTH];
    Coord index[GATHER_DEPTH];
    UNROLL
    for (Turn i = 0; i < GATHER_DEPTH; i++) {
        place[i] = nth_place(params, lesser(first + i * group_size(), params->count - 1), false);
        index[i] = index_at(params, buffers, &place[i], place[i].at);
    }
    Bits bits[GATHER_DEPTH];
    UNROLL
    for (Turn i = 0; i < GATHER_DEPTH; i++) {
        Coord element[AXES];
        Pool pool = params->pool;
        take_samples(&pool, buffers, place[i].item, place[i].channel);
        bits[i] = zero_bits();
        if (find_element(&pool, WINDOW_INDICES, place[i].at, index[i], element))
            bits[i] = load_bits(address_of(params, buffers, SOURCE, &place[i], element), 1);
    }
    UNROLL
    for (Turn i = 0; i < GATHER_DEPTH; i++) {
        if (first + i * group_size() < params->count)
            store_result(address_of(params, buffers, RESULT, &place[i], place[i].at),
                         value_in(bits[i], 0));
    }
}

DEVICE void run_group(Params arguments, Buffers buffers, LOCAL u8 *local_memory) {
    const Params params = specialise(arguments);
    const Coord per_group = GATHER_DEPTH * group_size();
    ROLLED
    for (Coord first = group_id() * per_group + local_id(); first < params.count;
         first += group_count() * per_group)
        gather_windows(&params, &buffers, first);
}

#endif
