/* Turns sums into averages, where one multiplication or division for all will not do. */
#ifndef NNP_CPU_AVERAGE_H
#define NNP_CPU_AVERAGE_H

#include "lanes.h"
#include "problem/problem.h"

NNP_INLINE void divide_lanes(Real *values, Real of_row, const Real *of_lanes, int count) {
    /* The lanes that do not count would divide 0 by 0, which a caller may trap. */
    const Reals divisors =
        where((Positions)(lane_numbers() < count), of_row * load(of_lanes, count), all_reals(1));
    store(values, load(values, count) / divisors, count);
}

static void divide_rows(const nnp_sums *given) {
    const nnp_sums sums = *given;
    const Real *of_element = sums.of_element;
    for (int64_t r = 0; r < sums.rows; r++) {
        Real *row = (Real *)sums.values + r * sums.count;
        const Real factor = ((const Real *)sums.of_row)[r];
        int64_t i = 0;
        for (; i + LANES <= sums.count; i += LANES)
            divide_lanes(row + i, factor, of_element + i, LANES);
        if (i < sums.count)
            divide_lanes(row + i, factor, of_element + i, (int)(sums.count - i));
    }
}

typedef struct Rounding {
    double ratio;
    double least, most; /* steps from the zero point */
    int32_t zero_point;
} Rounding;

/* The product must be exact. The quotient then meets a tie only if it truly is one. A conversion
 * truncates in any rounding mode, and twice the quotient tells which half of a step it lies in. */
NNP_INLINE Real rounded_average(Rounding rounding, Real sum, double divisor) {
    const double quotient = sum * rounding.ratio / divisor;
    const double raised = quotient > rounding.least ? quotient : rounding.least;
    const double steps = raised < rounding.most ? raised : rounding.most;
    const double twice = 2 * fabs(steps);
    const int32_t halves = (int32_t)twice;
    const int32_t stays_even = (int32_t)(halves == twice ? 1.0 : 0.0) & ~(halves >> 1);
    const int32_t size = (halves + 1 - (stays_even & 1)) >> 1;
    return (Real)(copysign(size, steps) + rounding.zero_point);
}

/* The same without scales, and in lanes. A quotient of sums so small that is no tie lies several of
 * a float's steps from one. */
enum { MOST_SMALL_SUM = 1 << 20 };

NNP_INLINE void round_small_averages(Rounding rounding, Real *sums, Real divisor) {
    const Reals least = all_reals((Real)rounding.least), most = all_reals((Real)rounding.most);
    const Reals quotient = load(sums, LANES) / divisor;
    const Reals raised = where((Positions)(quotient > least), quotient, least);
    const Reals steps = where((Positions)(raised < most), raised, most);
    const Positions sign = (Positions)steps & (Positions)all_reals((Real)-0.0);
    const Reals twice = (Reals)((Positions)steps ^ sign) * 2;
    const Positions halves = NNP_CONVERT(twice, Positions);
    const Positions stays_even = (Positions)(NNP_CONVERT(halves, Reals) == twice) & ~(halves >> 1);
    const Reals size = NNP_CONVERT((halves + 1 - (stays_even & 1)) >> 1, Reals);
    store(sums, (Reals)((Positions)size | sign) + (Real)rounding.zero_point, LANES);
}

static void round_averages(const nnp_sums *given, int64_t divisor,
                           const Quantisation *quantisation) {
    const nnp_sums sums = *given;
    const Rounding rounding = {nnp_scale_ratio(quantisation),
                               (double)(quantisation->y_min - quantisation->y_zero_point),
                               (double)(quantisation->y_max - quantisation->y_zero_point),
                               (int32_t)quantisation->y_zero_point};
    Real *values = sums.values;
    if (divisor) {
        const bool small =
            rounding.ratio == 1 && sums.bound <= MOST_SMALL_SUM && divisor <= MOST_SMALL_SUM;
        int64_t i = 0;
        for (; small && i + LANES <= sums.rows * sums.count; i += LANES)
            round_small_averages(rounding, values + i, (Real)divisor);
        for (; i < sums.rows * sums.count; i++)
            values[i] = rounded_average(rounding, values[i], (double)divisor);
        return;
    }
    const Real *of_element = sums.of_element;
    for (int64_t r = 0; r < sums.rows; r++, values += sums.count) {
        const double factor = ((const Real *)sums.of_row)[r];
        NNP_INDEPENDENT_TURNS
        for (int64_t i = 0; i < sums.count; i++)
            values[i] = rounded_average(rounding, values[i], factor * of_element[i]);
    }
}

#endif
