#include "reference.h"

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

static void spans_of(const ref_geometry *geometry, int64_t window, span spans[3]) {
    for (int a = 2; a >= 0; a--) {
        const ref_axis *axis = &geometry->axes[a];
        spans[a] = span_at(&geometry->pool, axis, window % axis->windows);
        window /= axis->windows;
    }
}

int64_t ref_window_cells(const ref_geometry *geometry, int64_t window, ref_cell *cells) {
    const ref_axis *axes = geometry->axes;
    bool counts_taps = geometry->pool.index_layout == NNPOOL_WINDOW_INDICES;
    span spans[3];
    spans_of(geometry, window, spans);
    int64_t count = 0;
    for (int64_t td = spans[0].first; td < spans[0].end; td++)
        for (int64_t th = spans[1].first; th < spans[1].end; th++)
            for (int64_t tw = spans[2].first; tw < spans[2].end; tw++) {
                int64_t d = spans[0].start + td * axes[0].dilation;
                int64_t h = spans[1].start + th * axes[1].dilation;
                int64_t w = spans[2].start + tw * axes[2].dilation;
                int64_t in_plane = (d * axes[1].size + h) * axes[2].size + w;
                cells[count++] = (ref_cell){
                    in_plane,
                    counts_taps ? (td * axes[1].kernel + th) * axes[2].kernel + tw : in_plane};
            }
    return count;
}

static double divisor_of(const ref_geometry *geometry, int64_t window) {
    if (geometry->pool.divisor_override)
        return (double)geometry->pool.divisor_override;
    span spans[3];
    spans_of(geometry, window, spans);
    double divisor = 1;
    for (int a = 0; a < 3; a++)
        divisor *=
            (double)(geometry->pool.divisor == NNPOOL_COUNT_INPUT ? spans[a].end - spans[a].first
                                                                  : spans[a].padded_taps);
    return divisor;
}

/* One window of one plane. */
typedef struct site {
    const ref_cell *cells;
    int64_t count;
    int64_t plane;  /* where the plane begins in the unpooled array */
    int64_t pooled; /* the window's element in the pooled arrays */
} site;

static void add_term(const ref_arrays *arrays, int64_t at, double term) {
    arrays->output[at] += term;
    arrays->magnitude[at] += fabs(term);
}

static void average(nnpool_pass pass, const ref_arrays *arrays, site at, double divisor) {
    for (int64_t i = 0; i < at.count; i++) {
        int64_t element = at.plane + at.cells[i].in_plane;
        if (pass == NNPOOL_BACKWARD)
            add_term(arrays, element, arrays->input[at.pooled] / divisor);
        else
            add_term(arrays, at.pooled, arrays->input[element] / divisor);
    }
}

static void maximum(const ref_arrays *arrays, site at) {
    const double *plane = arrays->input + at.plane;
    ref_cell best = at.cells[0];
    for (int64_t i = 1; i < at.count; i++) {
        double value = plane[at.cells[i].in_plane];
        if (isnan(value) || value > plane[best.in_plane])
            best = at.cells[i];
    }
    arrays->output[at.pooled] = plane[best.in_plane];
    arrays->indices[at.pooled] = best.index;
}

/* The element of the plane that an index names, or -1 for a bad one. */
static int64_t resolve(const ref_geometry *geometry, nnpool_pass pass, site at, int64_t index) {
    if (geometry->pool.index_layout == NNPOOL_PLANE_INDICES && pass != NNPOOL_BACKWARD)
        return index >= 0 && index < geometry->plane ? index : -1;
    for (int64_t i = 0; i < at.count; i++)
        if (at.cells[i].index == index)
            return at.cells[i].in_plane;
    return -1;
}

static void follow_index(const ref_geometry *geometry, nnpool_pass pass, const ref_arrays *arrays,
                         site at) {
    int64_t in_plane = resolve(geometry, pass, at, arrays->indices[at.pooled]);
    if (in_plane < 0)
        return;
    int64_t element = at.plane + in_plane;
    if (pass == NNPOOL_BACKWARD)
        add_term(arrays, element, arrays->input[at.pooled]);
    else if (pass == NNPOOL_UNPOOL)
        arrays->output[element] = arrays->input[at.pooled];
    else if (arrays->magnitude[at.pooled] != 0) /* accumulating makes the gather a sum */
        add_term(arrays, at.pooled, arrays->input[element]);
    else
        arrays->output[at.pooled] = arrays->input[element];
}

void ref_run(const ref_geometry *geometry, nnpool_pass pass, const ref_arrays *arrays) {
    const ref_axis *axes = geometry->axes;
    ref_cell *cells = allocate((size_t)(axes[0].size * axes[1].size * axes[2].size), sizeof *cells);
    for (int64_t window = 0; window < geometry->windows; window++) {
        int64_t count = ref_window_cells(geometry, window, cells);
        double divisor = divisor_of(geometry, window);
        for (int64_t p = 0; p < arrays->planes; p++) {
            site at = {cells, count, p * geometry->plane, p * geometry->windows + window};
            if (geometry->pool.op == NNPOOL_AVG)
                average(pass, arrays, at, divisor);
            else if (pass == NNPOOL_FORWARD)
                maximum(arrays, at);
            else
                follow_index(geometry, pass, arrays, at);
        }
    }
    free(cells);
}
