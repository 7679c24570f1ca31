/* Reduces windows that are long runs of memory. A max of ranks has no order to keep, as ../fold.h
 * does for sums and positions, and may take a tap twice. */
#ifndef NNP_CPU_RANKS_FOLD_H
#define NNP_CPU_RANKS_FOLD_H

#include "../scores.h"

NNP_INLINE Real highest_of(const Real *first, int64_t taps, nnp_fetcher *fetcher) {
    const int last = (int)lesser(taps, LANES);
    Reals highest = load(first + taps - last, last);
    for (int64_t t = 0; t + LANES < taps; t += LANES) {
        highest = maximum(load(first + t, LANES), highest);
        nnp_tick(fetcher);
    }
    Real lanes[LANES], result = 0;
    store(lanes, highest, LANES);
    for (int i = 0; i < LANES; i++)
        result = lanes[i] > result ? lanes[i] : result;
    return result;
}

static void fold(const nnp_sweep *given) {
    const nnp_sweep sweep = *given; /* a copy, which no store can change */
    nnp_fetcher fetcher = *sweep.fetcher;
    for (int64_t line = 0; line < sweep.lines; line++) {
        const Real *from = (const Real *)sweep.from + line * sweep.from_line;
        Real *to = (Real *)sweep.to + line * sweep.to_line;
        for (int64_t i = 0; i < sweep.stretch_count; i++) {
            const nnp_stretch s = sweep.stretches[i];
            for (int64_t r = 0; r < s.results; r++)
                to[(s.result + r * s.result_step) * sweep.to_pitch] =
                    highest_of(from + s.first + r * s.advance, s.taps, &fetcher);
        }
    }
    *sweep.fetcher = fetcher;
}

#endif
