/* Backward, down columns: global, adaptive and large sums, and the fractional max. */
#include "prelude.cl"

#include "kernel/routines/spread.h"
#include "kernel/routines/trickle.h"

#include "kernel/tiled/direct.h"
#include "kernel/tiled/staged.h"

KERNEL void nnpool_spread(GLOBAL const u8 *RESTRICT source, GLOBAL u8 *RESTRICT indices,
                          GLOBAL u8 *RESTRICT result, GLOBAL const u8 *RESTRICT side,
                          GLOBAL u8 *RESTRICT scratch, Views views, Params params,
                          LOCAL uint4 *local_memory) {
    run_group(params, bind_buffers(source, indices, result, side, scratch, views),
              (LOCAL u8 *)local_memory);
}
