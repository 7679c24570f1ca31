#include "window_rules.h"

#include "base/error.h"

#include <inttypes.h>

/* The x in [0, modulus) with value * x = 1, for coprime numbers. */
static int64_t modular_inverse(int64_t value, int64_t modulus) {
    int64_t remainder[2] = {modulus, value % modulus};
    int64_t factor[2] = {0, 1};
    while (remainder[1] != 0) {
        const int64_t times = remainder[0] / remainder[1];
        const int64_t next_remainder = remainder[0] - times * remainder[1];
        const int64_t next_factor = factor[0] - times * factor[1];
        remainder[0] = remainder[1];
        remainder[1] = next_remainder;
        factor[0] = factor[1];
        factor[1] = next_factor;
    }
    return (factor[0] + modulus) % modulus;
}

/* The sum of (slope * i + offset) / by over i in [0, count), modulo 2^64, by Euclid's descent. */
static uint64_t sum_of_floors(uint64_t count, uint64_t slope, uint64_t offset, uint64_t by) {
    uint64_t sum = 0;
    while (count > 0 && by > 0) {
        sum += count * (count - 1) / 2 * (slope / by) + count * (offset / by);
        const uint64_t top = slope % by * count + offset % by;
        const uint64_t next_by = slope % by;
        count = top / by;
        offset = top % by;
        slope = by;
        by = next_by;
    }
    return sum;
}

/* How many of the first `count` windows step over the input, given that each begins before its end
 * and ends after its beginning. Those do whose start, modulo the dilation, is not below its size.
 * There may be 2^31 windows, so they are counted and not visited. */
static uint64_t count_straddling(const Axis *axis, int64_t count) {
    const uint64_t dilation = (uint64_t)axis->dilation.value;
    const uint64_t stride = (uint64_t)axis->stride.value;
    const uint64_t start = dilation - (uint64_t)axis->pad_begin % dilation;
    const uint64_t gap = dilation - (uint64_t)axis->input.value;
    return sum_of_floors((uint64_t)count, stride, start + gap, dilation) -
           sum_of_floors((uint64_t)count, stride, start, dilation);
}

static int64_t first_straddling(const Axis *axis) {
    int64_t clear = 0;
    int64_t straddled = axis->output.value;
    while (straddled - clear > 1) {
        const int64_t middle = clear + (straddled - clear) / 2;
        *(count_straddling(axis, middle) > 0 ? &straddled : &clear) = middle;
    }
    return clear;
}

static nnpool_status check_every_window_holds(const Axis *axis, int i) {
    NNP_REQUIRE(window_end(axis, 0) > 0,
                "pad_begin[%d] = %" PRId64
                " leaves the first window with no input element (kernel %" PRId64 ")",
                i, axis->pad_begin, axis->taps.value);
    NNP_REQUIRE(window_start(axis, axis->output.value - 1) < axis->input.value,
                "pad_end[%d] = %" PRId64
                " leaves the last window with no input element (kernel %" PRId64 ")",
                i, axis->pad_end, axis->taps.value);
    NNP_REQUIRE(axis->dilation.value <= axis->input.value ||
                    count_straddling(axis, axis->output.value) == 0,
                "dilation[%d] = %" PRId64 " leaves window %" PRId64
                " with no input element (input size %" PRId64 ")",
                i, axis->dilation.value, first_straddling(axis), axis->input.value);
    return NNPOOL_OK;
}

static nnpool_status pad_to_same(const nnpool_desc *desc, int i, Axis *axis) {
    axis->output.value = ceil_div(axis->input.value, axis->stride.value);
    const int64_t total = greater(window_end(axis, axis->output.value - 1) - axis->input.value, 0);
    NNP_REQUIRE(total - total / 2 < NNP_SIZE_LIMIT,
                "kernel[%d] = %" PRId64 " with dilation %" PRId64
                " needs SAME pads that are not below 2^31",
                i, axis->taps.value, axis->dilation.value);
    axis->pad_begin = desc->padding == NNPOOL_PAD_SAME_UPPER ? total / 2 : total - total / 2;
    axis->pad_end = total - axis->pad_begin;
    return NNPOOL_OK;
}

static nnpool_status count_windows(const nnpool_desc *desc, int i, Axis *axis) {
    const int64_t stride = axis->stride.value;
    const int64_t padded = axis->input.value + axis->pad_begin + axis->pad_end;
    const int64_t room = padded - window_extent(axis) + (desc->ceil_mode ? stride - 1 : 0);
    NNP_REQUIRE(room >= 0,
                "kernel[%d] = %" PRId64 " with dilation %" PRId64 " spans %" PRId64
                " elements, but the padded input has %" PRId64,
                i, axis->taps.value, axis->dilation.value, window_extent(axis), padded);
    int64_t count = room / stride + 1;
    if (desc->ceil_mode && window_start(axis, count - 1) >= axis->input.value)
        count--;
    NNP_REQUIRE(count < NNP_SIZE_LIMIT,
                "spatial axis %d would have %" PRId64 " windows; an axis must be below 2^31", i,
                count);
    axis->output.value = count;
    return NNPOOL_OK;
}

static nnpool_status lay_sliding(const nnpool_desc *desc, int i, int64_t size, Axis *axis) {
    *axis = (Axis){.input = plain_divider(size),
                   .taps = plain_divider(desc->kernel[i]),
                   .stride = plain_divider(desc->stride[i]),
                   .dilation = plain_divider(desc->dilation[i]),
                   .pad_begin = desc->pad_begin[i],
                   .pad_end = desc->pad_end[i],
                   .common = 1};
    if (desc->dilation[i] > 1) {
        axis->common = gcd(desc->stride[i], desc->dilation[i]);
        axis->inverse =
            modular_inverse(desc->stride[i] / axis->common, desc->dilation[i] / axis->common);
    }
    NNP_TRY(desc->padding == NNPOOL_PAD_EXPLICIT ? count_windows(desc, i, axis)
                                                 : pad_to_same(desc, i, axis));
    return check_every_window_holds(axis, i);
}

static Axis adaptive_axis(int64_t size, int64_t windows) {
    return (Axis){.input = plain_divider(size),
                  .output = plain_divider(windows),
                  .taps = plain_divider(ceil_div(size + windows - gcd(size, windows), windows)),
                  .dilation = plain_divider(1),
                  .common = 1};
}

static nnpool_status lay_fractional(const nnpool_desc *desc, int i, int64_t size, Axis *axis) {
    const int64_t windows = desc->output[i];
    const int64_t room = size - desc->kernel[i];
    NNP_REQUIRE(windows - 1 <= room,
                "output[%d] = %" PRId64 " fractional windows of kernel %" PRId64 " need %" PRId64
                " input elements, but there are %" PRId64,
                i, windows, desc->kernel[i], windows + desc->kernel[i] - 1, size);
    *axis = (Axis){.input = plain_divider(size),
                   .output = plain_divider(windows),
                   .taps = plain_divider(desc->kernel[i]),
                   .stride = plain_divider(windows > 1 ? room / (windows - 1) : desc->kernel[i]),
                   .dilation = plain_divider(1),
                   .common = 1,
                   .sample_bytes = sizeof(double)};
    return NNPOOL_OK;
}

void nnp_set_paces(Pool *pool, int sample_bytes) {
    for (Axis *axis = pool->axis; axis < pool->axis + AXES; axis++) {
        if (!is_fractional(axis))
            continue;
        axis->sample_bytes = sample_bytes;
        const double room = as_sample(axis, (double)(axis->input.value - axis->taps.value));
        const double steps = as_sample(axis, (double)(axis->output.value - 1));
        axis->pace = number_of(steps > 0 ? as_sample(axis, room / steps) : 1);
    }
}

/* Whether every window along the axis counts all its taps. */
static bool counts_every_tap(const Axis *axis, bool counts_padding) {
    if (is_adaptive(axis))
        return axis->input.value % axis->output.value == 0;
    const int64_t end = axis->input.value + (counts_padding ? axis->pad_end : 0);
    return (counts_padding || axis->pad_begin == 0) &&
           window_end(axis, axis->output.value - 1) <= end;
}

static void set_divisor(const nnpool_desc *desc, Pool *pool) {
    pool->counts_padding = desc->divisor == NNPOOL_COUNT_PADDING;
    pool->divisor = desc->divisor_override;
    bool constant = pool->divisor == 0 && window_volume(pool) < INT64_MAX;
    for (int a = 0; a < AXES; a++)
        constant = constant && counts_every_tap(&pool->axis[a], pool->counts_padding);
    if (constant)
        pool->divisor = window_volume(pool);
}

/* Sets all of a pool but the axes that the descriptor has, and returns the first of those. */
static Axis *start_pool(const nnpool_desc *desc, Pool *pool) {
    for (int a = 0; a < AXES - desc->dims; a++)
        pool->axis[a] = unit_axis();
    pool->divisor = pool->counts_padding = 0;
    pool->power = (Number){0};
    return &pool->axis[AXES - desc->dims];
}

nnpool_status nnp_lay_windows(const nnpool_desc *desc, const int64_t *size, Pool *pool) {
    Axis *axis = start_pool(desc, pool);
    for (int i = 0; i < desc->dims; i++) {
        if (desc->windows == NNPOOL_SLIDING)
            NNP_TRY(lay_sliding(desc, i, size[i], &axis[i]));
        else if (desc->windows == NNPOOL_FRACTIONAL)
            NNP_TRY(lay_fractional(desc, i, size[i], &axis[i]));
        else
            axis[i] = adaptive_axis(size[i], desc->output[i]);
    }
    if (desc->op == NNPOOL_AVG)
        set_divisor(desc, pool);
    return NNPOOL_OK;
}

bool nnp_lay_window_hint(const nnpool_desc *desc, const int64_t *size, const int64_t *pooled,
                         Pool *pool) {
    bool fits = nnp_lay_windows(desc, size, pool) == NNPOOL_OK;
    for (int i = 0; i < desc->dims; i++)
        fits = fits && pool->axis[AXES - desc->dims + i].output.value == pooled[i];
    if (!fits) {
        Axis *axis = start_pool(desc, pool);
        for (int i = 0; i < desc->dims; i++)
            axis[i] = adaptive_axis(size[i], pooled[i]);
    }
    return fits;
}

int64_t nnp_covered_size(const nnpool_desc *desc, int i, int64_t windows) {
    if (desc->padding != NNPOOL_PAD_EXPLICIT)
        return windows * desc->stride[i];
    return (windows - 1) * desc->stride[i] - desc->pad_begin[i] - desc->pad_end[i] +
           (desc->kernel[i] - 1) * desc->dilation[i] + 1;
}
