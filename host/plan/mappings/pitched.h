/* Lays out the box of a tensor with gaps, and finds its runs for kernel/tiled/pitched.h. */
#ifndef NNP_PITCHED_H
#define NNP_PITCHED_H

#include "plan/planning.h"

/* The sources or the results of the largest box. */
typedef struct nnp_pitched_box {
    const int64_t *count; /* pixels along each axis */
    int64_t rasters;
    int cut_axis;
    int64_t group_size;
} nnp_pitched_box;

/* Fills in what concerns SOURCE or RESULT, and any indices of its shape. Returns the elements that
 * each takes in local memory. */
int64_t nnp_lay_out_pitched(const nnp_planning *p, int tensor, const nnp_pitched_box *box,
                            StagedParams *params);

#endif
