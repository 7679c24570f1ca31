/* Every kernel's entry point. It follows the family's header, whose run_group() does the work. */

/* A kernel that needs no local memory takes none, since OpenCL has no argument of 0 bytes. */
#if NNP_USES_LOCAL_MEMORY
#define LOCAL_PARAMETER , LOCAL uint4 *local_memory
#else
#define LOCAL_PARAMETER
#define local_memory 0
#endif

KERNEL void NNP_ENTRY(GLOBAL const u8 *RESTRICT source, GLOBAL u8 *RESTRICT indices,
                      GLOBAL u8 *RESTRICT result, GLOBAL const u8 *RESTRICT side,
                      GLOBAL u8 *RESTRICT scratch, Views views, Params params LOCAL_PARAMETER) {
    run_group(params, bind_buffers(source, indices, result, side, scratch, views),
              (LOCAL u8 *)local_memory);
}
