/* Plans a pool as one pass for each axis, and runs such a pass on a box. */
#ifndef NNP_CPU_PASSES_H
#define NNP_CPU_PASSES_H

#include "frame.h"

typedef struct nnp_pass {
    int axis;
    nnp_join join;
    nnp_method method;
    int64_t block;   /* a scan's */
    double divisor;  /* of its results, or 0 */
    bool transposed; /* its lanes are rows */
    bool joins_rows; /* into a strand, where they follow each other in memory */
} nnp_pass;

/* Returns how many passes there are, which is at least one. Only `transposed` and `joins_rows`
 * depend on the kernels, so the order of a sum does not. */
int nnp_plan_passes(const nnp_frame *frame, const nnp_kernels *kernels, nnp_pass passes[AXES]);

/* Room for a transposed pass's sources and results. */
typedef struct nnp_lane_buffers {
    char *from, *to;
} nnp_lane_buffers;

/* `sweep` describes the axis. `sizes` are those of `from`, and `to` has `results` along the axis.
 */
void nnp_run_pass(const nnp_kernels *kernels, const nnp_pass *pass, nnp_sweep sweep,
                  const nnp_lane_buffers *lanes, const nnp_grid *to, const nnp_grid *from,
                  nnp_sizes sizes, int64_t results);

#endif
