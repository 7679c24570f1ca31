/* Sliding windows backward, and unpool. */
#include "prelude.cu"

#include "kernel/routines/route.h"
#include "kernel/routines/slide.h"

#include "kernel/tiled/direct.h"
#include "kernel/tiled/staged.h"

KERNEL void nnpool_fold(const u8 *RESTRICT source, u8 *RESTRICT indices, u8 *RESTRICT result,
                        const u8 *RESTRICT side, u8 *RESTRICT scratch, Views views, Params params) {
    run_group(params, bind_buffers(source, indices, result, side, scratch, views),
              (u8 *)local_memory);
}
