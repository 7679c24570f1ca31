/* A cell is what one row of results measures: a workload in one type, layout and pass. */
#ifndef BENCH_CELL_H
#define BENCH_CELL_H

#include "problem/types.h"
#include "workload.h"

typedef enum bench_pass {
    BENCH_INFER,    /* forward without indices, or unpool */
    BENCH_TRAIN,    /* max forward with indices */
    BENCH_BACKWARD, /* of the pool, or of unpool */
    BENCH_DOUBLE_BACKWARD,
    BENCH_BACKWARD_FROM_X, /* of max, without indices */
    BENCH_CONVERT,
    BENCH_CHECK_INDICES /* those of max backward, or of unpool */
} bench_pass;

typedef enum bench_indices {
    BENCH_INT64,
    BENCH_INT32,
    BENCH_WINDOW, /* the narrowest type that fits */
    BENCH_WINDOW16,
    /* Only a conversion takes these, all as int64. */
    BENCH_TENSOR,
    BENCH_TENSOR_COLUMN_MAJOR,
    BENCH_INTERLEAVED,
    BENCH_INTERLEAVED_BATCH
} bench_indices;

typedef enum bench_data {
    BENCH_RANDOM,
    BENCH_TIES,   /* a few distinct values */
    BENCH_SPECIAL /* also NaN, infinities, -0, and indices outside their windows and planes */
} bench_data;

/* Each ended by NULL. Layouts go by nnpool_layout, and bench_dtypes by bench_dtype_names. */
extern const char *const bench_dtype_names[], *const bench_layout_names[];
extern const char *const bench_pass_names[], *const bench_indices_names[];
extern const char *const bench_data_names[];
extern const nnpool_dtype bench_dtypes[];
extern const nnpool_index_layout bench_index_layouts[]; /* by bench_indices */

/* What all cells of a run have in common. Zero is dense and aligned, with int64 indices. */
typedef struct bench_form {
    bench_indices indices, converted;
    bench_data data;
    bool accumulate; /* in the backward passes */
    bool quantised;  /* in averages of integers */
    bool fixed_shape;
    /* These shape the views of values. Indices stay dense and aligned. */
    int64_t offset; /* in elements */
    int64_t channels_before, channels_after;
    int64_t crop;       /* the margin around the planes of x and dx, in pixels */
    bool mixed_layouts; /* y, dy and the indices take the other layout than the cell's */
} bench_form;

typedef struct bench_cell {
    const bench_workload *workload;
    nnpool_dtype dtype;
    nnpool_layout layout;
    bench_pass pass;
    bench_form form;
} bench_cell;

typedef struct bench_cells {
    bench_cell *items; /* from malloc */
    size_t count;
} bench_cells;

/* The masks have a bit for each of the names above. */
typedef struct bench_filter {
    const char *names; /* shell patterns, comma-separated; NULL takes every workload */
    unsigned dtypes, layouts, passes;
} bench_filter;

/* The cells point into `workloads`. It is an error if a pattern, or the filter, matches none. */
nnpool_status bench_select_cells(const bench_workloads *workloads, const bench_filter *filter,
                                 const bench_form *form, bench_cells *cells);

/* "resnet50-stem f16 last train" */
typedef struct bench_label {
    char text[128];
} bench_label;
bench_label bench_cell_label(const bench_cell *cell);

/* "crop=3+mixed", or "dense" */
bench_label bench_view_label(const bench_form *form);

bool bench_is_dense(const bench_form *form);

#endif
