#include "worker.h"

#include "api/context.h"
#include "base/error.h"
#include "run/trial.h"
#include "runtime/dispatch.h"
#include "runtime/profile_choice.h"
#include "system/system.h"

#include <stdio.h>

static nnpool_status describe(const bench_rig *rig, tune_device *device) {
    NNP_REQUIRE(rig->ctx->engine->ops == &nnp_kernel_engine,
                "cpu has nothing to tune; name a GPU or an OpenCL device with --device");
    const nnp_plan_options *options = nnp_plan_options_of(rig->ctx->engine);
    device->traits = nnp_traits_of(&rig->ctx->session->device);
    device->limits = options->limits;
    device->profile = *options->profile;
    snprintf(device->origin, sizeof device->origin, "%s", nnpool_context_profile(rig->ctx));
    return NNPOOL_OK;
}

/* On a slow device, filling more buffers than the few timed calls reach would take the most time.
 */
static nnpool_status time_copy(bench_rig *rig) {
    enum { MOST_FILL_US = 2000 };
    NNP_TRY(bench_rig_measure_copy(rig));
    rig->rotation_bytes =
        (size_t)fmin((double)rig->rotation_bytes, rig->copy_gbps * 1e3 * MOST_FILL_US);
    return NNPOOL_OK;
}

/* The least of a few short batches: rougher than the benchmark's timing, and much quicker. */
static nnpool_status time_roughly(const bench_trial *trial, double *microseconds) {
    enum { BATCHES = 4, BATCH_US = 1000, AMPLE_US = 50000, MOST_CALLS = 200 };
    nnpool_context *ctx = trial->rig->ctx;
    const double begun = bench_now_us();
    size_t calls = 1;
    size_t turn = 0;
    *microseconds = INFINITY;
    for (int batch = 0; batch < BATCHES && bench_now_us() < begun + AMPLE_US; batch++) {
        const double start = bench_now_us();
        for (size_t call = 0; call < calls; call++)
            NNP_TRY(bench_trial_call(trial, ctx, ++turn % trial->sets, NULL));
        NNP_TRY(nnpool_wait(ctx, NULL));
        *microseconds = fmin(*microseconds, (bench_now_us() - start) / (double)calls);
        calls = (size_t)fmin(ceil(BATCH_US / *microseconds), MOST_CALLS);
    }
    return NNPOOL_OK;
}

static nnpool_status check_and_time(bench_rig *rig, const tune_job *job, tune_reply *reply) {
    bench_trial trial;
    NNP_TRY(bench_trial_set_up(rig, &job->cell, true, &trial));
    NNP_TRY(bench_trial_run(&trial));
    NNP_TRY(bench_trial_compare(&trial));
    NNP_TRY(time_roughly(&trial, &reply->time_us));
    return job->kind == TUNE_TIME_WITH_FLOOR
               ? bench_rig_floor(rig, trial.call.moved_bytes, &reply->floor_us)
               : NNPOOL_OK;
}

static nnpool_status work(bench_rig *rig, tune_job *job, tune_reply *reply) {
    if (job->kind == TUNE_DESCRIBE)
        return describe(rig, &reply->device);
    if (job->kind != TUNE_COMPILE)
        NNP_TRY(time_copy(rig));
    reply->device.copy_gbps = rig->copy_gbps;
    if (job->kind == TUNE_TIME_COPY)
        return NNPOOL_OK;
    job->cell.workload = &job->workload;
    nnp_set_profile(rig->ctx->engine, &job->profile);
    nnpool_report report = NNPOOL_REPORT(.family = NULL);
    NNP_TRY(bench_prepare(rig->ctx, &job->cell, &report));
    reply->compiled = report.kernels_compiled > 0;
    return job->kind == TUNE_COMPILE ? NNPOOL_OK : check_and_time(rig, job, reply);
}

void tune_serve(const bench_link *parent) {
    tune_opening opening;
    if (!bench_receive(parent, &opening, sizeof opening))
        return;
    const nnpool_options options =
        NNPOOL_OPTIONS(.cache_dir = opening.kernels,
                       .profile = opening.names_profile ? opening.profile : NULL);
    bench_rig rig;
    const nnpool_status opened = bench_rig_open(opening.selector, &options, &rig);
    for (tune_job job; bench_receive(parent, &job, sizeof job);) {
        tune_reply reply = {0};
        reply.status = opened == NNPOOL_OK ? work(&rig, &job, &reply) : opened;
        if (reply.status != NNPOOL_OK)
            snprintf(reply.message, sizeof reply.message, "%s", nnpool_last_error());
        if (!bench_send(parent, &reply, sizeof reply))
            break;
    }
    if (opened == NNPOOL_OK)
        bench_rig_close(&rig);
}
