/* The route: max backward and unpool for a sliding window that is compiled in.
 *
 * A work-item owns a tile of inputs. It goes through the windows that reach the tile in row-major
 * order, and offers each one's value to the inputs that it holds; the one that the index names
 * takes it. So there are no atomics, and an index outside its window is simply never taken. */
#ifndef NNP_KERNEL_ROUTE_H
#define NNP_KERNEL_ROUTE_H

#include "kernel/tiled/tile.h"

/* Plain numbers: NVIDIA's OpenCL compiler keeps a large array of Partials in memory. */
typedef struct {
    Real total[NNP_RESULTS_D][NNP_RESULTS_H][NNP_RESULTS_W][NNP_COMPONENTS];
} Inputs;

/* The index by which a slot's window names a result that it holds. A result beyond the raster gets
 * a negative name, since its plane index would be another element's. */
DEVICE Coord name_of(const Pool *pool, const Task *task, Cell slot, Cell result) {
    Coord name = 0;
    UNROLL
    for (int a = 0; a < AXES; a++) {
        const Coord at = result_coordinate(task, a, result.along[a]);
        const Coord digit = WINDOW_INDICES ? tap_between(a, slot.along[a], result.along[a]) : at;
        const bool beyond = FINDS_STRAYS && !is_below(at, pool->axis[a].input.value);
        name += beyond ? OUTSIDE : digit * index_weight(pool, WINDOW_INDICES, a);
    }
    return name;
}

DEVICE void offer(Real total[NNP_COMPONENTS], Coord name, const Coord index[NNP_COMPONENTS],
                  Bits bits, bool taken[NNP_COMPONENTS]) {
    UNROLL
    for (int component = 0; component < NNP_COMPONENTS; component++) {
        const Real value = value_in(bits, component);
        const Real updated = NNP_UNPOOL ? value : total[component] + value;
        total[component] = index[component] == name ? updated : total[component];
        SETTLE(total[component]);
        taken[component] |= index[component] == name;
    }
}

/* Whether an index that this tile did not take names an element outside its window. */
DEVICE bool has_stray(const Pool *pool, const Coord window[AXES], const Coord index[NNP_COMPONENTS],
                      const bool taken[NNP_COMPONENTS]) {
    bool stray = false;
    UNROLL
    for (Turn component = 0; component < NNP_COMPONENTS; component++) {
        Coord element[AXES];
        if (!taken[component] && index[component] >= 0)
            stray |= find_element(pool, false, window, index[component], element) &&
                     !holds_element(pool, window, element);
    }
    return stray;
}

/* Returns whether the window has a stray. */
DEVICE bool route_window(const Pool *pool, const Task *task, Cell slot, Inputs *inputs) {
    Coord window[AXES];
    locate_slot(pool, task, slot, window);
    const Coord offset = offset_of(&task->source, window);
    const Bits bits = read_source_or_padding(pool, task, offset);
    Coord index[NNP_COMPONENTS];
    read_indices_or_none(task, offset, index);
    bool taken[NNP_COMPONENTS];
    UNROLL
    for (int component = 0; component < NNP_COMPONENTS; component++)
        taken[component] = false;
    UNROLL
    for (Turn d = 0; d < NNP_RESULTS_D; d++) {
        UNROLL
        for (Turn h = 0; h < NNP_RESULTS_H; h++) {
            UNROLL
            for (Turn w = 0; w < NNP_RESULTS_W; w++) {
                if (tap_between(AXIS_D, slot.along[AXIS_D], d) >= 0 &&
                    tap_between(AXIS_H, slot.along[AXIS_H], h) >= 0 &&
                    tap_between(AXIS_W, slot.along[AXIS_W], w) >= 0)
                    offer(inputs->total[d][h][w], name_of(pool, task, slot, cell_at(d, h, w)),
                          index, bits, taken);
            }
        }
    }
    return FINDS_STRAYS && has_stray(pool, window, index, taken);
}

DEVICE void clear_depth(int d, Inputs *inputs) {
    UNROLL
    for (Turn h = 0; h < NNP_RESULTS_H; h++) {
        UNROLL
        for (int i = 0; i < NNP_RESULTS_W * NNP_COMPONENTS; i++)
            inputs->total[d][h][i / NNP_COMPONENTS][i % NNP_COMPONENTS] = 0;
    }
}

DEVICE void write_depth(const Pool *pool, const Task *task, int d, const Inputs *inputs) {
    UNROLL
    for (Turn h = 0; h < NNP_RESULTS_H; h++) {
        UNROLL
        for (Turn w = 0; w < NNP_RESULTS_W; w++) {
            Coord at[AXES];
            locate_result(task, cell_at(d, h, w), at);
            const Coord offset = offset_of(&task->result, at);
            Partial inflow;
            UNROLL
            for (int component = 0; component < NNP_COMPONENTS; component++)
                inflow.component[component].value = inputs->total[d][h][w][component];
            if (offset >= 0)
                write_gradients(pool, task, offset, inflow);
        }
    }
}

/* To Mesa, a loop over slots must index an array if it is to unroll (see Turn in cl/prelude.cl).
 * NVIDIA's compiler makes far worse code of that. */
#ifdef NNP_SHUNS_SCRATCH
#define NUMBER_SLOTS(numbers, count)   \
    int numbers[count];                \
    for (Turn i = 0; i < (count); i++) \
    numbers[i] = i
#define SLOT(numbers, turn) numbers[turn]
#else
#define NUMBER_SLOTS(numbers, count)
#define SLOT(numbers, turn) (turn)
#endif

DEVICE void run_task(const Layer *layer, const Task *task) {
    Inputs inputs;
    UNROLL
    for (Turn d = 0; d < NNP_RESULTS_D; d++)
        clear_depth(d, &inputs);
    NUMBER_SLOTS(depths, NNP_SLOTS_D);
    NUMBER_SLOTS(rows, NNP_SLOTS_H);
    NUMBER_SLOTS(columns, NNP_SLOTS_W);
    bool stray = false;
    UNROLL
    for (Turn d = 0; d < NNP_SLOTS_D; d++) {
        UNROLL
        for (Turn h = 0; h < NNP_SLOTS_H; h++) {
            UNROLL
            for (Turn w = 0; w < NNP_SLOTS_W; w++) {
                const Cell slot = cell_at(SLOT(depths, d), SLOT(rows, h), SLOT(columns, w));
                stray |= route_window(&layer->pool, task, slot, &inputs);
            }
        }
        UNROLL
        for (int i = 0; i < DEPTHS_PER_SLOT; i++) {
            if (depth_finished_by(d, i) >= 0)
                write_depth(&layer->pool, task, depth_finished_by(d, i), &inputs);
        }
    }
    if (stray)
        raise_flag((GLOBAL u32 *)task->scratch);
}

#endif
