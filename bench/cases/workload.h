/* A pooling layer to measure, and the files that list them. docs/bench.md gives the format. */
#ifndef BENCH_WORKLOAD_H
#define BENCH_WORKLOAD_H

#include <nnpool/nnpool.h>

#include <stdbool.h>

typedef struct bench_workload {
    char name[64];
    nnpool_desc pool;
    bool unpool;                    /* `pool` is then the max pool that is undone */
    int64_t shape[NNPOOL_MAX_RANK]; /* of the large tensor: N, C and pool.dims spatial axes */
} bench_workload;

typedef struct bench_workloads {
    bench_workload *items;
    size_t count;
    char ignored_columns[128]; /* their names, for a message */
} bench_workloads;

typedef enum bench_column {
    BENCH_NAME,
    BENCH_OP,
    BENCH_SHAPE,
    BENCH_KERNEL,
    BENCH_STRIDE,
    BENCH_PAD,
    BENCH_DILATION,
    BENCH_CEIL,
    BENCH_OUT,
    BENCH_DIVISOR,
    BENCH_P,
    BENCH_NOTE,
    BENCH_COLUMNS
} bench_column;

typedef enum bench_op {
    BENCH_MAX,
    BENCH_AVG,
    BENCH_ADAPTIVE_MAX,
    BENCH_ADAPTIVE_AVG,
    BENCH_UNPOOL,
    BENCH_LP,
    BENCH_ADAPTIVE_LP,
    BENCH_FRACTIONAL_MAX,
    BENCH_MIN,
    BENCH_OPS
} bench_op;

/* By bench_column and by bench_op, and ended by NULL. */
extern const char *const bench_column_names[], *const bench_op_names[];

/* Parses one row's fields, by column. NULL, "" and "-" take the default. */
nnpool_status bench_parse_workload(const char *const fields[BENCH_COLUMNS],
                                   bench_workload *workload);

/* These append to a list that starts zeroed. `source` names the text in errors. */
nnpool_status bench_add_workload(bench_workloads *list, const char *const fields[BENCH_COLUMNS]);
nnpool_status bench_parse_workloads(bench_workloads *list, const char *text, const char *source);
nnpool_status bench_read_workloads(bench_workloads *list, const char *path);

void bench_free_workloads(bench_workloads *list);

/* The text of workloads.tsv. */
extern const char bench_text_workloads[];

#endif
