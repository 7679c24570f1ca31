/* The fill: zeroes runs of bytes with aligned 16-byte stores, and their ragged ends byte by byte.
 */
#ifndef NNP_KERNEL_FILL_H
#define NNP_KERNEL_FILL_H

#include "memory.h"

typedef FillParams Params;

DEVICE void clear_vector(const Params *params, const Buffers *buffers, Coord n) {
    const Coord vector = take_digit(&n, params->vectors_per_run);
    const Coord run = take_digit(&n, params->runs);
    GLOBAL u8 *start = buffers->at[RESULT] + n * buffers->batch_stride[RESULT] * NNP_VALUE_BYTES +
                       (i64)run * params->run_stride;
    const Coord first = vector * 16 - (Coord)((size_t)start % 16);
    if (first >= 0 && first + 16 <= params->run_bytes) {
        *(GLOBAL uint4 *)(start + first) = four_words(0, 0, 0, 0);
    } else {
        ROLLED
        for (Coord byte = greater(first, 0); byte < lesser(first + 16, params->run_bytes); byte++)
            start[byte] = 0;
    }
}

DEVICE void run_fill(Params params, Buffers buffers) {
    const Coord first = (Coord)group_id() * group_size() * FILL_DEPTH + local_id();
    UNROLL
    for (int i = 0; i < FILL_DEPTH; i++) {
        if (first + i * group_size() < params.count)
            clear_vector(&params, &buffers, first + i * group_size());
    }
}

#endif
