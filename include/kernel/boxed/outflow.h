/* Writing a box's cells to the result, in vectors of NNP_COMPONENTS.
 *
 * The box falls into runs of evenly spaced vectors, and a crew of work-items takes a run at a time.
 * Where it has some of the channels, a vector is some of those, and a run has one for each pixel.
 * Where it has all of them (NNP_VECTOR_ALONG_W), a run is one stretch of memory. Its cells are then
 * as far past a whole vector as its elements are, and the few at its ends go one by one. */
#ifndef NNP_KERNEL_OUTFLOW_H
#define NNP_KERNEL_OUTFLOW_H

#include "box.h"

/* So many vectors, and the steps between them. */
typedef struct {
    Coord offset; /* in the result */
    Coord cell;
    Coord length;
    Coord step;
    Coord cell_step;
} Run;

/* What a work-item needs to write its part of one. */
typedef struct {
    const Params *params;
    const Box *box;
    LOCAL const Real *cells;
    i64 place; /* in its crew */
} Writer;

DEVICE Real real_in(const u32 word[4], int i) {
    return real_of_bits(sizeof(Real) == 4 ? word[i] : (u64)word[2 * i + 1] << 32 | word[2 * i]);
}

/* x, which an Lp of infinite p reads, need not be aligned as the result is. */
DEVICE void write_vector(const Writer *writer, Coord offset, Coord cell, int components) {
    GLOBAL u8 *to = element_at(writer->box, RESULT, offset);
    LOCAL const Real *from = writer->cells + cell;
    u32 word[4];
    if (components > 1)
        load_local_vector(word, (LOCAL const u8 *)from);
    const Bits before = NNP_ACCUMULATE ? load_bits(to, components) : zero_bits();
    Real value[NNP_COMPONENTS];
    UNROLL
    for (int i = 0; i < components; i++) {
        const Real x = READS_X ? load_value(element_at(writer->box, SIDE, offset + i)) : 0;
        const Score inflow = score_of(components > 1 ? real_in(word, i) : *from, 0);
        value[i] = gradient_of(&writer->params->pool, inflow, x);
        if (NNP_ACCUMULATE)
            value[i] += value_in(before, i);
    }
    store_bits(to, bits_of(value, components), components);
}

DEVICE void write_vectors(const Writer *writer, Run run) {
    enum { AT_ONCE = 2 };
    const Coord crew_size = writer->params->crew_size.value;
    ROLLED
    for (Coord first = (Coord)writer->place; first < run.length; first += AT_ONCE * crew_size) {
        UNROLL
        for (int i = 0; i < AT_ONCE; i++) {
            const Coord n = first + i * crew_size;
            if (n < run.length)
                write_vector(writer, run.offset + n * run.step, run.cell + n * run.cell_step,
                             NNP_COMPONENTS);
        }
    }
}

DEVICE void write_stretch(const Writer *writer, Coord offset, Coord cell, Coord length) {
    const Coord past = past_vector(element_at(writer->box, RESULT, offset));
    const Coord head = lesser(-past & (NNP_COMPONENTS - 1), length);
    const Coord body = (length - head) & -NNP_COMPONENTS;
    const Run vectors = {offset + head, cell + head, (Coord)((u32)body / NNP_COMPONENTS),
                         NNP_COMPONENTS, NNP_COMPONENTS};
    write_vectors(writer, vectors);
    ROLLED
    for (Coord n = (Coord)writer->place; n < length - body; n += writer->params->crew_size.value) {
        const Coord ragged = n < head ? n : n + body;
        write_vector(writer, offset + ragged, cell + ragged, 1);
    }
}

DEVICE void write_cells(const Params *params, const Box *box, LOCAL const Real *cells) {
    Coord crew = local_id();
    const Coord channel =
        NNP_VECTOR_ALONG_W ? 0 : take_digit(&crew, params->chunk_vectors) * NNP_COMPONENTS;
    const Writer writer = {params, box, cells, take_digit(&crew, params->crew_size)};
    const bool works = crew < params->crews && channel < box->count[SIDE_CHANNELS];
    ROLLED
    for (Coord n = crew; works && n < params->runs; n += params->crews) {
        Coord at[SIDES];
        clear_coords(at, SIDES);
        Coord number = n;
        Coord cell = box->first_cell + channel;
        Coord pixels = box->count[AXIS_W];
        at[SIDE_CHANNELS] = channel;
        UNROLL
        for (int place = 2; place < SIDES; place++) {
            const int side = side_in_memory(place);
            const Coord count = box->count[side];
            at[side] = digit_along(side, &number, params->runs_along[side]);
            cell += at[side] * params->cell_step[side];
            pixels = at[side] >= count ? 0 : place <= params->run_sides ? pixels * count : pixels;
        }
        const Run run = {offset_of(params, RESULT, at), cell, pixels,
                         step_along(params, RESULT, AXIS_W), cell_step_along(params, AXIS_W)};
        if (NNP_VECTOR_ALONG_W)
            write_stretch(&writer, run.offset, run.cell, pixels * run.step);
        else
            write_vectors(&writer, run);
    }
}

#endif
