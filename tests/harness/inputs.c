#include "inputs.h"

#include "numbers.h"
#include "runner.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static double draw_special(rng *random) {
    uint64_t bits = random_bits(random) | 0x7ff8000000000000u; /* a NaN of any sign and payload */
    double value;
    memcpy(&value, &bits, sizeof value);
    return one_in(random, 2) ? value : copysign(INFINITY, value);
}

/* `rarity` is how seldom the exceptional values come, and `sign` that of the neighbours. */
static double draw_value(rng *random, data_kind data, nnpool_dtype dtype, int64_t rarity,
                         double sign) {
    static const double ties[] = {-2, -1, -1, -0.0, 0.0, -0.0, 0.0, 1};
    double fraction = random_fraction(random);
    switch (data) {
    case DATA_POSITIVE:
        return 0.5 + fraction;
    case DATA_NEGATIVE:
        return -0.25 - 4 * fraction;
    case DATA_TIES:
        return RANDOM_ELEMENT(random, ties);
    case DATA_NEIGHBOURS:
        return sign * (1 + floor(8 * fraction) * epsilon_of(dtype));
    case DATA_SPECIAL:
        return one_in(random, rarity) ? draw_special(random) : 8 * fraction - 4;
    case DATA_MINUS_INFINITY:
        return one_in(random, 4 * rarity) ? -fraction : -INFINITY;
    case DATA_ONES:
        return 1;
    default:
        return 8 * fraction - 4;
    }
}

/* From 0, for the type's lowest value, to 255. The sign bit changes between 127 and 128. */
static int64_t draw_byte_rank(rng *random, data_kind data, int64_t rarity) {
    switch (data) {
    case DATA_POSITIVE:
        return random_between(random, 128, 255);
    case DATA_NEGATIVE:
        return random_between(random, 0, 127);
    case DATA_TIES:
        return random_between(random, 126, 129);
    case DATA_NEIGHBOURS:
        return random_between(random, 0, 1);
    case DATA_SPECIAL:
        return one_in(random, rarity) ? 255 * random_between(random, 0, 1)
                                      : random_between(random, 1, 254);
    case DATA_MINUS_INFINITY:
        return one_in(random, 4 * rarity) ? random_between(random, 1, 255) : 0;
    case DATA_ONES:
        return 255;
    default:
        return random_between(random, 0, 255);
    }
}

/* The rank is the leading byte, and the others have a few patterns, so that some values still tie.
 * An int64 stays within what a double holds, but at its two ends. */
static double draw_integer(rng *random, nnpool_dtype dtype, int64_t rank) {
    static const double patterns[] = {0, 0.37, 0.5, 1};
    if (rank == 0 || rank == 255)
        return rank ? greatest_of(dtype) : least_of(dtype);
    const double unit = ldexp(1, dtype == NNPOOL_I64 ? 44 : 8 * (int)element_size(dtype) - 8);
    const double low = floor(RANDOM_ELEMENT(random, patterns) * unit) - one_in(random, 2);
    return (double)(least_of(dtype) < 0 ? rank - 128 : rank) * unit + fmin(fmax(low, 0), unit - 1);
}

static double *draw_values(rng *random, const trial *t, size_t count, data_kind data, double scale,
                           const double *given) {
    /* About one exceptional value in a window, so that some have none and some several. */
    int64_t rarity = 2 + t->geometry.plane / t->geometry.windows * random_between(random, 1, 3);
    double sign = one_in(random, 2) ? 1 : -1;
    nnpool_dtype dtype = t->spec.dtype;
    bool mirrored = t->spec.pool.op == NNPOOL_MIN;
    scale = mirrored ? -scale : scale;
    double *values = allocate(count, sizeof *values);
    for (size_t i = 0; i < count; i++) {
        if (given)
            values[i] = round_to(dtype, given[i]);
        else if (is_integer(dtype))
            values[i] = draw_integer(random, dtype,
                                     draw_byte_rank(random, data, rarity) ^ (mirrored ? 255 : 0));
        else
            values[i] = round_to(dtype, scale * draw_value(random, data, dtype, rarity, sign));
    }
    return values;
}

static double draw_sample(rng *random, sample_kind kind, nnpool_dtype dtype) {
    static const double garbage[] = {-0.5, -3,   1,     1.5,  77.25,    -1e6,      1e7, 0x1p24,
                                     3e9,  1e20, -1e30, 3e38, INFINITY, -INFINITY, NAN};
    double below_one = 1 - epsilon_of(dtype) / 2;
    if (kind == SAMPLES_AT_THE_ENDS)
        return one_in(random, 2) ? 0 : below_one;
    if (kind == SAMPLES_GARBAGE && one_in(random, 2))
        return RANDOM_ELEMENT(random, garbage);
    return fmin(random_fraction(random), below_one);
}

static void draw_samples(rng *random, trial *t) {
    const test_case *c = &t->spec;
    size_t count = element_count(&t->sample_shape);
    t->samples = allocate(count, sizeof *t->samples);
    for (size_t i = 0; i < count; i++)
        t->samples[i] = round_to(
            sample_dtype(c), c->given_samples ? c->given_samples[i]
                                              : draw_sample(random, c->samples, sample_dtype(c)));
    broadcast_elements(&c->sample_view, &t->sample_shape, t->samples, sizeof *t->samples);
    t->geometry.samples = t->samples;
}

static void index_maxima(rng *random, trial *t) {
    size_t count = (size_t)(t->planes * t->geometry.plane);
    double *x = allocate(count, sizeof *x);
    double *y = allocate(t->index_count, sizeof *y);
    for (size_t i = 0; i < count; i++)
        x[i] = random_fraction(random);
    ref_run(&t->geometry, NNPOOL_FORWARD,
            &(ref_arrays){.planes = t->planes, .input = x, .indices = t->indices, .output = y});
    free(x);
    free(y);
}

static void index_any_taps(rng *random, trial *t) {
    const ref_geometry *geometry = &t->geometry;
    for (ref_window window = {0}; ref_next_window(geometry, t->planes, &window);) {
        ref_cell cell = window.cells[random_between(random, 0, window.count - 1)];
        t->indices[window.pooled] =
            ref_index_of(geometry, geometry->pool.index_layout, &window, cell.in_plane);
    }
}

/* Moves the indices to the same coordinates, or the nearest, in a plane of the unpooled size. */
static void resize_plane(trial *t) {
    const extents *full = writes_full_tensor(t->spec.pass) ? &t->output_shape : &t->input_shape;
    const int64_t *size = &full->axes[2];
    for (size_t i = 0; i < t->index_count; i++) {
        int64_t rest = t->indices[i], step = 1;
        t->indices[i] = 0;
        for (int a = 2; a >= 0; a--) {
            int64_t coordinate = rest % t->geometry.axes[a].size;
            rest /= t->geometry.axes[a].size;
            t->indices[i] += step * (coordinate < size[a] ? coordinate : size[a] - 1);
            step *= size[a];
        }
    }
    t->geometry.plane = size[0] * size[1] * size[2];
}

/* Many of these turn into the good index if a kernel truncates or wraps them. */
static int64_t draw_bad_index(rng *random, int64_t good, int64_t range) {
    const int64_t two_32 = INT64_C(1) << 32;
    const int64_t bad[] = {
        -1,           range,           range + 1,     good + range, good - range, good + 256,
        good + 65536, good + two_32,   good - two_32, two_32 + 3,   INT32_MAX,    INT32_MIN + good,
        INT64_MAX,    INT64_MIN + good};
    return RANDOM_ELEMENT(random, bad);
}

/* An index of any tap, or of any element of a plane. */
static int64_t draw_stray_index(rng *random, const ref_geometry *geometry, int64_t plane) {
    if (geometry->pool.index_layout == NNPOOL_WINDOW_INDICES)
        return random_between(random, 0, ref_kernel_taps(geometry) - 1);
    return ref_index_of(geometry, geometry->pool.index_layout, &(ref_window){.plane = plane},
                        random_between(random, 0, geometry->plane - 1));
}

static int64_t index_range(const trial *t) {
    switch (t->geometry.pool.index_layout) {
    case NNPOOL_PLANE_INDICES:
        return t->geometry.plane;
    case NNPOOL_WINDOW_INDICES:
        return ref_kernel_taps(&t->geometry);
    case NNPOOL_INTERLEAVED_INDICES:
        return t->spec.channels * t->geometry.plane;
    default:
        return t->planes * t->geometry.plane;
    }
}

static void spoil_indices(rng *random, trial *t) {
    const ref_geometry *geometry = &t->geometry;
    int64_t range = index_range(t), count = (int64_t)t->index_count;
    if (t->spec.indices == INDICES_ONE_STRAY && count > 0) {
        int64_t i = random_between(random, 0, count - 1);
        t->indices[i] = draw_stray_index(random, geometry, i / geometry->windows);
    }
    for (int64_t i = 0; t->spec.indices >= INDICES_STRAY && i < count; i++) {
        int64_t *index = &t->indices[i];
        bool bad = t->spec.indices == INDICES_BAD;
        if (bad && one_in(random, 3))
            *index = wrap_index(t->spec.index_dtype, draw_bad_index(random, *index, range));
        else if (bad && one_in(random, 6)) /* of another plane, where the layout can tell */
            *index = draw_stray_index(random, geometry, random_between(random, 0, t->planes - 1));
        else if (one_in(random, 6)) /* a near miss, such as between the taps of a dilated window */
            *index = (*index + 1) % range;
        else if (one_in(random, 3))
            *index = draw_stray_index(random, geometry, i / geometry->windows);
    }
}

static void draw_indices(rng *random, trial *t) {
    if (t->spec.indices == INDICES_IN_WINDOW)
        index_any_taps(random, t);
    else
        index_maxima(random, t);
    if (t->spec.unpooled[0])
        resize_plane(t);
    spoil_indices(random, t);
    if (t->spec.given_indices)
        memcpy(t->indices, t->spec.given_indices, t->index_count * sizeof *t->indices);
    broadcast_elements(&t->spec.index_view, &t->index_shape, t->indices, sizeof *t->indices);
}

void draw_inputs(rng *random, trial *t) {
    const test_case *c = &t->spec;
    double scale = c->scale != 0 ? c->scale : 1;
    if (c->pool.windows == NNPOOL_FRACTIONAL)
        draw_samples(random, t);
    if (reads_x_too(c)) { /* the kind of data is x's, and dy shows where each gradient went */
        t->x = draw_values(random, t, t->output_count, c->data, scale, c->given_x);
        broadcast_elements(&c->x_view, &t->output_shape, t->x, sizeof *t->x);
        t->input = draw_values(random, t, t->input_count, DATA_SIGNED, 1, c->given_input);
    } else {
        t->input = draw_values(random, t, t->input_count, c->data, scale, c->given_input);
    }
    broadcast_elements(&c->input_view, &t->input_shape, t->input, sizeof *t->input);
    t->indices = allocate(t->index_count, sizeof *t->indices);
    if (c->index_dtype && c->pass != NNPOOL_FORWARD)
        draw_indices(random, t);
    if (c->accumulate)
        t->prior = draw_values(random, t, t->output_count, c->data, 1, c->given_prior);
}
