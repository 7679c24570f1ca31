/* The tool's three runs. Each prints its results and errors, and returns whether all went well.
 * Call them before this process touches a device. */
#ifndef BENCH_MEASURE_H
#define BENCH_MEASURE_H

#include "cli/settings.h"

/* Checks and times every cell, going on past those that fail. */
bool bench_measure_cells(const bench_settings *settings, const bench_cells *cells);

/* Compares the cells with the cpu back end or, if there are none (NULL), the self-test's cases. */
bool bench_check(const bench_settings *settings, const bench_cells *cells);

/* Call overhead, first calls, and compiles under changing sizes. */
bool bench_measure_latency(const bench_settings *settings, const bench_cells *cells);

#endif
