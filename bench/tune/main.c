/* nnpool-tune: checks and times cells with the planner's choices overridden, to find better rules.
 * It takes nnpool-bench's flags, and reads trials (see trials.h) from standard input. */
#include "trials.h"

#include "api/context.h"
#include "base/error.h"
#include "cli/progress.h"
#include "cli/settings.h"
#include "device/timing.h"
#include "run/process.h"
#include "run/trial.h"
#include "runtime/dispatch.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>

/* Shared by the processes. */
typedef struct sweep {
    const bench_settings *settings;
    tune_trials trials;
    atomic_size_t next;
} sweep;

static void compile_trials(void *state) {
    enum { NEIGHBOURS = 12 }; /* they often share a kernel, which one process then compiles once */
    sweep *s = state;
    nnpool_context *ctx = NULL;
    if (nnpool_open_with(s->settings->selector, &s->settings->options, &ctx) != NNPOOL_OK)
        return;
    for (size_t first; (first = atomic_fetch_add(&s->next, NEIGHBOURS)) < s->trials.count;) {
        for (size_t i = first; i < first + NEIGHBOURS && i < s->trials.count &&
                               ctx->engine->ops == &nnp_kernel_engine;
             i++) {
            nnp_set_tuning(ctx->engine, &s->trials.items[i].tuning);
            bench_prepare(ctx, &s->trials.items[i].cell, NULL);
        }
    }
    nnpool_close(ctx);
}

/* Rougher than the benchmark's timing, and ten times as quick. */
static nnpool_status time_roughly(const bench_trial *trial, double *microseconds) {
    enum { BATCHES = 2, FEWEST_CALLS = 8, BATCH_BYTES = 1 << 29, MOST_CALLS = 200 };
    nnpool_context *ctx = trial->rig->ctx;
    const size_t calls = (size_t)lesser(
        greater(BATCH_BYTES / (int64_t)trial->call.moved_bytes, FEWEST_CALLS), MOST_CALLS);
    *microseconds = INFINITY;
    for (size_t batch = 0; batch < BATCHES; batch++) {
        const double start = bench_now_us();
        for (size_t call = batch * calls; call < (batch + 1) * calls; call++)
            NNP_TRY(bench_trial_call(trial, ctx, call % trial->sets, NULL));
        NNP_TRY(nnpool_wait(ctx, NULL));
        *microseconds = fmin(*microseconds, (bench_now_us() - start) / (double)calls);
    }
    return NNPOOL_OK;
}

static bool is_same_cell(const bench_cell *a, const bench_cell *b) {
    return a->workload == b->workload && a->dtype == b->dtype && a->layout == b->layout &&
           a->pass == b->pass;
}

static nnpool_status run_trial(bench_rig *rig, const tune_trial *t, bool check, bool set_up,
                               bench_trial *trial) {
    nnp_set_tuning(rig->ctx->engine, &t->tuning);
    if (set_up)
        NNP_TRY(bench_trial_set_up(rig, &t->cell, check, trial));
    NNP_TRY(bench_prepare(rig->ctx, &t->cell, NULL));
    NNP_TRY(bench_trial_run(trial));
    if (trial->report.miscompiled)
        return NNP_FAIL(NNPOOL_DEVICE_ERROR, "the trial's kernel failed its self-test");
    if (check)
        NNP_TRY(bench_trial_compare(trial));
    double time_us = 0;
    NNP_TRY(time_roughly(trial, &time_us));
    printf("%s,%.2f,%.2f,%s\n", t->line, (double)trial->call.moved_bytes / rig->copy_gbps / 1e3,
           time_us, trial->report.family);
    return NNPOOL_OK;
}

static nnpool_status run_trials(const sweep *s, bench_rig *rig) {
    NNP_REQUIRE(rig->ctx->engine->ops == &nnp_kernel_engine, "cpu has no planner to tune");
    NNP_TRY(bench_rig_measure_copy(rig));
    printf("# %s, copy %.0f GB/s\ntrial,floor_us,time_us,family\n",
           nnpool_context_device(rig->ctx)->name, rig->copy_gbps);
    bench_trial trial;
    const bench_cell *in_arena = NULL;
    size_t failures = 0;
    for (size_t i = 0; i < s->trials.count; i++) {
        const tune_trial *t = &s->trials.items[i];
        const bool set_up = !in_arena || !is_same_cell(in_arena, &t->cell);
        const bool ran = run_trial(rig, t, s->settings->check, set_up, &trial) == NNPOOL_OK;
        in_arena = ran ? &t->cell : NULL;
        if (!ran) {
            failures++;
            bench_print_error(t->line);
            NNP_TRY(nnpool_wait(rig->ctx, NULL));
        }
        NNP_REQUIRE(fflush(stdout) == 0 && !ferror(stdout), "cannot write the output");
    }
    if (failures)
        return NNP_FAIL(NNPOOL_DEVICE_ERROR, "%zu of %zu trials FAILED", failures, s->trials.count);
    return NNPOOL_OK;
}

static nnpool_status run_sweep(sweep *s) {
    NNP_TRY(bench_run_children(s->settings->jobs, compile_trials, s));
    bench_rig rig;
    NNP_TRY(bench_rig_open(s->settings->selector, &s->settings->options, &rig));
    const nnpool_status status = run_trials(s, &rig);
    bench_rig_close(&rig);
    return status;
}

static nnpool_status tune(const bench_settings *settings, bench_workloads *workloads,
                          bench_cells *cells, sweep *s) {
    s->settings = settings;
    NNP_TRY(bench_load_cells(settings, workloads, cells));
    NNP_TRY(tune_read_trials(stdin, cells, &s->trials));
    NNP_REQUIRE(s->trials.count > 0, "standard input holds no trial");
    return run_sweep(s);
}

int main(int argc, char **argv) {
    bench_settings settings;
    bench_workloads workloads = {0};
    bench_cells cells = {0};
    void *shared = NULL;
    const bool passed =
        bench_parse_flags(argc, (const char *const *)argv, &settings) == NNPOOL_OK &&
        bench_share(sizeof(sweep), &shared) == NNPOOL_OK &&
        tune(&settings, &workloads, &cells, shared) == NNPOOL_OK;
    if (!passed)
        bench_print_error(NULL);
    if (shared) {
        free(((sweep *)shared)->trials.items);
        bench_unshare(shared, sizeof(sweep));
    }
    free(cells.items);
    bench_free_workloads(&workloads);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
