#include "trial.h"

#include "base/error.h"
#include "cases/reference.h"
#include "device/timing.h"
#include "system/system.h"

#include <float.h>
#include <stdio.h>

nnpool_status bench_trial_fill(const bench_trial *trial, bench_role role, bench_role patterns) {
    const nnpool_tensor frame = bench_frame_of(&trial->call, role);
    return bench_arena_spread(&trial->rig->arena, &frame, &trial->patterns[patterns]);
}

static nnpool_status fill_prior(const bench_trial *trial) {
    return trial->call.uses[BENCH_PRIOR] ? bench_trial_fill(trial, BENCH_OUTPUT, BENCH_PRIOR)
                                         : NNPOOL_OK;
}

static nnpool_status fill_inputs(bench_trial *trial) {
    bench_arena *arena = &trial->rig->arena;
    const bench_call *call = &trial->call;
    for (int role = 0; role < BENCH_ROLES; role++)
        if (call->uses[role] == BENCH_READ)
            NNP_TRY(bench_trial_fill(trial, role, role));
    NNP_TRY(fill_prior(trial));
    return bench_arena_repeat(arena, 0, call->set_bytes, trial->sets * call->set_bytes);
}

nnpool_status bench_trial_set_up(bench_rig *rig, const bench_cell *cell, bool checked,
                                 bench_trial *trial) {
    *trial = (bench_trial){.rig = rig, .report = NNPOOL_REPORT(.family = "")};
    bench_call *call = &trial->call;
    NNP_TRY(bench_describe_call(cell, call));
    NNP_TRY(bench_prepare(rig->ctx, cell, NULL));
    NNP_TRY(bench_workspace_size(rig->ctx, cell, &trial->workspace_bytes));

    trial->sets = bench_rig_sets(rig, call->set_bytes);
    const size_t block = trial->sets * call->set_bytes;
    const size_t block_bytes = bench_lay_out_patterns(call, trial->patterns);
    for (int role = 0; role < BENCH_ROLES; role++) {
        trial->patterns[role].lowest += block;
        trial->patterns[role].highest += block;
    }
    trial->scratch = block + block_bytes;
    const nnpool_tensor output = bench_frame_of(call, BENCH_OUTPUT);
    trial->workspace = trial->scratch + bench_align(bench_arena_scratch_bytes(&output));
    NNP_TRY(bench_arena_reserve(&rig->arena, trial->workspace + trial->workspace_bytes + 1));
    *call = bench_place_call(call, rig->arena.memory, 0);

    NNP_TRY(bench_make_patterns(&rig->host, checked && rig->judges_cpu ? NULL : rig->host_vectors,
                                cell, checked));
    NNP_TRY(bench_arena_upload(&rig->arena, block, rig->host.memory, block_bytes));
    return fill_inputs(trial);
}

nnpool_status bench_trial_call(const bench_trial *trial, nnpool_context *ctx, size_t set,
                               nnpool_report *report) {
    const bench_arena *arena = &trial->rig->arena;
    const bench_call call =
        bench_place_call(&trial->call, arena->memory, set * trial->call.set_bytes);
    nnpool_args args = bench_call_args(&call);
    if (trial->workspace_bytes) {
        args.workspace = arena->memory;
        args.workspace_offset = trial->workspace;
        args.workspace_size = trial->workspace_bytes;
    }
    args.report = report;
    return bench_invoke(ctx, &call, &args);
}

nnpool_status bench_trial_reset(const bench_trial *trial) {
    const bench_call *call = &trial->call;
    for (int role = 0; role < BENCH_ROLES; role++)
        if (call->uses[role] == BENCH_WRITTEN)
            NNP_TRY(bench_arena_poison(&trial->rig->arena, call->region[role],
                                       call->region[role + 1] - call->region[role]));
    return fill_prior(trial);
}

nnpool_status bench_trial_run(bench_trial *trial) {
    NNP_TRY(bench_trial_reset(trial));
    NNP_TRY(nnpool_wait(trial->rig->ctx, NULL));
    const double start = bench_now_us();
    NNP_TRY(bench_trial_call(trial, trial->rig->ctx, 0, &trial->report));
    NNP_TRY(nnpool_wait(trial->rig->ctx, NULL));
    trial->run_us = bench_now_us() - start;
    return NNPOOL_OK;
}

static nnpool_status compare_tensor(const bench_trial *trial, bench_role role) {
    const nnpool_tensor frame = bench_frame_of(&trial->call, role);
    bench_mismatch wrong;
    NNP_TRY(bench_arena_compare(&trial->rig->arena, &frame, &trial->patterns[role], trial->scratch,
                                &wrong));
    if (wrong.count == 0)
        return NNPOOL_OK;
    const int digits = nnpool_dtype_size(frame.dtype) == 8 ? DBL_DECIMAL_DIG : FLT_DECIMAL_DIG;
    const bool cropped = bench_plane_size(&frame) > bench_plane_size(&trial->call.tensors[role]);
    char expected[80];
    if (wrong.lowest < wrong.highest)
        snprintf(expected, sizeof expected, "outside [%.*g, %.*g]", digits, wrong.lowest, digits,
                 wrong.highest);
    else
        snprintf(expected, sizeof expected, "not %.*g", digits, wrong.lowest);
    return NNP_FAIL(
        NNPOOL_DEVICE_ERROR,
        "wrong result from %s: %zu of %zu %s; batch %zu, channel %zu, position %zu%s is %.*g, %s",
        trial->report.family, wrong.count, bench_count_elements(&frame),
        bench_holds_indices(&trial->call, role) ? "indices" : "values", wrong.batch, wrong.channel,
        wrong.position, cropped ? " of the uncropped plane" : "", digits, wrong.found, expected);
}

/* The index check writes nothing. It has passed good indices, and must refuse a bad last one. */
static nnpool_status try_bad_index(const bench_trial *trial) {
    bench_arena *arena = &trial->rig->arena;
    const nnpool_tensor *indices = &trial->call.tensors[BENCH_INDICES];
    const size_t bytes = nnpool_dtype_size(indices->dtype);
    const int64_t bad = -1;
    NNP_TRY(bench_arena_upload(
        arena, indices->byte_offset + (bench_count_elements(indices) - 1) * bytes, &bad, bytes));
    const nnpool_status status = bench_trial_call(trial, trial->rig->ctx, 0, NULL);
    if (status == NNPOOL_OK)
        return NNP_FAIL(NNPOOL_DEVICE_ERROR, "wrong result: the index check passed a bad index");
    if (status != NNPOOL_INVALID)
        return status;
    return bench_trial_fill(trial, BENCH_INDICES, BENCH_INDICES);
}

nnpool_status bench_trial_compare(const bench_trial *trial) {
    if (trial->call.checks_indices)
        return try_bad_index(trial);
    for (int role = 0; role < BENCH_ROLES; role++)
        if (trial->call.uses[role] == BENCH_WRITTEN)
            NNP_TRY(compare_tensor(trial, (bench_role)role));
    return NNPOOL_OK;
}

static nnpool_status rotating_step(void *state, size_t turn) {
    const bench_trial *trial = state;
    return bench_trial_call(trial, trial->rig->ctx, turn % trial->sets, NULL);
}

nnpool_status bench_trial_time(bench_trial *trial, double *microseconds) {
    return bench_time(trial->rig->ctx, rotating_step, trial, trial->run_us, microseconds);
}
