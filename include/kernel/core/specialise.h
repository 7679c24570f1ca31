/* Overwrites kernel arguments with what is known at compile time, for the compiler to fold. */
#ifndef NNP_KERNEL_SPECIALISE_H
#define NNP_KERNEL_SPECIALISE_H

#include "kernel/shared/params.h"

/* A kernel of fixed shape has all its parameters compiled in. */
#ifdef NNP_FIXED_PARAMS
#define KNOWN_PARAMS(arguments) \
    { NNP_FIXED_PARAMS }
#else
#define KNOWN_PARAMS(arguments) arguments
#endif

/* One of three constants, by axis. */
DEVICE int along(int a, int d, int h, int w) {
    return a == AXIS_D ? d : a == AXIS_H ? h : w;
}

/* The window's constants. Each is 0 in a kernel that takes it as an argument. */

DEVICE int taps_along(int a) {
    return along(a, NNP_TAPS_D, NNP_TAPS_H, NNP_TAPS_W);
}

DEVICE int stride_along(int a) {
    return along(a, NNP_STRIDE_D, NNP_STRIDE_H, NNP_STRIDE_W);
}

DEVICE int dilation_along(int a) {
    return along(a, NNP_DILATION_D, NNP_DILATION_H, NNP_DILATION_W);
}

DEVICE void specialise_axis(Axis *axis, int a) {
    if (taps_along(a))
        axis->taps = divider_of(taps_along(a));
    if (stride_along(a))
        axis->stride = divider_of(stride_along(a));
    if (dilation_along(a))
        axis->dilation = divider_of(dilation_along(a));
    if (NNP_FRACTIONAL && NNP_WINDOWS != ANY_WINDOWS)
        axis->sample_bytes = sizeof(Float);
    if (is_unit_axis(a))
        *axis = unit_axis();
}

/* Mesa would find a loop over the axes too long to unroll, and keep the pool in scratch memory. */
DEVICE void specialise_pool(Pool *pool) {
    if (NNP_WINDOWS == ADAPTIVE_WINDOWS)
        pool->counts_padding = 1; /* there is none, and it is the shorter formula */
    specialise_axis(&pool->axis[AXIS_D], AXIS_D);
    specialise_axis(&pool->axis[AXIS_H], AXIS_H);
    specialise_axis(&pool->axis[AXIS_W], AXIS_W);
}

#endif
