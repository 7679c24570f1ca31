/* Describes an axis's windows to the kernels, as few stretches of like results. */
#ifndef NNP_CPU_STRETCHES_H
#define NNP_CPU_STRETCHES_H

#include "frame.h"

/* Sets a sweep's stretches, and all that follows from the axis alone. `block` is as in the sweep,
 * and 0 unless it is a scan. `room` has a stretch for each result. */
void nnp_describe_axis(const nnp_frame *frame, const Pool *pool, int a, int64_t block,
                       const nnp_box *results, const nnp_box *sources, nnp_stretch *room,
                       nnp_sweep *sweep);

/* Whether a backward pass's stretches are of neighbours that lie in the same windows. */
static inline bool nnp_has_level_stretches(const Axis *axis) {
    enum { LONG_STRIDE = 8 };
    return is_adaptive(axis) || (axis->stride.value >= LONG_STRIDE && axis->dilation.value == 1);
}

#endif
