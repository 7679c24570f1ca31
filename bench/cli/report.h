/* Results as a table or as CSV, and their summary. */
#ifndef BENCH_REPORT_H
#define BENCH_REPORT_H

#include "cases/cell.h"

#include <stdio.h>

typedef struct bench_result {
    const bench_cell *cell;
    bool timed; /* if not, it failed and the rest means nothing */
    double floor_us, time_us;
    size_t moved_bytes, workspace_bytes;
    char family[48];
    bool fallback;
} bench_result;

typedef struct bench_report {
    FILE *out;
    bool csv;
    int name_width;
    bench_form form; /* which all cells share */
} bench_report;

bench_report bench_make_report(FILE *out, bool csv, const bench_cells *cells);

void bench_print_heading(const bench_report *report, const nnpool_device *device,
                         const char *profile, double copy_gbps);

/* A cell that failed has no row in CSV. */
void bench_print_row(const bench_report *report, const bench_result *result);

/* Sorts the results, worst first. */
void bench_print_summary(FILE *out, bench_result *results, size_t count);

void bench_print_devices(FILE *out);

#endif
