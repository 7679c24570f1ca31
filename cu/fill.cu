/* Clears a tensor for the scatter, or the unpool's flag. */
#include "prelude.cu"

#include "kernel/elementwise/fill.h"

KERNEL void nnpool_fill(const u8 *RESTRICT source, u8 *RESTRICT indices, u8 *RESTRICT result,
                        const u8 *RESTRICT side, u8 *RESTRICT scratch, Views views, Params params) {
    run_fill(params, bind_buffers(source, indices, result, side, scratch, views));
}
