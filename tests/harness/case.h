/* A test case: one call, as data. */
#ifndef TESTS_CASE_H
#define TESTS_CASE_H

#include "view.h"

typedef enum data_kind {
    DATA_SIGNED,
    DATA_POSITIVE,       /* sums do not cancel, so their errors add up */
    DATA_NEGATIVE,       /* a zero from padding or from an initial value would win */
    DATA_TIES,           /* a few small integers, with both zeros */
    DATA_NEIGHBOURS,     /* values that differ in their last bits alone */
    DATA_SPECIAL,        /* some infinities, and NaNs of both signs; or an integer's extremes */
    DATA_MINUS_INFINITY, /* or the lowest integer, nearly everywhere */
    DATA_ONES,
    DATA_KINDS /* For a min, each is mirrored: plus infinity then stands for minus infinity. */
} data_kind;

/* What the passes that read indices are given. */
typedef enum index_kind {
    INDICES_OF_MAXIMA, /* of random data, so that overlapping windows often agree */
    INDICES_IN_WINDOW, /* any element of their own window */
    INDICES_ONE_STRAY, /* of maxima, but for one anywhere in its plane */
    INDICES_STRAY,     /* half of them anywhere in the plane, with duplicates */
    INDICES_BAD,       /* strays, and some that name no element */
    INDEX_KINDS
} index_kind;

/* What places fractional windows. */
typedef enum sample_kind {
    SAMPLES_RANDOM,
    SAMPLES_AT_THE_ENDS, /* 0 or just below 1 */
    SAMPLES_GARBAGE,     /* half of them negative, 1 or more, huge, infinite or NaN */
    SAMPLE_KINDS
} sample_kind;

/* A case's family may be this, for any but the generic kernels. */
#define ANY_TUNED "tuned"

/* Every pass maps between a full tensor (the forward pass's x) and a pooled one. */
typedef struct test_case {
    nnpool_desc pool; /* struct_size is filled in, and so is a plane or window index_layout */
    nnpool_pass pass;
    nnpool_dtype dtype;
    nnpool_dtype index_dtype;             /* 0: no indices */
    nnpool_index_layout converted_layout; /* these two describe a conversion's output */
    nnpool_dtype converted_dtype;
    bool accumulate;
    bool quantised;   /* drawing its geometry also draws scales, zero points and a clamp */
    bool miscompiled; /* a fault has been planted; else a fallback would hide a real one */

    bool unbatched;
    int64_t batch, channels;
    int64_t size[NNPOOL_MAX_DIMS];     /* of the full tensor */
    int64_t unpooled[NNPOOL_MAX_DIMS]; /* if set, unpool to this size what was pooled from `size` */
    view_spec input_view, output_view, index_view;
    view_spec x_view; /* of a backward pass that reads x; its input is dy */
    view_spec sample_view;

    data_kind data;
    index_kind indices;
    sample_kind samples;
    double scale; /* if set, it multiplies the drawn x */
    uint64_t seed;
    /* If set, these replace what would be drawn. Row-major. */
    const double *given_input;
    const double *given_x;
    const double *given_samples;
    const int64_t *given_indices;
    const double *given_prior;

    const char *family; /* how the family that runs on CUDA and OpenCL must begin; NULL: any */
} test_case;

/* A pass with its operator and options: what selects a kernel, apart from types and geometry. */
typedef struct variant {
    nnpool_op op;
    nnpool_pass pass;
    bool indexed;
    bool accumulate;
} variant;

typedef enum variant_name {
    MAX_VALUES,
    MAX_FORWARD,
    MAX_BACKWARD,
    MAX_ACCUMULATE,
    MAX_DOUBLE_BACKWARD,
    UNPOOL,
    UNPOOL_BACKWARD,
    UNPOOL_ACCUMULATE,
    AVG_FORWARD,
    AVG_BACKWARD,
    AVG_ACCUMULATE,
    AVG_DOUBLE_BACKWARD,
    MAX_FROM_X,
    MAX_FROM_X_ACCUMULATE,
    LP_FORWARD,
    LP_BACKWARD,
    LP_ACCUMULATE,
    MIN_VALUES,
    MIN_FORWARD,
    MIN_FROM_X,
    CONVERT,
    VARIANTS
} variant_name;

/* An index layout with one of its types. */
typedef struct index_format {
    nnpool_index_layout layout;
    nnpool_dtype dtype;
} index_format;

enum { VALUE_TYPES = 4, INDEX_TYPES = 4, INDEX_FORMATS = 10 };
enum { MAX_VARIANTS = 12, INTEGER_VARIANTS = 5 };

/* Integer types are listed from the narrowest. So many have one byte, and so many have averages. */
enum { INTEGER_TYPES = 6, BYTE_TYPES = 2, AVERAGED_TYPES = 4 };

extern const variant variants[VARIANTS];
extern const variant_name max_variants[MAX_VARIANTS];         /* these take fractional windows */
extern const variant_name integer_variants[INTEGER_VARIANTS]; /* and these every integer type */
extern const nnpool_dtype value_types[VALUE_TYPES];
extern const nnpool_dtype integer_types[INTEGER_TYPES];
extern const nnpool_dtype index_types[INDEX_TYPES];
extern const index_format index_formats[INDEX_FORMATS];

/* Sets the operator, pass and `accumulate`, and the index type if the variant has indices. Unless
 * the case says otherwise, Lp has p = 2.5 and a conversion gives int64 tensor indices. */
void set_variant(test_case *c, variant_name name, nnpool_dtype index_dtype);

/* Makes the case a conversion. */
void set_conversion(test_case *c, index_format from, index_format to);

/* Gives all tensors but the samples the same kind of view. */
void set_views(test_case *c, view_spec spec);

/* The descriptor that the library is given. */
nnpool_desc pool_of(const test_case *c);

bool writes_full_tensor(nnpool_pass pass);
bool writes_indices(const test_case *c);

/* Whether the case is a backward pass that reads x. */
bool reads_x_too(const test_case *c);

nnpool_dtype output_dtype(const test_case *c);
nnpool_dtype sample_dtype(const test_case *c);

/* All of the case, as text that lasts until the next call. */
const char *describe_case(const test_case *c);

#endif
