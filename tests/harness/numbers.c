#include "numbers.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { SIGN_BIT = 0x8000, DOUBLE_FRACTION_BITS = DBL_MANT_DIG - 1 };

/* A 16-bit float: a sign, then the exponent, then the fraction. */
typedef struct format {
    int fraction_bits;
    int bias;
    unsigned infinity;
} format;

static format format_of(nnpool_dtype dtype) {
    return dtype == NNPOOL_F16 ? (format){10, 15, 0x7c00} : (format){7, 127, 0x7f80};
}

static uint16_t encode(format f, double value) {
    unsigned sign = signbit(value) ? SIGN_BIT : 0;
    if (isnan(value)) {
        uint64_t bits;
        memcpy(&bits, &value, sizeof bits);
        uint64_t payload = bits >> (DOUBLE_FRACTION_BITS - f.fraction_bits);
        return (uint16_t)(sign | f.infinity | (payload & ((1u << f.fraction_bits) - 1)));
    }
    double magnitude = fabs(value);
    int exponent = magnitude == 0 ? 1 - f.bias : ilogb(magnitude);
    if (exponent > f.bias)
        return (uint16_t)(sign | f.infinity);
    if (exponent < 1 - f.bias)
        exponent = 1 - f.bias;
    /* The leading one, and any carry out of the rounding, add to the exponent field. */
    unsigned steps = (unsigned)rint(ldexp(magnitude, f.fraction_bits - exponent));
    return (uint16_t)(sign | (((unsigned)(exponent + f.bias - 1) << f.fraction_bits) + steps));
}

static double decode(format f, unsigned bits) {
    unsigned one = 1u << f.fraction_bits;
    unsigned fraction = bits & (one - 1);
    int exponent = (int)((bits & f.infinity) >> f.fraction_bits);
    double magnitude;
    if ((bits & f.infinity) == f.infinity) {
        uint64_t wide = 0x7ff0000000000000u;
        wide |= (uint64_t)fraction << (DOUBLE_FRACTION_BITS - f.fraction_bits);
        memcpy(&magnitude, &wide, sizeof magnitude);
    } else if (exponent == 0) {
        magnitude = ldexp(fraction, 1 - f.bias - f.fraction_bits);
    } else {
        magnitude = ldexp(one + fraction, exponent - f.bias - f.fraction_bits);
    }
    return copysign(magnitude, bits & SIGN_BIT ? -1.0 : 1.0);
}

size_t element_size(nnpool_dtype dtype) {
    static const size_t sizes[] = {
        [NNPOOL_F32] = 4, [NNPOOL_F64] = 8, [NNPOOL_F16] = 2, [NNPOOL_BF16] = 2, [NNPOOL_I64] = 8,
        [NNPOOL_I32] = 4, [NNPOOL_U16] = 2, [NNPOOL_U8] = 1,  [NNPOOL_I8] = 1,   [NNPOOL_I16] = 2};
    return sizes[dtype];
}

bool is_integer(nnpool_dtype dtype) {
    return dtype >= NNPOOL_I64;
}

bool is_16_bit_float(nnpool_dtype dtype) {
    return dtype == NNPOOL_F16 || dtype == NNPOOL_BF16;
}

double least_of(nnpool_dtype dtype) {
    return dtype == NNPOOL_U8 || dtype == NNPOOL_U16 ? 0
                                                     : -ldexp(0.5, 8 * (int)element_size(dtype));
}

double greatest_of(nnpool_dtype dtype) {
    return floor(nextafter(least_of(dtype) + ldexp(1, 8 * (int)element_size(dtype)), 0));
}

double epsilon_of(nnpool_dtype dtype) {
    if (is_integer(dtype))
        return 1;
    if (dtype == NNPOOL_F64)
        return DBL_EPSILON;
    return dtype == NNPOOL_F32 ? FLT_EPSILON : ldexp(1, -format_of(dtype).fraction_bits);
}

double round_to(nnpool_dtype dtype, double value) {
    if (dtype == NNPOOL_F64 || is_integer(dtype))
        return value;
    if (dtype == NNPOOL_F32)
        return (float)value;
    return decode(format_of(dtype), encode(format_of(dtype), value));
}

void store_value(nnpool_dtype dtype, void *array, size_t at, double value) {
    if (is_integer(dtype))
        store_index(dtype, array, at, (int64_t)value);
    else if (dtype == NNPOOL_F64)
        ((double *)array)[at] = value;
    else if (dtype == NNPOOL_F32)
        ((float *)array)[at] = (float)value;
    else
        ((uint16_t *)array)[at] = encode(format_of(dtype), value);
}

double load_value(nnpool_dtype dtype, const void *array, size_t at) {
    if (is_integer(dtype))
        return (double)load_index(dtype, array, at);
    if (dtype == NNPOOL_F64)
        return ((const double *)array)[at];
    if (dtype == NNPOOL_F32)
        return ((const float *)array)[at];
    return decode(format_of(dtype), ((const uint16_t *)array)[at]);
}

int64_t wrap_index(nnpool_dtype dtype, int64_t index) {
    switch (dtype) {
    case NNPOOL_I32:
        return (int32_t)index;
    case NNPOOL_U16:
        return (uint16_t)index;
    case NNPOOL_U8:
        return (uint8_t)index;
    default:
        return index;
    }
}

void store_index(nnpool_dtype dtype, void *array, size_t at, int64_t index) {
    if (dtype == NNPOOL_I64)
        ((int64_t *)array)[at] = index;
    else if (dtype == NNPOOL_I32)
        ((int32_t *)array)[at] = (int32_t)index;
    else if (element_size(dtype) == 2)
        ((uint16_t *)array)[at] = (uint16_t)index;
    else
        ((uint8_t *)array)[at] = (uint8_t)index;
}

int64_t load_index(nnpool_dtype dtype, const void *array, size_t at) {
    if (dtype == NNPOOL_I64)
        return ((const int64_t *)array)[at];
    if (dtype == NNPOOL_I32)
        return ((const int32_t *)array)[at];
    if (dtype == NNPOOL_I16)
        return ((const int16_t *)array)[at];
    if (dtype == NNPOOL_I8)
        return ((const int8_t *)array)[at];
    return dtype == NNPOOL_U16 ? ((const uint16_t *)array)[at] : ((const uint8_t *)array)[at];
}
