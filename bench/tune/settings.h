/* What nnpool-tune's command line asks for. */
#ifndef TUNE_SETTINGS_H
#define TUNE_SETTINGS_H

#include "cases/cell.h"

#include <stdio.h>

/* Its strings point into argv, and are NULL if they are not given. */
typedef struct tune_settings {
    enum { TUNE_SEARCH, TUNE_SHOW, TUNE_HELP, TUNE_VERSION } mode;
    const char *selector;
    const char *start;
    const char *output;
    const char *workloads;
    bench_filter filter;
    int seconds;
    int jobs;
} tune_settings;

nnpool_status tune_parse_flags(int argc, const char *const *argv, tune_settings *settings);
void tune_print_usage(FILE *out);

#endif
