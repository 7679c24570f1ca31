/* Backward and unpool for windows that are runs of memory, global ones among them. */
#include "prelude.cu"

#include "kernel/elementwise/broadcast.h"

KERNEL void nnpool_broadcast(const u8 *RESTRICT source, u8 *RESTRICT indices, u8 *RESTRICT result,
                             const u8 *RESTRICT side, u8 *RESTRICT scratch, Views views,
                             Params params) {
    run_broadcast(params, bind_buffers(source, indices, result, side, scratch, views));
}
