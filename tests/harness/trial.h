/* A case with its inputs drawn and its right answer worked out. It needs no device. */
#ifndef TESTS_TRIAL_H
#define TESTS_TRIAL_H

#include "case.h"
#include "reference.h"

/* All arrays are row-major. */
typedef struct trial {
    test_case spec;
    ref_geometry geometry;
    extents input_shape, output_shape, index_shape, sample_shape;
    size_t input_count, output_count, index_count;
    int64_t planes;
    double *input;    /* of a conversion, the x that it does not read */
    double *x;        /* of a backward pass that reads it, else NULL */
    double *samples;  /* of fractional windows, else NULL */
    double *prior;    /* dx before a call that accumulates, else NULL */
    int64_t *indices; /* expected of a forward pass, given to the others */
    double *expected;
    double *magnitude; /* of each output's terms; 0 where it must be exact */
} trial;

trial *create_trial(const test_case *c);
void destroy_trial(trial *t);

/* How far an output may be from `expected` before its final rounding. */
double allowed_error(const trial *t, size_t at);

/* Equal, where NaN equals NaN and -0 equals +0. */
bool same_value(double a, double b);

#endif
