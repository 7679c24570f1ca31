/* A problem's sizes and layouts, in a form that the search for a specimen can change one by one. */
#ifndef NNP_SKETCH_H
#define NNP_SKETCH_H

#include "plan/plan.h"
#include "plan/rasters.h"

/* Elements that keep any vector aligned. */
enum { VECTOR = 16 };

/* The widths of a pitched tensor's gaps. A staged kernel steps over wide ones, and reads through
 * narrow ones, which also leave each row misaligned in its own way. */
enum { WIDE_GAP = 4 * VECTOR, NARROW_GAP = 3 };

typedef struct placement {
    bool channels_last;
    nnp_gaps gaps;
} placement;

/* What sets one specimen apart from another. */
typedef struct sketch {
    nnpool_desc windows;
    int64_t size[NNPOOL_MAX_DIMS];
    int64_t batch;
    int64_t channels;
    int64_t inner_gap; /* after each row or, channels last, each pixel */
    int64_t item_gap;
    placement tensors[TENSORS];
    placement x;
    int64_t gap_width;
    bool one_divisor;
} sketch;

sketch nnp_sketch_of(const nnp_problem *problem, const nnp_plan *plan);

/* All else is the model's. Gives false for a sketch that breaks a rule. */
bool nnp_problem_of_sketch(const nnp_problem *model, const sketch *s, nnp_problem *problem);

#endif
