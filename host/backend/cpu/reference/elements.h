/* Reading and writing one element of host memory. Every type but int64 fits a double exactly. */
#ifndef NNP_CPU_ELEMENTS_H
#define NNP_CPU_ELEMENTS_H

#include "base/bits.h"
#include "problem/types.h"

#include <math.h>

static inline float float_of_f16(uint16_t bits) {
    const uint32_t magnitude = bits & 0x7fffU;
    const uint32_t exponent_bias = magnitude >= 0x7c00U ? 255U - 31U : 127U - 15U;
    const float value = magnitude < 0x400U
                            ? (float)magnitude * 0x1p-24F
                            : float_of_bits((magnitude << 13) + (exponent_bias << 23));
    return float_of_bits(bits_of_float(value) | (uint32_t)(bits & 0x8000U) << 16);
}

/* Drops a number's low bits, rounding to nearest even. */
static inline uint32_t shift_rounding(uint32_t bits, int dropped) {
    return (bits + (1U << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped;
}

static inline uint16_t f16_of_float(float value) {
    const uint32_t sign = bits_of_float(value) >> 16 & 0x8000U;
    const float magnitude = fabsf(value);
    if (isnan(value))
        return 0x7e00U;
    if (magnitude >= 65520.0F)
        return (uint16_t)(sign | 0x7c00U);
    if (magnitude < 0x1p-14F) /* adding 0.5 leaves a float whose unit is the least f16 */
        return (uint16_t)(sign | (bits_of_float(magnitude + 0.5F) & 0x7ffU));
    return (uint16_t)(sign | shift_rounding(bits_of_float(magnitude) - ((127U - 15U) << 23), 13));
}

static inline uint16_t bf16_of_float(float value) {
    return isnan(value) ? 0x7fc0U : (uint16_t)shift_rounding(bits_of_float(value), 16);
}

/* The neighbouring float whose last bit is set, unless a float holds the value. Rounding that to 16
 * bits equals rounding the double itself, whereas the nearest float may be a tie that it is not. */
static inline float rounded_to_odd(double value) {
    const float nearest = (float)value;
    const uint32_t toward_zero = bits_of_float(nearest) - (fabsf(nearest) > fabs(value));
    return float_of_bits(toward_zero | (nearest != value));
}

static inline double load_value(nnpool_dtype dtype, const void *first, int64_t offset) {
    switch (dtype) {
    case NNPOOL_F32:
        return ((const float *)first)[offset];
    case NNPOOL_F64:
        return ((const double *)first)[offset];
    case NNPOOL_I8:
        return ((const int8_t *)first)[offset];
    case NNPOOL_U8:
        return ((const uint8_t *)first)[offset];
    case NNPOOL_I16:
        return ((const int16_t *)first)[offset];
    case NNPOOL_U16:
        return ((const uint16_t *)first)[offset];
    case NNPOOL_I32:
        return ((const int32_t *)first)[offset];
    case NNPOOL_I64:
        return (double)((const int64_t *)first)[offset];
    case NNPOOL_F16:
        return float_of_f16(((const uint16_t *)first)[offset]);
    default:
        return float_of_bits((uint32_t)((const uint16_t *)first)[offset] << 16);
    }
}

static inline int64_t load_index(int bytes, const void *first, int64_t offset) {
    switch (bytes) {
    case 8:
        return ((const int64_t *)first)[offset];
    case 4:
        return ((const int32_t *)first)[offset];
    case 2:
        return ((const uint16_t *)first)[offset];
    default:
        return ((const uint8_t *)first)[offset];
    }
}

static inline void store_index(int bytes, void *first, int64_t offset, int64_t index) {
    if (bytes == 8)
        ((int64_t *)first)[offset] = index;
    else if (bytes == 4)
        ((int32_t *)first)[offset] = (int32_t)index;
    else if (bytes == 2)
        ((uint16_t *)first)[offset] = (uint16_t)index;
    else
        ((uint8_t *)first)[offset] = (uint8_t)index;
}

static inline void store_value(nnpool_dtype dtype, void *first, int64_t offset, double value) {
    if (dtype == NNPOOL_F32)
        ((float *)first)[offset] = (float)value;
    else if (dtype == NNPOOL_F64)
        ((double *)first)[offset] = value;
    else if (nnp_is_integer(dtype))
        store_index((int)nnpool_dtype_size(dtype), first, offset, (int64_t)value);
    else
        ((uint16_t *)first)[offset] = dtype == NNPOOL_F16 ? f16_of_float(rounded_to_odd(value))
                                                          : bf16_of_float(rounded_to_odd(value));
}

#endif
