/* A block's sums, one for each channel. A double has bits to spare for any type but f64, whose sums
 * also keep what each addition rounds away. So no long sum drifts. */
#ifndef NNP_CPU_SUM_H
#define NNP_CPU_SUM_H

#include "block.h"

typedef struct block_sums {
    double rounded[BLOCK_CHANNELS];
    double lost[BLOCK_CHANNELS];
} block_sums;

static inline bool is_compensated(const block *b) {
    return b->problem->dtype == NNPOOL_F64;
}

static inline void clear_sums(const block *b, block_sums *sums) {
    memset(sums->rounded, 0, (size_t)b->channels * sizeof *sums->rounded);
    if (is_compensated(b))
        memset(sums->lost, 0, (size_t)b->channels * sizeof *sums->lost);
}

static inline void add_to(const block *b, block_sums *sums, int c, double term) {
    const double before = sums->rounded[c];
    const double after = before + term;
    sums->rounded[c] = after;
    if (is_compensated(b)) { /* Knuth's two-sum */
        const double taken = after - before;
        sums->lost[c] += (before - (after - taken)) + (term - taken);
    }
}

/* An infinity makes `lost` NaN. */
static inline double total_of(const block *b, const block_sums *sums, int c) {
    return is_compensated(b) && isfinite(sums->lost[c]) ? sums->rounded[c] + sums->lost[c]
                                                        : sums->rounded[c];
}

#endif
