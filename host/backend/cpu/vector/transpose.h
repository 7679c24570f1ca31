/* Turns rows into lanes and back, so that a reduction along the rows has whole vectors whatever its
 * stride and its windows. */
#ifndef NNP_CPU_TRANSPOSE_H
#define NNP_CPU_TRANSPOSE_H

#include "squares.h"

/* Transposes the squares within blocks, and then the blocks in the same way. */
NNP_INLINE void transpose(Reals vectors[LANES]) {
    UNROLL_FULLY
    for (int first = 0; first < LANES; first += BLOCK_LANES)
        transpose_squares(vectors + first);
    Reals zipped[LANES];
    UNROLL_FULLY
    for (int done = 1; done < BLOCKS; done *= 2) {
        UNROLL_FULLY
        for (int i = 0; i < LANES / 2; i++) {
            const int low = i + i / BLOCK_LANES * BLOCK_LANES;
            zip_blocks(vectors[i], vectors[i + LANES / 2], &zipped[low],
                       &zipped[low + BLOCK_LANES]);
        }
        UNROLL_FULLY
        for (int i = 0; i < LANES; i++)
            vectors[i] = zipped[i];
    }
}

/* Lanes that have no row repeat the last one. */
NNP_INLINE void columns_to_lanes(Real *to, const Real *from, int64_t pitch, int64_t rows, int count,
                                 nnp_fetcher *fetcher) {
    Reals vectors[LANES];
    UNROLL_FULLY
    for (int r = 0; r < LANES; r++) {
        vectors[r] = load(from, count);
        if (r % 2 == 0)
            nnp_tick(fetcher);
        from += r + 1 < rows ? pitch : 0;
    }
    transpose(vectors);
    UNROLL_FULLY
    for (int64_t column = 0; column < LANES; column++)
        store(to + column * LANES, vectors[column], LANES);
}

NNP_INLINE void lanes_to_columns(Real *to, const Real *from, int64_t pitch, int64_t rows, int count,
                                 nnp_fetcher *fetcher) {
    Reals vectors[LANES];
    UNROLL_FULLY
    for (int64_t column = 0; column < LANES; column++)
        vectors[column] = load(from + column * LANES, LANES);
    transpose(vectors);
    UNROLL_FULLY
    for (int r = 0; r < LANES; r++) {
        if (r % 2 == 0)
            nnp_tick(fetcher);
        if (r < rows)
            store(to + r * pitch, vectors[r], count);
    }
}

/* In both directions, the last columns overlap those before. */

static void rows_to_lanes(const nnp_rows *given) {
    const nnp_rows r = *given;
    nnp_fetcher fetcher = *r.fetcher;
    if (r.count < LANES)
        columns_to_lanes(r.to, r.from, r.from_pitch, r.rows, (int)r.count, &fetcher);
    for (int64_t next = 0; next < r.count && r.count >= LANES; next += LANES) {
        const int64_t column = lesser(next, r.count - LANES);
        columns_to_lanes((Real *)r.to + column * LANES, (const Real *)r.from + column, r.from_pitch,
                         r.rows, LANES, &fetcher);
    }
    *r.fetcher = fetcher;
}

static void lanes_to_rows(const nnp_rows *given) {
    const nnp_rows r = *given;
    nnp_fetcher fetcher = *r.fetcher;
    if (r.count < LANES)
        lanes_to_columns(r.to, r.from, r.to_pitch, r.rows, (int)r.count, &fetcher);
    for (int64_t next = 0; next < r.count && r.count >= LANES; next += LANES) {
        const int64_t column = lesser(next, r.count - LANES);
        lanes_to_columns((Real *)r.to + column, (const Real *)r.from + column * LANES, r.to_pitch,
                         r.rows, LANES, &fetcher);
    }
    *r.fetcher = fetcher;
}

#endif
