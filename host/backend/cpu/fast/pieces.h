/* Cuts a stencil's results into pieces that stay in the first-level cache, and goes through them.
 */
#ifndef NNP_CPU_PIECES_H
#define NNP_CPU_PIECES_H

#include "patterns.h"

/* Results that follow each other in memory: some planes, or some units along each axis. Its
 * dimensions are a grid's, less the channels. */
typedef struct nnp_piece {
    int64_t first[DIM_CHANNEL], count[DIM_CHANNEL];
} nnp_piece;

typedef struct nnp_cutting {
    const nnp_frame *frame;
    const nnp_patterns *patterns;
    nnp_piece whole;
    int cut;       /* the dimension along which pieces are cut. They take the inner ones whole */
    int64_t along; /* their size there */
    int64_t pieces, most_results; /* of one */
} nnp_cutting;

void nnp_cut_results(const nnp_frame *frame, const nnp_patterns *patterns, int64_t longest_side,
                     nnp_cutting *c);

/* The first is the largest. After the last comes the first again. */
nnp_piece nnp_piece_at(const nnp_cutting *c, int64_t number);
void nnp_move_on(const nnp_cutting *c, nnp_piece *piece);

int64_t nnp_first_result(const nnp_cutting *c, const nnp_piece *piece);
int64_t nnp_result_count(const nnp_cutting *c, const nnp_piece *piece);

enum { NNP_MOST_FETCHED_RUNS = 32 };

/* Has the pump fetch what is new in a piece, while so many groups are made. It lists that in
 * `runs`. */
void nnp_fetch_piece(const nnp_cutting *c, const nnp_piece *piece, int64_t groups, nnp_bytes *runs,
                     nnp_pump *pump);

#endif
