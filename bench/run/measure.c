#include "measure.h"

#include "ahead.h"
#include "base/error.h"
#include "cli/progress.h"
#include "cli/report.h"
#include "system/process.h"
#include "trial.h"

/* Shared with the process that measures, so that another can go on where it stopped. */
typedef struct run_state {
    const bench_settings *settings;
    const bench_cells *cells;
    bench_report report;
    double copy_gbps;
    bool started; /* the latest process got as far as the cells */
    bool in_cell;
    bool output_lost;
    size_t next;
    bench_result results[];
} run_state;

static nnpool_status measure_cell(bench_rig *rig, bool check, bench_result *result) {
    bench_trial trial;
    NNP_TRY(bench_trial_set_up(rig, result->cell, check, &trial));
    NNP_TRY(bench_trial_run(&trial));
    if (check)
        NNP_TRY(bench_trial_compare(&trial));
    NNP_TRY(bench_trial_time(&trial, &result->time_us));
    NNP_TRY(bench_rig_floor(rig, trial.call.moved_bytes, &result->floor_us));
    result->moved_bytes = trial.call.moved_bytes;
    result->workspace_bytes = trial.workspace_bytes;
    snprintf(result->family, sizeof result->family, "%s", trial.report.family);
    result->fallback = trial.report.fallback;
    result->timed = true;
    return NNPOOL_OK;
}

static void finish_cell(run_state *run) {
    const bench_result *result = &run->results[run->next++];
    run->in_cell = false;
    bench_clear_progress();
    if (!result->timed)
        bench_print_error(bench_cell_label(result->cell).text);
    bench_print_row(&run->report, result);
}

/* Stops early if the device is lost. */
static nnpool_status measure_on(bench_rig *rig, run_state *run) {
    rig->copy_gbps = run->copy_gbps;
    NNP_TRY(bench_rig_measure_copy(rig));
    run->copy_gbps = rig->copy_gbps;
    if (run->next == 0)
        bench_print_heading(&run->report, nnpool_context_device(rig->ctx),
                            nnpool_context_profile(rig->ctx), rig->copy_gbps);

    run->started = true;
    while (run->next < run->cells->count) {
        bench_result *result = &run->results[run->next];
        bench_progress(run->next, run->cells->count, "measuring",
                       bench_cell_label(result->cell).text);
        run->in_cell = true;
        const nnpool_status status = measure_cell(rig, run->settings->check, result);
        finish_cell(run);
        if (status != NNPOOL_OK && nnpool_wait(rig->ctx, NULL) != NNPOOL_OK)
            break;
    }
    return NNPOOL_OK;
}

static void measure_rest(void *state) {
    run_state *run = state;
    bench_rig rig;
    if (bench_rig_open(run->settings->selector, &run->settings->options, &rig) != NNPOOL_OK) {
        bench_print_error(NULL);
        return;
    }
    if (measure_on(&rig, run) != NNPOOL_OK)
        bench_print_error("the copy that sets the floor");
    bench_rig_close(&rig);
    run->output_lost |= !bench_flush_output();
}

/* A crash or a lost device costs one cell: a new process takes the rest. */
static bool measure_in_children(run_state *run) {
    bool clean = true;
    do {
        run->started = false;
        if (bench_run_children(1, measure_rest, run) == NNPOOL_OK)
            continue;
        clean = false;
        if (run->in_cell)
            finish_cell(run);
        else
            bench_print_error(NULL);
    } while (run->started && run->next < run->cells->count);
    return clean;
}

bool bench_measure_cells(const bench_settings *settings, const bench_cells *cells) {
    const size_t bytes = sizeof(run_state) + cells->count * sizeof(bench_result);
    void *memory = NULL;
    if (bench_share(bytes, &memory) != NNPOOL_OK) {
        bench_print_error(NULL);
        return false;
    }
    run_state *run = memory;
    run->settings = settings;
    run->cells = cells;
    run->report = bench_make_report(stdout, settings->csv, cells);
    for (size_t i = 0; i < cells->count; i++)
        run->results[i].cell = &cells->items[i];

    bench_compile_ahead(settings->selector, &settings->options, cells, settings->jobs);
    bool passed = true;
    /* Debuggers and profilers are best served by one process. */
    if (settings->jobs == 1 || cells->count == 1)
        measure_rest(run);
    else
        passed = measure_in_children(run);

    passed = passed && !run->output_lost;
    for (size_t i = 0; i < cells->count; i++)
        passed = passed && run->results[i].timed;
    if (run->next > 0)
        bench_print_summary(settings->csv ? stderr : stdout, run->results, cells->count);
    bench_unshare(memory, bytes);
    return passed;
}
