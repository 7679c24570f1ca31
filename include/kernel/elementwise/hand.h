/* Reading indices of any layout, several at a time, for the conversion and the check. */
#ifndef NNP_KERNEL_HAND_H
#define NNP_KERNEL_HAND_H

#include "strided.h"

/* Unlike index_at(), this keeps all 64 bits in any kernel. */
DEVICE i64 whole_index_at(const Params *params, const Buffers *buffers, const Place *window) {
    if (INDEX_BYTES < 8)
        return index_at(params, buffers, window, window->at);
    return *(GLOBAL const i64 *)address_of(params, buffers, INDICES, window, window->at);
}

/* A 64-bit kernel waits for its divisions, not for memory. */
enum { HAND_WINDOWS = NNP_LONG_COORDS ? 1 : GATHER_DEPTH };

/* Windows, a group's size apart, whose loads are in flight together. Past the last
 * window they repeat it. */
typedef struct {
    Place window[HAND_WINDOWS];
    i64 index[HAND_WINDOWS];
} Hand;

DEVICE Hand read_hand(const Params *params, const Buffers *buffers, Coord first) {
    Hand hand;
    UNROLL
    for (Turn i = 0; i < HAND_WINDOWS; i++) {
        const Coord n = lesser(first + i * group_size(), params->count - 1);
        hand.window[i] = nth_place(params, n, false);
        hand.index[i] = whole_index_at(params, buffers, &hand.window[i]);
    }
    return hand;
}

#endif
