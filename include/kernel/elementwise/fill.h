/* The fill: zeroes runs of bytes, a few aligned vectors to a work-item. */
#ifndef NNP_KERNEL_FILL_H
#define NNP_KERNEL_FILL_H

#include "kernel/core/memory.h"

typedef FillParams Params;

DEVICE void clear_nth_vector(const Params *params, const Buffers *buffers, Coord n) {
    const Coord vector = take_digit(&n, params->vectors_per_run);
    const Coord run = take_digit(&n, params->runs);
    GLOBAL u8 *start = buffers->at[RESULT] + n * buffers->batch_stride[RESULT] * NNP_VALUE_BYTES +
                       (i64)run * params->run_stride;
    clear_vector(start, params->run_bytes, vector);
}

DEVICE void run_group(Params params, Buffers buffers, LOCAL u8 *local_memory) {
    const Coord first = (Coord)group_id() * group_size() * FILL_DEPTH + local_id();
    UNROLL
    for (int i = 0; i < FILL_DEPTH; i++) {
        if (first + i * group_size() < params.count)
            clear_nth_vector(&params, &buffers, first + i * group_size());
    }
}

#endif
