/* --check: runs cases until time is up, in a process that another replaces if it dies. */
#include "run/measure.h"

#include "api/context.h"
#include "base/error.h"
#include "cases.h"
#include "cases/call.h"
#include "cli/progress.h"
#include "findings.h"
#include "mirror.h"
#include "system/process.h"
#include "system/system.h"

#include <string.h>

enum {
    MOST_FAILURES = 20, /* past the core cases, more would only lengthen the report */
    HANG_SECONDS = 120
};

#define COPY_TEXT(array, text) snprintf(array, sizeof(array), "%.*s", (int)sizeof(array) - 1, text)

/* Shared with the process that runs the cases. */
typedef struct check_run {
    const bench_settings *settings;
    const bench_cells *cells; /* NULL for the self-test */
    bool watched;             /* by a parent, so that a hang may end the process */
    bool in_case;
    double start_us;
    bench_findings findings;
} check_run;

typedef struct checker {
    bench_rig host;
    bench_arena devices[2]; /* by generic_only */
} checker;

static double elapsed_seconds(const check_run *run) {
    return (bench_now_us() - run->start_us) / 1e6;
}

/* The cases that run however long they take. */
static size_t required_cases(const check_run *run) {
    if (run->cells)
        return run->cells->count;
    if (run->settings->seconds == 0)
        return bench_core_cases;
    return run->findings.device.info.is_gpu ? BENCH_FAMILY_CASES : 1;
}

static bool has_more(const check_run *run) {
    const bench_findings *findings = &run->findings;
    const size_t done = findings->count;
    if (findings->interruption[0] || done == BENCH_MOST_CASES)
        return false;
    if (done < required_cases(run))
        return true;
    const double seconds_after_next = elapsed_seconds(run) / (double)done * (double)(done + 1);
    return !run->cells && seconds_after_next < run->settings->seconds &&
           (done < bench_core_cases ||
            bench_count_verdicts(findings, BENCH_FAILED) < MOST_FAILURES);
}

static void note_what_is_left_out(bench_findings *findings) {
    for (size_t number = findings->count; number < bench_core_cases; number++) {
        const size_t used = strlen(findings->left_out);
        snprintf(findings->left_out + used, sizeof findings->left_out - used, "%s%s",
                 used ? ", " : "", bench_core_subject(number));
    }
}

/* ---- One case -------------------------------------------------------------------------------- */

static nnpool_status describe(const bench_cell *cell, bench_outcome *outcome) {
    COPY_TEXT(outcome->traits[BENCH_OP_TRAIT], cell->workload->name);
    COPY_TEXT(outcome->traits[BENCH_PASS_TRAIT], bench_pass_names[cell->pass]);
    COPY_TEXT(outcome->traits[BENCH_DTYPE_TRAIT], nnpool_dtype_name(cell->dtype));
    COPY_TEXT(outcome->traits[BENCH_LAYOUT_TRAIT], bench_layout_names[cell->layout]);
    outcome->data = cell->form.data;
    bench_call call;
    NNP_TRY(bench_describe_call(cell, &call));
    if (call.uses[BENCH_INDICES])
        COPY_TEXT(outcome->traits[BENCH_INDICES_TRAIT], bench_indices_names[cell->form.indices]);
    return NNPOOL_OK;
}

static nnpool_status check_cell(checker *c, const bench_cell *cell, bool generic,
                                bench_outcome *outcome) {
    NNP_TRY(describe(cell, outcome));
    bench_arena *device = &c->devices[generic];
    nnpool_report report = NNPOOL_REPORT(.family = "");
    const nnpool_status status = bench_mirror_cell(&c->host, device, cell, &report);
    COPY_TEXT(outcome->traits[BENCH_FAMILY_TRAIT], report.family);
    outcome->fallback |= report.fallback != 0;
    outcome->miscompiled |= report.miscompiled != 0;
    if (status == NNPOOL_UNSUPPORTED && cell->dtype == NNPOOL_F64 &&
        !nnpool_context_device(device->ctx)->has_f64)
        outcome->verdict = BENCH_UNSUPPORTED;
    return status;
}

/* Compiling is most of a case's time, so each kernel sees every kind of data. */
static nnpool_status check_case(checker *c, size_t number, bench_outcome *outcome) {
    NNP_TRY(bench_case_flags(c->host.ctx, number, outcome->flags));
    bench_command command;
    nnpool_status status = bench_read_command(outcome->flags, &command);
    for (bench_data data = 0; bench_data_names[data] && status == NNPOOL_OK; data++) {
        command.cells.items->form.data = data;
        status = check_cell(c, command.cells.items, command.settings.options.generic_only, outcome);
    }
    bench_free_command(&command);
    return status;
}

/* Returns whether the device can go on. */
static bool check_next(checker *c, check_run *run) {
    const size_t number = run->findings.count++;
    bench_outcome *outcome = &run->findings.outcomes[number];
    if (run->cells)
        bench_progress(number, run->cells->count, "checking", "cells");
    else if (number < bench_core_cases)
        bench_progress(number, bench_core_cases, "checking", bench_core_subject(number));
    else
        bench_progress((size_t)elapsed_seconds(run), (size_t)run->settings->seconds, "seconds",
                       "of drawn cases");
    run->in_case = true;
    const nnpool_status status = run->cells
                                     ? check_cell(c, &run->cells->items[number],
                                                  run->settings->options.generic_only, outcome)
                                     : check_case(c, number, outcome);
    if (status == NNPOOL_OK)
        outcome->verdict = BENCH_PASSED;
    else
        COPY_TEXT(outcome->message, nnpool_last_error());
    run->in_case = false;
    return status == NNPOOL_OK || (nnpool_wait(c->devices[0].ctx, NULL) == NNPOOL_OK &&
                                   nnpool_wait(c->devices[1].ctx, NULL) == NNPOOL_OK);
}

/* ---- The run --------------------------------------------------------------------------------- */

static nnpool_status check_with(checker *c, check_run *run) {
    nnpool_options options = run->settings->options;
    for (options.generic_only = 0; options.generic_only < 2; options.generic_only++)
        NNP_TRY(nnpool_open_with(run->settings->selector, &options,
                                 &c->devices[options.generic_only].ctx));
    run->findings.device = c->devices[0].ctx->session->device;
    for (bool usable = true; usable && has_more(run); usable = check_next(c, run))
        bench_end_child_in(run->watched ? HANG_SECONDS : 0);
    return NNPOOL_OK;
}

static void check_rest(void *state) {
    check_run *run = state;
    checker c = {0};
    bench_end_child_in(run->watched ? HANG_SECONDS : 0);
    if (bench_rig_open("cpu", &NNPOOL_OPTIONS(.generic_only = 1), &c.host) != NNPOOL_OK) {
        COPY_TEXT(run->findings.interruption, nnpool_last_error());
        return;
    }
    if (check_with(&c, run) != NNPOOL_OK)
        COPY_TEXT(run->findings.interruption, nnpool_last_error());
    for (int i = 0; i < 2; i++) {
        nnpool_context *ctx = c.devices[i].ctx;
        bench_arena_release(&c.devices[i]);
        nnpool_close(ctx);
    }
    bench_rig_close(&c.host);
}

static void check_in_children(check_run *run) {
    bench_findings *findings = &run->findings;
    run->watched = true;
    while (has_more(run)) {
        run->in_case = false;
        if (bench_run_children(1, check_rest, run) == NNPOOL_OK)
            continue;
        if (run->in_case)
            COPY_TEXT(findings->outcomes[findings->count - 1].message, nnpool_last_error());
        else
            COPY_TEXT(findings->interruption, nnpool_last_error());
    }
}

bool bench_check(const bench_settings *settings, const bench_cells *cells) {
    void *memory = NULL;
    if (bench_share(sizeof(check_run), &memory) != NNPOOL_OK) {
        bench_print_error(NULL);
        return false;
    }
    check_run *run = memory;
    run->settings = settings;
    run->cells = cells;
    run->start_us = bench_now_us();
    run->findings.portable = settings->options.no_inline_ptx;
    /* A replay stays in one process, for a debugger. */
    if (cells && cells->count == 1)
        check_rest(run);
    else
        check_in_children(run);

    if (!cells && !run->findings.interruption[0])
        note_what_is_left_out(&run->findings);
    run->findings.seconds = elapsed_seconds(run);
    bench_clear_progress();
    bench_print_findings(stdout, &run->findings);
    const bool passed = bench_findings_pass(&run->findings);
    bench_unshare(memory, sizeof(check_run));
    return passed;
}
