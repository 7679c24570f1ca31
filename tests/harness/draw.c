#include "draw.h"

#include "numbers.h"
#include "taps.h"

#include <math.h>

/* Bounds the reference's work, in taps per input element. */
enum { MAX_OVERLAP = 64 };

static int64_t max_taps(const test_case *c) {
    /* A conversion keeps its type's largest value for bad indices. */
    if (output_dtype(c) == NNPOOL_U8 && c->pass == NNPOOL_CONVERT_INDICES)
        return 255;
    return c->index_dtype == NNPOOL_U8 ? 256 : c->index_dtype == NNPOOL_U16 ? 65536 : INT64_MAX;
}

static void draw_axis(rng *random, window_kind kind, bool is_long, nnpool_desc *pool, int dim) {
    static const int64_t widest_stride_1[] = {0, 9, 7, 3}, largest[] = {0, 600, 36, 10};
    int64_t *kernel = &pool->kernel[dim], *stride = &pool->stride[dim];
    switch (kind) {
    case WINDOW_STRIDE_1:
        *kernel = random_between(random, 2, widest_stride_1[pool->dims]);
        *stride = 1;
        break;
    case WINDOW_DILATED:
        *kernel = random_between(random, 2, 3);
        *stride = random_between(random, 1, 3);
        pool->dilation[dim] = random_between(random, dim == pool->dims - 1 ? 2 : 1, 4);
        break;
    case WINDOW_LONG:
        *kernel = is_long ? random_between(random, 8, 40) : 1;
        *stride = one_in(random, 3) ? 1 : random_between(random, 1, *kernel);
        break;
    case WINDOW_LARGE:
        *kernel = random_between(random, largest[pool->dims] / 3, largest[pool->dims]);
        *stride = random_between(random, *kernel / 2, *kernel + 1);
        break;
    case WINDOW_FRACTIONAL:
        *kernel = random_between(random, 1, is_long && one_in(random, 3) ? 14 : 3);
        pool->windows = NNPOOL_FRACTIONAL;
        break;
    default:
        *kernel = random_between(random, 1, pool->dims == 3 ? 3 : 5);
        *stride = random_between(random, 0, 4);
    }
}

void draw_window(rng *random, window_kind kind, test_case *c) {
    static const int dims[] = {1, 2, 2, 3};
    nnpool_desc *pool = &c->pool;
    int64_t taps;
    do {
        *pool = (nnpool_desc){.op = pool->op,
                              .dims = RANDOM_ELEMENT(random, dims),
                              .index_layout = pool->index_layout,
                              .p = pool->p};
        if (kind == WINDOW_ADAPTIVE || kind == WINDOW_GLOBAL) {
            pool->windows = kind == WINDOW_ADAPTIVE ? NNPOOL_ADAPTIVE : NNPOOL_GLOBAL;
            return;
        }
        int64_t long_axis = random_between(random, 0, pool->dims - 1);
        taps = 1;
        for (int dim = 0; dim < pool->dims; dim++) {
            draw_axis(random, kind, dim == long_axis, pool, dim);
            taps *= pool->kernel[dim];
        }
    } while (taps > max_taps(c));
}

static int64_t extent_of(const nnpool_desc *pool, int dim) {
    return (pool->dilation[dim] ? pool->dilation[dim] : 1) * (pool->kernel[dim] - 1) + 1;
}

static void draw_padding(rng *random, nnpool_desc *pool) {
    bool same = one_in(random, 5), padded = !same && !one_in(random, 4);
    pool->padding = same ? (nnpool_padding)random_between(random, 1, 2) : NNPOOL_PAD_EXPLICIT;
    pool->ceil_mode = one_in(random, 2);
    for (int dim = 0; dim < pool->dims; dim++) {
        pool->pad_begin[dim] = padded ? random_between(random, 0, extent_of(pool, dim) - 1) : 0;
        pool->pad_end[dim] = padded ? random_between(random, 0, extent_of(pool, dim)) : 0;
    }
}

static void draw_sizes(rng *random, int64_t plane, test_case *c) {
    nnpool_desc *pool = &c->pool;
    int64_t side = llround(pow((double)plane, 1.0 / pool->dims));
    for (int dim = 0; dim < pool->dims; dim++) {
        int64_t size = random_between(random, 1, side);
        if (pool->windows == NNPOOL_SLIDING && !one_in(random, 6))
            size += extent_of(pool, dim) - 1;
        if (pool->windows == NNPOOL_FRACTIONAL) { /* from one window to as many as there can be */
            pool->output[dim] = one_in(random, 6) ? size : random_between(random, 1, size);
            size += pool->kernel[dim] - 1;
        }
        c->size[dim] = size;
        if (pool->windows == NNPOOL_ADAPTIVE)
            pool->output[dim] = random_between(random, 1, one_in(random, 3) ? 2 * size : 8);
    }
}

static bool is_usable(const test_case *c) {
    ref_geometry geometry;
    if (!ref_lay_out(&c->pool, c->size, &geometry))
        return false;
    int64_t taps = ref_kernel_taps(&geometry);
    return taps <= max_taps(c) && geometry.windows * taps <= MAX_OVERLAP * (geometry.plane + taps);
}

/* Mostly near the middle, where the results of random data are too. */
static int32_t draw_level(rng *random, nnpool_dtype dtype) {
    const int64_t least = (int64_t)least_of(dtype), greatest = (int64_t)greatest_of(dtype);
    const int64_t margin = one_in(random, 3) ? 0 : (greatest - least) * 2 / 5;
    return (int32_t)random_between(random, least + margin, greatest - margin);
}

/* The simple ratios make ties. */
static void draw_quantisation(rng *random, test_case *c) {
    static const double ratios[] = {1, 0.5, 1.5, 0.25, 3, 0x1p20, 1e-7};
    nnpool_desc *pool = &c->pool;
    pool->y_scale = one_in(random, 2) ? 0.125 : 0.001 + random_fraction(random);
    pool->x_scale = pool->y_scale * (one_in(random, 2) ? RANDOM_ELEMENT(random, ratios)
                                                       : 0.1 + 4 * random_fraction(random));
    pool->x_zero_point = draw_level(random, c->dtype);
    pool->y_zero_point = draw_level(random, c->dtype);
    const int32_t a = draw_level(random, c->dtype), b = draw_level(random, c->dtype);
    const bool clamps = one_in(random, 4);
    pool->y_min = !clamps ? 0 : a < b ? a : b;
    pool->y_max = !clamps ? 0 : a < b ? b : a;
}

void draw_geometry(rng *random, int64_t plane, test_case *c) {
    nnpool_desc *pool = &c->pool;
    do {
        if (pool->windows == NNPOOL_SLIDING)
            draw_padding(random, pool);
        draw_sizes(random, plane, c);
    } while (!is_usable(c));
    static const int64_t overrides[] = {1, 3, 4, 7, 1000, -2};
    int64_t choice = pool->op == NNPOOL_AVG ? random_between(random, 0, 4) : 0;
    pool->divisor = choice == 2 || choice == 3 ? NNPOOL_COUNT_INPUT : NNPOOL_COUNT_PADDING;
    pool->divisor_override = choice == 4 ? RANDOM_ELEMENT(random, overrides) : 0;
    if (is_integer(c->dtype) && pool->divisor_override < 0)
        pool->divisor_override = INT32_MAX;
    if (c->quantised)
        draw_quantisation(random, c);
}

void draw_integer_variant(rng *random, int number, nnpool_dtype index_dtype, test_case *c) {
    const int kind = number % INTEGER_KINDS;
    const bool averages = kind < AVERAGE_KINDS;
    c->quantised = kind == 0;
    c->dtype =
        integer_types[random_between(random, 0, (averages ? AVERAGED_TYPES : INTEGER_TYPES) - 1)];
    set_variant(c, averages ? AVG_FORWARD : integer_variants[kind - AVERAGE_KINDS], index_dtype);
}

void draw_p(rng *random, p_kind kind, test_case *c) {
    static const double any[] = {3, 0.5, 2.5, 40, 1000, 4, 1.5, 0.3, 0.999, 1.001, 7.3, 130};
    const double infinite[] = {INFINITY, INFINITY, 1e300, c->dtype == NNPOOL_F64 ? 0x1p40 : 0x1p22};
    if (c->pool.op == NNPOOL_LP)
        c->pool.p = kind == P_ANY        ? RANDOM_ELEMENT(random, any)
                    : kind == P_INFINITE ? RANDOM_ELEMENT(random, infinite)
                    : kind == P_TWO      ? 2
                                         : 1;
}

/* Margins are narrow or wide. Channels first, it may skip channels too, or only. */
static crop_spec draw_crop(rng *random, view_order order) {
    enum { W = NNPOOL_MAX_DIMS - 1, WIDE = 70 };
    crop_spec crop = {.skipped_channels = order == CHANNELS_FIRST && one_in(random, 4)};
    for (int a = 0; a < W; a++) {
        crop.before[a] = one_in(random, 2) ? (int)random_between(random, 1, 2) : 0;
        crop.after[a] = one_in(random, 3);
    }
    if (crop.skipped_channels && one_in(random, 2))
        return crop;
    crop.before[W] = (int)random_between(random, 0, 5);
    crop.after[W] = (int)random_between(random, 1, one_in(random, 3) ? WIDE : 5);
    return crop;
}

void draw_crops(rng *random, cropped which, test_case *c) {
    view_spec *full = writes_full_tensor(c->pass) ? &c->output_view : &c->input_view;
    view_spec *pooled = writes_full_tensor(c->pass) ? &c->input_view : &c->output_view;
    full->crop = pooled->crop = c->index_view.crop = (crop_spec){0};
    if (which & CROP_FULL)
        full->crop = draw_crop(random, full->order);
    c->x_view.crop = full->crop;
    if (!(which & CROP_POOLED))
        return;
    bool crops_indices = c->index_dtype && !one_in(random, 3);
    if (crops_indices)
        c->index_view.crop = draw_crop(random, c->index_view.order);
    if (!crops_indices || !one_in(random, 3))
        pooled->crop = draw_crop(random, pooled->order);
}

/* Any view; one of an input may broadcast. */
static view_spec draw_view(rng *random, bool is_input) {
    view_spec spec = {.order = (view_order)random_between(random, CHANNELS_FIRST, SCRAMBLED)};
    spec.bare = one_in(random, 4);
    if (one_in(random, 2))
        spec.offset = (int)random_between(random, 1, 7);
    if (one_in(random, 3)) {
        spec.channels_before = (int)random_between(random, 0, 3);
        spec.channels_after = (int)random_between(random, 0, 3);
    }
    if (one_in(random, 4))
        spec.crop = draw_crop(random, spec.order);
    if (is_input && one_in(random, 6))
        spec.broadcast_axes = (unsigned)random_between(random, 1, 31);
    return spec;
}

void draw_data(rng *random, test_case *c) {
    c->seed = random_bits(random) >> 40;
    c->data = (data_kind)random_between(random, 0, DATA_ONES - 1);
    c->indices = (index_kind)random_between(random, 0, INDEX_KINDS - 1);
    if (c->pool.windows == NNPOOL_FRACTIONAL) {
        c->samples = (sample_kind)random_between(random, 0, SAMPLE_KINDS - 1);
        c->sample_view = draw_view(random, true);
    }
}

void draw_any_case(rng *random, test_case *c) {
    window_kind kind = c->pool.windows == NNPOOL_FRACTIONAL
                           ? WINDOW_FRACTIONAL
                           : (window_kind)random_between(random, 0, WINDOW_KINDS - 1);
    draw_window(random, kind, c);
    if (kind == WINDOW_SMALL || kind == WINDOW_LONG)
        for (int dim = 0; dim < c->pool.dims; dim++)
            c->pool.dilation[dim] = random_between(random, 0, 3);
    draw_geometry(random, one_in(random, 3) ? 20 : 400, c);
    draw_data(random, c);
    c->unbatched = one_in(random, 5);
    c->batch = c->unbatched ? 1 : random_between(random, 1, 3);
    c->channels = random_between(random, 1, 5);
    c->input_view = draw_view(random, true);
    c->output_view = draw_view(random, false);
    c->index_view = draw_view(random, c->pass != NNPOOL_FORWARD);
    if (reads_x_too(c))
        c->x_view = draw_view(random, true);
}
