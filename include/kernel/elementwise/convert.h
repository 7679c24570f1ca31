/* Two kernels over indices of any layout (numbering.h), each with a work-item per window.
 *
 * The conversion decodes an index to the element that it names, and encodes that in
 * NNP_CONVERTED_BYTES. The check only decodes. Each of its groups writes the first bad index
 * that it met, and the host takes the first of those. */
#ifndef NNP_KERNEL_CONVERT_H
#define NNP_KERNEL_CONVERT_H

#include "strided.h"

/* Unlike index_at(), this keeps all 64 bits in any kernel. */
DEVICE i64 whole_index_at(const Params *params, const Buffers *buffers, const Place *window) {
    if (INDEX_BYTES < 8)
        return index_at(params, buffers, window, window->at);
    return *(GLOBAL const i64 *)address_of(params, buffers, INDICES, window, window->at);
}

/* A 64-bit kernel waits for its divisions, not for memory. */
enum { HAND_WINDOWS = NNP_WIDE ? 1 : GATHER_DEPTH };

/* Windows, a group's size apart, whose loads are in flight together. Past the last
 * window they repeat it. */
typedef struct {
    Place window[HAND_WINDOWS];
    i64 index[HAND_WINDOWS];
} Hand;

DEVICE Hand read_hand(const Params *params, const Buffers *buffers, Coord first) {
    Hand hand;
    UNROLL
    for (int i = 0; i < HAND_WINDOWS; i++) {
        const Coord n = lesser(first + i * group_size(), params->count - 1);
        hand.window[i] = nth_place(params, n, false);
        hand.index[i] = whole_index_at(params, buffers, &hand.window[i]);
    }
    return hand;
}

DEVICE void run_convert(Params arguments, Buffers buffers) {
    Params params = specialise(arguments);
    const Coord per_group = HAND_WINDOWS * group_size();
    ROLLED
    for (Coord first = group_id() * per_group + local_id(); first < params.count;
         first += group_count() * per_group) {
        const Hand hand = read_hand(&params, &buffers, first);
        UNROLL
        for (int i = 0; i < HAND_WINDOWS; i++) {
            const Place *window = &hand.window[i];
            take_samples(&params.pool, &buffers, window->item, window->channel);
            const u64 index =
                (u64)convert_index(&params.pool, &params.from, &params.to, window, hand.index[i]);
            const u32 word[4] = {(u32)index, (u32)(index >> 32), 0, 0};
            const i64 offset = offset_in(&params, &buffers, RESULT, window, window->at);
            if (first + i * group_size() < params.count)
                store_words(buffers.at[RESULT] + offset * NNP_CONVERTED_BYTES, word,
                            NNP_CONVERTED_BYTES);
        }
    }
}

/* The result is each group's first Finding. */
DEVICE void run_check(Params arguments, Buffers buffers, LOCAL Finding *findings) {
    Params params = specialise(arguments);
    const Coord per_group = HAND_WINDOWS * group_size();
    Finding finding = no_finding();
    ROLLED
    for (Coord first = group_id() * per_group + local_id(); first < params.count;
         first += group_count() * per_group) {
        const Hand hand = read_hand(&params, &buffers, first);
        UNROLL
        for (int i = 0; i < HAND_WINDOWS; i++) {
            const Place *window = &hand.window[i];
            take_samples(&params.pool, &buffers, window->item, window->channel);
            finding = earlier_finding(finding, check_index(&params.pool, &params.from,
                                                           params.to.order == IN_WINDOW, window,
                                                           params.channels.value, hand.index[i]));
        }
    }
    findings[local_id()] = finding;
    local_barrier();
    if (local_id() != 0)
        return;
    for (int other = 1; other < group_size(); other++)
        finding = earlier_finding(finding, findings[other]);
    ((GLOBAL Finding *)buffers.at[RESULT])[group_id()] = finding;
}

#endif
