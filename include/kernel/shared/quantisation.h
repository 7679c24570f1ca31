/* The numbers of an average of integers. Also compiles as C11. */
#ifndef NNP_KERNEL_QUANTISATION_H
#define NNP_KERNEL_QUANTISATION_H

#include "geometry.h"

/* The ratio is a multiple of 2^-RATIO_PLACES, which keeps a rounding's remainder within 64 bits. */
enum { RATIO_PLACES = 30 };

typedef struct {
    Coord ratio_bits; /* of a float: x's scale over y's */
    Coord x_zero_point;
    Coord y_zero_point;
    Coord y_min;
    Coord y_max;
} Quantisation;

/* OpenCL leaves a kernel no room for more arguments. So these travel in the fields of a Pool that
 * no average uses: p, and those of fractional windows along every axis. */
DEVICE void put_quantisation(Pool *pool, Quantisation quantisation) {
    pool->power.low = quantisation.ratio_bits;
    for (int a = 0; a < AXES; a++) {
        pool->axis[a].pace.low = quantisation.x_zero_point;
        pool->axis[a].pace.high = quantisation.y_zero_point;
        pool->axis[a].sample.low = quantisation.y_min;
        pool->axis[a].sample.high = quantisation.y_max;
    }
}

DEVICE Quantisation quantisation_of(const Pool *pool) {
    const Axis *axis = &pool->axis[outermost_axis()];
    const Quantisation quantisation = {pool->power.low, axis->pace.low, axis->pace.high,
                                       axis->sample.low, axis->sample.high};
    return quantisation;
}

#endif
