/* A cell set up in a rig's arena, ready to be checked and timed. A rig holds one at a time. */
#ifndef BENCH_TRIAL_H
#define BENCH_TRIAL_H

#include "cases/call.h"
#include "device/rig.h"

/* The arena holds `sets` sets of buffers, then the patterns, the check's scratch and, in all that
 * is left, the workspace. */
typedef struct bench_trial {
    bench_rig *rig;
    bench_call call; /* placed on the first set */
    size_t sets;
    bench_patterns patterns[BENCH_ROLES];
    size_t scratch, workspace;
    size_t workspace_bytes; /* what the call asks for */
    nnpool_report report;   /* of the latest bench_trial_run() */
    double run_us;          /* how long its call took */
} bench_trial;

/* Prepares the cell's kernels and fills its inputs. Without `checked`, it cannot be compared. */
nnpool_status bench_trial_set_up(bench_rig *rig, const bench_cell *cell, bool checked,
                                 bench_trial *trial);

/* Enqueues the pass on one set, through the rig's context or another that shares its memory. */
nnpool_status bench_trial_call(const bench_trial *trial, nnpool_context *ctx, size_t set,
                               nnpool_report *report);

/* Fills the frame of one of the first set's tensors with the patterns of that role or another. */
nnpool_status bench_trial_fill(const bench_trial *trial, bench_role role, bench_role patterns);

/* Poisons the first set's outputs, or fills one that the pass adds to. */
nnpool_status bench_trial_reset(const bench_trial *trial);

/* Resets the first set, runs the pass on it and waits. */
nnpool_status bench_trial_run(bench_trial *trial);

/* Checks every element of those outputs. A wrong result is NNPOOL_DEVICE_ERROR, with a message
 * that counts the wrong elements and shows one. */
nnpool_status bench_trial_compare(const bench_trial *trial);

nnpool_status bench_trial_time(bench_trial *trial, double *microseconds);

#endif
