/* A call as the host's loops take it. */
#ifndef NNP_CPU_JOB_H
#define NNP_CPU_JOB_H

#include "problem/call.h"

/* A problem, and the first element of each of a call's buffers: NULL for one that it lacks. */
typedef struct nnp_job {
    const nnp_problem *problem;
    char *first[NNP_CALL_BUFFERS];
} nnp_job;

static inline nnp_job nnp_job_of(const nnp_call *call) {
    nnp_job job = {.problem = &call->problem};
    for (int buffer = 0; buffer < NNP_CALL_BUFFERS; buffer++) {
        const nnpool_tensor *tensor = &call->view[buffer].tensor;
        job.first[buffer] = tensor->memory ? (char *)tensor->memory + tensor->byte_offset : NULL;
    }
    return job;
}

#endif
