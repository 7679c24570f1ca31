/* Any window over any strides, forward or backward. */
#include "prelude.cl"

#include "kernel/elementwise/generic.h"

KERNEL void nnpool_generic(GLOBAL const u8 *RESTRICT source, GLOBAL u8 *RESTRICT indices,
                           GLOBAL u8 *RESTRICT result, GLOBAL const u8 *RESTRICT side,
                           GLOBAL u8 *RESTRICT scratch, Views views, Params params) {
    run_generic(params, bind_buffers(source, indices, result, side, scratch, views));
}
