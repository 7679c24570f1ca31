/* The slide: every sliding pool forward, and the backward of those that are sums.
 *
 * A work-item loads each slot of its register tile (tile.h) once. Max and sum separate by axis,
 * so the tile is reduced along W, then H, then D, and each partial result serves every window
 * that holds it. That order also keeps ties in row-major order.
 *
 * Backward is the same reduction, over the windows that hold each input: a slot is then dy over
 * its divisor. A max's backward is route.h. */
#ifndef NNP_KERNEL_SLIDE_H
#define NNP_KERNEL_SLIDE_H

#include "kernel/tiled/tile.h"

/* An undilated max needs no padding: the nearest input, which the window holds anyway, does. */
#define REPEATS_EDGE (TAKES_EXTREME && NNP_DILATION_D * NNP_DILATION_H * NNP_DILATION_W == 1)

#define MOST_SLOTS (NNP_SLOTS_H > NNP_SLOTS_W ? NNP_SLOTS_H : NNP_SLOTS_W)

/* ---- Reading ---- */

#if NNP_BACKWARD

/* An exact quotient takes several instructions. So where slots outnumber results and have one
 * divisor, their sums are divided. A power of two keeps those from overflowing meanwhile. */
#define DIVIDES_SUMS                                        \
    (AVERAGES && NNP_ONE_DIVISOR && NNP_VALUE_BYTES >= 4 && \
     NNP_SLOTS_D * NNP_SLOTS_H * NNP_SLOTS_W > NNP_RESULTS_D * NNP_RESULTS_H * NNP_RESULTS_W)

DEVICE Real share_of_a_slot(void) {
    return (Real)1 / (1 << bits_below(NNP_TAPS_D * NNP_TAPS_H * NNP_TAPS_W));
}

DEVICE Partial read_share(const Pool *pool, const Task *task, Coord offset) {
    Partial sent = partial_of(pool, read_source_or_padding(pool, task, offset), 0);
    UNROLL
    for (int component = 0; component < NNP_COMPONENTS; component++)
        sent.component[component].value *= share_of_a_slot();
    return sent;
}

DEVICE Partial divided(const Pool *pool, Partial shares) {
    UNROLL
    for (int component = 0; component < NNP_COMPONENTS; component++)
        shares.component[component].value =
            quotient(shares.component[component].value, (Real)pool->divisor * share_of_a_slot());
    return shares;
}

DEVICE Partial read_slot(const Pool *pool, const Task *task, Cell slot) {
    Coord window[AXES];
    locate_slot(pool, task, slot, window);
    const Coord offset = offset_of(&task->source, window);
    if (DIVIDES_SUMS)
        return read_share(pool, task, offset);
    UNROLL
    for (int a = 0; a < AXES; a++) /* a slot with no window reads 0, but still needs a divisor */
        window[a] = nearest_inside(&task->source, a, window[a]);
    return read_gradients(pool, task, offset, divisor_of(pool, window));
}

#else

/* A position is a plane index or, where slots are taps, a window index counted from the tile's
 * first window. */
DEVICE bool counts_taps(void) {
    return WINDOW_INDICES && tap_gap(AXIS_D) == 1 && tap_gap(AXIS_H) == 1 && tap_gap(AXIS_W) == 1;
}

DEVICE Partial read_slot(const Pool *pool, const Task *task, Cell slot) {
    Coord offset = 0;
    Coord position = 0;
    UNROLL
    for (int a = 0; a < AXES; a++) {
        const Coord wanted = slot_coordinate(pool, task, a, slot.along[a]);
        const Coord read = REPEATS_EDGE ? nearest_inside(&task->source, a, wanted) : wanted;
        offset += REPEATS_EDGE ? unchecked_term(&task->source, a, read)
                               : offset_term(&task->source, a, read);
        const Coord digit = counts_taps() ? slot.along[a] + (read - wanted) : read;
        position += digit * index_weight(pool, counts_taps(), a);
    }
    const Bits bits =
        REPEATS_EDGE ? read_bits(task, SOURCE, offset) : read_source_or_padding(pool, task, offset);
    return partial_of(pool, bits, position);
}

#endif

/* ---- Reducing one axis: slot[0 .. slots) -> result[0], result[step], ... ---- */

/* One result, from all the slots that feed it. */
DEVICE Partial join_window(int a, const Partial *slot, int result) {
    Partial total = empty_partial(0);
    bool empty = true;
    UNROLL
    for (int s = 0; s < slots_along(a); s++) {
        if (tap_between(a, s, result) >= 0) {
            total = empty ? slot[s] : join(total, slot[s]);
            empty = false;
        }
    }
    return total;
}

/* At stride 1, cut the slots into blocks as long as a window. Each window is then the end of one
 * block and the beginning of the next: three joins however long it is (van Herk). */
DEVICE void join_by_blocks(int a, const Partial *slot, Partial *result, int step) {
    const int taps = taps_along(a);
    const int last_block_end = (results_along(a) + taps - 1) / taps * taps;
    Partial ending[MOST_SLOTS];
    UNROLL
    for (int s = last_block_end - 1; s >= 0; s--)
        ending[s] = s % taps == taps - 1 ? slot[s] : join(slot[s], ending[s + 1]);
    Partial beginning = slot[0];
    UNROLL
    for (int r = 0; r < results_along(a); r++) {
        const Partial last = slot[r + taps - 1];
        beginning = r % taps <= 1 ? last : join(beginning, last);
        result[r * step] = r % taps == 0 ? ending[r] : join(ending[r], beginning);
    }
}

/* Blocks save nothing below three taps. With one, their loop is a mere copy, which NVIDIA's OpenCL
 * compiler gets wrong. */
DEVICE void reduce_axis(int a, const Partial *slot, Partial *result, int step) {
    if (stride_along(a) == 1 && taps_along(a) >= 3) {
        join_by_blocks(a, slot, result, step);
        return;
    }
    UNROLL
    for (int r = 0; r < results_along(a); r++)
        result[r * step] = join_window(a, slot, r);
}

/* ---- Writing ---- */

#if !NNP_BACKWARD

DEVICE Coord index_of_result(const Pool *pool, Cell result, const Coord window[AXES], Score total) {
    Coord index = pooled_index(pool, total);
    Coord first[AXES];
    UNROLL
    for (int a = 0; a < AXES; a++) {
        if (counts_taps())
            index -= result.along[a] * stride_along(a) * index_weight(pool, true, a);
        first[a] = window_inputs(&pool->axis[a], window[a]).first;
    }
    if (WINDOW_INDICES && !counts_taps())
        index = window_index_of(pool, window, index);
    const Real padding = TAKES_MAGNITUDES ? 0 : losing_value();
    const bool may_be_padding = TAKES_EXTREME && !REPEATS_EDGE && total.value == padding;
    return may_be_padding ? index_of(pool, WINDOW_INDICES, window, first) : index;
}

#endif

DEVICE void write_result(const Pool *pool, const Task *task, Cell result, Partial total) {
    Coord at[AXES];
    locate_result(task, result, at);
    const Coord offset = offset_of(&task->result, at);
    if (offset < 0)
        return;
#if NNP_BACKWARD
    write_gradients(pool, task, offset, DIVIDES_SUMS ? divided(pool, total) : total);
#elif PACKED_EXTREME
    write_bits(task, offset, total, NNP_COMPONENTS);
#else
    Real value[NNP_COMPONENTS];
    Coord index[NNP_COMPONENTS];
    UNROLL
    for (Turn component = 0; component < NNP_COMPONENTS; component++) {
        value[component] = pooled_value(pool, at, total.component[component]);
        if (WRITES_INDICES)
            index[component] = index_of_result(pool, result, at, total.component[component]);
    }
    if (!NNP_INDICES_ONLY)
        write_bits(task, offset, bits_of(value, NNP_COMPONENTS), NNP_COMPONENTS);
    if (WRITES_INDICES)
        write_indices(task, offset, index, NNP_COMPONENTS);
#endif
}

/* ---- The tile ---- */

/* Reduces one depth of slots to slab[(h * NNP_RESULTS_W + w) * NNP_SLOTS_D]. */
DEVICE void reduce_depth(const Pool *pool, const Task *task, int d, Partial *slab) {
    Partial rows[NNP_RESULTS_W * NNP_SLOTS_H];
    UNROLL
    for (Turn h = 0; h < NNP_SLOTS_H; h++) {
        Partial line[NNP_SLOTS_W];
        UNROLL
        for (Turn w = 0; w < NNP_SLOTS_W; w++)
            line[w] = read_slot(pool, task, cell_at(d, h, w));
        reduce_axis(AXIS_W, line, rows + h, NNP_SLOTS_H);
        settle(rows + h, NNP_RESULTS_W, NNP_SLOTS_H);
    }
    UNROLL
    for (int w = 0; w < NNP_RESULTS_W; w++)
        reduce_axis(AXIS_H, rows + w * NNP_SLOTS_H, slab + w * NNP_SLOTS_D,
                    NNP_RESULTS_W * NNP_SLOTS_D);
    if (NNP_SLOTS_D > 1)
        settle(slab, NNP_RESULTS_H * NNP_RESULTS_W, NNP_SLOTS_D);
}

DEVICE void write_depth(const Pool *pool, const Task *task, int d, const Partial *slabs) {
    UNROLL
    for (int i = 0; i < NNP_RESULTS_H * NNP_RESULTS_W; i++)
        write_result(pool, task, cell_at(d, i / NNP_RESULTS_W, i % NNP_RESULTS_W),
                     join_window(AXIS_D, slabs + i * NNP_SLOTS_D, d));
}

DEVICE void run_task(const Layer *layer, const Task *task) {
    Partial slabs[NNP_RESULTS_H * NNP_RESULTS_W * NNP_SLOTS_D];
    UNROLL
    for (Turn d = 0; d < NNP_SLOTS_D; d++) {
        reduce_depth(&layer->pool, task, d, slabs + d);
        UNROLL
        for (int i = 0; i < DEPTHS_PER_SLOT; i++) {
            if (depth_finished_by(d, i) >= 0)
                write_depth(&layer->pool, task, depth_finished_by(d, i), slabs);
        }
    }
}

#endif
