/* A call of each kind of plan, with tensors whose values do not matter. Nothing here asserts, so
 * it serves any thread, and calls that are made to fail. */
#ifndef FAULTS_JOB_H
#define FAULTS_JOB_H

#include <nnpool/nnpool.h>

typedef enum job_kind {
    STAGED_JOB,     /* one launch, with local memory */
    GENERIC_JOB,    /* mixed layouts */
    TWO_STAGE_JOB,  /* two launches, with temporary memory between them */
    INDEXED_JOB,    /* a backward pass that reads indices */
    ACCUMULATE_JOB, /* adds to dx */
    UNPOOL_JOB,     /* three launches and a flag */
    EMPTY_JOB,      /* no launch */
    FROM_X_JOB,     /* a max backward that finds its indices again, and adds to dx */
    LP_JOB,         /* backward */
    FRACTIONAL_JOB,
    CONVERT_JOB,
    JOB_KINDS
} job_kind;

enum { FULL, POOLED, JOB_INDICES, EXTRA, JOB_TENSORS };

/* It points into itself, so it must stay where it was described. */
typedef struct job {
    nnpool_context *ctx;
    nnpool_pass pass;
    nnpool_desc pool;
    nnpool_tensor tensors[JOB_TENSORS]; /* of rank 0 if not used */
    nnpool_layout layouts[JOB_TENSORS];
    nnpool_args args;
    nnpool_report report;
} job;

/* Leaves it without a context or memory. */
void describe_job(job_kind kind, job *j);

/* Allocates the tensors that have no memory yet. */
nnpool_status allocate_job(job *j);
void free_job(job *j);

/* Describes it, and allocates its tensors in that context. */
nnpool_status start_job(nnpool_context *ctx, job_kind kind, job *j);

nnpool_status prepare_job(job *j, unsigned flags);
nnpool_status run_job(job *j);

/* Checks its indices. The fakes run no kernel, so either verdict counts as NNPOOL_OK. */
nnpool_status check_job(job *j);

#endif
