/* Indices from one layout to another. */
#include "prelude.cl"

#include "kernel/elementwise/convert.h"

KERNEL void nnpool_convert(GLOBAL const u8 *RESTRICT source, GLOBAL u8 *RESTRICT indices,
                           GLOBAL u8 *RESTRICT result, GLOBAL const u8 *RESTRICT side,
                           GLOBAL u8 *RESTRICT scratch, Views views, Params params) {
    run_convert(params, bind_buffers(source, indices, result, side, scratch, views));
}
