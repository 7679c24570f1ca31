#include "trial.h"

#include "error.h"
#include "reference.h"
#include "timing.h"

static nnpool_status fill_inputs(bench_trial *trial) {
    bench_arena *arena = &trial->rig->arena;
    const bench_call *call = &trial->call;
    for (int role = 0; role < call->tensor_count; role++)
        if (!bench_call_writes(call, (bench_role)role))
            NNP_TRY(bench_arena_spread(arena, &call->tensors[role], &trial->patterns[role]));
    return bench_arena_repeat(arena, 0, call->set_bytes, trial->sets * call->set_bytes);
}

nnpool_status bench_trial_set_up(bench_rig *rig, const bench_cell *cell, bool checked,
                                 bench_trial *trial) {
    *trial = (bench_trial){.rig = rig, .report = NNPOOL_REPORT(.family = "")};
    bench_call *call = &trial->call;
    NNP_TRY(bench_describe_call(cell, call));
    NNP_TRY(bench_prepare(rig->ctx, cell, NULL));
    const nnpool_args args = bench_call_args(call);
    NNP_TRY(
        nnpool_workspace_size(rig->ctx, call->pass, &call->pool, &args, &trial->workspace_bytes));

    trial->sets = bench_rig_sets(rig, call->set_bytes);
    const size_t block = trial->sets * call->set_bytes;
    const size_t block_bytes = bench_lay_out_patterns(call, trial->patterns);
    for (int role = 0; role < call->tensor_count; role++) {
        trial->patterns[role].lowest += block;
        trial->patterns[role].highest += block;
    }
    trial->scratch = block + block_bytes;
    trial->workspace =
        trial->scratch + bench_align(bench_arena_scratch_bytes(&call->tensors[BENCH_OUTPUT]));
    NNP_TRY(bench_arena_reserve(&rig->arena, trial->workspace + trial->workspace_bytes + 1));
    *call = bench_place_call(call, rig->arena.memory, 0);

    NNP_TRY(bench_make_patterns(&rig->host, cell, checked));
    NNP_TRY(bench_arena_upload(&rig->arena, block, rig->host.memory, block_bytes));
    return fill_inputs(trial);
}

nnpool_status bench_trial_call(const bench_trial *trial, nnpool_context *ctx, size_t set,
                               nnpool_report *report) {
    const bench_arena *arena = &trial->rig->arena;
    const bench_call call =
        bench_place_call(&trial->call, arena->memory, set * trial->call.set_bytes);
    nnpool_args args = bench_call_args(&call);
    args.workspace = arena->memory;
    args.workspace_offset = trial->workspace;
    args.workspace_size = arena->bytes - trial->workspace;
    args.report = report;
    return bench_invoke(ctx, &call, &args);
}

nnpool_status bench_trial_run(bench_trial *trial) {
    const bench_call *call = &trial->call;
    for (int role = 0; role < call->tensor_count; role++)
        if (bench_call_writes(call, (bench_role)role))
            NNP_TRY(bench_arena_poison(&trial->rig->arena, call->region[role],
                                       call->region[role + 1] - call->region[role]));
    NNP_TRY(bench_trial_call(trial, trial->rig->ctx, 0, &trial->report));
    return nnpool_wait(trial->rig->ctx, NULL);
}

static nnpool_status compare_tensor(const bench_trial *trial, bench_role role) {
    const nnpool_tensor *view = &trial->call.tensors[role];
    bench_mismatch wrong;
    NNP_TRY(bench_arena_compare(&trial->rig->arena, view, &trial->patterns[role], trial->scratch,
                                &wrong));
    if (wrong.count == 0)
        return NNPOOL_OK;
    return NNP_FAIL(NNPOOL_DEVICE_ERROR,
                    "wrong result from %s: %zu of %zu %s; batch %zu, channel %zu, position %zu "
                    "is %.9g, outside [%.9g, %.9g]",
                    trial->report.family, wrong.count,
                    (size_t)(view->shape[0] * view->shape[1]) * bench_plane_size(view),
                    role == BENCH_INDICES ? "indices" : "values", wrong.batch, wrong.channel,
                    wrong.position, wrong.found, wrong.lowest, wrong.highest);
}

nnpool_status bench_trial_compare(const bench_trial *trial) {
    for (int role = 0; role < trial->call.tensor_count; role++)
        if (bench_call_writes(&trial->call, (bench_role)role))
            NNP_TRY(compare_tensor(trial, (bench_role)role));
    return NNPOOL_OK;
}

static nnpool_status rotating_step(void *state, size_t turn) {
    const bench_trial *trial = state;
    return bench_trial_call(trial, trial->rig->ctx, turn % trial->sets, NULL);
}

nnpool_status bench_trial_time(bench_trial *trial, double *microseconds) {
    return bench_time(trial->rig->ctx, rotating_step, trial, microseconds);
}
