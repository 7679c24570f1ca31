/* Max backward and unpool for large windows. */
#include "prelude.cu"

#include "kernel/elementwise/scatter.h"

KERNEL void nnpool_scatter(const u8 *RESTRICT source, u8 *RESTRICT indices, u8 *RESTRICT result,
                           const u8 *RESTRICT side, u8 *RESTRICT scratch, Views views,
                           Params params) {
    run_scatter(params, bind_buffers(source, indices, result, side, scratch, views));
}
