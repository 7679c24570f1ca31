/* Max backward and unpool for large windows. */
#include "prelude.cl"

#include "kernel/elementwise/scatter.h"

KERNEL void nnpool_scatter(GLOBAL const u8 *RESTRICT source, GLOBAL u8 *RESTRICT indices,
                           GLOBAL u8 *RESTRICT result, GLOBAL const u8 *RESTRICT side,
                           GLOBAL u8 *RESTRICT scratch, Views views, Params params) {
    run_scatter(params, bind_buffers(source, indices, result, side, scratch, views));
}
