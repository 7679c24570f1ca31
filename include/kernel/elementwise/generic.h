/* The generic kernels: one work-item per result, with the window and all strides as arguments.
 * They are slow, simple and compiled once per pass and type, and stand under every tuned kernel. */
#ifndef NNP_KERNEL_GENERIC_H
#define NNP_KERNEL_GENERIC_H

#include "inflow.h"

DEVICE void pool_window(const Params *params, const Buffers *buffers, const Place *place) {
    const Pool *pool = &params->pool;
    const Range d = window_inputs(&pool->axis[AXIS_D], place->at[AXIS_D]);
    const Range h = window_inputs(&pool->axis[AXIS_H], place->at[AXIS_H]);
    const Range w = window_inputs(&pool->axis[AXIS_W], place->at[AXIS_W]);
    Coord element[AXES];
    set_coords(element, d.first, h.first, w.first);
    Score best = empty_score(index_of(pool, WINDOW_INDICES, place->at, element));
    LongSum sum = {best, 0};
    ROLLED
    for (element[AXIS_D] = d.first; element[AXIS_D] < d.end; element[AXIS_D] += d.step) {
        ROLLED
        for (element[AXIS_H] = h.first; element[AXIS_H] < h.end; element[AXIS_H] += h.step) {
            ROLLED
            for (element[AXIS_W] = w.first; element[AXIS_W] < w.end; element[AXIS_W] += w.step) {
                const Real value = load_value(address_of(params, buffers, SOURCE, place, element));
                const Score score =
                    input_score(pool, value, index_of(pool, WINDOW_INDICES, place->at, element));
                if (NNP_SELECTS)
                    best = join_scores(best, score);
                else
                    add_term(&sum, score);
            }
        }
    }
    const Score total = NNP_SELECTS ? best : sum.total;
    const Coord index = pooled_index(pool, total);
    if (!NNP_INDICES_ONLY)
        store_result(address_of(params, buffers, RESULT, place, place->at),
                     pooled_value(pool, place->at, total));
    if (WRITES_INDICES)
        store_indices(address_of(params, buffers, INDICES, place, place->at), &index, 1);
}

DEVICE void run_group(Params arguments, Buffers buffers, LOCAL u8 *local_memory) {
    if (NNP_IF_FLAGGED && !*(GLOBAL const u32 *)buffers.at[SCRATCH]) /* see funnel.h */
        return;
    Params params = specialise(arguments);
    const Coord work_items = (Coord)group_count() * group_size();
    for (Coord n = (Coord)group_id() * group_size() + local_id(); n < params.count;
         n += work_items) {
        const Place place = nth_place(&params, n, NNP_BACKWARD);
        take_samples(&params.pool, &buffers, place.item, place.channel);
        if (NNP_BACKWARD)
            store_result(address_of(&params, &buffers, RESULT, &place, place.at),
                         inflow_of(&params, &buffers, &place, place.at).value);
        else
            pool_window(&params, &buffers, &place);
    }
}

#endif
