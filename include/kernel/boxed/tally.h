/* The tally: max backward and unpool at one visit to each window, whatever its size and shape.
 *
 * A group owns a box of inputs (box.h), and its windows meet in their cells through integer
 * atomics in local memory. In an unpool, the window with the highest number takes the cell.
 *
 * Gradients add up in fixed point, which gives the same bits in any order. The windows that name a
 * cell first agree on their greatest exponent. Each then adds its value as a whole number of units
 * that lie `limb_bits` below that, which leaves room for as many terms as can meet. Where those
 * bits are fewer than a Real's, what is left of each value follows in further "limbs". */
#ifndef NNP_KERNEL_TALLY_H
#define NNP_KERNEL_TALLY_H

#include "outflow.h"

#define WINDOWS (ROUNDS * STRIP)

/* What a work-item's windows send, and where. */
typedef struct {
    Real value[WINDOWS];
    Coord cell[WINDOWS];
} Sendings;

/* Until a cell has its result, its first word is where its windows meet. */
DEVICE LOCAL u32 *word_of(LOCAL Real *cells, Coord cell) {
    return (LOCAL u32 *)(cells + cell);
}

DEVICE void clear_cells(const Params *params, LOCAL Real *cells) {
    const int bytes = (params->cells + group_size()) * (int)sizeof(Real);
    for (int vector = local_id(); vector * 16 < bytes; vector += group_size())
        ((LOCAL uint4 *)cells)[vector] = four_words(0, 0, 0, 0);
}

#if NNP_UNPOOL

/* Within a plane these keep the windows' order. None is 0. */
DEVICE u32 number_of_window(int i) {
    return (u32)((i / STRIP * group_size() + local_id()) * STRIP + i % STRIP + 1);
}

DEVICE void settle_cells(const Params *params, Sendings *sent, LOCAL Real *cells) {
    UNROLL
    for (Turn i = 0; i < WINDOWS; i++)
        raise_to(word_of(cells, sent->cell[i]), number_of_window(i));
    local_barrier();
    UNROLL
    for (Turn i = 0; i < WINDOWS; i++) {
        if (*word_of(cells, sent->cell[i]) != number_of_window(i))
            sent->cell[i] = spare_cell(params);
    }
    local_barrier();
    UNROLL
    for (Turn i = 0; i < WINDOWS; i++)
        cells[sent->cell[i]] = sent->value[i];
}

#else

/* Exponents are biased, as they are stored. */
enum { FRACTION_BITS = DOUBLES ? 52 : 23, BIAS = DOUBLES ? 1023 : 127, NOT_FINITE = 2 * BIAS + 1 };

DEVICE u32 exponent_of(Real value) {
    return (u32)greater((Coord)(bits_of_real(value) >> FRACTION_BITS) & NOT_FINITE, 1);
}

DEVICE Real power_of_two(u32 exponent) {
    return real_of_bits((u64)exponent << FRACTION_BITS);
}

/* Terms that are not finite leave a mark above their cell's exponent, and a NaN leaves both. */
enum { HAS_PLUS_INFINITY = 1 << 16, HAS_MINUS_INFINITY = 1 << 17 };

DEVICE u32 marks_of(Real value) {
    return (value < 0 ? 0 : HAS_PLUS_INFINITY) | (value > 0 ? 0 : HAS_MINUS_INFINITY);
}

DEVICE Real sum_of_marks(u32 marks) {
    const Real infinity = power_of_two(NOT_FINITE);
    return (marks & HAS_PLUS_INFINITY ? infinity : 0) - (marks & HAS_MINUS_INFINITY ? infinity : 0);
}

/* Where windows overlap widely, neighbours mostly name the same cell, and atomics on one word take
 * turns. So with NNP_MERGES a strip sends each cell one sum. */
DEVICE void merge_strips(const Params *params, Sendings *sent) {
    UNROLL
    for (Turn i = 0; i < WINDOWS; i++) {
        UNROLL
        for (int later = 1; later < STRIP; later++) {
            if (i % STRIP + later >= STRIP)
                continue;
            const bool meet = sent->cell[i] == sent->cell[i + later];
            sent->value[i] = meet ? sent->value[i] + sent->value[i + later] : sent->value[i];
            sent->cell[i + later] = meet ? spare_cell(params) : sent->cell[i + later];
        }
    }
}

/* The first window to reach a cell closes it: it turns the sum back into a Real. The others go
 * through the motions on their spare cell, which takes no branch. */
typedef struct {
    u32 exponent[WINDOWS]; /* the greatest in the window's cell */
    Coord closed[WINDOWS];
    Real total[WINDOWS]; /* of the limbs so far, over that exponent's power of two */
} Meetings;

DEVICE void offer_exponents(const Params *params, const Sendings *sent, LOCAL Real *cells,
                            Meetings *met) {
    u32 greatest = 0;
    UNROLL
    for (Turn i = 0; i < WINDOWS; i++) {
        const u32 exponent = exponent_of(sent->value[i]);
        const bool is_first = raise_to(word_of(cells, sent->cell[i]), exponent) == 0;
        met->closed[i] = is_first ? sent->cell[i] : spare_cell(params);
        greatest = exponent > greatest ? exponent : greatest;
    }
    if (greatest < NOT_FINITE)
        return;
    UNROLL
    for (Turn i = 0; i < WINDOWS; i++) {
        if (exponent_of(sent->value[i]) == NOT_FINITE)
            mark_with(word_of(cells, sent->cell[i]), marks_of(sent->value[i]));
    }
}

/* To below 4: the power that would give 2 is not a normal number for every exponent. */
DEVICE void scale_values(Sendings *sent, LOCAL Real *cells, Meetings *met) {
    UNROLL
    for (Turn i = 0; i < WINDOWS; i++) {
        met->exponent[i] = *word_of(cells, sent->cell[i]);
        sent->value[i] *= power_of_two(NOT_FINITE - met->exponent[i]);
    }
}

/* Takes the whole units out of each value. Their sum goes on top of the exponent in its word. */
DEVICE void add_limb(Real units, Sendings *sent, LOCAL Real *cells) {
    UNROLL
    for (Turn i = 0; i < WINDOWS; i++) {
        const Real scaled = sent->value[i] * units;
        const i32 whole = nearest_integer(scaled);
        add_to(word_of(cells, sent->cell[i]), (u32)whole);
        sent->value[i] = scaled - (Real)whole;
    }
}

DEVICE void take_limb(Real unit, int limb, LOCAL Real *cells, Meetings *met) {
    UNROLL
    for (Turn i = 0; i < WINDOWS; i++) {
        const Real sum = (Real)(i32)(*word_of(cells, met->closed[i]) - met->exponent[i]) * unit;
        met->total[i] = limb == 0 ? sum : met->total[i] + sum;
    }
    UNROLL
    for (Turn i = 0; i < WINDOWS && limb < NNP_LIMBS - 1; i++)
        *word_of(cells, met->closed[i]) = met->exponent[i];
}

DEVICE void close_cells(LOCAL Real *cells, const Meetings *met) {
    u32 marks = 0;
    UNROLL
    for (Turn i = 0; i < WINDOWS; i++) {
        cells[met->closed[i]] = met->total[i] * power_of_two(met->exponent[i]);
        marks |= met->exponent[i];
    }
    if (marks <= NOT_FINITE)
        return;
    UNROLL
    for (Turn i = 0; i < WINDOWS; i++) {
        if (met->exponent[i] > NOT_FINITE)
            cells[met->closed[i]] = sum_of_marks(met->exponent[i]);
    }
}

DEVICE void settle_cells(const Params *params, Sendings *sent, LOCAL Real *cells) {
    const u32 bits = (u32)params->limb_bits;
    Meetings met;
    if (NNP_MERGES)
        merge_strips(params, sent);
    offer_exponents(params, sent, cells, &met);
    local_barrier();
    scale_values(sent, cells, &met);
    UNROLL
    for (int limb = 0; limb < NNP_LIMBS; limb++) {
        local_barrier();
        add_limb(power_of_two(BIAS + bits - (limb == 0 ? 2 : 0)), sent, cells);
        local_barrier();
        take_limb(power_of_two(BIAS + 1 - (limb + 1) * bits), limb, cells, &met);
    }
    close_cells(cells, &met);
}

#endif

DEVICE void run_group(Params arguments, Buffers buffers, LOCAL u8 *local_memory) {
    Params params = KNOWN_PARAMS(arguments);
    specialise_pool(&params.pool);
    const Box box = box_of_group(&params, &buffers);
    LOCAL Real *cells = (LOCAL Real *)local_memory;

    Strip strips[ROUNDS];
    UNROLL
    for (Turn round = 0; round < ROUNDS; round++)
        read_strip(&params, &box, round * group_size() + local_id(), &strips[round]);
    clear_cells(&params, cells);

    Sendings sent;
    bool stray = false;
    UNROLL
    for (Turn i = 0; i < WINDOWS; i++) {
        const Strip *strip = &strips[i / STRIP];
        if (i % STRIP == 0) /* the raster or the channel is 0 */
            take_samples(&params.pool, &buffers, box.item,
                         box.first[SIDE_RASTERS] + strip->at[SIDE_RASTERS] +
                             box.first[SIDE_CHANNELS] + strip->at[SIDE_CHANNELS]);
        sent.value[i] = value_in(strip->bits[i % STRIP], 0);
        sent.cell[i] = cell_named(&params, &box, strip, i % STRIP);
        if (FINDS_STRAYS && sent.cell[i] == spare_cell(&params))
            stray |= is_stray(&params.pool, &box, strip, i % STRIP);
    }
    if (stray)
        raise_flag((GLOBAL u32 *)buffers.at[SCRATCH]);
    local_barrier();
    settle_cells(&params, &sent, cells);
    local_barrier();
    write_cells(&params, &box, cells);
}

#endif
