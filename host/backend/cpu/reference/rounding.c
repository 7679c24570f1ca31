/* Rounds an average of integers exactly, though its product has more bits than a double. */
#include "block.h"

double nnp_cpu_rounded_average(const Quantisation *quantisation, double sum, double divisor) {
    const double beyond_any_clamp = 0x1p17;
    const double ratio = nnp_scale_ratio(quantisation);
    const int64_t below =
        (int64_t)floor(bounded(sum * ratio / divisor, -beyond_any_clamp, beyond_any_clamp));
    /* Both products may wrap, but they differ by less than 2^62. */
    const uint64_t product = (uint64_t)(int64_t)sum * (uint64_t)ldexp(ratio, RATIO_PLACES);
    const uint64_t tie = (uint64_t)(2 * below + 1) * (uint64_t)divisor << (RATIO_PLACES - 1);
    const bool goes_up = product == tie ? below % 2 != 0 : (int64_t)(product - tie) > 0;
    return (double)lesser(
        greater(below + goes_up + quantisation->y_zero_point, quantisation->y_min),
        quantisation->y_max);
}
