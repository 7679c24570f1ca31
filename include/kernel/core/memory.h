/* A kernel's buffers, and loading and storing their raw words, samples and indices.
 *
 * Up to 16 aligned bytes move in one instruction. Sizes are constants wherever these functions
 * are called, so one branch of each remains. */
#ifndef NNP_KERNEL_MEMORY_H
#define NNP_KERNEL_MEMORY_H

#include "kernel/shared/params.h"

/* Kernels fill arrays with these, and not with braces: Mesa keeps an array that has an initialiser
 * in scratch memory. */

DEVICE void clear_words(u32 *word, int count) {
    UNROLL
    for (int i = 0; i < count; i++)
        word[i] = 0;
}

DEVICE void clear_coords(Coord *coord, int count) {
    UNROLL
    for (int i = 0; i < count; i++)
        coord[i] = 0;
}

DEVICE void set_coords(Coord at[AXES], Coord d, Coord h, Coord w) {
    at[AXIS_D] = d;
    at[AXIS_H] = h;
    at[AXIS_W] = w;
}

typedef struct {
    GLOBAL u8 *at[BUFFERS]; /* each tensor's first element */
    i64 batch_stride[TENSORS];
    Strides side;
} Buffers;

DEVICE Buffers bind_buffers(GLOBAL const u8 *source, GLOBAL u8 *indices, GLOBAL u8 *result,
                            GLOBAL const u8 *side, GLOBAL u8 *scratch, Views views) {
    await_inputs(source, indices, result, side, scratch);
    Buffers buffers;
    buffers.at[SOURCE] = (GLOBAL u8 *)source + views.byte_offset[SOURCE];
    buffers.at[INDICES] = indices + views.byte_offset[INDICES];
    buffers.at[RESULT] = result + views.byte_offset[RESULT];
    buffers.at[SIDE] = (GLOBAL u8 *)side + views.byte_offset[SIDE];
    buffers.at[SCRATCH] = scratch + views.byte_offset[SCRATCH];
    UNROLL
    for (int tensor = 0; tensor < TENSORS; tensor++)
        buffers.batch_stride[tensor] = views.batch_stride[tensor];
    buffers.side = views.side;
    return buffers;
}

DEVICE void load_words(u32 *word, GLOBAL const u8 *from, int bytes) {
    if (bytes == 16) {
        const uint4 four = *(GLOBAL const uint4 *)from;
        word[0] = four.x;
        word[1] = four.y;
        word[2] = four.z;
        word[3] = four.w;
    } else if (bytes == 8) {
        const uint2 two = *(GLOBAL const uint2 *)from;
        word[0] = two.x;
        word[1] = two.y;
    } else if (bytes == 4) {
        word[0] = *(GLOBAL const u32 *)from;
    } else {
        word[0] = bytes == 2 ? *(GLOBAL const u16 *)from : *from;
    }
}

DEVICE void load_local_vector(u32 word[4], LOCAL const u8 *from) {
    const uint4 four = *(LOCAL const uint4 *)from;
    word[0] = four.x;
    word[1] = four.y;
    word[2] = four.z;
    word[3] = four.w;
}

DEVICE void store_words(GLOBAL u8 *to, const u32 *word, int bytes) {
    if (bytes == 16)
        *(GLOBAL uint4 *)to = four_words(word[0], word[1], word[2], word[3]);
    else if (bytes == 8)
        *(GLOBAL uint2 *)to = two_words(word[0], word[1]);
    else if (bytes == 4)
        *(GLOBAL u32 *)to = word[0];
    else if (bytes == 2)
        *(GLOBAL u16 *)to = (u16)word[0];
    else
        *to = (u8)word[0];
}

/* Zeroes what a run of bytes has of the n-th aligned vector that it touches. */
DEVICE void clear_vector(GLOBAL u8 *start, Coord bytes, Coord n) {
    const Coord first = n * 16 - (Coord)((size_t)start % 16);
    if (first >= 0 && first + 16 <= bytes) {
        *(GLOBAL uint4 *)(start + first) = four_words(0, 0, 0, 0);
    } else {
        ROLLED
        for (Coord byte = greater(first, 0); byte < lesser(first + 16, bytes); byte++)
            start[byte] = 0;
    }
}

/* Places fractional windows for one plane. */
DEVICE void take_samples(Pool *pool, const Buffers *buffers, Coord item, Coord channel) {
    const i64 first = item * buffers->side.batch + channel * buffers->side.channel;
    UNROLL
    for (int a = 0; a < AXES; a++) {
        if (!is_fractional(&pool->axis[a]))
            continue;
        GLOBAL const u8 *from =
            buffers->at[SIDE] + (first + buffers->side.spatial[a]) * (i64)sizeof(Float);
        pool->axis[a].sample = number_of_bits(sizeof(Float) == 8 ? *(GLOBAL const u64 *)from
                                                                 : *(GLOBAL const u32 *)from);
    }
}

/* ---- Indices: NNP_INDEX_BYTES each in memory, Coords in registers ---- */

#define WINDOW_INDICES (NNP_INDEX_BYTES == 1 || NNP_INDEX_BYTES == 2)
#define INDEX_BYTES (NNP_INDEX_BYTES > 0 ? NNP_INDEX_BYTES : 4)

DEVICE int element_bytes(int tensor) {
    return tensor == INDICES ? INDEX_BYTES : NNP_VALUE_BYTES;
}

/* Indices per instruction, at most. */
#define INDEX_VECTOR (16 / INDEX_BYTES)

DEVICE Coord short_index(u32 low, u32 high) {
    return high == 0 ? (i32)low : -1;
}

/* An index that does not fit a Coord comes out negative, so that it names no element. */
DEVICE Coord index_in(const u32 *word, int component) {
    if (INDEX_BYTES == 8 && NNP_LONG_COORDS)
        return (Coord)((u64)word[2 * component + 1] << 32 | word[2 * component]);
    if (INDEX_BYTES == 8)
        return short_index(word[2 * component], word[2 * component + 1]);
    if (INDEX_BYTES == 4) /* rusticl 22.3 loses the sign of an int that is widened by a cast */
        return (Coord)((i64)((u64)word[component] << 32) >> 32);
    const int bit = component * 8 * INDEX_BYTES;
    return (Coord)((word[bit / 32] >> (bit % 32)) & (INDEX_BYTES == 2 ? 0xffffu : 0xffu));
}

DEVICE void load_indices(Coord *index, GLOBAL const u8 *from, int count) {
    const int at_once = count < INDEX_VECTOR ? count : INDEX_VECTOR;
    UNROLL
    for (int first = 0; first < count; first += at_once) {
        u32 word[4];
        load_words(word, from + first * INDEX_BYTES, at_once * INDEX_BYTES);
        UNROLL
        for (int component = 0; component < at_once; component++)
            index[first + component] = index_in(word, component);
    }
}

DEVICE void store_indices(GLOBAL u8 *to, const Coord *index, int count) {
    const int at_once = count < INDEX_VECTOR ? count : INDEX_VECTOR;
    UNROLL
    for (int first = 0; first < count; first += at_once) {
        u32 word[4];
        clear_words(word, 4);
        UNROLL
        for (int component = 0; component < at_once; component++) {
            const int bit = component * 8 * INDEX_BYTES;
            word[bit / 32] |= (u32)index[first + component] << (bit % 32);
            if (INDEX_BYTES == 8 && NNP_LONG_COORDS)
                word[2 * component + 1] = (u32)((u64)index[first + component] >> 32);
        }
        store_words(to + first * INDEX_BYTES, word, at_once * INDEX_BYTES);
    }
}

#endif
