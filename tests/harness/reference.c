#include "reference.h"

#include "numbers.h"
#include "runner.h"

#include <math.h>
#include <stdlib.h>

/* The sum is *total + *remainder, to twice a double's precision, and *total is the nearest to it.
 */
static void add_finely(double *total, double *remainder, double term) {
    const bool term_leads = fabs(term) > fabs(*total);
    const double large = term_leads ? term : *total, small = term_leads ? *total : term;
    const double rough = large + small;
    const double rest = isfinite(rough) ? *remainder + (small - (rough - large)) : 0;
    *total = rough + rest;
    *remainder = isfinite(*total) ? rest - (*total - rough) : 0;
}

/* Here and below, `remainders` has one for each output. */
static void add_term(const ref_arrays *arrays, double *remainders, int64_t at, double term) {
    add_finely(&arrays->output[at], &remainders[at], term);
    arrays->magnitude[at] += fabs(term);
}

/* Where the window's plane begins in the unpooled arrays. */
static int64_t plane_start(const ref_geometry *geometry, const ref_window *window) {
    return window->plane * geometry->plane;
}

static void average(const ref_geometry *geometry, nnpool_pass pass, const ref_arrays *arrays,
                    double *remainders, const ref_window *window) {
    for (int64_t i = 0; i < window->count; i++) {
        int64_t element = plane_start(geometry, window) + window->cells[i].in_plane;
        if (pass == NNPOOL_BACKWARD)
            add_term(arrays, remainders, element, arrays->input[window->pooled] / window->divisor);
        else
            add_term(arrays, remainders, window->pooled, arrays->input[element] / window->divisor);
    }
}

/* The library's ratio is a float, and a whole number of 2^-30. */
static void integer_average(const ref_geometry *geometry, const ref_arrays *arrays,
                            const ref_window *window) {
    __extension__ typedef __int128 wide;
    const nnpool_desc *pool = &geometry->pool;
    const float ratio = (float)((pool->x_scale != 0 ? pool->x_scale : 1) /
                                (pool->y_scale != 0 ? pool->y_scale : 1));
    wide sum = 0;
    for (int64_t i = 0; i < window->count; i++)
        sum += (int64_t)arrays->input[plane_start(geometry, window) + window->cells[i].in_plane] -
               pool->x_zero_point;
    const wide numerator = (sum < 0 ? -sum : sum) * llrint(ratio * 0x1p30);
    const wide denominator = (wide)(int64_t)window->divisor << 30;
    const wide whole = numerator / denominator, twice_the_rest = 2 * (numerator % denominator);
    const double size = (double)(int64_t)(whole + (twice_the_rest + whole % 2 > denominator));
    const bool clamps = pool->y_min || pool->y_max;
    arrays->output[window->pooled] = fmin(fmax((sum < 0 ? -size : size) + pool->y_zero_point,
                                               clamps ? pool->y_min : least_of(geometry->dtype)),
                                          clamps ? pool->y_max : greatest_of(geometry->dtype));
}

static double as_it_is(double value) {
    return value;
}

static double negated(double value) {
    return -value;
}

/* The element with the first of the largest keys, or the last NaN. */
static int64_t winner(const double *plane, const ref_window *window, double (*key)(double)) {
    int64_t best = window->cells[0].in_plane;
    for (int64_t i = 1; i < window->count; i++) {
        double value = key(plane[window->cells[i].in_plane]);
        if (isnan(value) || value > key(plane[best]))
            best = window->cells[i].in_plane;
    }
    return best;
}

static int64_t extreme_of(const ref_geometry *geometry, const double *plane,
                          const ref_window *window) {
    return winner(plane, window, geometry->pool.op == NNPOOL_MIN ? negated : as_it_is);
}

static void extreme(const ref_geometry *geometry, const ref_arrays *arrays,
                    const ref_window *window) {
    const double *plane = arrays->input + plane_start(geometry, window);
    int64_t best = extreme_of(geometry, plane, window);
    arrays->output[window->pooled] = plane[best];
    arrays->indices[window->pooled] =
        ref_index_of(geometry, geometry->pool.index_layout, window, best);
}

static void follow_index(const ref_geometry *geometry, nnpool_pass pass, const ref_arrays *arrays,
                         double *remainders, const ref_window *window) {
    int64_t start = plane_start(geometry, window), pooled = window->pooled;
    int64_t in_plane = arrays->x ? extreme_of(geometry, arrays->x + start, window)
                                 : ref_element_of(geometry, pass, window, arrays->indices[pooled]);
    if (in_plane < 0)
        return;
    int64_t element = start + in_plane;
    if (pass == NNPOOL_BACKWARD)
        add_term(arrays, remainders, element, arrays->input[pooled]);
    else if (pass == NNPOOL_UNPOOL)
        arrays->output[element] = arrays->input[pooled];
    else if (arrays->magnitude[pooled] != 0) /* accumulating makes the gather a sum */
        add_term(arrays, remainders, pooled, arrays->input[element]);
    else
        arrays->output[pooled] = arrays->input[element];
}

static void convert(const ref_geometry *geometry, const ref_arrays *arrays,
                    const ref_window *window) {
    int64_t in_plane =
        ref_element_of(geometry, NNPOOL_CONVERT_INDICES, window, arrays->indices[window->pooled]);
    arrays->output[window->pooled] =
        in_plane < 0 ? -1
                     : (double)ref_index_of(geometry, arrays->converted_layout, window, in_plane);
}

bool ref_p_is_infinite(const ref_geometry *geometry) {
    return geometry->pool.p >= (geometry->dtype == NNPOOL_F64 ? 0x1p40 : 0x1p22);
}

/* A window's norm is `largest` times `factor`; apart, neither overflows. */
typedef struct norm {
    int64_t winner;
    double largest, factor;
} norm;

static norm norm_of(const ref_geometry *geometry, const double *plane, const ref_window *window) {
    int64_t best = winner(plane, window, fabs);
    double p = geometry->pool.p, largest = fabs(plane[best]), sum = 0, remainder = 0;
    if (ref_p_is_infinite(geometry) || largest == 0 || !isfinite(largest))
        return (norm){best, largest, 1};
    for (int64_t i = 0; i < window->count; i++)
        add_finely(&sum, &remainder, pow(fabs(plane[window->cells[i].in_plane]) / largest, p));
    return (norm){best, largest, pow(sum, 1 / p)};
}

static void lp_forward(const ref_geometry *geometry, const ref_arrays *arrays, double *remainders,
                       const ref_window *window) {
    norm y = norm_of(geometry, arrays->input + plane_start(geometry, window), window);
    if (ref_p_is_infinite(geometry))
        arrays->output[window->pooled] = y.largest;
    else
        add_term(arrays, remainders, window->pooled, y.largest * y.factor);
}

/* At p = 1 and infinity the slope is the element's sign, whatever its window. */
static bool slope_is_sign(const ref_geometry *geometry) {
    return geometry->pool.p == 1 || ref_p_is_infinite(geometry);
}

/* `at_nans` sums the gradients that reach each NaN where the slope is a sign. */
static void lp_backward(const ref_geometry *geometry, const ref_arrays *arrays, double *remainders,
                        const ref_window *window, double *at_nans) {
    int64_t start = plane_start(geometry, window);
    norm y = norm_of(geometry, arrays->x + start, window);
    double dy = arrays->input[window->pooled];
    for (int64_t i = 0; i < window->count; i++) {
        int64_t element = start + window->cells[i].in_plane;
        double x = arrays->x[element], signed_dy = x < 0 ? -dy : dy;
        if (x == 0 || (ref_p_is_infinite(geometry) && element != start + y.winner))
            continue;
        if (!slope_is_sign(geometry)) {
            add_term(arrays, remainders, element,
                     signed_dy * pow(fabs(x) / y.largest / y.factor, geometry->pool.p - 1));
            arrays->magnitude[element] += arrays->underflow * fmax(1, fabs(dy));
        } else if (isnan(x)) {
            at_nans[element] += dy;
        } else {
            add_term(arrays, remainders, element, signed_dy);
        }
    }
}

static void run_lp_backward(const ref_geometry *geometry, const ref_arrays *arrays,
                            double *remainders) {
    int64_t count = arrays->planes * geometry->plane;
    double *at_nans = allocate((size_t)count, sizeof *at_nans);
    for (ref_window window = {0}; ref_next_window(geometry, arrays->planes, &window);)
        lp_backward(geometry, arrays, remainders, &window, at_nans);
    for (int64_t i = 0; i < count; i++)
        if (at_nans[i] != 0)
            add_term(arrays, remainders, i, NAN);
    free(at_nans);
}

static void run_windows(const ref_geometry *geometry, nnpool_pass pass, const ref_arrays *arrays,
                        double *remainders) {
    for (ref_window window = {0}; ref_next_window(geometry, arrays->planes, &window);) {
        if (geometry->pool.op == NNPOOL_AVG && is_integer(geometry->dtype))
            integer_average(geometry, arrays, &window);
        else if (geometry->pool.op == NNPOOL_AVG)
            average(geometry, pass, arrays, remainders, &window);
        else if (geometry->pool.op == NNPOOL_LP)
            lp_forward(geometry, arrays, remainders, &window);
        else if (pass == NNPOOL_FORWARD)
            extreme(geometry, arrays, &window);
        else if (pass == NNPOOL_CONVERT_INDICES)
            convert(geometry, arrays, &window);
        else
            follow_index(geometry, pass, arrays, remainders, &window);
    }
}

void ref_run(const ref_geometry *geometry, nnpool_pass pass, const ref_arrays *arrays) {
    const int64_t sums_per_plane = pass == NNPOOL_BACKWARD ? geometry->plane : geometry->windows;
    double *remainders = allocate((size_t)(arrays->planes * sums_per_plane), sizeof *remainders);
    if (geometry->pool.op == NNPOOL_LP && pass == NNPOOL_BACKWARD)
        run_lp_backward(geometry, arrays, remainders);
    else
        run_windows(geometry, pass, arrays, remainders);
    free(remainders);
}

int64_t ref_first_bad_index(const ref_geometry *geometry, nnpool_pass pass, int64_t planes,
                            const int64_t *indices) {
    int64_t first = -1;
    for (ref_window window = {0}; ref_next_window(geometry, planes, &window);)
        if ((first < 0 || window.pooled < first) &&
            ref_element_of(geometry, pass, &window, indices[window.pooled]) < 0)
            first = window.pooled;
    return first;
}
