/* A list of trials: each a cell, and the planner's choices to override for it. */
#ifndef TUNE_TRIALS_H
#define TUNE_TRIALS_H

#include "cases/cell.h"
#include "plan/plan.h"

#include <stdio.h>

typedef struct tune_trial {
    char line[192]; /* as it was given */
    bench_cell cell;
    nnp_tuning tuning;
} tune_trial;

typedef struct tune_trials {
    tune_trial *items; /* from malloc */
    size_t count;
} tune_trials;

/* Each line is "NAME DTYPE LAYOUT PASS [KEY=NUMBER ...]", naming one of `cells`. */
nnpool_status tune_read_trials(FILE *in, const bench_cells *cells, tune_trials *trials);

#endif
