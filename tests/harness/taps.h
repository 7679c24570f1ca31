/* The reference's windows and index layouts, by their definitions. */
#ifndef TESTS_TAPS_H
#define TESTS_TAPS_H

#include <nnpool/nnpool.h>

#include <stdbool.h>

typedef struct ref_axis {
    int64_t size, windows;
    int64_t kernel; /* adaptive: the widest window */
    int64_t stride, dilation, pad_begin, pad_end;
} ref_axis;

/* D, H and W; a pool of fewer dimensions has unit axes in front. Planes count as n * C + c. */
typedef struct ref_geometry {
    nnpool_desc pool;
    ref_axis axes[3];
    int64_t plane;   /* input elements per batch and channel */
    int64_t windows; /* and outputs */

    /* The caller sets the rest. */
    nnpool_dtype dtype;
    int64_t channels;
    const double *samples; /* pool.dims for each plane */
} ref_geometry;

/* An input element of a window. */
typedef struct ref_cell {
    int64_t in_plane;
    int64_t tap; /* its window index */
} ref_cell;

typedef struct ref_window {
    int64_t plane;
    int64_t pooled;  /* its element in the pooled arrays */
    ref_cell *cells; /* in row-major order */
    int64_t count;
    double divisor; /* of an average */
} ref_window;

/* Returns whether the windows are valid for an input of pool->dims spatial sizes. */
bool ref_lay_out(const nnpool_desc *pool, const int64_t *size, ref_geometry *geometry);

/* The range of window indices. */
int64_t ref_kernel_taps(const ref_geometry *geometry);

/* Steps a zeroed window through all windows of so many planes, in row-major order within each
 * plane. After the last it frees the cells and returns false. */
bool ref_next_window(const ref_geometry *geometry, int64_t planes, ref_window *window);

/* The index of an element of the window's plane, or -1 if the layout has none for it. */
int64_t ref_index_of(const ref_geometry *geometry, nnpool_index_layout layout,
                     const ref_window *window, int64_t in_plane);

/* The element of the window's plane that an index in the pool's layout names, or -1 if the pass
 * takes the index as bad. */
int64_t ref_element_of(const ref_geometry *geometry, nnpool_pass pass, const ref_window *window,
                       int64_t index);

#endif
