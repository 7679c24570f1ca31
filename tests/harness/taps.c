#include "taps.h"

#include "runner.h"

#include <math.h>
#include <stdlib.h>

/* A window along one axis. Tap t lies at start + t * dilation. */
typedef struct span {
    int64_t start;
    int64_t first, end;  /* the taps inside the input */
    int64_t padded_taps; /* how many lie inside input and padding */
} span;

static int64_t divide_down(int64_t a, int64_t b) {
    return a / b - (a % b < 0);
}

static int64_t divide_up(int64_t a, int64_t b) {
    return -divide_down(-a, b);
}

/* How many of a window's taps lie before a position. */
static int64_t taps_before(const ref_axis *axis, int64_t start, int64_t position) {
    int64_t taps = divide_up(position - start, axis->dilation);
    return taps < 0 ? 0 : taps > axis->kernel ? axis->kernel : taps;
}

static span span_at(const nnpool_desc *pool, const ref_axis *axis, int64_t i) {
    if (pool->windows != NNPOOL_SLIDING) {
        int64_t start = divide_down(i * axis->size, axis->windows);
        int64_t taps = divide_up((i + 1) * axis->size, axis->windows) - start;
        return (span){start, 0, taps, taps};
    }
    int64_t start = i * axis->stride - axis->pad_begin;
    return (span){start, taps_before(axis, start, 0), taps_before(axis, start, axis->size),
                  taps_before(axis, start, axis->size + axis->pad_end)};
}

static void lay_out_sliding(const nnpool_desc *pool, int dim, ref_axis *axis) {
    axis->kernel = pool->kernel[dim];
    axis->stride = pool->stride[dim] ? pool->stride[dim] : axis->kernel;
    axis->dilation = pool->dilation[dim] ? pool->dilation[dim] : 1;
    int64_t extent = axis->dilation * (axis->kernel - 1) + 1;
    if (pool->padding != NNPOOL_PAD_EXPLICIT) {
        axis->windows = divide_up(axis->size, axis->stride);
        int64_t pad = (axis->windows - 1) * axis->stride + extent - axis->size;
        pad = pad < 0 ? 0 : pad;
        axis->pad_begin = pool->padding == NNPOOL_PAD_SAME_UPPER ? pad / 2 : pad - pad / 2;
        axis->pad_end = pad - axis->pad_begin;
        return;
    }
    axis->pad_begin = pool->pad_begin[dim];
    axis->pad_end = pool->pad_end[dim];
    int64_t room = axis->size + axis->pad_begin + axis->pad_end - extent;
    axis->windows = (pool->ceil_mode ? divide_up : divide_down)(room, axis->stride) + 1;
    if (pool->ceil_mode && (axis->windows - 1) * axis->stride >= axis->size + axis->pad_begin)
        axis->windows--;
}

static bool lay_out_axis(const nnpool_desc *pool, int dim, ref_axis *axis) {
    if (pool->windows == NNPOOL_FRACTIONAL) {
        axis->kernel = pool->kernel[dim];
        axis->windows = pool->output[dim];
        return axis->windows >= 1 && axis->windows + axis->kernel - 1 <= axis->size;
    }
    if (pool->windows == NNPOOL_SLIDING)
        lay_out_sliding(pool, dim, axis);
    else if (pool->windows == NNPOOL_ADAPTIVE)
        axis->windows = pool->output[dim];
    for (int64_t i = 0; i < axis->windows; i++) {
        span taps = span_at(pool, axis, i);
        if (taps.first >= taps.end)
            return false;
        if (taps.end > axis->kernel)
            axis->kernel = taps.end;
    }
    return axis->windows >= 1;
}

bool ref_lay_out(const nnpool_desc *pool, const int64_t *size, ref_geometry *geometry) {
    *geometry = (ref_geometry){.pool = *pool, .plane = 1, .windows = 1};
    for (int a = 0; a < 3; a++) {
        ref_axis *axis = &geometry->axes[a];
        int dim = a - (3 - pool->dims);
        *axis = (ref_axis){.size = 1, .windows = 1, .kernel = 1, .stride = 1, .dilation = 1};
        if (dim < 0)
            continue;
        axis->size = size[dim];
        if (!lay_out_axis(pool, dim, axis))
            return false;
        geometry->plane *= axis->size;
        geometry->windows *= axis->windows;
    }
    return true;
}

int64_t ref_kernel_taps(const ref_geometry *geometry) {
    return geometry->axes[0].kernel * geometry->axes[1].kernel * geometry->axes[2].kernel;
}

static span fractional_span(const ref_axis *axis, nnpool_dtype dtype, double u, int64_t i) {
    int64_t last = axis->size - axis->kernel;
    double start;
    if (i == axis->windows - 1) {
        start = (double)last;
    } else if (dtype == NNPOOL_F64) {
        double a = (double)last / (double)(axis->windows - 1);
        start = trunc(((double)i + u) * a) - trunc(u * a);
    } else {
        float a = (float)last / (float)(axis->windows - 1);
        start = truncf(((float)i + (float)u) * a) - truncf((float)u * a);
    }
    start = isnan(start) || start < 0 ? 0 : fmin(start, (double)last);
    return (span){(int64_t)start, 0, axis->kernel, axis->kernel};
}

static void spans_of(const ref_geometry *geometry, const ref_window *window, span spans[3]) {
    const nnpool_desc *pool = &geometry->pool;
    int64_t rest = window->pooled;
    for (int a = 2; a >= 0; a--) {
        const ref_axis *axis = &geometry->axes[a];
        int dim = a - (3 - pool->dims);
        int64_t i = rest % axis->windows;
        rest /= axis->windows;
        if (pool->windows == NNPOOL_FRACTIONAL && dim >= 0)
            spans[a] = fractional_span(axis, geometry->dtype,
                                       geometry->samples[window->plane * pool->dims + dim], i);
        else
            spans[a] = span_at(pool, axis, i);
    }
}

static void list_cells(const ref_axis axes[3], const span spans[3], ref_window *window) {
    window->count = 0;
    for (int64_t td = spans[0].first; td < spans[0].end; td++)
        for (int64_t th = spans[1].first; th < spans[1].end; th++)
            for (int64_t tw = spans[2].first; tw < spans[2].end; tw++) {
                int64_t d = spans[0].start + td * axes[0].dilation;
                int64_t h = spans[1].start + th * axes[1].dilation;
                int64_t w = spans[2].start + tw * axes[2].dilation;
                window->cells[window->count++] =
                    (ref_cell){(d * axes[1].size + h) * axes[2].size + w,
                               (td * axes[1].kernel + th) * axes[2].kernel + tw};
            }
}

static double divisor_of(const nnpool_desc *pool, const span spans[3]) {
    if (pool->divisor_override)
        return (double)pool->divisor_override;
    double divisor = 1;
    for (int a = 0; a < 3; a++)
        divisor *= (double)(pool->divisor == NNPOOL_COUNT_INPUT ? spans[a].end - spans[a].first
                                                                : spans[a].padded_taps);
    return divisor;
}

/* Planes are the inner loop, since they share all but fractional windows. */
bool ref_next_window(const ref_geometry *geometry, int64_t planes, ref_window *window) {
    const ref_axis *axes = geometry->axes;
    int64_t in_plane = window->pooled - window->plane * geometry->windows;
    if (!window->cells) {
        window->cells =
            allocate((size_t)(axes[0].size * axes[1].size * axes[2].size), sizeof(ref_cell));
    } else if (++window->plane == planes) {
        window->plane = 0;
        in_plane++;
    }
    if (planes == 0 || in_plane == geometry->windows) {
        free(window->cells);
        return false;
    }
    window->pooled = window->plane * geometry->windows + in_plane;
    if (window->plane == 0 || geometry->pool.windows == NNPOOL_FRACTIONAL) {
        span spans[3];
        spans_of(geometry, window, spans);
        list_cells(axes, spans, window);
        window->divisor = divisor_of(&geometry->pool, spans);
    }
    return true;
}

/* An element's place once the order of the axes is reversed. */
static int64_t transposed(int64_t place, int64_t outer, int64_t middle, int64_t inner) {
    return (place % inner * middle + place / inner % middle) * outer + place / inner / middle;
}

int64_t ref_index_of(const ref_geometry *geometry, nnpool_index_layout layout,
                     const ref_window *window, int64_t in_plane) {
    const ref_axis *axes = geometry->axes;
    int64_t channels = geometry->channels, plane = window->plane;
    switch (layout) {
    case NNPOOL_PLANE_INDICES:
        return in_plane;
    case NNPOOL_TENSOR_INDICES:
        return plane * geometry->plane + in_plane;
    case NNPOOL_TENSOR_COLUMN_MAJOR_INDICES:
        return plane * geometry->plane +
               transposed(in_plane, axes[0].size, axes[1].size, axes[2].size);
    case NNPOOL_INTERLEAVED_INDICES:
        return in_plane * channels + plane % channels;
    case NNPOOL_INTERLEAVED_BATCH_INDICES:
        return (plane / channels * geometry->plane + in_plane) * channels + plane % channels;
    default:
        for (int64_t i = 0; i < window->count; i++)
            if (window->cells[i].in_plane == in_plane)
                return window->cells[i].tap;
        return -1;
    }
}

/* The one element that could have the index. */
static int64_t candidate_for(const ref_geometry *geometry, const ref_window *window,
                             int64_t index) {
    const ref_axis *axes = geometry->axes;
    switch (geometry->pool.index_layout) {
    case NNPOOL_WINDOW_INDICES:
        for (int64_t i = 0; i < window->count; i++)
            if (window->cells[i].tap == index)
                return window->cells[i].in_plane;
        return window->cells[0].in_plane;
    case NNPOOL_TENSOR_COLUMN_MAJOR_INDICES:
        return transposed(index % geometry->plane, axes[2].size, axes[1].size, axes[0].size);
    case NNPOOL_INTERLEAVED_INDICES:
    case NNPOOL_INTERLEAVED_BATCH_INDICES:
        return index / geometry->channels % geometry->plane;
    default:
        return index % geometry->plane;
    }
}

int64_t ref_element_of(const ref_geometry *geometry, nnpool_pass pass, const ref_window *window,
                       int64_t index) {
    if (index < 0)
        return -1;
    int64_t in_plane = candidate_for(geometry, window, index);
    if (ref_index_of(geometry, geometry->pool.index_layout, window, in_plane) != index)
        return -1;
    bool must_be_inside = pass == NNPOOL_BACKWARD;
    return must_be_inside && ref_index_of(geometry, NNPOOL_WINDOW_INDICES, window, in_plane) < 0
               ? -1
               : in_plane;
}
