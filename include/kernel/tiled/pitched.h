/* Copying the box of a tensor that has gaps between its rows, depths or rasters.
 *
 * Such a box is many equal runs, often of a few vectors each, so a run's crew may be as small as
 * two. The planner makes runs as long as it can: a source's take in the gaps that are small, and a
 * box that comes to one run goes as a dense one does.
 *
 * A source's runs are widened to whole vectors, for which local memory has room between them. A
 * result's are not, since a gap is never written and may be another group's to write: their ends go
 * in pieces of half a vector, a quarter, and so on.
 *
 * Values keep their misalignment in local memory. Indices lie as their values do but may have other
 * pitches, so there they go one by one, and int64 ones are always narrowed. */
#ifndef NNP_KERNEL_PITCHED_H
#define NNP_KERNEL_PITCHED_H

#include "transfer.h"

typedef struct {
    Run first;
    RunLayout layout;
    Pitches far;
    Pitches near;
    Coord rasters; /* these three: fewer than the layout's in a box at an edge */
    Coord depths;
    Coord rows;
    Coord room_before; /* so many elements around the box's first are within the tensor */
    Coord room_after;
} PitchedBox;

/* A place `start` elements into a run, or before it if the run is widened. */
typedef struct {
    Coord far; /* these two count elements from the box's first */
    Coord near;
    Coord start;
} Spot;

DEVICE u64 pitched_element(const Pitches *pitches, Coord raster, const Coord at[AXES]) {
    return (u64)(u32)raster * (u32)pitches->raster +
           (u32)(at[AXIS_D] * pitches->depth + at[AXIS_H] * pitches->row +
                 at[AXIS_W] * NNP_CHANNELS);
}

DEVICE GLOBAL u8 *far_address(const PitchedBox *box, Coord element) {
    return box->first.far + (i64)element * element_bytes(box->first.tensor);
}

/* The elements by which one is past a multiple of `count` of them, a power of two. */
DEVICE Coord past_multiple(const PitchedBox *box, Coord element, Coord count) {
    return (Coord)((u32)(size_t)box->first.far / element_bytes(box->first.tensor) + element) &
           (count - 1);
}

/* Of the largest box that has as many rasters. */
DEVICE Coord run_count(const PitchedBox *box) {
    return box->rasters * box->layout.depths.value * box->layout.per_depth.value;
}

/* A run that the box lacks begins at its own end. */
DEVICE Spot nth_run(const PitchedBox *box, Coord n) {
    const Coord h = is_unit_axis(AXIS_H) ? 0 : take_digit(&n, box->layout.per_depth);
    const Coord d = is_unit_axis(AXIS_D) ? 0 : take_digit(&n, box->layout.depths);
    const Spot run = {n * box->far.raster + d * box->far.depth + h * box->far.row,
                      n * box->near.raster + d * box->near.depth + h * box->near.row,
                      d < box->depths && h < box->rows ? 0 : box->first.length};
    return run;
}

DEVICE Spot moved(Spot spot, Coord elements) {
    const Spot further = {spot.far + elements, spot.near + elements, spot.start + elements};
    return further;
}

/* The elements between one worker's vectors. */
DEVICE Coord crew_step(const PitchedBox *box) {
    return vector_components(box->first.tensor) << box->layout.crew_log2;
}

DEVICE bool is_widened(const PitchedBox *box) {
    return is_like_source(box->first.tensor);
}

/* Where in a run no more vectors begin. */
DEVICE Coord end_of_vectors(const PitchedBox *box) {
    return box->first.length - (is_widened(box) ? 0 : vector_components(box->first.tensor) - 1);
}

/* The first vector of the n-th worker of all runs. A crew's vectors are aligned as a whole too, so
 * they fill sectors and lines. */
DEVICE Spot first_vector(const PitchedBox *box, Coord n) {
    const int components = vector_components(box->first.tensor);
    const Spot run = nth_run(box, n >> box->layout.crew_log2);
    const Coord least = is_widened(box) ? 1 - components : 0;
    const Coord behind = past_multiple(box, run.far + least - n * components, crew_step(box));
    return moved(run, run.start == 0 ? least + (-behind & (crew_step(box) - 1)) : 0);
}

/* ---- The ends of a run that is not widened ---- */

/* Pieces grow up to its first whole vector, and shrink after its last. */
enum { PIECES = 8 };

/* The elements of the i-th, or 0 if it would be no less than a vector. */
DEVICE int piece_length(const PitchedBox *box, int i) {
    const int length = 1 << (i < PIECES / 2 ? i : PIECES - 1 - i);
    return length < vector_components(box->first.tensor) ? length : 0;
}

/* Where each begins in the run, or -1 if that has no such piece. */
DEVICE void find_pieces(const PitchedBox *box, Spot run, Coord start[PIECES]) {
    const int components = vector_components(box->first.tensor);
    Coord at = run.start;
    UNROLL
    for (int i = 0; i < PIECES; i++) {
        if (i == PIECES / 2)
            at += (box->first.length - at) & -components;
        const int length = piece_length(box, i);
        const bool wanted =
            i >= PIECES / 2 || (past_multiple(box, run.far + at, components) & length) != 0;
        const bool exists = length > 0 && wanted && at + length <= box->first.length;
        start[i] = exists ? at : -1;
        at += exists ? length : 0;
    }
}

/* ---- In ---- */

DEVICE bool is_in_tensor(const PitchedBox *box, Spot vector) {
    return !is_widened(box) ||
           (vector.far >= -box->room_before &&
            vector.far + vector_components(box->first.tensor) <= box->room_after);
}

/* For a vector that hangs over an end of the tensor. */
DEVICE void copy_elements_in(const PitchedBox *box, Spot vector) {
    const int tensor = box->first.tensor;
    const Coord end = lesser(vector_components(tensor), box->first.length - vector.start);
    ROLLED
    for (Coord i = greater(-vector.start, 0); i < end; i++) {
        u32 word[4];
        clear_words(word, 4);
        load_words(word, far_address(box, vector.far + i), element_bytes(tensor));
        put_element(near_element(&box->first, vector.near + i), tensor, word);
    }
}

DEVICE void put_vector_at(const PitchedBox *box, Spot vector, const u32 word[4]) {
    const int tensor = box->first.tensor;
    if (tensor != INDICES) {
        put_vector(near_element(&box->first, vector.near), tensor, word);
        return;
    }
    UNROLL
    for (int i = 0; i < vector_components(INDICES); i++) {
        if (is_below(vector.start + i, box->first.length))
            store_local_index(near_element(&box->first, vector.near + i), index_in(word, i));
    }
}

/* A worker's vectors of one run. */
DEVICE void copy_share_in(const PitchedBox *box, Spot first) {
    enum { IN_FLIGHT = 4 };
    const int tensor = box->first.tensor;
    const Coord end = end_of_vectors(box);
#if NNP_PTX >= 80
    if (tensor != INDICES) {
        ROLLED
        for (Spot vector = first; vector.start < end; vector = moved(vector, crew_step(box))) {
            if (is_in_tensor(box, vector))
                ptx_start_copy(near_element(&box->first, vector.near),
                               far_address(box, vector.far));
            else
                copy_elements_in(box, vector);
        }
        return;
    }
#endif
    ROLLED
    for (; first.start < end; first = moved(first, IN_FLIGHT * crew_step(box))) {
        u32 word[IN_FLIGHT][4];
        UNROLL
        for (int i = 0; i < IN_FLIGHT; i++) {
            const Spot vector = moved(first, i * crew_step(box));
            if (vector.start < end && is_in_tensor(box, vector))
                load_words(word[i], far_address(box, vector.far),
                           vector_components(tensor) * element_bytes(tensor));
        }
        UNROLL
        for (int i = 0; i < IN_FLIGHT; i++) {
            const Spot vector = moved(first, i * crew_step(box));
            if (vector.start < end && is_in_tensor(box, vector))
                put_vector_at(box, vector, word[i]);
            else if (vector.start < end)
                copy_elements_in(box, vector);
        }
    }
}

/* Of values. Their loads are in flight together. */
DEVICE void copy_ends_in(const PitchedBox *box, Spot run) {
    Coord start[PIECES];
    u32 word[PIECES][4];
    find_pieces(box, run, start);
    UNROLL
    for (int i = 0; i < PIECES; i++) {
        if (start[i] >= 0)
            load_words(word[i], far_address(box, run.far + start[i]),
                       piece_length(box, i) * NNP_VALUE_BYTES);
    }
    UNROLL
    for (int i = 0; i < PIECES; i++) {
        const int bytes = piece_length(box, i) * NNP_VALUE_BYTES;
        LOCAL u8 *to = near_element(&box->first, run.near + start[i]);
        if (start[i] < 0)
            continue;
        if (bytes == 8)
            *(LOCAL uint2 *)to = two_words(word[i][0], word[i][1]);
        else if (bytes == 4)
            *(LOCAL u32 *)to = word[i][0];
        else if (bytes == 2)
            *(LOCAL u16 *)to = (u16)word[i][0];
        else
            *to = (u8)word[i][0];
    }
}

DEVICE void copy_runs_in(const PitchedBox *box) {
    ROLLED
    for (Coord n = local_id(); n < run_count(box) << box->layout.crew_log2; n += group_size())
        copy_share_in(box, first_vector(box, n));
    ROLLED
    for (Coord n = local_id(); !is_widened(box) && n < run_count(box); n += group_size())
        copy_ends_in(box, nth_run(box, n));
}

/* ---- Out ---- */

/* `count` elements, which are aligned to as many in global memory. */
DEVICE void copy_piece_out(const PitchedBox *box, Spot piece, int count) {
    GLOBAL u8 *to = far_address(box, piece.far);
    LOCAL const u8 *from = near_element(&box->first, piece.near);
    const int bytes = count * NNP_VALUE_BYTES;
    if (box->first.tensor == INDICES) {
        Coord index[INDEX_VECTOR];
        UNROLL
        for (int i = 0; i < count; i++)
            index[i] = load_local_index(from + i * local_bytes(INDICES));
        store_indices(to, index, count);
    } else if (bytes == 16) {
        *(GLOBAL uint4 *)to = *(LOCAL const uint4 *)from;
    } else if (bytes == 8) {
        *(GLOBAL uint2 *)to = *(LOCAL const uint2 *)from;
    } else if (bytes == 4) {
        *(GLOBAL u32 *)to = *(LOCAL const u32 *)from;
    } else if (bytes == 2) {
        *(GLOBAL u16 *)to = *(LOCAL const u16 *)from;
    } else {
        *to = *from;
    }
}

DEVICE void copy_ends_out(const PitchedBox *box, Spot run) {
    Coord start[PIECES];
    find_pieces(box, run, start);
    UNROLL
    for (int i = 0; i < PIECES; i++) {
        if (start[i] >= 0)
            copy_piece_out(box, moved(run, start[i]), piece_length(box, i));
    }
}

DEVICE void copy_runs_out(const PitchedBox *box) {
    ROLLED
    for (Coord n = local_id(); n < run_count(box) << box->layout.crew_log2; n += group_size()) {
        Spot vector = first_vector(box, n);
        ROLLED
        for (; vector.start < end_of_vectors(box); vector = moved(vector, crew_step(box)))
            copy_piece_out(box, vector, vector_components(box->first.tensor));
    }
    ROLLED
    for (Coord n = local_id(); n < run_count(box); n += group_size())
        copy_ends_out(box, nth_run(box, n));
}

/* ---- Either way ---- */

/* Takes a box that is not empty, with its first row as its first run. */
DEVICE void copy_runs(PitchedBox box, bool inward) {
    const Coord spans = box.layout.spans;
    box.first.length += (spans >= SPANS_DEPTH ? (box.rows - 1) * box.far.row : 0) +
                        (spans >= SPANS_RASTER ? (box.depths - 1) * box.far.depth : 0) +
                        (spans == SPANS_BOX ? (box.rasters - 1) * box.far.raster : 0);
    if (spans == SPANS_BOX)
        copy_only_run(&box.first, inward);
    else if (inward)
        copy_runs_in(&box);
    else
        copy_runs_out(&box);
}

#endif
