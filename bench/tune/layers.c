#include "layers.h"

#include "base/error.h"
#include "base/hash.h"
#include "cases/call.h"

#include <stdlib.h>

extern const char tune_text_layers[];

/* Every fourth of the built-in layers is never tuned on. */
static nnpool_status read_built_in(bool unseen, bench_workloads *list) {
    NNP_TRY(bench_parse_workloads(list, tune_text_layers, "the built-in layers"));
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        if ((i % 4 == 3) == unseen)
            list->items[kept++] = list->items[i];
    list->count = kept;
    return NNPOOL_OK;
}

nnpool_status tune_read_layers(const tune_settings *settings, tune_layers *layers) {
    NNP_TRY(read_built_in(true, &layers->unseen.workloads));
    return settings->workloads ? bench_read_workloads(&layers->tuned.workloads, settings->workloads)
                               : read_built_in(false, &layers->tuned.workloads);
}

static void cut_batches(bench_workloads *list, double copy_gbps) {
    const double most_elements = copy_gbps * 1e5; /* which it copies in about half a millisecond */
    for (bench_workload *w = list->items; w < list->items + list->count; w++) {
        double elements_each = 1;
        for (int axis = 1; axis < 2 + w->pool.dims; axis++)
            elements_each *= (double)w->shape[axis];
        w->shape[0] = (int64_t)fmin((double)w->shape[0], ceil(most_elements / elements_each));
    }
}

static uint64_t rank_of(const tune_cell *cell) {
    const bench_label label = bench_cell_label(&cell->cell);
    return nnp_hash(label.text, strlen(label.text));
}

static int by_rank(const void *a, const void *b) {
    return (rank_of(a) > rank_of(b)) - (rank_of(a) < rank_of(b));
}

static nnpool_status add_problems(const bench_cells *selected, tune_cells *cells) {
    cells->items = calloc(selected->count, sizeof *cells->items);
    if (!cells->items)
        return NNP_FAIL_NO_MEMORY("the cells");
    nnpool_context *host = NULL;
    nnpool_status status = nnpool_open("cpu", &host);
    for (; cells->count < selected->count && status == NNPOOL_OK; cells->count++) {
        tune_cell *added = &cells->items[cells->count];
        added->cell = selected->items[cells->count];
        status = bench_problem_of(host, &added->cell, &added->problem);
    }
    nnpool_close(host);
    qsort(cells->items, cells->count, sizeof *cells->items, by_rank);
    return status;
}

static nnpool_status select_cells(const bench_filter *filter, tune_cells *cells) {
    bench_cells selected;
    NNP_TRY(bench_select_cells(&cells->workloads, filter, &(bench_form){0}, &selected));
    const nnpool_status status = add_problems(&selected, cells);
    free(selected.items);
    return status;
}

nnpool_status tune_select_cells(const tune_settings *settings, double copy_gbps,
                                tune_layers *layers) {
    cut_batches(&layers->unseen.workloads, copy_gbps);
    if (!settings->workloads)
        cut_batches(&layers->tuned.workloads, copy_gbps);
    NNP_TRY(select_cells(&settings->filter, &layers->tuned));
    return select_cells(&settings->filter, &layers->unseen);
}

void tune_free_layers(tune_layers *layers) {
    free(layers->tuned.items);
    free(layers->unseen.items);
    bench_free_workloads(&layers->tuned.workloads);
    bench_free_workloads(&layers->unseen.workloads);
}
