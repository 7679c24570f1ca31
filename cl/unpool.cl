/* Unpool for plane indices that may lie anywhere. */
#include "prelude.cl"

#include "kernel/elementwise/unpool.h"

KERNEL void nnpool_unpool(GLOBAL const u8 *RESTRICT source, GLOBAL u8 *RESTRICT indices,
                          GLOBAL u8 *RESTRICT result, GLOBAL const u8 *RESTRICT side,
                          GLOBAL u8 *RESTRICT scratch, Views views, Params params,
                          LOCAL uint4 *local_memory) {
    run_unpool(params, bind_buffers(source, indices, result, side, scratch, views),
               (LOCAL u8 *)local_memory);
}
