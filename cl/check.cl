/* Finds the first bad index. */
#include "prelude.cl"

#include "kernel/elementwise/convert.h"

KERNEL void nnpool_check(GLOBAL const u8 *RESTRICT source, GLOBAL u8 *RESTRICT indices,
                         GLOBAL u8 *RESTRICT result, GLOBAL const u8 *RESTRICT side,
                         GLOBAL u8 *RESTRICT scratch, Views views, Params params,
                         LOCAL uint4 *local_memory) {
    run_check(params, bind_buffers(source, indices, result, side, scratch, views),
              (LOCAL Finding *)local_memory);
}
