/* Indices from one layout to another. */
#include "prelude.cu"

#include "kernel/elementwise/convert.h"

KERNEL void nnpool_convert(const u8 *RESTRICT source, u8 *RESTRICT indices, u8 *RESTRICT result,
                           const u8 *RESTRICT side, u8 *RESTRICT scratch, Views views,
                           Params params) {
    run_convert(params, bind_buffers(source, indices, result, side, scratch, views));
}
