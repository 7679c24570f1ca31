/* The cells that the tuner tunes on, and those that it keeps apart to judge its result by. */
#ifndef TUNE_LAYERS_H
#define TUNE_LAYERS_H

#include "problem/problem.h"
#include "settings.h"

typedef struct tune_cell {
    bench_cell cell;
    nnp_problem problem;
} tune_cell;

/* In an order that looks random, so that any first few are a sample. It starts zeroed. */
typedef struct tune_cells {
    bench_workloads workloads;
    tune_cell *items;
    size_t count;
} tune_cells;

typedef struct tune_layers {
    tune_cells tuned, unseen;
} tune_layers;

/* Free the layers even if one of these fails. */
nnpool_status tune_read_layers(const tune_settings *settings, tune_layers *layers);

/* Cuts the batches of the built-in layers until a device that copies so fast is quick with them. */
nnpool_status tune_select_cells(const tune_settings *settings, double copy_gbps,
                                tune_layers *layers);

void tune_free_layers(tune_layers *layers);

#endif
