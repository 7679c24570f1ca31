/* What a call costs besides its kernel. */
#include "measure.h"

#include "ahead.h"
#include "base/error.h"
#include "cli/progress.h"
#include "device/bare.h"
#include "device/timing.h"
#include "system/process.h"
#include "system/system.h"
#include "trial.h"

#include <stdlib.h>

enum {
    SAMPLED_CELLS = 15, /* first calls compile one at a time, at up to a second each */
    BURSTS = 41,
    BURST_CALLS = 100, /* far fewer than a driver queues before it blocks */
    SMALL_CHANNELS = 16,
    IMAGE_SIZES = 200,
    SMALLEST_IMAGE = 32,
    IMAGE_SIZE_RANGE = 1009 /* prime, so that no size comes twice */
};

typedef struct latency_run {
    const bench_settings *settings;
    const bench_cells *cells;
    bench_cells sample;
    bench_cell sampled[SAMPLED_CELLS];
    bool cold_passed;
} latency_run;

/* A context that has loaded nothing yet, but shares the rig's memory and stream. */
static nnpool_status open_fresh(const bench_rig *rig, const nnpool_options *options,
                                nnpool_context **ctx) {
    if (nnpool_context_device(rig->ctx)->backend == NNPOOL_CUDA)
        return nnpool_join_cuda(nnpool_native_context(rig->ctx), options, ctx);
    return nnpool_join_opencl(nnpool_native_stream(rig->ctx), options, ctx);
}

/* ---- First calls ----------------------------------------------------------------------------- */

static nnpool_status call_once(const bench_trial *trial, const bench_cell *cell,
                               nnpool_context *ctx, int *compiled) {
    nnpool_report prepared = NNPOOL_REPORT(.family = NULL), called = prepared;
    if (cell->form.fixed_shape)
        NNP_TRY(bench_prepare(ctx, cell, &prepared));
    NNP_TRY(bench_trial_call(trial, ctx, 0, &called));
    *compiled += prepared.kernels_compiled + called.kernels_compiled;
    return nnpool_wait(ctx, NULL);
}

static nnpool_status time_first_call(bench_rig *rig, const nnpool_options *options,
                                     const bench_cell *cell, double *milliseconds, int *compiled) {
    bench_trial trial;
    NNP_TRY(bench_trial_set_up(rig, cell, false, &trial));
    NNP_TRY(nnpool_wait(rig->ctx, NULL));
    nnpool_context *ctx = NULL;
    NNP_TRY(open_fresh(rig, options, &ctx));
    const double start = bench_now_us();
    const nnpool_status status = call_once(&trial, cell, ctx, compiled);
    *milliseconds = (bench_now_us() - start) / 1e3;
    nnpool_close(ctx);
    return status;
}

static nnpool_status report_first_calls(bench_rig *rig, const nnpool_options *options,
                                        const bench_cells *sample, const char *title) {
    double times[SAMPLED_CELLS];
    int compiled = 0;
    for (size_t i = 0; i < sample->count; i++) {
        bench_progress(i, sample->count, "calling", bench_cell_label(&sample->items[i]).text);
        NNP_TRY(time_first_call(rig, options, &sample->items[i], &times[i], &compiled));
    }
    const double median = bench_median(times, sample->count);
    bench_clear_progress();
    printf("First call, %s: median %.2f ms, longest %.2f ms (cells: %zu, compiles: %d)\n", title,
           median, times[sample->count - 1], sample->count, compiled);
    return NNPOOL_OK;
}

/* ---- Warm calls ------------------------------------------------------------------------------ */

static nnpool_status pooling_step(void *state, size_t turn) {
    (void)turn;
    const bench_trial *trial = state;
    return bench_trial_call(trial, trial->rig->ctx, 0, NULL);
}

/* The host's time for each call. The wait that empties the queue is not part of it. */
static nnpool_status time_burst(nnpool_context *ctx, bench_step *step, void *state, double *us) {
    const double start = bench_now_us();
    for (size_t i = 0; i < BURST_CALLS; i++)
        NNP_TRY(step(state, i));
    *us = (bench_now_us() - start) / BURST_CALLS;
    return nnpool_wait(ctx, NULL);
}

static nnpool_status report_warm_call(bench_rig *rig, bench_cell cell, bench_bare *bare) {
    bench_workload small = *cell.workload;
    small.shape[0] = 1;
    small.shape[1] = small.shape[1] < SMALL_CHANNELS ? small.shape[1] : SMALL_CHANNELS;
    cell.workload = &small;
    bench_trial trial;
    NNP_TRY(bench_trial_set_up(rig, &cell, false, &trial));
    NNP_TRY(bench_bare_open(&rig->arena, bare));

    double calls[BURSTS], launches[BURSTS];
    for (int i = 0; i < BURSTS; i++) {
        NNP_TRY(time_burst(rig->ctx, pooling_step, &trial, &calls[i]));
        NNP_TRY(time_burst(rig->ctx, bare->launch, bare, &launches[i]));
    }
    const double call = bench_median(calls, BURSTS), launch = bench_median(launches, BURSTS);
    printf("Warm call, %s: %.2f us on the host, %.2f above %s (%.2f)\n",
           bench_cell_label(&cell).text, call, call - launch, bare->name, launch);
    return NNPOOL_OK;
}

/* ---- Changing sizes -------------------------------------------------------------------------- */

/* An axis of this size, or of any larger one, has room for the pool's windows. */
static int64_t size_that_fits(const nnpool_desc *pool, int axis) {
    if (pool->windows == NNPOOL_FRACTIONAL)
        return pool->output[axis] + pool->kernel[axis] - 1;
    return pool->kernel[axis] * (pool->dilation[axis] ? pool->dilation[axis] : 1);
}

static nnpool_status count_kernels(nnpool_context *ctx, bench_cell cell, int *kernels) {
    static const int64_t steps[NNPOOL_MAX_DIMS] = {5, 383, 631};
    bench_workload resized = *cell.workload;
    const nnpool_desc *pool = &resized.pool;
    cell.workload = &resized;
    cell.form.fixed_shape = false;
    for (int64_t i = 0; i < IMAGE_SIZES; i++) {
        for (int axis = 0; axis < pool->dims; axis++) {
            const int64_t reach = size_that_fits(pool, axis);
            resized.shape[axis + 2] = (reach > SMALLEST_IMAGE ? reach : SMALLEST_IMAGE) +
                                      i * steps[axis] % IMAGE_SIZE_RANGE;
        }
        nnpool_report report = NNPOOL_REPORT(.family = NULL);
        NNP_TRY(bench_prepare(ctx, &cell, &report));
        /* What the disk cache gave would otherwise have been compiled. */
        *kernels += report.kernels_compiled + report.kernels_loaded;
    }
    return NNPOOL_OK;
}

static nnpool_status report_compiles(const bench_rig *rig, const nnpool_options *options,
                                     const bench_cell *cell) {
    nnpool_context *ctx = NULL;
    NNP_TRY(open_fresh(rig, options, &ctx));
    int kernels = 0;
    const nnpool_status status = count_kernels(ctx, *cell, &kernels);
    nnpool_close(ctx);
    if (status == NNPOOL_OK)
        printf("%d image sizes, %s: %d compiles\n", IMAGE_SIZES, bench_cell_label(cell).text,
               kernels);
    return status;
}

/* ---- The run --------------------------------------------------------------------------------- */

static bool succeeded(nnpool_status status) {
    if (status != NNPOOL_OK)
        bench_print_error(NULL);
    fflush(stdout);
    return status == NNPOOL_OK;
}

static nnpool_status open_rig(const bench_settings *settings, bench_rig *rig) {
    NNP_TRY(bench_rig_open(settings->selector, &settings->options, rig));
    if (nnpool_context_device(rig->ctx)->backend != NNPOOL_CPU)
        return NNPOOL_OK;
    bench_rig_close(rig);
    return NNP_FAIL(NNPOOL_UNSUPPORTED, "--latency needs a CUDA or OpenCL device: cpu neither "
                                        "compiles nor launches kernels");
}

/* In a process of its own, because the vendors' caches can only be turned off for a whole one. */
static void measure_cold(void *state) {
    latency_run *run = state;
    bench_set_variable("CUDA_CACHE_DISABLE", "1");
    bench_set_variable("POCL_KERNEL_CACHE", "0");
    nnpool_options uncached = run->settings->options;
    uncached.cache_dir = "";
    bench_rig rig;
    if (!succeeded(open_rig(run->settings, &rig)))
        return;
    const nnpool_device *device = nnpool_context_device(rig.ctx);
    printf("# %s (%s) nnpool %s\n", device->name, device->selector, nnpool_version());
    fflush(stdout);
    run->cold_passed = succeeded(report_first_calls(&rig, &uncached, &run->sample, "no cache"));
    bench_rig_close(&rig);
}

static bool measure_warm(const latency_run *run, bench_rig *rig) {
    const nnpool_options *options = &run->settings->options;
    bool passed = succeeded(report_first_calls(rig, options, &run->sample, "warm disk cache"));
    const bench_cell *first = run->cells->items, *end = first + run->cells->count;
    for (const bench_cell *cell = first; cell < end; cell++)
        if (cell->workload == first->workload && cell->dtype == first->dtype &&
            cell->layout == first->layout) {
            bench_bare bare = {.arena = &rig->arena};
            passed = succeeded(report_warm_call(rig, *cell, &bare)) && passed;
            bench_bare_close(&bare);
        }
    for (const bench_cell *cell = first; cell < end; cell++)
        if (cell->workload == first->workload && cell->dtype == first->dtype &&
            cell->pass == first->pass)
            passed = succeeded(report_compiles(rig, options, cell)) && passed;
    return passed;
}

/* Spread evenly over the list. The jitter keeps the step from always meeting one kind of cell. */
static void sample_cells(latency_run *run) {
    const size_t total = run->cells->count;
    const size_t count = total < SAMPLED_CELLS ? total : SAMPLED_CELLS;
    for (size_t i = 0; i < count; i++)
        run->sampled[i] = run->cells->items[i * total / count + i % (total / count)];
    run->sample = (bench_cells){run->sampled, count};
}

bool bench_measure_latency(const bench_settings *settings, const bench_cells *cells) {
    void *memory = NULL;
    if (!succeeded(bench_share(sizeof(latency_run), &memory)))
        return false;
    latency_run *run = memory;
    *run = (latency_run){.settings = settings, .cells = cells};
    sample_cells(run);
    bench_compile_ahead(settings->selector, &settings->options, &run->sample, settings->jobs);

    bool passed = !bench_children_are_processes ||
                  (succeeded(bench_run_children(1, measure_cold, run)) && run->cold_passed);
    bench_rig rig;
    passed = passed && succeeded(open_rig(settings, &rig));
    if (passed) {
        passed = measure_warm(run, &rig);
        bench_rig_close(&rig);
    }
    bench_unshare(memory, sizeof(latency_run));
    return passed;
}
