/* Backward and unpool for windows that are runs of memory, global ones among them. */
#include "prelude.cl"

#include "kernel/elementwise/broadcast.h"

KERNEL void nnpool_broadcast(GLOBAL const u8 *RESTRICT source, GLOBAL u8 *RESTRICT indices,
                             GLOBAL u8 *RESTRICT result, GLOBAL const u8 *RESTRICT side,
                             GLOBAL u8 *RESTRICT scratch, Views views, Params params) {
    run_broadcast(params, bind_buffers(source, indices, result, side, scratch, views));
}
