/* Turns rows of ranks into lanes and back, as ../transpose.h does for floats.
 *
 * A square as wide as a vector would not fit the registers. So this transposes a smaller one in
 * each block of a vector, and loads or stores put those in their places. */
#ifndef NNP_CPU_RANKS_TRANSPOSE_H
#define NNP_CPU_RANKS_TRANSPOSE_H

#include "../squares.h"

/* Lanes that have no row repeat the last one. */
NNP_INLINE void columns_to_lanes(Real *to, const Real *from, int64_t pitch, int64_t rows, int count,
                                 nnp_fetcher *fetcher) {
    Reals vectors[BLOCK_LANES];
    UNROLL_FULLY
    for (int64_t i = 0; i < BLOCK_LANES; i++) {
        Block blocks[BLOCKS];
        UNROLL_FULLY
        for (int64_t b = 0; b < BLOCKS; b++)
            blocks[b] = load_piece(from + lesser(b * BLOCK_LANES + i, rows - 1) * pitch,
                                   count * LANE_BYTES);
        vectors[i] = vector_of(blocks);
        if (i % 2 == 0)
            nnp_tick(fetcher);
    }
    transpose_squares(vectors);
    UNROLL_FULLY
    for (int64_t column = 0; column < count; column++)
        store(to + column * LANES, vectors[column], LANES);
}

NNP_INLINE void lanes_to_columns(Real *to, const Real *from, int64_t pitch, int64_t rows, int count,
                                 nnp_fetcher *fetcher) {
    Reals vectors[BLOCK_LANES];
    UNROLL_FULLY
    for (int64_t column = 0; column < BLOCK_LANES; column++)
        vectors[column] = column < count ? load(from + column * LANES, LANES) : (Reals){0};
    transpose_squares(vectors);
    UNROLL_FULLY
    for (int64_t i = 0; i < BLOCK_LANES; i++) {
        if (i % 2 == 0)
            nnp_tick(fetcher);
        UNROLL_FULLY
        for (int64_t b = 0; b < BLOCKS; b++) {
            if (b * BLOCK_LANES + i < rows)
                store_piece(to + (b * BLOCK_LANES + i) * pitch, block_of(vectors[i], (int)b),
                            count * LANE_BYTES);
        }
    }
}

/* Takes `count` columns at a time. The last ones overlap those before. */
NNP_INLINE void move_columns(bool to_lanes, const nnp_rows *r, int64_t rows, int count) {
    nnp_fetcher fetcher = *r->fetcher;
    Real *to = r->to;
    const Real *from = r->from;
    for (int64_t next = 0; next < r->count; next += count) {
        const int64_t column = lesser(next, r->count - count);
        if (to_lanes)
            columns_to_lanes(to + column * LANES, from + column, r->from_pitch, rows, count,
                             &fetcher);
        else
            lanes_to_columns(to + column, from + column * LANES, r->to_pitch, rows, count,
                             &fetcher);
    }
    *r->fetcher = fetcher;
}

NNP_INLINE void move_rows(bool to_lanes, nnp_rows r, int piece_bytes) {
    if (r.rows == LANES)
        move_columns(to_lanes, &r, LANES, piece_bytes / LANE_BYTES);
    else
        move_columns(to_lanes, &r, r.rows, piece_bytes / LANE_BYTES);
}

static void rows_to_lanes(const nnp_rows *rows) {
    WITH_PIECE(rows->count, move_rows, true, *rows);
}

static void lanes_to_rows(const nnp_rows *rows) {
    WITH_PIECE(rows->count, move_rows, false, *rows);
}

#endif
