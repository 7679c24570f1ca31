/* Transposes within the blocks of 16 bytes that make up a vector, where shuffles are cheapest. */
#ifndef NNP_CPU_SQUARES_H
#define NNP_CPU_SQUARES_H

#include "lanes.h"

/* Each block has a square of its own. Zipping the first half of n rows with the second, log2(n)
 * times over, transposes them. */
NNP_INLINE void transpose_squares(Reals vectors[BLOCK_LANES]) {
    Reals zipped[BLOCK_LANES];
    UNROLL_FULLY
    for (int done = 1; done < BLOCK_LANES; done *= 2) {
        UNROLL_FULLY
        for (int64_t i = 0; i < BLOCK_LANES / 2; i++)
            zip(vectors[i], vectors[i + BLOCK_LANES / 2], &zipped[2 * i], &zipped[2 * i + 1]);
        UNROLL_FULLY
        for (int i = 0; i < BLOCK_LANES; i++)
            vectors[i] = zipped[i];
    }
}

#endif
