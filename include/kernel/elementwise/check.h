/* The check, with a work-item per window: decodes indices of any layout (numbering.h). Each group's
 * result is the first bad index that it met, and the host takes the first of those. */
#ifndef NNP_KERNEL_CHECK_H
#define NNP_KERNEL_CHECK_H

#include "hand.h"

DEVICE void run_group(Params arguments, Buffers buffers, LOCAL u8 *local_memory) {
    LOCAL Finding *findings = (LOCAL Finding *)local_memory;
    Params params = specialise(arguments);
    const Coord per_group = HAND_WINDOWS * group_size();
    Finding finding = no_finding();
    ROLLED
    for (Coord first = group_id() * per_group + local_id(); first < params.count;
         first += group_count() * per_group) {
        const Hand hand = read_hand(&params, &buffers, first);
        UNROLL
        for (Turn i = 0; i < HAND_WINDOWS; i++) {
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
