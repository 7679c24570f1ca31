/* Unpool for plane indices that may lie anywhere. */
#include "prelude.cu"

#include "kernel/elementwise/unpool.h"

KERNEL void nnpool_unpool(const u8 *RESTRICT source, u8 *RESTRICT indices, u8 *RESTRICT result,
                          const u8 *RESTRICT side, u8 *RESTRICT scratch, Views views,
                          Params params) {
    run_unpool(params, bind_buffers(source, indices, result, side, scratch, views),
               (u8 *)local_memory);
}
