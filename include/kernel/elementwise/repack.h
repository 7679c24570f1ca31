/* The repack: copies a tensor from any strides to any others, so that tuned kernels can work on a
 * dense copy in the workspace. An element is NNP_CONVERTED_BYTES raw bytes.
 *
 * A group reads a tile in the source's order and writes it in the result's, through local memory,
 * so that both are coalesced. */
#ifndef NNP_KERNEL_REPACK_H
#define NNP_KERNEL_REPACK_H

#include "kernel/core/memory.h"
#include "kernel/shared/repack_params.h"

typedef RepackParams Params;

#define ELEMENT_WORDS ((NNP_CONVERTED_BYTES + 3) / 4)

/* A tile as one side sees it: runs of elements. */
typedef struct {
    GLOBAL u8 *start;
    Coord padding; /* as in a Score */
    Divider run;
    Coord length; /* these two: what the tensor has of it */
    Coord runs;
    Coord step;
    Coord run_step;
    Coord local_step;
    Coord local_run_step;
} Side;

/* An odd pitch in local memory keeps a column on different banks. */
DEVICE Side side_of(const Params *params, GLOBAL u8 *start, const Coord stride[REPACK_AXES],
                    const Coord count[TILE_AXES], bool transposed) {
    const Coord pitch = params->tile[0].value | 1;
    const Side plain = {start, 0,    params->tile[0], count[0], count[1], stride[0], stride[1],
                        1,     pitch};
    const Side other = {start,     0,         params->tile[1], count[1], count[0],
                        stride[1], stride[0], pitch,           1};
    return transposed ? other : plain;
}

/* A work-item's i-th element. Gives false if the tensor lacks it. */
DEVICE bool locate(const Side *side, int i, GLOBAL u8 **far, int *near) {
    Coord run = local_id() + i * group_size();
    const Coord element = take_digit(&run, side->run);
    /* Unsigned, since that of an element that is lacking may wrap. */
    const UnsignedCoord offset =
        (UnsignedCoord)run * side->run_step + (UnsignedCoord)element * side->step;
    *far = side->start + (u64)offset * NNP_CONVERTED_BYTES;
    *near = (int)(run * side->local_run_step + element * side->local_step) * ELEMENT_WORDS;
    return element < side->length && run < side->runs;
}

DEVICE void copy_in(Side side, LOCAL u32 *tile) {
    u32 word[REPACK_DEPTH][4];
    GLOBAL u8 *far;
    int near;
    UNROLL
    for (Turn i = 0; i < REPACK_DEPTH; i++) { /* no branch, so that all are in flight together */
        const bool exists = locate(&side, i, &far, &near);
        load_words(word[i], exists ? far : side.start, NNP_CONVERTED_BYTES);
    }
    UNROLL
    for (Turn i = 0; i < REPACK_DEPTH; i++) {
        if (locate(&side, i, &far, &near)) {
            tile[near] = word[i][0];
            tile[near + ELEMENT_WORDS - 1] = word[i][ELEMENT_WORDS - 1];
        }
    }
}

DEVICE void copy_out(Side side, LOCAL const u32 *tile) {
    UNROLL
    for (int i = 0; i < REPACK_DEPTH; i++) {
        GLOBAL u8 *far;
        int near;
        if (locate(&side, i, &far, &near)) {
            u32 word[4];
            word[0] = tile[near];
            word[1] = tile[near + ELEMENT_WORDS - 1];
            store_words(far, word, NNP_CONVERTED_BYTES);
        }
    }
}

DEVICE void run_group(Params params, Buffers buffers, LOCAL u8 *local_memory) {
    Coord item = group_id();
    Coord count[TILE_AXES];
    i64 from = 0;
    i64 to = 0;
    UNROLL
    for (int a = 0; a < REPACK_AXES; a++) {
        Coord first = take_digit(&item, params.tiles[a]);
        if (a < TILE_AXES) {
            first *= params.tile[a].value;
            count[a] = lesser(params.size[a] - first, params.tile[a].value);
        }
        from += first * params.source_stride[a];
        to += first * params.result_stride[a];
    }
    GLOBAL u8 *source =
        buffers.at[SOURCE] + (from + item * buffers.batch_stride[SOURCE]) * NNP_CONVERTED_BYTES;
    GLOBAL u8 *result =
        buffers.at[RESULT] + (to + item * buffers.batch_stride[RESULT]) * NNP_CONVERTED_BYTES;
    LOCAL u32 *tile = (LOCAL u32 *)local_memory;
    copy_in(side_of(&params, held_address(source), params.source_stride, count, false), tile);
    local_barrier();
    copy_out(side_of(&params, result, params.result_stride, count, params.transposes), tile);
}

#endif
