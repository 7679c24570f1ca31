/* The self-test's cases. Each is the flags that select one cell, so that they also replay it. */
#ifndef BENCH_CHECK_CASES_H
#define BENCH_CHECK_CASES_H

#include "cli/settings.h"

/* The first so many cases reach every pass, operator and kernel family. They need no f64. */
extern const size_t bench_core_cases;

/* The first so many of those reach every family, and the tiled ones under both drivers. */
enum { BENCH_FAMILY_CASES = 20 };

/* What a core case is there for, in a word or three. */
const char *bench_core_subject(size_t number);

/* The same number always gives the same case. Past the core, `cpu` judges which draws are valid. */
nnpool_status bench_case_flags(nnpool_context *cpu, size_t number, char flags[BENCH_LINE_BYTES]);

#endif
