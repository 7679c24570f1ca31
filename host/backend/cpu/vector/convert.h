/* Between a tensor's type and lanes. These are plain loops, which the compiler vectorises. */
#ifndef NNP_CPU_CONVERT_H
#define NNP_CPU_CONVERT_H

#include "rows.h"

/* A float that rounds to 16 bits as the double itself would: its last bit is set if any after it
 * was. The double's lowest bits are rounded off first, so that an average which is exactly a tie
 * stays one, though it was made with a reciprocal. */
NNP_INLINE float shortened(Real value) {
    if (LANE_BYTES == 4)
        return (float)value;
    const uint64_t noise = 7, dropped = ((uint64_t)1 << 40) - 1;
    const uint64_t bits = bits_of_double(value);
    const uint64_t denoised = (bits + (noise + 1) / 2) & ~noise;
    const uint64_t odd = (denoised | ((denoised & dropped) + dropped)) & ~dropped;
    return (float)double_of_bits(odd);
}

/* Rounding must not carry out of a NaN. Only maximum() makes one with low bits set: all ones. */
NNP_INLINE uint16_t bf16_of(Real value) {
    const uint32_t any = bits_of_float(shortened(value)),
                   bits = any < 0xffff0000 ? any : 0xffff0000;
    return (uint16_t)((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

NNP_INLINE uint16_t exact_bf16_of(Real value) {
    return (uint16_t)(bits_of_float((float)value) >> 16);
}

NNP_INLINE Real of_bf16(uint16_t bits) {
    return float_of_bits((uint32_t)bits << 16);
}

NNP_INLINE int32_t index_of_i64(int64_t index) {
    return (int32_t)index | -(int32_t)(index != (int32_t)index);
}

CONVERSION(from_f32, Real, float, (Real))
CONVERSION(from_bf16, Real, uint16_t, of_bf16)
CONVERSION(from_i8, Real, int8_t, (Real))
CONVERSION(from_u8, Real, uint8_t, (Real))
CONVERSION(from_i16, Real, int16_t, (Real))
CONVERSION(from_u16, Real, uint16_t, (Real))
CONVERSION(from_i32, Real, int32_t, (Real))
CONVERSION(from_i64, Real, int64_t, (Real))
CONVERSION(to_f32, float, Real, (float))
CONVERSION(to_bf16, uint16_t, Real, bf16_of)
CONVERSION(to_exact_bf16, uint16_t, Real, exact_bf16_of)
CONVERSION(to_8_bits, uint8_t, Real, (uint8_t)(int32_t))
CONVERSION(to_16_bits, uint16_t, Real, (uint16_t)(int32_t))
CONVERSION(to_i32, int32_t, Real, (int32_t))
CONVERSION(to_i64, int64_t, Real, (int64_t))

CONVERSION(read_u8, int32_t, uint8_t, (int32_t))
CONVERSION(read_u16, int32_t, uint16_t, (int32_t))
CONVERSION(read_i32, int32_t, int32_t, (int32_t))
CONVERSION(read_i64, int32_t, int64_t, index_of_i64)
CONVERSION(write_u8, uint8_t, Position, (uint8_t))
CONVERSION(write_u16, uint16_t, Position, (uint16_t))
CONVERSION(write_i32, int32_t, Position, (int32_t))
CONVERSION(write_i64, int64_t, Position, (int64_t))

NNP_INLINE void from_some_f16(Real *to, const uint16_t *from, int64_t step, int64_t count) {
    uint16_t halves[HALVES] = {0};
    float floats[HALVES];
    for (int64_t i = 0; i < count; i++)
        halves[i] = from[i * step];
    widen_halves(floats, halves);
    for (int64_t i = 0; i < count; i++)
        to[i] = floats[i];
}

NNP_INLINE void to_some_f16(uint16_t *to, int64_t step, const Real *from, int64_t count) {
    float floats[HALVES] = {0};
    uint16_t halves[HALVES];
    for (int64_t i = 0; i < count; i++)
        floats[i] = shortened(from[i]);
    narrow_halves(halves, floats);
    for (int64_t i = 0; i < count; i++)
        to[i * step] = halves[i];
}

NNP_INLINE void convert_f16(bool widening, void *to, int64_t to_step, const void *from,
                            int64_t from_step, int64_t count) {
    for (int64_t i = 0; i < count; i += HALVES) {
        if (widening && i + HALVES <= count)
            from_some_f16((Real *)to + i, (const uint16_t *)from + i * from_step, from_step,
                          HALVES);
        else if (widening)
            from_some_f16((Real *)to + i, (const uint16_t *)from + i * from_step, from_step,
                          count - i);
        else if (i + HALVES <= count)
            to_some_f16((uint16_t *)to + i * to_step, to_step, (const Real *)from + i, HALVES);
        else
            to_some_f16((uint16_t *)to + i * to_step, to_step, (const Real *)from + i, count - i);
    }
}

static void from_f16(nnp_rows rows) {
    FOR_EACH_ROW(rows, Real, uint16_t, convert_f16, true)
}

static void to_f16(nnp_rows rows) {
    FOR_EACH_ROW(rows, uint16_t, Real, convert_f16, false)
}

static void widen(const nnp_rows *rows) {
    static conversion *const from[] = {
        [NNPOOL_F32] = from_f32, [NNPOOL_F16] = from_f16, [NNPOOL_BF16] = from_bf16,
        [NNPOOL_U8] = from_u8,   [NNPOOL_I8] = from_i8,   [NNPOOL_U16] = from_u16,
        [NNPOOL_I16] = from_i16, [NNPOOL_I32] = from_i32, [NNPOOL_I64] = from_i64};
    from[rows->dtype](*rows);
}

static void narrow(const nnp_rows *rows) {
    static conversion *const to[] = {
        [NNPOOL_F32] = to_f32,     [NNPOOL_F16] = to_f16,   [NNPOOL_BF16] = to_bf16,
        [NNPOOL_U8] = to_8_bits,   [NNPOOL_I8] = to_8_bits, [NNPOOL_U16] = to_16_bits,
        [NNPOOL_I16] = to_16_bits, [NNPOOL_I32] = to_i32,   [NNPOOL_I64] = to_i64};
    (rows->dtype == NNPOOL_BF16 && rows->is_exact ? to_exact_bf16 : to[rows->dtype])(*rows);
}

static void read_indices(const nnp_rows *rows) {
    static conversion *const from[] = {[NNPOOL_I64] = read_i64,
                                       [NNPOOL_I32] = read_i32,
                                       [NNPOOL_U16] = read_u16,
                                       [NNPOOL_U8] = read_u8};
    from[rows->dtype](*rows);
}

static void write_indices(const nnp_rows *rows) {
    static conversion *const to[] = {[NNPOOL_I64] = write_i64,
                                     [NNPOOL_I32] = write_i32,
                                     [NNPOOL_U16] = write_u16,
                                     [NNPOOL_U8] = write_u8};
    to[rows->dtype](*rows);
}

#endif
