#include "trial.h"

#include "numbers.h"
#include "runner.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Of the sum of the terms' magnitudes. The f32 bound is the library's promise; the f64 one leaves
 * room for the reference's own rounding, and none for an f32 step on the way. */
static const double f32_sum_error = 2e-6;
static const double f64_sum_error = 1e-12;

static double draw_special(rng *random) {
    uint64_t bits = random_bits(random) | 0x7ff8000000000000u; /* a NaN of any sign and payload */
    double value;
    memcpy(&value, &bits, sizeof value);
    return one_in(random, 2) ? value : copysign(INFINITY, value);
}

/* `rarity` is how seldom the exceptional values come, and `sign` that of the neighbours. */
static double draw_value(rng *random, const test_case *c, int64_t rarity, double sign) {
    static const double ties[] = {-2, -1, -1, -0.0, 0.0, -0.0, 0.0, 1};
    double fraction = random_fraction(random);
    switch (c->data) {
    case DATA_POSITIVE:
        return 0.5 + fraction;
    case DATA_NEGATIVE:
        return -0.25 - 4 * fraction;
    case DATA_TIES:
        return RANDOM_ELEMENT(random, ties);
    case DATA_NEIGHBOURS:
        return sign * (1 + floor(8 * fraction) * epsilon_of(c->dtype));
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

static double *draw_values(rng *random, const trial *t, size_t count, const double *given) {
    /* About one exceptional value in a window, so that some have none and some several. */
    int64_t rarity = 2 + t->geometry.plane / t->geometry.windows * random_between(random, 1, 3);
    double sign = one_in(random, 2) ? 1 : -1;
    double *values = allocate(count, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] =
            round_to(t->spec.dtype, given ? given[i] : draw_value(random, &t->spec, rarity, sign));
    return values;
}

static int64_t planes_of(const trial *t) {
    return t->spec.batch * t->spec.channels;
}

static void index_maxima(rng *random, trial *t) {
    size_t count = (size_t)(planes_of(t) * t->geometry.plane);
    double *x = allocate(count, sizeof *x);
    double *y = allocate(t->index_count, sizeof *y);
    for (size_t i = 0; i < count; i++)
        x[i] = random_fraction(random);
    ref_run(&t->geometry, NNPOOL_FORWARD, &(ref_arrays){planes_of(t), x, t->indices, y, NULL});
    free(x);
    free(y);
}

static void index_any_taps(rng *random, trial *t) {
    ref_cell *cells = allocate((size_t)t->geometry.plane, sizeof *cells);
    for (int64_t window = 0; window < t->geometry.windows; window++) {
        int64_t count = ref_window_cells(&t->geometry, window, cells);
        for (int64_t p = 0; p < planes_of(t); p++)
            t->indices[p * t->geometry.windows + window] =
                cells[random_between(random, 0, count - 1)].index;
    }
    free(cells);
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

static void spoil_indices(rng *random, trial *t) {
    bool by_window = t->geometry.pool.index_layout == NNPOOL_WINDOW_INDICES;
    int64_t range = by_window ? ref_kernel_taps(&t->geometry) : t->geometry.plane;
    if (t->spec.indices == INDICES_ONE_STRAY && t->index_count > 0)
        t->indices[random_bits(random) % t->index_count] = random_between(random, 0, range - 1);
    for (size_t i = 0; t->spec.indices >= INDICES_STRAY && i < t->index_count; i++) {
        int64_t *index = &t->indices[i];
        if (t->spec.indices == INDICES_BAD && one_in(random, 3))
            *index = wrap_index(t->spec.index_dtype, draw_bad_index(random, *index, range));
        else if (one_in(random, 6)) /* a near miss, such as between the taps of a dilated window */
            *index = (*index + 1) % range;
        else if (one_in(random, 3))
            *index = random_between(random, 0, range - 1);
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

static void set_shapes(trial *t) {
    const test_case *c = &t->spec;
    extents full = {{c->batch, c->channels}, c->pool.dims, c->unbatched};
    extents pooled = full;
    for (int a = 0; a < 3; a++) {
        int dim = a - (3 - c->pool.dims);
        full.axes[2 + a] = dim >= 0 && c->unpooled[0] ? c->unpooled[dim] : t->geometry.axes[a].size;
        pooled.axes[2 + a] = t->geometry.axes[a].windows;
    }
    t->input_shape = writes_full_tensor(c->pass) ? pooled : full;
    t->output_shape = writes_full_tensor(c->pass) ? full : pooled;
    t->index_shape = pooled;
    t->input_count = element_count(&t->input_shape);
    t->output_count = element_count(&t->output_shape);
    t->index_count = element_count(&pooled);
}

trial *create_trial(const test_case *c) {
    if (test_is_verbose())
        printf("  %s\n", describe_case(c));
    nnpool_desc pool = pool_of(c);
    ref_geometry geometry;
    ck_assert_msg(ref_lay_out(&pool, c->size, &geometry), "not a valid case: %s", describe_case(c));
    trial *t = allocate(1, sizeof *t);
    t->spec = *c;
    t->geometry = geometry;
    set_shapes(t);

    rng random = {c->seed};
    t->input = draw_values(&random, t, t->input_count, c->given_input);
    broadcast_elements(&c->input_view, &t->input_shape, t->input, sizeof *t->input);
    t->indices = allocate(t->index_count, sizeof *t->indices);
    if (c->index_dtype && c->pass != NNPOOL_FORWARD)
        draw_indices(&random, t);
    t->expected = allocate(t->output_count, sizeof *t->expected);
    t->magnitude = allocate(t->output_count, sizeof *t->magnitude);
    if (c->accumulate) {
        t->prior = draw_values(&random, t, t->output_count, c->given_prior);
        for (size_t i = 0; i < t->output_count; i++) {
            t->expected[i] = t->prior[i];
            t->magnitude[i] = fabs(t->prior[i]);
        }
    }
    ref_run(&t->geometry, c->pass,
            &(ref_arrays){planes_of(t), t->input, t->indices, t->expected, t->magnitude});
    return t;
}

void destroy_trial(trial *t) {
    free(t->input);
    free(t->prior);
    free(t->indices);
    free(t->expected);
    free(t->magnitude);
    free(t);
}

double allowed_error(const trial *t, size_t at) {
    if (!isfinite(t->expected[at]))
        return 0;
    return (t->spec.dtype == NNPOOL_F64 ? f64_sum_error : f32_sum_error) * t->magnitude[at];
}

bool same_value(double a, double b) {
    return a == b || (isnan(a) && isnan(b));
}
