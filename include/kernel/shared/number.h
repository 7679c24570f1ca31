/* A floating-point argument, carried in Coords so that a kernel's parameters are all of one type.
 * Also compiles as C11, where it is always a double. */
#ifndef NNP_KERNEL_NUMBER_H
#define NNP_KERNEL_NUMBER_H

#include "coord.h"

#define DOUBLES (NNP_VALUE_BYTES == 8 && !NNP_INTEGERS)

#if DOUBLES
typedef double Float;
#else
typedef float Float;
#endif

/* A Float's bits, 32 to a half. */
typedef struct {
    Coord low;
    Coord high;
} Number;

DEVICE Number number_of_bits(u64 bits) {
    const Number number = {(i32)(u32)bits, (i32)(u32)(bits >> 32)};
    return number;
}

DEVICE Float float_in(Number number) {
#if DOUBLES
    return double_of_bits((u64)(u32)number.high << 32 | (u32)number.low);
#else
    return float_of_bits((u32)number.low);
#endif
}

/* NaN gives `least`. */
DEVICE Float bounded(Float value, Float least, Float most) {
    return fmin(fmax(value, least), most);
}

#endif
