/* Instructions of NVIDIA GPUs from sm_80 on that neither language reaches. Each use stands above a
 * portable form. */
#ifndef NNP_KERNEL_PTX_H
#define NNP_KERNEL_PTX_H
#if NNP_PTX >= 80

/* Unlike fmax, these three give NaN if either side is NaN. */
DEVICE float ptx_max_f32(float a, float b) {
    float most;
    ASM("max.NaN.f32 %0, %1, %2;" : "=f"(most) : "f"(a), "f"(b));
    return most;
}

DEVICE u32 ptx_max_f16x2(u32 a, u32 b) {
    u32 most;
    ASM("max.NaN.f16x2 %0, %1, %2;" : "=r"(most) : "r"(a), "r"(b));
    return most;
}

DEVICE u32 ptx_max_bf16x2(u32 a, u32 b) {
    u32 most;
    ASM("max.NaN.bf16x2 %0, %1, %2;" : "=r"(most) : "r"(a), "r"(b));
    return most;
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

#endif
#endif
