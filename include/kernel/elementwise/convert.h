/* The conversion, with a work-item per window: decodes an index of any layout (numbering.h) to the
 * element that it names, and encodes that in NNP_CONVERTED_BYTES. */
#ifndef NNP_KERNEL_CONVERT_H
#define NNP_KERNEL_CONVERT_H

#include "hand.h"

DEVICE void run_group(Params arguments, Buffers buffers, LOCAL u8 *local_memory) {
    Params params = specialise(arguments);
    const Coord per_group = HAND_WINDOWS * group_size();
    ROLLED
    for (Coord first = group_id() * per_group + local_id(); first < params.count;
         first += group_count() * per_group) {
        const Hand hand = read_hand(&params, &buffers, first);
        UNROLL
        for (Turn i = 0; i < HAND_WINDOWS; i++) {
            const Place *window = &hand.window[i];
            take_samples(&params.pool, &buffers, window->item, window->channel);
            const u64 index =
                (u64)convert_index(&params.pool, &params.from, &params.to, window, hand.index[i]);
            u32 word[4];
            word[0] = (u32)index;
            word[1] = (u32)(index >> 32);
            const i64 offset = offset_in(&params, &buffers, RESULT, window, window->at);
            if (first + i * group_size() < params.count)
                store_words(buffers.at[RESULT] + offset * NNP_CONVERTED_BYTES, word,
                            NNP_CONVERTED_BYTES);
        }
    }
}

#endif
