/* Random cases. A window is drawn apart from the rest, since each one costs a tuned kernel. */
#ifndef TESTS_DRAW_H
#define TESTS_DRAW_H

#include "case.h"
#include "random.h"

typedef enum window_kind {
    WINDOW_SMALL, /* any stride, also past the kernel's size */
    WINDOW_STRIDE_1,
    WINDOW_DILATED,
    WINDOW_LONG,  /* along one axis */
    WINDOW_LARGE, /* hundreds of taps */
    WINDOW_ADAPTIVE,
    WINDOW_GLOBAL,
    WINDOW_KINDS, /* that every operator takes */
    WINDOW_FRACTIONAL = WINDOW_KINDS
} window_kind;

/* Sets the number of axes and the window, small enough for the case's index type. */
void draw_window(rng *random, window_kind kind, test_case *c);

/* Sets spatial sizes, padding, divisor and adaptive outputs that are valid for the case's window.
 * The plane has at most about so many elements, unless the window itself needs more. */
void draw_geometry(rng *random, int64_t plane, test_case *c);

/* Sets the variant, and an integer type that it takes. Numbers take turns at a quantised average, a
 * plain one, and each of integer_variants. */
enum { AVERAGE_KINDS = 2, INTEGER_KINDS = AVERAGE_KINDS + INTEGER_VARIANTS };
void draw_integer_variant(rng *random, int number, nnpool_dtype index_dtype, test_case *c);

/* The kinds of p that may each have a kernel of their own. */
typedef enum p_kind { P_ANY, P_TWO, P_INFINITE, P_ONE, P_KINDS } p_kind;

/* Sets p, if the case is an Lp whose type is set. */
void draw_p(rng *random, p_kind kind, test_case *c);

/* The tensors of a case that are cropped. Each choice has kernels of its own. */
typedef enum cropped { CROP_NONE, CROP_FULL, CROP_POOLED, CROP_BOTH } cropped;

/* Crops those views, whose order is set, and no others. The pooled values and the indices each get
 * a crop of their own, or one of them none. Tuned kernels serve all such views. */
void draw_crops(rng *random, cropped which, test_case *c);

/* Sets the seed, the kinds of data and indices, and the kind and view of any samples. */
void draw_data(rng *random, test_case *c);

/* A small case with any window, shape, views and data, for the variant and types already set. Its
 * windows are fractional if the case's were. */
void draw_any_case(rng *random, test_case *c);

#endif
