/* Max double backward and unpool backward. */
#include "prelude.cu"

#include "kernel/elementwise/gather.h"

KERNEL void nnpool_gather(const u8 *RESTRICT source, u8 *RESTRICT indices, u8 *RESTRICT result,
                          const u8 *RESTRICT side, u8 *RESTRICT scratch, Views views,
                          Params params) {
    run_gather(params, bind_buffers(source, indices, result, side, scratch, views));
}
