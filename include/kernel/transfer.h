/* Copying a group's region of a tensor between global and local memory, in aligned vectors.
 *
 * The region is one run of global memory or, unless NNP_ONE_RUN, one per depth or row. In local
 * memory each run keeps its misalignment, so a vector is aligned on both sides whatever the widths
 * and offsets are. Indices become Coords on the way in, and their own type on the way out. */
#ifndef NNP_KERNEL_TRANSFER_H
#define NNP_KERNEL_TRANSFER_H
#if NNP_STAGED

#include "task.h"

/* Vectors that a work-item has in flight, where they must pass through registers. */
enum {
    TRANSFER_DEPTH = 4
};

/* All counts are in elements. */
typedef struct {
    GLOBAL u8 *global_first; /* the region's first element */
    LOCAL u8 *local_first;
    Coord misalignment;
    Coord readable_before; /* how far the tensor goes on around that element */
    Coord readable_after;
    Coord run_length;
    Coord pieces;
    /* With several runs: */
    Coord rows;
    Divider pieces_per_run;
    Divider runs_per_depth;
    Coord global_step[2]; /* per depth and per row */
    Coord local_step[2];
} Transfer;

/* An aligned vector, of which the lanes [begin, end) belong to the region. */
typedef struct {
    Coord global_offset;
    Coord local_offset;
    Coord begin;
    Coord end;
} Piece;

DEVICE int piece_lanes(int tensor) {
    return tensor != INDICES ? 16 / NNP_VALUE_BYTES : INDEX_BYTES == 8 ? 2 : 4;
}

DEVICE int local_bytes(int tensor) {
    return tensor == INDICES ? (int)sizeof(Coord) : NNP_VALUE_BYTES;
}

DEVICE Piece piece_at(const Transfer *transfer, int tensor, Coord n) {
    Piece piece = {0, 0, 0, 0};
    bool exists = is_below(n, transfer->pieces);
    if (!NNP_ONE_RUN) {
        Coord depth = n;
        n = take_digit(&depth, transfer->pieces_per_run);
        const Coord row = take_digit(&depth, transfer->runs_per_depth);
        piece.global_offset = depth * transfer->global_step[0] + row * transfer->global_step[1];
        piece.local_offset = depth * transfer->local_step[0] + row * transfer->local_step[1];
        exists = exists && row < transfer->rows;
    }
    const int lanes = piece_lanes(tensor);
    const Coord in_run = n * lanes - ((transfer->misalignment + piece.local_offset) & (lanes - 1));
    piece.global_offset += in_run;
    piece.local_offset += in_run;
    piece.begin = greater(-in_run, 0);
    piece.end = exists ? lesser(transfer->run_length - in_run, lanes) : 0;
    return piece;
}

DEVICE GLOBAL u8 *global_lane(const Transfer *transfer, int tensor, Piece piece, Coord lane) {
    return transfer->global_first + (i64)(piece.global_offset + lane) * element_bytes(tensor);
}

DEVICE LOCAL u8 *local_lane(const Transfer *transfer, int tensor, Piece piece, Coord lane) {
    return transfer->local_first + (piece.local_offset + lane) * local_bytes(tensor);
}

/* A work-item's first piece. Some start below 0, so that a warp's pieces fill whole cache lines. */
DEVICE Coord first_piece(const Transfer *transfer, int tensor) {
    const u32 address = (u32)(size_t)transfer->global_first;
    const u32 in_line = address % 128 / (piece_lanes(tensor) * element_bytes(tensor));
    return local_id() - (NNP_ONE_RUN ? (Coord)in_line : 0);
}

/* ---- In ---- */

/* A piece is read whole, with its neighbours' lanes, unless it hangs over the tensor's ends. */
DEVICE bool is_read_whole(const Transfer *transfer, int tensor, Piece piece) {
    return piece.end > 0 && piece.global_offset >= -transfer->readable_before &&
           piece.global_offset + piece_lanes(tensor) <= transfer->readable_after;
}

DEVICE void copy_lanes_in(const Transfer *transfer, int tensor, Piece piece) {
    ROLLED
    for (Coord lane = piece.begin; lane < piece.end; lane++) {
        GLOBAL const u8 *from = global_lane(transfer, tensor, piece, lane);
        LOCAL u8 *to = local_lane(transfer, tensor, piece, lane);
        Coord index;
        if (tensor == INDICES) {
            load_indices(&index, from, 1);
            *(LOCAL Coord *)to = index;
        } else {
            store_local_bits(to, load_bits(from, 1));
        }
    }
}

DEVICE void put_piece(LOCAL u8 *to, int tensor, const u32 word[4]) {
    if (tensor != INDICES)
        *(LOCAL uint4 *)to = four_words(word[0], word[1], word[2], word[3]);
    else if (INDEX_BYTES == 8)
        *(LOCAL uint2 *)to = two_words(index_in(word, 0), index_in(word, 1));
    else
        *(LOCAL uint4 *)to =
            four_words(index_in(word, 0), index_in(word, 1), index_in(word, 2), index_in(word, 3));
}

DEVICE void copy_in_through_registers(const Transfer *transfer, int tensor) {
    ROLLED
    for (Coord n = first_piece(transfer, tensor); n < transfer->pieces;
         n += TRANSFER_DEPTH * group_size()) {
        Piece piece[TRANSFER_DEPTH];
        u32 word[TRANSFER_DEPTH][4];
        UNROLL
        for (int i = 0; i < TRANSFER_DEPTH; i++) {
            piece[i] = piece_at(transfer, tensor, n + i * group_size());
            if (is_read_whole(transfer, tensor, piece[i]))
                load_words(word[i], global_lane(transfer, tensor, piece[i], 0),
                           piece_lanes(tensor) * element_bytes(tensor));
        }
        UNROLL
        for (int i = 0; i < TRANSFER_DEPTH; i++) {
            if (is_read_whole(transfer, tensor, piece[i]))
                put_piece(local_lane(transfer, tensor, piece[i], 0), tensor, word[i]);
            else
                copy_lanes_in(transfer, tensor, piece[i]);
        }
    }
}

DEVICE void start_copy_in(const Transfer *transfer, int tensor) {
#if NNP_PTX >= 80
    if (element_bytes(tensor) == local_bytes(tensor)) {
        ROLLED
        for (Coord n = first_piece(transfer, tensor); n < transfer->pieces; n += group_size()) {
            const Piece piece = piece_at(transfer, tensor, n);
            if (is_read_whole(transfer, tensor, piece))
                ptx_start_copy(local_lane(transfer, tensor, piece, 0),
                               global_lane(transfer, tensor, piece, 0));
            else
                copy_lanes_in(transfer, tensor, piece);
        }
        return;
    }
#endif
    copy_in_through_registers(transfer, tensor);
}

DEVICE void finish_copies_in(void) {
#if NNP_PTX >= 80
    ptx_finish_copies();
#endif
    local_barrier();
}

/* ---- Out ---- */

DEVICE void copy_piece_out(GLOBAL u8 *to, LOCAL const u8 *from, int tensor) {
    if (tensor != INDICES) {
        *(GLOBAL uint4 *)to = *(LOCAL const uint4 *)from;
    } else if (INDEX_BYTES == 8) {
        const uint2 two = *(LOCAL const uint2 *)from;
        const Coord index[2] = {(Coord)two.x, (Coord)two.y};
        store_indices(to, index, 2);
    } else {
        const uint4 four = *(LOCAL const uint4 *)from;
        const Coord index[4] = {(Coord)four.x, (Coord)four.y, (Coord)four.z, (Coord)four.w};
        store_indices(to, index, 4);
    }
}

DEVICE void copy_lanes_out(const Transfer *transfer, int tensor, Piece piece) {
    ROLLED
    for (Coord lane = piece.begin; lane < piece.end; lane++) {
        LOCAL const u8 *from = local_lane(transfer, tensor, piece, lane);
        GLOBAL u8 *to = global_lane(transfer, tensor, piece, lane);
        if (tensor == INDICES) {
            const Coord index = *(LOCAL const Coord *)from;
            store_indices(to, &index, 1);
        } else {
            store_bits(to, load_local_bits(from), 1);
        }
    }
}

DEVICE void copy_out(const Transfer *transfer, int tensor) {
    ROLLED
    for (Coord n = first_piece(transfer, tensor); n < transfer->pieces; n += group_size()) {
        const Piece piece = piece_at(transfer, tensor, n);
        if (piece.end - piece.begin == piece_lanes(tensor))
            copy_piece_out(global_lane(transfer, tensor, piece, 0),
                           local_lane(transfer, tensor, piece, 0), tensor);
        else
            copy_lanes_out(transfer, tensor, piece);
    }
}

#endif
#endif
