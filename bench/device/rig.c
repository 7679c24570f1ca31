#include "rig.h"

#include "base/error.h"
#include "cases/call.h"
#include "system/process.h"
#include "timing.h"

#include <math.h>

#define MIB ((size_t)1 << 20)

enum {
    CACHE_MULTIPLE = 4,
    MIN_CACHE_MIB = 64,  /* OpenCL drivers report a GPU's first-level cache, or none */
    MAX_CACHE_MIB = 256, /* virtual machines report the caches of cores that they lack */
    GPU_COPY_MIB = 1024, /* read plus written */
    MAX_SETS = 8192,     /* only tensors of a few KiB need more, and a launch dwarfs those */
    LAUNCH_BOUND_US = 20 /* under this floor, launch time counts */
};

typedef struct copy_job {
    bench_arena *arena;
    size_t bytes, set_bytes, sets; /* a set is a source and a destination of `bytes` each */
    int way;
} copy_job;

static nnpool_status open_host(bench_rig *rig) {
    nnpool_options options = NNPOOL_OPTIONS(.cpu_threads = bench_cores());
    NNP_TRY(nnpool_open_with("cpu", &options, &rig->host_vectors));
    options.generic_only = 1;
    return nnpool_open_with("cpu", &options, &rig->host.ctx);
}

nnpool_status bench_rig_open(const char *selector, const nnpool_options *options, bench_rig *rig) {
    *rig = (bench_rig){0};
    NNP_TRY(nnpool_open_with(selector, options, &rig->ctx));
    rig->arena.ctx = rig->ctx;
    rig->judges_cpu = nnpool_context_device(rig->ctx)->backend == NNPOOL_CPU;
    const nnpool_status status = open_host(rig);
    if (status != NNPOOL_OK) {
        nnpool_close(rig->host_vectors);
        nnpool_close(rig->ctx);
        return status;
    }
    const double reported_mib = (double)(nnpool_context_device(rig->ctx)->cache_bytes >> 20);
    const size_t cache_mib = (size_t)fmin(fmax(reported_mib, MIN_CACHE_MIB), MAX_CACHE_MIB);
    rig->rotation_bytes = CACHE_MULTIPLE * cache_mib * MIB;
    return NNPOOL_OK;
}

void bench_rig_close(bench_rig *rig) {
    nnpool_context *host = rig->host.ctx;
    bench_arena_release(&rig->host);
    bench_arena_release(&rig->arena);
    nnpool_close(host);
    nnpool_close(rig->host_vectors);
    nnpool_close(rig->ctx);
}

size_t bench_rig_sets(const bench_rig *rig, size_t set_bytes) {
    const size_t sets = (rig->rotation_bytes + set_bytes - 1) / set_bytes;
    return sets < MAX_SETS ? sets : MAX_SETS;
}

static nnpool_status copy_step(void *state, size_t turn) {
    const copy_job *job = state;
    const size_t from = turn % job->sets * job->set_bytes;
    return bench_arena_copy(job->arena, from, from + job->set_bytes / 2, job->bytes, job->way);
}

/* The fastest copy that moves so many bytes, half of them each way. */
static nnpool_status time_copy(bench_rig *rig, size_t moved_bytes, double *microseconds) {
    copy_job job = {.arena = &rig->arena, .bytes = (moved_bytes + 31) / 32 * 16};
    job.set_bytes = 2 * bench_align(job.bytes);
    job.sets = bench_rig_sets(rig, job.set_bytes);
    NNP_TRY(bench_arena_reserve(&rig->arena, job.sets * job.set_bytes));
    /* Host pages that were never written would all be one page of zeros. */
    NNP_TRY(bench_arena_poison(&rig->arena, 0, job.sets * job.set_bytes));
    *microseconds = INFINITY;
    for (job.way = 0; job.way < bench_arena_copy_ways(&rig->arena); job.way++) {
        double time = 0;
        NNP_TRY(bench_time(rig->ctx, copy_step, &job, 0, &time));
        *microseconds = fmin(*microseconds, time);
    }
    return NNPOOL_OK;
}

nnpool_status bench_rig_measure_copy(bench_rig *rig) {
    if (rig->copy_gbps > 0)
        return NNPOOL_OK;
    /* OpenCL promises one buffer only a quarter of the memory. */
    const nnpool_device *device = nnpool_context_device(rig->ctx);
    const bool roomy = device->is_gpu && device->memory_bytes / 4 >= GPU_COPY_MIB * MIB;
    const size_t bytes = roomy ? GPU_COPY_MIB * MIB : rig->rotation_bytes;
    double time = 0;
    NNP_TRY(time_copy(rig, bytes, &time));
    rig->copy_gbps = (double)bytes / time / 1e3;
    return NNPOOL_OK;
}

nnpool_status bench_rig_floor(bench_rig *rig, size_t bytes, double *microseconds) {
    NNP_TRY(bench_rig_measure_copy(rig));
    *microseconds = (double)bytes / rig->copy_gbps / 1e3;
    if (*microseconds >= LAUNCH_BOUND_US)
        return NNPOOL_OK;
    for (int i = 0; i < BENCH_KEPT_FLOORS; i++)
        if (rig->floors[i].bytes == bytes) {
            *microseconds = rig->floors[i].us;
            return NNPOOL_OK;
        }
    NNP_TRY(time_copy(rig, bytes, microseconds));
    const size_t slot = rig->floors_measured++ % BENCH_KEPT_FLOORS;
    rig->floors[slot].bytes = bytes;
    rig->floors[slot].us = *microseconds;
    return NNPOOL_OK;
}
