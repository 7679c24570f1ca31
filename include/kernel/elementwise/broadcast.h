/* The broadcast: backward and unpool, channels first and without gaps, where each window is a run
 * of memory that begins where the one before ends. Global pools are so, and many in 1-D.
 *
 * The result is written as a fill would: in aligned vectors of NNP_COMPONENTS values, NNP_STRIP to
 * a work-item. A vector is no longer than a window, so it lies in one or two, and each component
 * takes what its own sends. The planner lays a window along W, and a plane's windows along H. */
#ifndef NNP_KERNEL_BROADCAST_H
#define NNP_KERNEL_BROADCAST_H

#include "strided.h"

/* A window, as a vector sees it. Components count on past both of the vector's ends. */
typedef struct {
    Score sent;
    Coord first_component;
    Coord named_component; /* by a max's index; negative if that is outside the window */
} Window;

DEVICE Window read_window(const Pool *pool, const Buffers *buffers, Coord number,
                          Coord first_component) {
    Coord index = 0;
    if (READS_INDICES)
        load_indices(&index, buffers->at[INDICES] + (i64)number * INDEX_BYTES, 1);
    const Real dy = load_value(buffers->at[SOURCE] + (i64)number * NNP_VALUE_BYTES);
    const Coord taps = pool->axis[AXIS_W].input.value;
    const Coord row = WINDOW_INDICES ? 0 : take_digit(&number, pool->axis[AXIS_H].output);
    const Coord tap = (Coord)((UnsignedCoord)index - row * taps);
    const Window window = {gradient_score(pool, dy, (Real)pool->divisor, index), first_component,
                           is_below(tap, taps) ? first_component + tap : -1};
    return window;
}

DEVICE Score sent_to(int component, Window first, Window second) {
    if (!NNP_SELECTS)
        return component < second.first_component ? first.sent : second.sent;
    return component == first.named_component    ? first.sent
           : component == second.named_component ? second.sent
                                                 : empty_score(0);
}

DEVICE GLOBAL u8 *vector_at(const Buffers *buffers, int buffer, Coord vector) {
    return buffers->at[buffer] + (i64)vector * (NNP_COMPONENTS * NNP_VALUE_BYTES);
}

/* What a vector's gradients are made from. */
typedef struct {
    Score inflow[NNP_COMPONENTS];
    Bits x;
} Arrivals;

DEVICE void find_arrivals(const Pool *pool, const Buffers *buffers, Coord vector,
                          Arrivals *arrivals) {
    const Divider size = pool->axis[AXIS_W].input;
    Coord number = vector * NNP_COMPONENTS;
    const Coord position = take_digit(&number, size);
    /* A second window that no component reaches may not exist, so the first stands for it. */
    const bool has_second = size.value - position < NNP_COMPONENTS;
    const Window first = read_window(pool, buffers, number, -position);
    const Window second = read_window(pool, buffers, number + has_second, size.value - position);
    arrivals->x =
        READS_X ? load_bits(vector_at(buffers, SIDE, vector), NNP_COMPONENTS) : zero_bits();
    UNROLL
    for (Turn component = 0; component < NNP_COMPONENTS; component++)
        arrivals->inflow[component] = sent_to(component, first, second);
}

DEVICE void write_vector(const Pool *pool, GLOBAL u8 *to, const Arrivals *arrivals) {
    const Bits before = NNP_ACCUMULATE ? load_bits(to, NNP_COMPONENTS) : zero_bits();
    store_bits(to, finished_gradients(pool, arrivals->inflow, arrivals->x, before), NNP_COMPONENTS);
}

DEVICE void run_group(Params arguments, Buffers buffers, LOCAL u8 *local_memory) {
    const Params params = specialise(arguments);
    const Coord first = group_id() * group_size() * NNP_STRIP + local_id();
    Arrivals arrivals[NNP_STRIP];
    UNROLL
    for (Turn i = 0; i < NNP_STRIP; i++) /* no branch, so that all loads are in flight together */
        find_arrivals(&params.pool, &buffers, lesser(first + i * group_size(), params.count - 1),
                      &arrivals[i]);
    UNROLL
    for (Turn i = 0; i < NNP_STRIP; i++) {
        if (first + i * group_size() < params.count)
            write_vector(&params.pool, vector_at(&buffers, RESULT, first + i * group_size()),
                         &arrivals[i]);
    }
}

#endif
