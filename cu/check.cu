/* Finds the first bad index. */
#include "prelude.cu"

#include "kernel/elementwise/convert.h"

KERNEL void nnpool_check(const u8 *RESTRICT source, u8 *RESTRICT indices, u8 *RESTRICT result,
                         const u8 *RESTRICT side, u8 *RESTRICT scratch, Views views,
                         Params params) {
    run_check(params, bind_buffers(source, indices, result, side, scratch, views),
              (Finding *)local_memory);
}
