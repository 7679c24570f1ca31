/* Instructions of NVIDIA GPUs from sm_80 on that neither language reaches. Each use stands above a
 * portable form. */
#ifndef NNP_KERNEL_PTX_H
#define NNP_KERNEL_PTX_H

/* A bulk copy's destination. For sm_120, one to `cluster` memory compiles to a call into the
 * driver. `cta` does not, but came with CUDA 12.8, so under an older NVRTC the GPUs after sm_90 do
 * without bulk copies. */
#if NNP_PTX >= 100 && \
    (!defined(__CUDACC__) || __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1208)
#define BULK_SPACE "shared::cta"
#elif NNP_PTX >= 90 && NNP_PTX < 100
#define BULK_SPACE "shared::cluster"
#endif

#ifdef BULK_SPACE
#define HAS_BULK_COPIES 1
#else
#define HAS_BULK_COPIES 0
#endif

#if NNP_PTX >= 80

#if NNP_MIN
#define EXTREME "min.NaN"
#else
#define EXTREME "max.NaN"
#endif

/* Unlike fmax and fmin, these three give NaN if either side is NaN. */
DEVICE float ptx_extreme_f32(float a, float b) {
    float extreme;
    ASM(EXTREME ".f32 %0, %1, %2;" : "=f"(extreme) : "f"(a), "f"(b));
    return extreme;
}

DEVICE u32 ptx_extreme_f16x2(u32 a, u32 b) {
    u32 extreme;
    ASM(EXTREME ".f16x2 %0, %1, %2;" : "=r"(extreme) : "r"(a), "r"(b));
    return extreme;
}

DEVICE u32 ptx_extreme_bf16x2(u32 a, u32 b) {
    u32 extreme;
    ASM(EXTREME ".bf16x2 %0, %1, %2;" : "=r"(extreme) : "r"(a), "r"(b));
    return extreme;
}

DEVICE u32 ptx_round_f16x2(float low, float high) {
    u32 pair;
    ASM("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    return pair;
}

DEVICE u32 ptx_round_bf16x2(float low, float high) {
    u32 pair;
    ASM("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
    return pair;
}

/* Within 2^-22: absolutely near 1, and relatively elsewhere. */
DEVICE float ptx_log2(float value) {
    float logarithm;
    ASM("lg2.approx.ftz.f32 %0, %1;" : "=f"(logarithm) : "f"(value));
    return logarithm;
}

/* Within 2 ulp. */
DEVICE float ptx_exp2(float value) {
    float power;
    ASM("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(value));
    return power;
}

/* Within 1 ulp. */
DEVICE float ptx_sqrt(float value) {
    float root;
    ASM("sqrt.approx.ftz.f32 %0, %1;" : "=f"(root) : "f"(value));
    return root;
}

/* Starts copying 16 aligned bytes, through no register. */
DEVICE void ptx_start_copy(LOCAL u8 *to, GLOBAL const u8 *from) {
    ASM volatile("cp.async.cg.shared.global [%0], [%1], 16;"
                 :
                 : "r"(shared_address(to)), "l"((u64)from)
                 : "memory");
}

DEVICE void ptx_finish_copies(void) {
    ASM volatile("cp.async.wait_all;" : : : "memory");
}

#if HAS_BULK_COPIES

/* One instruction copies a whole run of aligned vectors. A work-item hears of incoming ones
 * through 8 bytes of local memory, the `signal`. */

DEVICE void ptx_expect_runs(LOCAL u8 *signal) {
    ASM volatile("mbarrier.init.shared::cta.b64 [%0], 1;\n\t"
                 "fence.proxy.async.shared::cta;"
                 :
                 : "r"(shared_address(signal))
                 : "memory");
}

DEVICE void ptx_start_run_in(LOCAL u8 *to, GLOBAL const u8 *from, u32 bytes, LOCAL u8 *signal) {
    ASM volatile("mbarrier.expect_tx.shared::cta.b64 [%3], %2;\n\t"
                 "cp.async.bulk." BULK_SPACE ".global.mbarrier::complete_tx::bytes "
                 "[%0], [%1], %2, [%3];"
                 :
                 : "r"(shared_address(to)), "l"((u64)from), "r"(bytes), "r"(shared_address(signal))
                 : "memory");
}

DEVICE void ptx_finish_runs_in(LOCAL u8 *signal) {
    ASM volatile("mbarrier.arrive.shared::cta.b64 _, [%0];"
                 :
                 : "r"(shared_address(signal))
                 : "memory");
    for (u32 done = 0; !done;)
        ASM volatile("{\n\t.reg .pred done;\n\t"
                     "mbarrier.try_wait.parity.shared::cta.b64 done, [%1], 0;\n\t"
                     "selp.u32 %0, 1, 0, done;\n\t}"
                     : "=r"(done)
                     : "r"(shared_address(signal))
                     : "memory");
}

/* Shows this work-item's writes to local memory to the runs that go out after the next barrier. */
DEVICE void ptx_publish_writes(void) {
    ASM volatile("fence.proxy.async.shared::cta;" : : : "memory");
}

DEVICE void ptx_start_run_out(GLOBAL u8 *to, LOCAL const u8 *from, u32 bytes) {
    ASM volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;"
                 :
                 : "l"((u64)to), "r"(shared_address(from)), "r"(bytes)
                 : "memory");
}

/* Local memory must last until they have read it. */
DEVICE void ptx_finish_runs_out(void) {
    ASM volatile("cp.async.bulk.commit_group;\n\tcp.async.bulk.wait_group.read 0;" : : : "memory");
}

#endif
#endif
#endif
