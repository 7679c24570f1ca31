/* Any window over any strides, forward or backward. */
#include "prelude.cu"

#include "kernel/elementwise/generic.h"

KERNEL void nnpool_generic(const u8 *RESTRICT source, u8 *RESTRICT indices, u8 *RESTRICT result,
                           const u8 *RESTRICT side, u8 *RESTRICT scratch, Views views,
                           Params params) {
    run_generic(params, bind_buffers(source, indices, result, side, scratch, views));
}
