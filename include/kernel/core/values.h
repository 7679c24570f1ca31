/* A tensor's values: raw bits as stored, Reals to compute with.
 *
 * A work-item handles NNP_COMPONENTS neighbouring values at once. The 16-bit types are storage
 * only. */
#ifndef NNP_KERNEL_VALUES_H
#define NNP_KERNEL_VALUES_H

#include "memory.h"
#include "ptx.h"

#define INTEGERS (NNP_VALUE_BYTES == 1)

#if INTEGERS
typedef i32 Real;
#else
typedef Float Real;
#endif

/* Has a value worked out here and now. AMD's compiler would put that off until the value is stored,
 * and keep every input of a tile in registers meanwhile. */
#if defined(__AMDGCN__)
#define SETTLE(value) ASM volatile("" : "+v"(value))
#else
#define SETTLE(value) (void)0
#endif

#define VALUE_WORDS ((NNP_COMPONENTS * NNP_VALUE_BYTES + 3) / 4)

typedef struct {
    u32 word[VALUE_WORDS];
} Bits;

DEVICE Bits load_bits(GLOBAL const u8 *from, int components) {
    Bits bits = {{0}};
    load_words(bits.word, from, components * NNP_VALUE_BYTES);
    return bits;
}

DEVICE void store_bits(GLOBAL u8 *to, Bits bits, int components) {
    store_words(to, bits.word, components * NNP_VALUE_BYTES);
}

DEVICE Real value_in(Bits bits, int component) {
#if INTEGERS
    const u32 highest = bits.word[component / 4] << (24 - component % 4 * 8);
    return NNP_IS_SIGNED ? (i32)highest >> 24 : (i32)(highest >> 24);
#elif NNP_VALUE_BYTES == 8
    return double_of_bits((u64)bits.word[2 * component + 1] << 32 | bits.word[2 * component]);
#elif NNP_VALUE_BYTES == 4
    return float_of_bits(bits.word[component]);
#elif NNP_BF16
    const u32 pair = bits.word[component / 2];
    return float_of_bits(component % 2 ? pair & 0xffff0000u : pair << 16);
#else
    return float_of_f16((u16)(bits.word[component / 2] >> (component % 2 * 16)));
#endif
}

DEVICE u32 bf16_of_float(float value) {
    const u32 bits = bits_of_float(value);
    const u32 nearest_even = (bits + 0x7fffu + ((bits >> 16) & 1u)) >> 16;
    return value != value ? 0x7fffu : nearest_even;
}

/* Two values in the 16-bit type, rounded to nearest even. */
DEVICE u32 round_pair(float low, float high) {
#if NNP_PTX >= 80
    return NNP_BF16 ? ptx_round_bf16x2(low, high) : ptx_round_f16x2(low, high);
#elif NNP_BF16
    return bf16_of_float(low) | bf16_of_float(high) << 16;
#else
    return f16_of_float(low) | (u32)f16_of_float(high) << 16;
#endif
}

DEVICE Bits bits_of(const Real *value, int components) {
    Bits bits = {{0}};
    UNROLL
    for (int component = 0; component < components; component++) {
#if INTEGERS
        bits.word[component / 4] |= ((u32)value[component] & 0xffu) << (component % 4 * 8);
#elif NNP_VALUE_BYTES == 8
        bits.word[2 * component] = (u32)bits_of_double(value[component]);
        bits.word[2 * component + 1] = (u32)(bits_of_double(value[component]) >> 32);
#elif NNP_VALUE_BYTES == 4
        bits.word[component] = bits_of_float(value[component]);
#else
        if (component % 2 == 0)
            bits.word[component / 2] =
                round_pair(value[component], components > 1 ? value[component + 1] : 0.0f);
#endif
    }
    return bits;
}

/* Minus infinity or the least integer in every component, spelled out because a conversion in PTX
 * would not fold. */
DEVICE Bits lowest_bits(void) {
    Bits bits;
    UNROLL
    for (int i = 0; i < VALUE_WORDS; i++) {
        if (INTEGERS)
            bits.word[i] = NNP_IS_SIGNED ? 0x80808080u : 0;
        else if (NNP_VALUE_BYTES == 8)
            bits.word[i] = i % 2 ? 0xfff00000u : 0;
        else if (NNP_VALUE_BYTES == 4)
            bits.word[i] = 0xff800000u;
        else
            bits.word[i] = NNP_BF16 ? 0xff80ff80u : 0xfc00fc00u;
    }
    return bits;
}

DEVICE Real lowest_value(void) {
    return NNP_VALUE_BYTES == 2 ? (Real)float_of_bits(0xff800000u) : value_in(lowest_bits(), 0);
}

/* A division that costs a few multiplications and does not depend on the device's own. For f32 the
 * remainder corrects it, so that an average of ones is 1; 16-bit rounding hides the difference. */
DEVICE Real quotient(Real value, Real divisor) {
#if NNP_VALUE_BYTES == 8 || INTEGERS
    return value / divisor;
#else
    const float reciprocal = rough_reciprocal(divisor);
    const float rough = value * reciprocal;
    if (NNP_VALUE_BYTES == 2)
        return rough;
    const float corrected = fma(fma(-rough, divisor, value), reciprocal, rough);
    return corrected != corrected ? rough : corrected; /* an infinity has no remainder */
#endif
}

/* Kernels that move one value at a time. */

DEVICE Real load_value(GLOBAL const u8 *from) {
    return value_in(load_bits(from, 1), 0);
}

/* Sets a result, or with NNP_ACCUMULATE adds to it, rounding once. */
DEVICE void store_result(GLOBAL u8 *to, Real value) {
    if (NNP_ACCUMULATE)
        value += load_value(to);
    store_bits(to, bits_of(&value, 1), 1);
}

#endif
