/* Division of 64-bit numbers, for n >= 0 and by > 0. Also compiles as C11. */
#ifndef NNP_KERNEL_LONG_DIVISION_H
#define NNP_KERNEL_LONG_DIVISION_H

#ifdef NNP_SHUNS_SCRATCH

/* Mesa finds a quotient bit by bit, in so much code that a kernel spills. Here each step takes off
 * what floats estimate, which is too low by under 2^-18 of itself. */

DEVICE float rough_float(u64 n) {
    return (float)(u32)(n >> 32) * 0x1p32f + (float)(u32)n;
}

DEVICE u64 take_estimate(u64 *rest, u64 by, float low_reciprocal) {
    const float estimate = rough_float(*rest) * low_reciprocal;
    const u32 high = (u32)(estimate * 0x1p-32f);
    const u64 whole = (u64)high << 32 | (u32)(estimate - (float)high * 0x1p32f);
    *rest -= whole * by;
    return whole;
}

DEVICE i64 long_quotient(i64 n, i64 by) {
    const float low_reciprocal = (1 - 0x1p-19f) / rough_float(by);
    u64 rest = n;
    u64 whole = take_estimate(&rest, by, low_reciprocal);
    whole += take_estimate(&rest, by, low_reciprocal);
    whole += take_estimate(&rest, by, low_reciprocal);
    whole += take_estimate(&rest, by, low_reciprocal);
    return (i64)whole + (rest >= (u64)by);
}

#else

DEVICE i64 long_quotient(i64 n, i64 by) {
    return n / by;
}

#endif

DEVICE i64 long_remainder(i64 n, i64 by) {
    return n - long_quotient(n, by) * by;
}

#endif
