/* A tensor's values: raw bits as stored, Reals to compute with.
 *
 * A work-item handles NNP_COMPONENTS neighbouring values at once. Types of under 32 bits are
 * storage only. */
#ifndef NNP_KERNEL_VALUES_H
#define NNP_KERNEL_VALUES_H

#include "memory.h"
#include "ptx.h"

/* With NNP_LONG_SUMS, a window's integers may add up to more than 32 bits hold. */
#define REAL_BYTES (NNP_VALUE_BYTES == 8 || NNP_LONG_SUMS ? 8 : 4)

#if !NNP_INTEGERS
typedef Float Real;
#elif REAL_BYTES == 8
typedef i64 Real;
typedef u64 UnsignedReal;
#else
typedef i32 Real;
typedef u32 UnsignedReal;
#endif

/* Has a value worked out here and now. AMD's compiler would put that off until the value is stored,
 * and keep every input of a tile in registers meanwhile. */
#if defined(__AMDGCN__)
#define SETTLE(value) ASM volatile("" : "+v"(value))
#else
#define SETTLE(value) (void)0
#endif

#define VALUE_BITS (8 * NNP_VALUE_BYTES)
#define VALUE_WORDS ((NNP_COMPONENTS * NNP_VALUE_BYTES + 3) / 4)

typedef struct {
    u32 word[VALUE_WORDS];
} Bits;

DEVICE Bits zero_bits(void) {
    Bits zeros;
    clear_words(zeros.word, VALUE_WORDS);
    return zeros;
}

DEVICE Bits load_bits(GLOBAL const u8 *from, int components) {
    Bits bits = zero_bits();
    load_words(bits.word, from, components * NNP_VALUE_BYTES);
    return bits;
}

DEVICE void store_bits(GLOBAL u8 *to, Bits bits, int components) {
    store_words(to, bits.word, components * NNP_VALUE_BYTES);
}

/* A Real's own bits, which are the low ones if it has 32. */
DEVICE u64 bits_of_real(Real value) {
#if NNP_INTEGERS
    return (UnsignedReal)value;
#elif DOUBLES
    return bits_of_double(value);
#else
    return bits_of_float(value);
#endif
}

DEVICE Real real_of_bits(u64 bits) {
#if NNP_INTEGERS
    return (Real)bits;
#elif DOUBLES
    return double_of_bits(bits);
#else
    return float_of_bits((u32)bits);
#endif
}

DEVICE Real value_in(Bits bits, int component) {
#if NNP_VALUE_BYTES == 8
    return real_of_bits((u64)bits.word[2 * component + 1] << 32 | bits.word[2 * component]);
#elif NNP_INTEGERS
    const int bit = component * VALUE_BITS;
    const int spare = 8 * REAL_BYTES - VALUE_BITS;
    const UnsignedReal highest = (UnsignedReal)bits.word[bit / 32] << (spare - bit % 32);
    return NNP_IS_SIGNED ? (Real)highest >> spare : (Real)(highest >> spare);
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
    enum { AT_ONCE = NNP_VALUE_BYTES == 2 && !NNP_INTEGERS ? 2 : 1 };
    Bits bits = zero_bits();
    UNROLL
    for (int component = 0; component < components; component += AT_ONCE) {
#if NNP_VALUE_BYTES == 8
        bits.word[2 * component] = (u32)bits_of_real(value[component]);
        bits.word[2 * component + 1] = (u32)(bits_of_real(value[component]) >> 32);
#elif NNP_VALUE_BYTES == 4
        bits.word[component] = (u32)bits_of_real(value[component]);
#elif NNP_INTEGERS
        const int bit = component * VALUE_BITS;
        bits.word[bit / 32] |= ((u32)value[component] & ((1u << VALUE_BITS) - 1)) << (bit % 32);
#else
        bits.word[component / 2] =
            round_pair(value[component], components > 1 ? value[component + 1] : 0.0f);
#endif
    }
    return bits;
}

/* The same stored value in every component. */
DEVICE Bits repeated_bits(u64 value) {
    const u32 word = NNP_VALUE_BYTES == 1   ? ((u32)value & 0xffu) * 0x01010101u
                     : NNP_VALUE_BYTES == 2 ? ((u32)value & 0xffffu) * 0x00010001u
                                            : (u32)value;
    Bits bits;
    UNROLL
    for (int i = 0; i < VALUE_WORDS; i++)
        bits.word[i] = NNP_VALUE_BYTES == 8 && i % 2 ? (u32)(value >> 32) : word;
    return bits;
}

/* The value that displaces no other: for a max, minus infinity or the least integer. It is spelled
 * out because a conversion in PTX would not fold. */
DEVICE Bits losing_bits(void) {
    const u64 sign = (u64)1 << (VALUE_BITS - 1);
    if (NNP_INTEGERS) {
        const u64 least = NNP_IS_SIGNED ? sign : 0;
        return repeated_bits(NNP_MIN ? ~least : least);
    }
    const int fraction_bits = NNP_BF16 ? 7 : NNP_VALUE_BYTES == 2 ? 10 : DOUBLES ? 52 : 23;
    const u64 infinity = sign - ((u64)1 << fraction_bits);
    return repeated_bits(NNP_MIN ? infinity : sign | infinity);
}

DEVICE Real losing_value(void) {
    if (NNP_VALUE_BYTES == 2 && !NNP_INTEGERS)
        return real_of_bits(NNP_MIN ? 0x7f800000u : 0xff800000u);
    return value_in(losing_bits(), 0);
}

/* A division that costs a few multiplications and does not depend on the device's own. For f32 the
 * remainder corrects it, so that an average of ones is 1; 16-bit rounding hides the difference. */
DEVICE Real quotient(Real value, Real divisor) {
#if NNP_VALUE_BYTES == 8 || NNP_INTEGERS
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
