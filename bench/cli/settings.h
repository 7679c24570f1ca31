/* What the command line asks for. */
#ifndef BENCH_SETTINGS_H
#define BENCH_SETTINGS_H

#include "cases/cell.h"

#include <stdio.h>

typedef enum bench_mode {
    BENCH_MEASURE,
    BENCH_LATENCY,
    BENCH_CHECK_CELLS,
    BENCH_SELF_TEST,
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
    int seconds; /* the self-test's time, or 0 for all of its core and no more */
} bench_settings;

nnpool_status bench_parse_flags(int argc, const char *const *argv, bench_settings *settings);

/* The cells of the file, the one problem or else the built-in list. Both start zeroed. */
nnpool_status bench_load_cells(const bench_settings *settings, bench_workloads *workloads,
                               bench_cells *cells);

enum { BENCH_LINE_BYTES = 320 };

/* Flags given as one line, and what they select. It points into itself. */
typedef struct bench_command {
    char line[BENCH_LINE_BYTES];
    bench_settings settings;
    bench_workloads workloads;
    bench_cells cells;
} bench_command;

/* Single spaces separate the words. Free the command even on failure. */
nnpool_status bench_read_command(const char *line, bench_command *command);
void bench_free_command(bench_command *command);

void bench_print_usage(FILE *out);

#endif
