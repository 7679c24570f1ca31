#include "ahead.h"

#include "cases/call.h"
#include "cli/progress.h"
#include "system/process.h"

#include <stdatomic.h>
#include <stdlib.h>

typedef struct work_queue {
    const char *selector;
    const nnpool_options *options;
    const bench_cells *cells;
    atomic_size_t next;
    bool scouting; /* stop at the first cell that compiles */
    bool cache_is_cold;
} work_queue;

static void prepare_cells(void *state) {
    work_queue *queue = state;
    nnpool_context *ctx = NULL;
    if (nnpool_open_with(queue->selector, queue->options, &ctx) != NNPOOL_OK)
        return;
    for (size_t i; (i = atomic_fetch_add(&queue->next, 1)) < queue->cells->count;) {
        const bench_cell *cell = &queue->cells->items[i];
        nnpool_report report = NNPOOL_REPORT(.family = NULL);
        const bool failed = bench_prepare(ctx, cell, &report) != NNPOOL_OK;
        if (queue->scouting && !failed && report.kernels_compiled) {
            queue->cache_is_cold = true;
            break;
        }
        if (!queue->scouting)
            bench_progress(i, queue->cells->count, "compiled", bench_cell_label(cell).text);
    }
    nnpool_close(ctx);
}

static bool disk_cache_is_off(const nnpool_options *options) {
    const char *directory = options->cache_dir ? options->cache_dir : getenv("NNPOOL_CACHE_DIR");
    return directory && directory[0] == '\0';
}

void bench_compile_ahead(const char *selector, const nnpool_options *options,
                         const bench_cells *cells, int jobs) {
    void *memory = NULL;
    if (jobs < 2 || cells->count < 2 || disk_cache_is_off(options) ||
        bench_share(sizeof(work_queue), &memory) != NNPOOL_OK)
        return;
    work_queue *queue = memory;
    queue->selector = selector;
    queue->options = options;
    queue->cells = cells;

    /* Opening a GPU many times over takes seconds, so one process first looks for work to do. */
    queue->scouting = true;
    bench_run_children(1, prepare_cells, queue);
    if (queue->cache_is_cold) {
        const size_t left = cells->count - queue->next;
        queue->scouting = false;
        bench_run_children(left < (size_t)jobs ? (int)left : jobs, prepare_cells, queue);
        bench_clear_progress();
    }
    bench_unshare(memory, sizeof(work_queue));
}
