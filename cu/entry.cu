/* Every kernel's entry point. It follows the family's header, whose run_group() does the work. */

KERNEL void NNP_ENTRY(const u8 *RESTRICT source, u8 *RESTRICT indices, u8 *RESTRICT result,
                      const u8 *RESTRICT side, u8 *RESTRICT scratch, Views views, Params params) {
    run_group(params, bind_buffers(source, indices, result, side, scratch, views),
              (u8 *)local_memory);
}
