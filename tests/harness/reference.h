/* Pooling by its definition, in f64, on row-major arrays. It calls nothing in the library. */
#ifndef TESTS_REFERENCE_H
#define TESTS_REFERENCE_H

#include "taps.h"

typedef struct ref_arrays {
    int64_t planes;
    const double *input;
    int64_t *indices;  /* written by a max forward pass and read by the other max passes */
    double *output;    /* added to, so zero unless the pass accumulates */
    double *magnitude; /* likewise, by the magnitudes of a sum's terms; a selection adds nothing */
    const double *x;   /* of a backward pass that reads it in place of indices */
    double underflow;  /* the magnitude that an Lp gradient's term has at least, per unit of dy */
    nnpool_index_layout converted_layout; /* a bad index converts to -1 */
} ref_arrays;

void ref_run(const ref_geometry *geometry, nnpool_pass pass, const ref_arrays *arrays);

/* Whether the pool is an Lp whose p counts as infinity. */
bool ref_p_is_infinite(const ref_geometry *geometry);

/* The place of the first index that the pass takes as bad, in row-major order, or -1. */
int64_t ref_first_bad_index(const ref_geometry *geometry, nnpool_pass pass, int64_t planes,
                            const int64_t *indices);

#endif
