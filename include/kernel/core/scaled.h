/* Numbers with an exponent of their own, for Lp: a power leaves a Real's range long before the norm
 * does, and so does the y^(1-p) of its gradient. Scaling is by powers of two, which is exact. */
#ifndef NNP_KERNEL_SCALED_H
#define NNP_KERNEL_SCALED_H

#include "values.h"

#define SCALED (NNP_NORM == NORM_2 || NNP_NORM == NORM_ANY)
#if SCALED

/* value * 2^exponent. The exponent is a whole number, but can be too large for an int. */
typedef struct {
    Real value;
    Real exponent;
} Scaled;

/* Zero's is below every other number's, and that of a sum of no terms below zero's. */
#define ZERO_EXPONENT ((Real)(-((i64)1 << 60)))
#define EMPTY_EXPONENT (2 * ZERO_EXPONENT)

/* NNP_SMALL_POWERS: a float has room for every term, as for f16 at 1 < p <= 4. Their exponents are
 * then all 0, and a sum of them is a plain one. */

DEVICE Scaled scaled_of(Real value, Real exponent) {
    const Scaled scaled = {value, value == 0 && !NNP_SMALL_POWERS ? ZERO_EXPONENT : exponent};
    return scaled;
}

/* The next two stand for frexp and ldexp, in a few instructions and no branch. */

#if NNP_VALUE_BYTES == 8

enum { NORMAL_EXPONENT = 1022 };

/* For a whole exponent of at most NORMAL_EXPONENT either way. */
DEVICE Real two_to(Real exponent) {
    return double_of_bits((u64)((int)exponent + 1023) << 52);
}

/* A normal number gets a value from 1 to 4, and 0 the least exponent. */
DEVICE Scaled split(Real magnitude) {
    const int field = min((int)(bits_of_double(magnitude) >> 52), 2045);
    const Scaled scaled = {magnitude * double_of_bits((u64)(2046 - field) << 52),
                           (Real)(field - 1023)};
    return scaled;
}

#else

enum { NORMAL_EXPONENT = 126 };

/* A float from 2^23 on has a whole number in its low bits, which spares a slow conversion. */
DEVICE Real two_to(Real exponent) {
    return float_of_bits(bits_of_float(exponent + (8388608.0f + 127.0f)) << 23);
}

DEVICE Scaled split(Real magnitude) {
    const u32 field = min(bits_of_float(magnitude) >> 23, 253u);
    const Scaled scaled = {magnitude * float_of_bits((254 - field) << 23),
                           float_of_bits(0x4b000000u + field) - (8388608.0f + 127.0f)};
    return scaled;
}

#endif

DEVICE Real unscaled(Real value, Real exponent) {
    const Real first = bounded(exponent, -NORMAL_EXPONENT, NORMAL_EXPONENT);
    const Real rest = bounded(exponent - first, -NORMAL_EXPONENT, NORMAL_EXPONENT);
    return value * two_to(first) * two_to(rest);
}

/* 2^-gap, but never 0, which would spoil an infinity. */
DEVICE Real shrinking(Real gap) {
    return NNP_SMALL_POWERS ? 1 : two_to(-fmin(gap, (Real)NORMAL_EXPONENT));
}

DEVICE Scaled add_scaled(Scaled a, Scaled b) {
    const Real shrink = shrinking(fabs(a.exponent - b.exponent));
    const bool a_leads = NNP_SMALL_POWERS || a.exponent > b.exponent;
    const Scaled sum = {fma(a_leads ? b.value : a.value, shrink, a_leads ? a.value : b.value),
                        fmax(a.exponent, b.exponent)};
    return sum;
}

/* The errors of the next two grow with the logarithm, which splitting keeps small. */

DEVICE Real rough_log2(Real value) {
#if NNP_PTX >= 80 && NNP_VALUE_BYTES < 8
    return ptx_log2(value);
#else
    return log2(value);
#endif
}

DEVICE Real rough_exp2(Real value) {
#if NNP_PTX >= 80 && NNP_VALUE_BYTES < 8
    return ptx_exp2(value);
#else
    return exp2(value);
#endif
}

DEVICE Real rough_root(Real value) {
#if NNP_PTX >= 80 && NNP_VALUE_BYTES < 8
    return ptx_sqrt(value);
#else
    return sqrt(value);
#endif
}

DEVICE Scaled base_of(Real magnitude) {
    const Scaled plain = {magnitude, 0};
    return NNP_SMALL_POWERS ? plain : split(magnitude);
}

DEVICE Scaled any_power(Real magnitude, Real power) {
    const Scaled base = base_of(magnitude);
    const Real rest = power * rough_log2(base.value);
    if (NNP_SMALL_POWERS)
        return scaled_of(rough_exp2(rest), 0);
    const Real whole =
        bounded(rint(fma(power, base.exponent, rest)), ZERO_EXPONENT, -ZERO_EXPONENT);
    const Scaled scaled = {rough_exp2(fma(power, base.exponent, -whole) + rest), whole};
    return scaled;
}

DEVICE Real any_root(Scaled number, Real power) {
    const Scaled base = split(number.value);
    const Real exponent = number.exponent + base.exponent;
    const Real lost = (number.exponent - exponent) + base.exponent;
    const Real rest = lost + rough_log2(base.value);
    const Real whole = bounded(rint(quotient(exponent + rest, power)), -4096, 4096);
    return unscaled(rough_exp2(quotient(fma(-whole, power, exponent) + rest, power)), whole);
}

/* A sum of squares has an even exponent. The remainder corrects the device's own root. */
DEVICE Real square_root(Scaled number) {
    const Real rough = rough_root(number.value);
    const Real corrected = rough + quotient(fma(-rough, rough, number.value), 2 * rough);
    const Real root = corrected != corrected ? rough : corrected;
    return NNP_SMALL_POWERS ? root : unscaled(root, number.exponent / 2);
}

/* ---- The norm y of x, and its gradient: |x|^(p-1) times the sum of dy / y^(p-1) ---- */

DEVICE Scaled norm_term(const Pool *pool, Real x) {
    if (NNP_NORM == NORM_ANY)
        return any_power(fabs(x), float_in(pool->power));
    const Scaled base = base_of(fabs(x));
    const Scaled square = {base.value * base.value, 2 * base.exponent};
    return square;
}

DEVICE Real norm_of(const Pool *pool, Scaled terms) {
    return NNP_NORM == NORM_ANY ? any_root(terms, float_in(pool->power)) : square_root(terms);
}

DEVICE Scaled gradient_term(const Pool *pool, Real dy, Real y) {
    if (NNP_NORM == NORM_ANY) {
        const Scaled factor = any_power(y, -float_in(pool->power));
        return scaled_of(dy * factor.value, factor.exponent);
    }
    const Scaled base = base_of(y);
    return scaled_of(quotient(dy, base.value), -base.exponent);
}

/* But for x's sign. */
DEVICE Real norm_gradient(const Pool *pool, Scaled terms, Real x) {
    const Scaled factor =
        NNP_NORM == NORM_ANY ? any_power(fabs(x), float_in(pool->power)) : base_of(fabs(x));
    const Real product = terms.value * factor.value;
    const Real gradient =
        NNP_SMALL_POWERS ? product : unscaled(product, terms.exponent + factor.exponent);
    return terms.exponent == EMPTY_EXPONENT ? 0 : gradient;
}

/* ---- Between the two passes of a backward pass, y lies unrounded where an index would ---- */

/* Never negative. fabs() would not do: a GPU may leave the sign on a NaN. */
DEVICE Coord index_of_norm(Real y) {
#if NNP_VALUE_BYTES == 8
    return (Coord)(bits_of_double(y) << 1 >> 1);
#else
    return (Coord)(bits_of_float(y) << 1 >> 1);
#endif
}

DEVICE Real norm_of_index(Coord index) {
    return float_in(number_of_bits((u64)index));
}

#endif
#endif
