/* The fill: zeroes runs of bytes, a few aligned vectors to a work-item. */
#ifndef NNP_KERNEL_FILL_H
#define NNP_KERNEL_FILL_H

#include "kernel/core/memory.h"

typedef FillParams Params;

/* As clear_vector(), for rows so short that most waves meet a ragged end. Its pieces grow, and then
 * shrink. */
DEVICE void clear_vector_in_pieces(GLOBAL u8 *start, Coord bytes, Coord n) {
    enum { PIECE_SIZES = 4 };
    u32 zeros[4];
    clear_words(zeros, 4);
    const Coord first = n * 16 - (Coord)((size_t)start % 16);
    const Coord end = lesser(bytes - first, 16);
    Coord at = greater(-first, 0);
    UNROLL
    for (int size = 0; size < PIECE_SIZES; size++) {
        const int piece = 1 << size;
        if (piece >= NNP_VALUE_BYTES && (at & piece) != 0 && at + piece <= end) {
            store_words(start + (first + at), zeros, piece);
            at += piece;
        }
    }
    UNROLL
    for (int size = PIECE_SIZES; size >= 0; size--) {
        const int piece = 1 << size;
        if (piece >= NNP_VALUE_BYTES && at + piece <= end) {
            store_words(start + (first + at), zeros, piece);
            at += piece;
        }
    }
}

DEVICE void clear_nth_vector(const Params *params, const Buffers *buffers, Coord n) {
    const Coord vector = take_digit(&n, params->vectors_per_run);
    const Coord run = take_digit(&n, params->runs);
    i64 outer = 0;
    UNROLL
    for (int a = 0; a < (NNP_PITCHED ? FILL_OUTER_AXES : 0); a++)
        outer += (i64)take_digit(&n, params->outer_size[a]) * params->outer_stride[a];
    GLOBAL u8 *start = buffers->at[RESULT] + n * buffers->batch_stride[RESULT] * NNP_VALUE_BYTES +
                       (i64)run * params->run_stride + outer;
    if (NNP_PITCHED)
        clear_vector_in_pieces(start, params->run_bytes, vector);
    else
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
