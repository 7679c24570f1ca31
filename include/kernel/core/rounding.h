/* From a sum of integers to their average: exact, rounded to nearest even, and with no division.
 *
 * Floats give a guess that is off by less than 1, and its remainder in integers corrects that. The
 * remainder is small, so it comes out right even though its products wrap. */
#ifndef NNP_KERNEL_ROUNDING_H
#define NNP_KERNEL_ROUNDING_H

#include "values.h"

#if NNP_INTEGERS

#if NNP_QUANTISED || NNP_LONG_SUMS
typedef i64 Remainder;
typedef u64 Wrapping;
#else
typedef i32 Remainder;
typedef u32 Wrapping;
#endif

/* The integer nearest to numerator / denominator. The numerator may have wrapped. */
DEVICE i32 corrected_guess(float rough, Wrapping numerator, Remainder denominator) {
    const i32 guess = (i32)rint(rough);
    const Remainder twice = (Remainder)(2 * (numerator - (Wrapping)guess * (Wrapping)denominator));
    const Remainder most = denominator - (guess & 1); /* a tie moves only an odd guess */
    return guess + (twice > most ? 1 : twice < -most ? -1 : 0);
}

DEVICE Real rounded_average(const Pool *pool, Real sum, Real divisor) {
    const float reciprocal = rough_reciprocal((float)divisor);
#if NNP_QUANTISED
    const float beyond_any_clamp = 0x1p17f;
    const Quantisation quantisation = quantisation_of(pool);
    const float ratio = float_of_bits((u32)quantisation.ratio_bits);
    const Wrapping whole_ratio = (Wrapping)(ratio * (float)(1 << RATIO_PLACES));
    const i32 steps = corrected_guess(
        bounded((float)sum * (ratio * reciprocal), -beyond_any_clamp, beyond_any_clamp),
        (Wrapping)sum * whole_ratio, (Remainder)divisor << RATIO_PLACES);
    return (Real)lesser(greater(steps + quantisation.y_zero_point, quantisation.y_min),
                        quantisation.y_max);
#else
    return corrected_guess((float)sum * reciprocal, (Wrapping)sum, divisor);
#endif
}

#endif
#endif
