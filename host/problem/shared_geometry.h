/* The part of include/kernel/ that the host shares, compiled as C11 with 64-bit coordinates. */
#ifndef NNP_SHARED_GEOMETRY_H
#define NNP_SHARED_GEOMETRY_H

#include "base/bits.h"
#include "base/extensions.h"

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define NNP_LONG_COORDS 1
#define NNP_VALUE_BYTES 8
#define NNP_INTEGERS 0
#define NNP_FRACTIONAL 1
#define NNP_UNIT_AXES 0
#define NNP_WINDOWS ANY_WINDOWS
#define DEVICE static inline
#define UNROLL
#define ROLLED

typedef int Turn;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int32_t i32;
typedef int64_t i64;

#include "kernel/shared/box_params.h"
#include "kernel/shared/line_params.h"
#include "kernel/shared/repack_params.h"

static inline Number number_of(double value) {
    return number_of_bits(bits_of_double(value));
}

/* A divider for the host alone, which needs no multiplier. */
static inline Divider plain_divider(Coord value) {
    return (Divider){.value = value};
}

/* For n >= 0 and by > 0, as is the next. */
static inline int64_t ceil_div(int64_t n, int64_t by) {
    return (n + by - 1) / by;
}

static inline int64_t gcd(int64_t a, int64_t b) {
    while (b != 0) {
        const int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

static inline int64_t round_up(int64_t n, int64_t multiple) {
    return ceil_div(n, multiple) * multiple;
}

/* For factors >= 0. INT64_MAX stands for anything larger. */
static inline int64_t capped_product(int64_t a, int64_t b) {
    int64_t product;
    return NNP_PRODUCT_OVERFLOWS(a, b, &product) ? INT64_MAX : product;
}

static inline bool has_fractional_windows(const Pool *pool) {
    return is_fractional(&pool->axis[AXIS_W]);
}

static inline int64_t input_volume(const Pool *pool) {
    return capped_product(pool->axis[AXIS_D].input.value * pool->axis[AXIS_H].input.value,
                          pool->axis[AXIS_W].input.value);
}

static inline int64_t output_volume(const Pool *pool) {
    return capped_product(pool->axis[AXIS_D].output.value * pool->axis[AXIS_H].output.value,
                          pool->axis[AXIS_W].output.value);
}

static inline int64_t window_volume(const Pool *pool) {
    return capped_product(pool->axis[AXIS_D].taps.value * pool->axis[AXIS_H].taps.value,
                          pool->axis[AXIS_W].taps.value);
}

static inline bool nnp_slides(const Axis *axis) {
    return !is_adaptive(axis) && !is_fractional(axis);
}

/* The most windows that hold one input, if there were no borders: along an axis, and in all. */
static inline int64_t nnp_windows_per_coordinate(const Axis *axis) {
    return is_adaptive(axis) ? ceil_div(axis->output.value, axis->input.value) + 1
                             : ceil_div(axis->taps.value, axis->stride.value / axis->common);
}

static inline int64_t nnp_windows_per_input(const Pool *pool) {
    int64_t windows = 1;
    for (const Axis *axis = pool->axis; axis < pool->axis + AXES; axis++)
        windows = capped_product(windows, nnp_windows_per_coordinate(axis));
    return windows;
}

#endif
