/* Coordinates, and division by a number that the host knows. Also compiles as C11.
 *
 * A Coord has 32 bits, or 64 with NNP_LONG_COORDS, which the planner sets for large problems and
 * the host's own code always has. */
#ifndef NNP_KERNEL_COORD_H
#define NNP_KERNEL_COORD_H

#include "long_division.h"

#if NNP_LONG_COORDS
typedef i64 Coord;
typedef u64 UnsignedCoord;
#else
typedef i32 Coord;
typedef u32 UnsignedCoord;
#endif

DEVICE Coord lesser(Coord a, Coord b) {
    return a < b ? a : b;
}

DEVICE Coord greater(Coord a, Coord b) {
    return a > b ? a : b;
}

/* Whether 0 <= i < count. */
DEVICE bool is_below(Coord i, Coord count) {
    return (UnsignedCoord)i < (UnsignedCoord)count;
}

/* A GPU has no divide instruction, so 32-bit kernels multiply instead (Granlund and Montgomery). */
typedef struct {
    Coord value;
    Coord multiplier;
    Coord shift;
} Divider;

/* The length of value - 1, by bisection so that a constant folds. */
DEVICE int bits_below(u32 value) {
    int bits = 0;
    UNROLL
    for (int more = 16; more > 0; more /= 2)
        bits += ((value - 1) >> (bits + more - 1)) != 0 ? more : 0;
    return bits;
}

DEVICE Divider divider_of(Coord value) {
    Divider divider = {value, 0, 0};
    if (value > 0 && value <= 0x7fffffff) {
        const u32 below = (u32)value - 1;
        divider.shift = 31 + bits_below((u32)value);
        divider.multiplier = (i32)(u32)((((u64)1 << divider.shift) + below) / (u64)value);
    }
    return divider;
}

/* For 0 <= n < 2^31. */
DEVICE Coord divide_by_multiplying(Coord n, Divider by) {
    return (Coord)((u64)(u32)n * (u32)by.multiplier >> by.shift);
}

/* For n >= 0, as are the next four. These two are for divisors that are seldom used. */
DEVICE Coord quotient_of(Coord n, Coord by) {
    return NNP_LONG_COORDS ? (Coord)long_quotient(n, by) : n / by;
}

DEVICE Coord remainder_of(Coord n, Coord by) {
    return NNP_LONG_COORDS ? (Coord)long_remainder(n, by) : n % by;
}

DEVICE Coord divide(Coord n, Divider by) {
#if NNP_LONG_COORDS
    return by.value == 1 ? n : long_quotient(n, by.value);
#else
    return divide_by_multiplying(n, by);
#endif
}

DEVICE Coord divide_up(Coord n, Divider by) {
    return divide(n + by.value - 1, by);
}

/* Takes the lowest digit off a mixed-radix number. */
DEVICE Coord take_digit(Coord *number, Divider radix) {
    const Coord rest = divide(*number, radix);
    const Coord digit = *number - rest * radix.value;
    *number = rest;
    return digit;
}

#endif
