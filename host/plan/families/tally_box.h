/* The box of inputs that a group of the tally owns (see kernel/boxed/box.h): what one of a given
 * shape takes, and how it lies in local memory. */
#ifndef NNP_TALLY_BOX_H
#define NNP_TALLY_BOX_H

#include "plan/planning.h"

typedef struct nnp_tally_box {
    int64_t extent[SIDES];
    int strip;
    int rounds;
} nnp_tally_box;

/* A window takes about five registers while it waits, and so many fit the usual bound. */
enum { NNP_FEW_TALLIED_WINDOWS = 8 };

/* Of a batch item. */
int64_t nnp_side_size(const nnp_planning *p, int side);

int nnp_cell_bytes(const nnp_planning *p);

/* The most that its local memory holds. */
int64_t nnp_most_cells(const nnp_planning *p);

int nnp_tally_group_limit(const nnp_planning *p);

/* What the planner weighs of a box. */
typedef struct nnp_tally_shape {
    bool fits;
    int64_t groups;
    int64_t group_size;
    int64_t cells;
    int64_t runs;
    int64_t written; /* bytes that lie side by side */
    int components;
} nnp_tally_shape;

nnp_tally_shape nnp_shape_of_tally(const nnp_planning *p, const nnp_tally_box *b);

/* Of a box that fits. */
void nnp_add_tally(nnp_planning *p, const nnp_tally_box *b);

#endif
