/* What a tiled kernel's work-item is given, and how it reads and writes.
 *
 * A tiled kernel is a routine (slide.h, route.h, reduce.h, spread.h or trickle.h) under
 * a mapping (direct.h or staged.h). The mapping's run_group() is the whole kernel. It makes a
 * Task, which is one tile of results in one raster for NNP_COMPONENTS channels, and calls the
 * routine's run_task(). The routine also defines tile_extent() and tile_first(), through tile.h
 * or patch.h.
 *
 * A routine never sees an address. It turns coordinates into an offset with the Task's Reach,
 * and reads or writes there, in global memory or, with NNP_STAGED, in local memory. A negative
 * offset is padding, so edges need no branch. */
#ifndef NNP_KERNEL_TASK_H
#define NNP_KERNEL_TASK_H

#include "kernel/core/operators.h"
#include "kernel/core/specialise.h"
#include "kernel/shared/indices.h"

/* Where a tensor's pixel at offset 0 is. */
typedef struct {
#if NNP_STAGED
    Coord base; /* within local memory */
#else
    GLOBAL u8 *base;
    i64 scale;        /* a Coord would leave padding at the end, which rusticl 22.3 miscounts */
#if NNP_PITCHED & PITCHED_WINDOWS
    Coord step[AXES]; /* these two turn a window's number into elements, which `scale` then takes */
    Divider size[AXES];
#endif
#endif
} Cursor;

/* The pixels of a raster that a task can reach. An offset is the sum of one term per axis, so that
 * a tile computes each term once; it is negative if any of them is OUTSIDE. */
typedef struct {
    Coord first[AXES];
    Coord count[AXES];
    Coord step[AXES];
    Coord start; /* the offset of `first` */
} Reach;

#define OUTSIDE (-((Coord)1 << (8 * sizeof(Coord) - 3)))

/* A direct offset counts pixels, or among pitched inputs elements. A staged one counts this much
 * per element. */
#define STAGE_UNIT stage_unit(NNP_VALUE_BYTES)

typedef struct {
    Cursor cursor[TENSORS + 1]; /* the last is x's, with the result's offsets */
    Reach source;
    Reach result;
    Coord first[AXES]; /* the tile's first result */
    bool live;         /* false for a work-item that only keeps its group's barriers */
    GLOBAL u8 *scratch;
    LOCAL u8 *local_memory;
    /* For routines whose work-items share a task: */
    Coord raster;
    Coord channel;
    Coord member;          /* among those of all parts */
    int member_stride;     /* between their local ids */
    Coord exchange_offset; /* of their part of local memory */
} Task;

DEVICE Coord source_size(const Pool *pool, int a) {
    return NNP_BACKWARD ? pool->axis[a].output.value : pool->axis[a].input.value;
}

DEVICE Coord result_size(const Pool *pool, int a) {
    return NNP_BACKWARD ? pool->axis[a].input.value : pool->axis[a].output.value;
}

/* The indices are shaped as the source in a backward pass, else as the result. */
DEVICE bool is_like_source(int tensor) {
    return tensor == SOURCE || (tensor == INDICES && NNP_BACKWARD);
}

DEVICE bool is_like_windows(int tensor) {
    return is_like_source(tensor) == (NNP_BACKWARD != 0);
}

DEVICE bool is_pitched(int tensor) {
    return (NNP_PITCHED & (is_like_windows(tensor) ? PITCHED_WINDOWS : PITCHED_INPUTS)) != 0;
}

DEVICE Coord tensor_size(const Pool *pool, int tensor, int a) {
    return is_like_source(tensor) ? source_size(pool, a) : result_size(pool, a);
}

DEVICE Coord raster_pixels(const Pool *pool, int tensor) {
    return tensor_size(pool, tensor, AXIS_D) * tensor_size(pool, tensor, AXIS_H) *
           tensor_size(pool, tensor, AXIS_W);
}

/* ---- Offsets ---- */

DEVICE Coord unchecked_term(const Reach *reach, int a, Coord coordinate) {
    return (coordinate - reach->first[a]) * reach->step[a] + (a == AXIS_D ? reach->start : 0);
}

DEVICE Coord offset_term(const Reach *reach, int a, Coord coordinate) {
    const bool inside = is_unit_axis(a) || is_below(coordinate - reach->first[a], reach->count[a]);
    return inside ? unchecked_term(reach, a, coordinate) : OUTSIDE;
}

DEVICE Coord offset_of(const Reach *reach, const Coord at[AXES]) {
    return offset_term(reach, AXIS_D, at[AXIS_D]) + offset_term(reach, AXIS_H, at[AXIS_H]) +
           offset_term(reach, AXIS_W, at[AXIS_W]);
}

DEVICE Coord nearest_inside(const Reach *reach, int a, Coord coordinate) {
    return reach->first[a] + lesser(greater(coordinate - reach->first[a], 0), reach->count[a] - 1);
}

/* ---- Reading and writing. Only the *_or_* functions take a negative offset. ---- */

#if NNP_STAGED

/* One component. The pixel at offset 0 stands for padding, and x lies where its gradient will. */

/* Elements keep their type, except that int64 indices become Coords unless NNP_RAW_INDICES. */
DEVICE int local_bytes(int tensor) {
    return tensor == INDICES && INDEX_BYTES == 8 && !NNP_RAW_INDICES ? (int)sizeof(Coord)
                                                                     : element_bytes(tensor);
}

DEVICE Coord bytes_of_offset(int tensor, Coord offset) {
    const int bytes = local_bytes(tensor);
    return bytes >= STAGE_UNIT ? offset * (bytes / STAGE_UNIT)
                               : (Coord)((u32)offset / (STAGE_UNIT / bytes));
}

DEVICE LOCAL u8 *pixel_at(const Task *task, int tensor, Coord offset) {
    const Coord base = tensor == INDICES ? task->cursor[tensor].base : 0;
    return task->local_memory + (base + bytes_of_offset(tensor, offset));
}

DEVICE Bits load_local_value(LOCAL const u8 *from) {
    Bits bits;
    UNROLL
    for (int i = 0; i < VALUE_WORDS; i++)
        bits.word[i] = NNP_VALUE_BYTES == 1   ? *from
                       : NNP_VALUE_BYTES == 2 ? *(LOCAL const u16 *)from
                                              : ((LOCAL const u32 *)from)[i];
    return bits;
}

DEVICE void store_local_value(LOCAL u8 *to, const u32 *word) {
    UNROLL
    for (int i = 0; i < VALUE_WORDS; i++) {
        if (NNP_VALUE_BYTES == 1)
            *to = (u8)word[i];
        else if (NNP_VALUE_BYTES == 2)
            *(LOCAL u16 *)to = (u16)word[i];
        else
            ((LOCAL u32 *)to)[i] = word[i];
    }
}

DEVICE Coord load_local_index(LOCAL const u8 *from) {
    if (local_bytes(INDICES) == 8) {
        const uint2 both = *(LOCAL const uint2 *)from;
        return short_index(both.x, both.y);
    }
    return local_bytes(INDICES) == 1   ? *from
           : local_bytes(INDICES) == 2 ? *(LOCAL const u16 *)from
                                       : *(LOCAL const Coord *)from;
}

DEVICE void store_local_index(LOCAL u8 *to, Coord index) {
    if (local_bytes(INDICES) == 1)
        *to = (u8)index;
    else if (local_bytes(INDICES) == 2)
        *(LOCAL u16 *)to = (u16)index;
    else if (local_bytes(INDICES) == 4)
        *(LOCAL Coord *)to = index;
    else
        *(LOCAL uint2 *)to = two_words(index, 0);
}

/* As a window index, -1 can name only a window's last tap. No earlier window holds that, so even an
 * unpool loses nothing to the zero that padding sends there. */
DEVICE void write_padding(const Pool *pool, const Task *task) {
    const Bits padding = padding_bits(pool);
    store_local_value(pixel_at(task, SOURCE, 0), padding.word);
    if (READS_INDICES)
        store_local_index(pixel_at(task, INDICES, 0), -1);
}

DEVICE Bits read_bits(const Task *task, int tensor, Coord offset) {
    return load_local_value(pixel_at(task, tensor, offset));
}

DEVICE Bits read_source_or_padding(const Pool *pool, const Task *task, Coord offset) {
    return read_bits(task, SOURCE, greater(offset, 0));
}

DEVICE void read_indices_or_none(const Task *task, Coord offset, Coord index[NNP_COMPONENTS]) {
    index[0] = load_local_index(pixel_at(task, INDICES, greater(offset, 0)));
}

DEVICE void write_bits(const Task *task, Coord offset, Bits bits, int components) {
    store_local_value(pixel_at(task, RESULT, offset), bits.word);
}

DEVICE void write_indices(const Task *task, Coord offset, const Coord *index, int components) {
    store_local_index(pixel_at(task, INDICES, offset), index[0]);
}

#else

/* Padding loads the raster's first pixel and discards it: without branches, all of a tile's loads
 * can be in flight at once. */

/* Values and their indices share an offset but not their pitches, so it stays a window's number. */
DEVICE Coord offset_past_gaps(const Cursor *cursor, Coord number) {
#if NNP_PITCHED & PITCHED_WINDOWS
    Coord offset = 0;
    UNROLL
    for (int a = AXES - 1; a > outermost_axis(); a--)
        offset += take_digit(&number, cursor->size[a]) * cursor->step[a];
    return offset + number * cursor->step[outermost_axis()];
#else
    return number;
#endif
}

DEVICE GLOBAL u8 *pixel_at(const Task *task, int tensor, Coord offset) {
    if (is_like_windows(tensor))
        offset = offset_past_gaps(&task->cursor[tensor], offset);
    return task->cursor[tensor].base +
           (u64)(UnsignedCoord)offset * (UnsignedCoord)task->cursor[tensor].scale;
}

DEVICE Bits read_bits(const Task *task, int tensor, Coord offset) {
    return load_bits(pixel_at(task, tensor, offset), NNP_COMPONENTS);
}

DEVICE Bits read_source_or_padding(const Pool *pool, const Task *task, Coord offset) {
    Bits bits = read_bits(task, SOURCE, greater(offset, 0));
    UNROLL
    for (int i = 0; i < VALUE_WORDS; i++)
        bits.word[i] = offset < 0 ? padding_bits(pool).word[i] : bits.word[i];
    return bits;
}

DEVICE void read_indices_or_none(const Task *task, Coord offset, Coord index[NNP_COMPONENTS]) {
    load_indices(index, pixel_at(task, INDICES, greater(offset, 0)), NNP_COMPONENTS);
    UNROLL
    for (int component = 0; component < NNP_COMPONENTS; component++)
        index[component] = offset < 0 ? -1 : index[component];
}

DEVICE void write_bits(const Task *task, Coord offset, Bits bits, int components) {
    store_bits(pixel_at(task, RESULT, offset), bits, components);
}

DEVICE void write_indices(const Task *task, Coord offset, const Coord *index, int components) {
    store_indices(pixel_at(task, INDICES, offset), index, components);
}

#endif

/* ---- Backward ---- */

#if NNP_BACKWARD

/* What a window sends to each of its elements, if all get the same. */
DEVICE Partial read_gradients(const Pool *pool, const Task *task, Coord offset, Real divisor) {
    const Bits dy = read_source_or_padding(pool, task, offset);
    Coord index[NNP_COMPONENTS];
    clear_coords(index, NNP_COMPONENTS);
    if (READS_INDICES)
        read_indices_or_none(task, offset, index);
    Partial sent;
    UNROLL
    for (Turn component = 0; component < NNP_COMPONENTS; component++)
        sent.component[component] =
            gradient_score(pool, value_in(dy, component), divisor, index[component]);
    return sent;
}

DEVICE void write_gradients(const Pool *pool, const Task *task, Coord offset, Partial inflow) {
    const Bits x = READS_X ? read_bits(task, SIDE, offset) : zero_bits();
    const Bits before = NNP_ACCUMULATE ? read_bits(task, RESULT, offset) : zero_bits();
    write_bits(task, offset, finished_gradients(pool, inflow.component, x, before), NNP_COMPONENTS);
}

#endif
#endif
