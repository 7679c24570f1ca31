/* Max double backward and unpool backward. */
#include "prelude.cl"

#include "kernel/elementwise/gather.h"

KERNEL void nnpool_gather(GLOBAL const u8 *RESTRICT source, GLOBAL u8 *RESTRICT indices,
                          GLOBAL u8 *RESTRICT result, GLOBAL const u8 *RESTRICT side,
                          GLOBAL u8 *RESTRICT scratch, Views views, Params params) {
    run_gather(params, bind_buffers(source, indices, result, side, scratch, views));
}
