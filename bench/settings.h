/* What the command line asks for. */
#ifndef BENCH_SETTINGS_H
#define BENCH_SETTINGS_H

#include "cell.h"

#include <stdio.h>

typedef enum bench_mode {
    BENCH_MEASURE,
    BENCH_LATENCY,
    BENCH_LIST,
    BENCH_HELP,
    BENCH_VERSION
} bench_mode;

/* Its strings point into argv. */
typedef struct bench_settings {
    bench_mode mode;
    const char *selector;
    nnpool_options options;
    const char *path;                   /* of the workloads file */
    const char *problem[BENCH_COLUMNS]; /* or one workload's fields */
    bench_filter filter;
    bench_form form;
    bool csv, check;
    int jobs;
} bench_settings;

nnpool_status bench_parse_flags(int argc, const char *const *argv, bench_settings *settings);

/* The file, the one problem or else the built-in list. */
nnpool_status bench_load_workloads(const bench_settings *settings, bench_workloads *workloads);

void bench_print_usage(FILE *out);

#endif
