/* Clears a tensor for the scatter, or the unpool's flag. */
#include "prelude.cl"

#include "kernel/elementwise/fill.h"

KERNEL void nnpool_fill(GLOBAL const u8 *RESTRICT source, GLOBAL u8 *RESTRICT indices,
                        GLOBAL u8 *RESTRICT result, GLOBAL const u8 *RESTRICT side,
                        GLOBAL u8 *RESTRICT scratch, Views views, Params params) {
    run_fill(params, bind_buffers(source, indices, result, side, scratch, views));
}
