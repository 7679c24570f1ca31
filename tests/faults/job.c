#include "job.h"

#include "call.h"

#include <stdbool.h>
#include <string.h>

#define SLIDING(operator)                                                                      \
    {                                                                                          \
        .op = (operator), .dims = 2, .kernel = {3, 3}, .stride = {2, 2}, .pad_begin = { 1, 1 } \
    }
#define GLOBAL(operator) \
    { .op = (operator), .dims = 2, .windows = NNPOOL_GLOBAL }

static const struct {
    nnpool_desc pool;
    int64_t shape[4];
    nnpool_pass pass;
    bool indexed, accumulates;
} specs[JOB_KINDS] = {
    [STAGED_JOB] = {SLIDING(NNPOOL_MAX), {64, 64, 55, 55}, .pass = NNPOOL_FORWARD, .indexed = true},
    [GENERIC_JOB] = {SLIDING(NNPOOL_AVG), {1, 3, 9, 9}, .pass = NNPOOL_FORWARD},
    [TWO_STAGE_JOB] = {GLOBAL(NNPOOL_AVG), {1, 1, 521, 523}, .pass = NNPOOL_FORWARD},
    [INDEXED_JOB] = {GLOBAL(NNPOOL_MAX), {2, 8, 20, 20}, .pass = NNPOOL_BACKWARD, .indexed = true},
    [ACCUMULATE_JOB] = {SLIDING(NNPOOL_AVG),
                        {2, 8, 27, 35},
                        .pass = NNPOOL_BACKWARD,
                        .accumulates = true},
    [UNPOOL_JOB] = {SLIDING(NNPOOL_MAX), {2, 8, 27, 35}, .pass = NNPOOL_UNPOOL, .indexed = true},
    [EMPTY_JOB] = {SLIDING(NNPOOL_AVG), {0, 3, 9, 9}, .pass = NNPOOL_FORWARD},
    [FROM_X_JOB] = {SLIDING(NNPOOL_MAX),
                    {2, 8, 27, 35},
                    .pass = NNPOOL_BACKWARD,
                    .accumulates = true},
    [LP_JOB] = {{.op = NNPOOL_LP, .dims = 2, .windows = NNPOOL_GLOBAL, .p = 3},
                {1, 1, 521, 523},
                .pass = NNPOOL_BACKWARD},
    [FRACTIONAL_JOB] = {{.op = NNPOOL_MAX,
                         .dims = 2,
                         .windows = NNPOOL_FRACTIONAL,
                         .kernel = {2, 2},
                         .output = {9, 11}},
                        {2, 8, 27, 35},
                        .pass = NNPOOL_FORWARD,
                        .indexed = true},
    [CONVERT_JOB] = {SLIDING(NNPOOL_MAX),
                     {2, 8, 27, 35},
                     .pass = NNPOOL_CONVERT_INDICES,
                     .indexed = true},
};

static void name_tensors(job_kind kind, job *j) {
    nnpool_tensor *full = &j->tensors[FULL], *pooled = &j->tensors[POOLED];
    nnpool_tensor *extra = &j->tensors[EXTRA];
    j->args = j->pass == NNPOOL_BACKWARD ? NNPOOL_ARGS(.dy = pooled, .dx = full)
              : j->pass == NNPOOL_UNPOOL ? NNPOOL_ARGS(.x = pooled, .y = full)
                                         : NNPOOL_ARGS(.x = full, .y = pooled);
    j->args.accumulate = specs[kind].accumulates;
    j->args.report = &j->report;
    if (specs[kind].indexed) {
        j->tensors[JOB_INDICES] = *pooled;
        j->tensors[JOB_INDICES].dtype = NNPOOL_I32;
        j->args.indices = &j->tensors[JOB_INDICES];
    }
    if (kind == FROM_X_JOB || kind == LP_JOB) {
        *extra = *full;
        j->args.x = extra;
    } else if (kind == FRACTIONAL_JOB) {
        *extra = NNPOOL_TENSOR(.dtype = NNPOOL_F32, .rank = 3,
                               .shape = {full->shape[0], full->shape[1], 2});
        j->args.samples = extra;
    } else if (kind == CONVERT_JOB) {
        *extra = *pooled;
        extra->dtype = NNPOOL_I64;
        j->args.converted = extra;
        j->args.converted_layout = NNPOOL_TENSOR_INDICES;
    }
}

void describe_job(job_kind kind, job *j) {
    *j = (job){.pass = specs[kind].pass,
               .pool = specs[kind].pool,
               .report = NNPOOL_REPORT(.family = NULL)};
    j->pool.struct_size = sizeof j->pool;
    j->tensors[FULL] = j->tensors[POOLED] = NNPOOL_TENSOR(.dtype = NNPOOL_F32, .rank = 4);
    memcpy(j->tensors[FULL].shape, specs[kind].shape, sizeof specs[kind].shape);
    nnpool_output_shape(&j->pool, &j->tensors[FULL], &j->tensors[POOLED]);
    j->layouts[POOLED] = kind == GENERIC_JOB ? NNPOOL_CHANNELS_LAST : NNPOOL_CHANNELS_FIRST;
    name_tensors(kind, j);
}

nnpool_status allocate_job(job *j) {
    nnpool_status status = NNPOOL_OK;
    for (int i = 0; i < JOB_TENSORS && status == NNPOOL_OK; i++) {
        if (j->tensors[i].rank && !j->tensors[i].memory)
            status = nnpool_alloc(j->ctx, &j->tensors[i], j->layouts[i]);
    }
    return status;
}

void free_job(job *j) {
    for (int i = 0; i < JOB_TENSORS; i++)
        nnpool_free(j->ctx, &j->tensors[i]);
}

nnpool_status start_job(nnpool_context *ctx, job_kind kind, job *j) {
    describe_job(kind, j);
    j->ctx = ctx;
    return allocate_job(j);
}

nnpool_status prepare_job(job *j, unsigned flags) {
    return nnpool_prepare(j->ctx, j->pass, &j->pool, &j->args, flags);
}

nnpool_status run_job(job *j) {
    return submit_pass(j->ctx, j->pass, &j->pool, &j->args);
}

nnpool_status check_job(job *j) {
    const nnpool_status status = nnpool_check_indices(j->ctx, j->pass, &j->pool, &j->args);
    return status == NNPOOL_INVALID && strstr(nnpool_last_error(), "indices[") ? NNPOOL_OK : status;
}
