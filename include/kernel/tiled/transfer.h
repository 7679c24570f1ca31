/* Copying a run of elements between global and local memory, in aligned vectors.
 *
 * A run keeps its misalignment in local memory, so a vector is aligned on both sides whatever the
 * widths and offsets are. The few elements before the first vector and after the last go one by
 * one. int64 indices are narrowed on the way in and widened on the way out, unless NNP_RAW_INDICES
 * lets them bypass the registers as all other elements can. */
#ifndef NNP_KERNEL_TRANSFER_H
#define NNP_KERNEL_TRANSFER_H

#include "task.h"

/* Vectors that a work-item has in flight, where they must pass through registers. Forward,
 * sources are most of a box. */
enum { TRANSFER_DEPTH = NNP_BACKWARD ? 4 : 8 };

typedef struct {
    GLOBAL u8 *far;
    LOCAL u8 *near;
    LOCAL u8 *signal; /* see ptx.h */
    int tensor;
    int length;
    int worker; /* this work-item, among the stage_workers() or more that copy the run */
    int workers;
} Run;

/* A work-item's part of a run: the vectors that begin at first, first + step, ... below end, and
 * one ragged element unless that is negative. */
typedef struct {
    int head; /* where the run's vectors begin */
    int first;
    int end;
    int step;
    int ragged;
} Portion;

DEVICE int vector_components(int tensor) {
    return 16 / element_bytes(tensor);
}

/* Whether the hardware can copy a tensor's vectors by itself, and all of a run's at once. */
DEVICE bool is_verbatim(int tensor) {
    return element_bytes(tensor) == local_bytes(tensor);
}

DEVICE bool moves_in_bulk(int tensor) {
    return HAS_BULK_COPIES && is_verbatim(tensor);
}

/* A box is one run of each tensor, so the first work-item starts all bulk copies. */
DEVICE bool is_one_run(void) {
    return NNP_CUT_AXIS == outermost_axis();
}

/* The elements by which an address is past a multiple of `components` of them. */
DEVICE u32 misalignment(GLOBAL const u8 *address, int tensor, u32 components) {
    return (u32)(size_t)address / element_bytes(tensor) % components;
}

/* The bytes by which a copy of `far` must lie past `near` to share its misalignment. */
DEVICE int local_shift(GLOBAL const u8 *far, LOCAL const u8 *near, int tensor) {
    const u32 element = misalignment(far, tensor, STAGE_LINE / local_bytes(tensor));
    return (int)((element * local_bytes(tensor) - shared_address(near)) % STAGE_LINE);
}

DEVICE Portion portion_of(const Run *run) {
    enum { VECTORS_PER_LINE = 8 };
    const int components = vector_components(run->tensor);
    const int in_line = (int)misalignment(run->far, run->tensor, VECTORS_PER_LINE * components);
    const int head = lesser(-in_line & (components - 1), run->length);
    const int body = (run->length - head) & -components;
    Portion portion;
    portion.head = head;
    portion.step = run->workers * components;
    portion.end = head + body;
    /* Counting from the start of a cache line makes a warp's vectors fill whole lines. */
    portion.first = run->worker * components - in_line;
    portion.first += portion.first < 0 ? portion.step : 0;
    portion.ragged = run->worker < head ? run->worker : run->worker + body;
    portion.ragged = portion.ragged < run->length ? portion.ragged : -1;
    return portion;
}

DEVICE GLOBAL u8 *far_element(const Run *run, int element) {
    return run->far + (u64)(u32)element * element_bytes(run->tensor);
}

DEVICE LOCAL u8 *near_element(const Run *run, int element) {
    return run->near + element * local_bytes(run->tensor);
}

/* ---- In ---- */

/* Widens a run to whole vectors, if its tensor has so many elements before and after it. A ragged
 * end would hold the run's workers up until it arrives. */
DEVICE void widen_run(Run *run, Coord room_before, Coord room_after) {
    const int components = vector_components(run->tensor);
    const int before = (int)misalignment(run->far, run->tensor, components);
    const int after = -(before + run->length) & (components - 1);
    if (before <= room_before && after <= room_after && run->length > 0) {
        run->far -= before * element_bytes(run->tensor);
        run->near -= before * local_bytes(run->tensor);
        run->length += before + after;
    }
}

DEVICE void put_vector(LOCAL u8 *to, int tensor, const u32 word[4]) {
    if (is_verbatim(tensor))
        *(LOCAL uint4 *)to = four_words(word[0], word[1], word[2], word[3]);
    else
        *(LOCAL uint2 *)to = two_words(index_in(word, 0), index_in(word, 1));
}

DEVICE void put_element(LOCAL u8 *to, int tensor, const u32 word[4]) {
    if (tensor == INDICES)
        store_local_index(to, index_in(word, 0));
    else
        store_local_value(to, word);
}

DEVICE void copy_vectors_in(const Run *run, Portion portion) {
    const int tensor = run->tensor;
#if HAS_BULK_COPIES
    if (moves_in_bulk(tensor)) {
        if (run->worker == 0 && portion.head < portion.end)
            ptx_start_run_in(near_element(run, portion.head), far_element(run, portion.head),
                             (portion.end - portion.head) * element_bytes(tensor), run->signal);
        return;
    }
#endif
#if NNP_PTX >= 80
    if (is_verbatim(tensor)) {
        ROLLED
        for (int at = portion.first; at < portion.end; at += portion.step)
            ptx_start_copy(near_element(run, at), far_element(run, at));
        return;
    }
#endif
    ROLLED
    for (int first = portion.first; first < portion.end; first += TRANSFER_DEPTH * portion.step) {
        u32 word[TRANSFER_DEPTH][4];
        UNROLL
        for (int i = 0; i < TRANSFER_DEPTH; i++) {
            if (first + i * portion.step < portion.end)
                load_words(word[i], far_element(run, first + i * portion.step),
                           vector_components(tensor) * element_bytes(tensor));
        }
        UNROLL
        for (int i = 0; i < TRANSFER_DEPTH; i++) {
            if (first + i * portion.step < portion.end)
                put_vector(near_element(run, first + i * portion.step), tensor, word[i]);
        }
    }
}

/* The first work-item hears of all runs. Where others start some, barriers keep those between its
 * two uses of the signal. */
DEVICE void expect_copies_in(LOCAL u8 *signal) {
#if HAS_BULK_COPIES
    if (local_id() == 0)
        ptx_expect_runs(signal);
    if (!is_one_run())
        local_barrier();
#endif
}

/* The run is there after finish_copies_in(). */
DEVICE void start_copy_in(const Run *run) {
    const Portion portion = portion_of(run);
    u32 ragged[4];
    clear_words(ragged, 4);
    if (portion.ragged >= 0)
        load_words(ragged, far_element(run, portion.ragged), element_bytes(run->tensor));
    copy_vectors_in(run, portion);
    if (portion.ragged >= 0)
        put_element(near_element(run, portion.ragged), run->tensor, ragged);
}

DEVICE void finish_copies_in(LOCAL u8 *signal) {
#if HAS_BULK_COPIES
    if (!is_one_run())
        local_barrier();
    if (local_id() == 0)
        ptx_finish_runs_in(signal);
#endif
#if NNP_PTX >= 80
    ptx_finish_copies();
#endif
    local_barrier();
}

/* ---- Out ---- */

DEVICE void publish_results(void) {
#if HAS_BULK_COPIES
    ptx_publish_writes();
#endif
    local_barrier();
}

DEVICE void copy_vector_out(GLOBAL u8 *to, LOCAL const u8 *from, int tensor) {
    if (is_verbatim(tensor)) {
        *(GLOBAL uint4 *)to = *(LOCAL const uint4 *)from;
    } else {
        const uint2 narrow = *(LOCAL const uint2 *)from;
        *(GLOBAL uint4 *)to = four_words(narrow.x, 0, narrow.y, 0);
    }
}

DEVICE void copy_vectors_out(const Run *run, Portion portion) {
#if HAS_BULK_COPIES
    if (moves_in_bulk(run->tensor)) {
        if (run->worker == 0 && portion.head < portion.end)
            ptx_start_run_out(far_element(run, portion.head), near_element(run, portion.head),
                              (portion.end - portion.head) * element_bytes(run->tensor));
        return;
    }
#endif
    ROLLED
    for (int at = portion.first; at < portion.end; at += portion.step)
        copy_vector_out(far_element(run, at), near_element(run, at), run->tensor);
}

/* The group may end after finish_copies_out(). */
DEVICE void start_copy_out(const Run *run) {
    const Portion portion = portion_of(run);
    copy_vectors_out(run, portion);
    if (portion.ragged >= 0 && run->tensor == INDICES) {
        const Coord index = load_local_index(near_element(run, portion.ragged));
        store_indices(far_element(run, portion.ragged), &index, 1);
    } else if (portion.ragged >= 0) {
        store_bits(far_element(run, portion.ragged),
                   load_local_value(near_element(run, portion.ragged)), 1);
    }
}

DEVICE void finish_copies_out(void) {
#if HAS_BULK_COPIES
    ptx_finish_runs_out();
#endif
}

/* ---- Either way ---- */

DEVICE void copy_run(const Run *run, bool inward) {
    if (inward)
        start_copy_in(run);
    else
        start_copy_out(run);
}

/* A run that has the whole group for its workers. */
DEVICE void copy_only_run(const Run *run, bool inward) {
    if (!moves_in_bulk(run->tensor) || local_id() < MOST_STAGE_WORKERS)
        copy_run(run, inward);
}

#endif
