/* Pooling by its definition, in f64, on row-major arrays. It calls nothing in the library. */
#ifndef TESTS_REFERENCE_H
#define TESTS_REFERENCE_H

#include <nnpool/nnpool.h>

#include <stdbool.h>

typedef struct ref_axis {
    int64_t size, windows;
    int64_t kernel; /* adaptive: the widest window */
    int64_t stride, dilation, pad_begin, pad_end;
} ref_axis;

/* D, H and W; a pool of fewer dimensions has unit axes in front. */
typedef struct ref_geometry {
    nnpool_desc pool;
    ref_axis axes[3];
    int64_t plane;   /* input elements per batch and channel */
    int64_t windows; /* and outputs */
} ref_geometry;

/* An input element of a window. */
typedef struct ref_cell {
    int64_t in_plane;
    int64_t index; /* in the pool's index layout */
} ref_cell;

/* Returns whether the windows are valid for an input of pool->dims spatial sizes. */
bool ref_lay_out(const nnpool_desc *pool, const int64_t *size, ref_geometry *geometry);

/* The range of window indices. */
int64_t ref_kernel_taps(const ref_geometry *geometry);

/* Lists a window's input elements in row-major order, in room for a plane, and counts them. */
int64_t ref_window_cells(const ref_geometry *geometry, int64_t window, ref_cell *cells);

typedef struct ref_arrays {
    int64_t planes;
    const double *input;
    int64_t *indices;  /* written by a max forward pass and read by the other max passes */
    double *output;    /* added to, so zero unless the pass accumulates */
    double *magnitude; /* likewise, by the magnitudes of a sum's terms; a selection adds nothing */
} ref_arrays;

void ref_run(const ref_geometry *geometry, nnpool_pass pass, const ref_arrays *arrays);

#endif
