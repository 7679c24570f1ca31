#include "mirror.h"

#include "base/error.h"
#include "run/trial.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The device's arena holds a copy of the first `bytes` of the host's, then the workspace. */
typedef struct mirror {
    bench_trial trial;
    bench_arena *device;
    size_t bytes, workspace_bytes;
    uint8_t *image;         /* the host's arena */
    uint8_t *before, *kept; /* copies of it: before the pass, and to compare with */
} mirror;

static nnpool_status run_on_device(const mirror *m, const uint8_t *from, bool with_workspace,
                                   nnpool_report *report) {
    const bench_call call = bench_place_call(&m->trial.call, m->device->memory, 0);
    nnpool_args args = bench_call_args(&call);
    args.report = report;
    if (with_workspace && m->workspace_bytes) {
        args.workspace = m->device->memory;
        args.workspace_offset = m->bytes;
        args.workspace_size = m->workspace_bytes;
    }
    NNP_TRY(bench_arena_upload(m->device, 0, from, m->bytes));
    NNP_TRY(bench_invoke(m->device->ctx, &call, &args));
    return bench_arena_download(m->device, 0, m->image, m->bytes);
}

static nnpool_status expect_unchanged(const mirror *m, const char *fault) {
    static const char *const buffers[] = {
        "the input's", "the output's", "the indices'", "x's", "the samples'", "", "a bystander's"};
    if (memcmp(m->kept, m->image, m->bytes) == 0)
        return NNPOOL_OK;
    size_t byte = 0;
    while (m->kept[byte] == m->image[byte])
        byte++;
    int role = BENCH_ROLES;
    while (m->trial.call.region[role] > byte)
        role--;
    return NNP_FAIL(NNPOOL_DEVICE_ERROR, "%s, first at byte %zu of %s buffer", fault,
                    byte - m->trial.call.region[role], buffers[role]);
}

/* Makes the elements that the pass may write the same in any image. */
static nnpool_status cover_outputs(const mirror *m) {
    const bench_trial *trial = &m->trial;
    for (int role = 0; role < BENCH_ROLES; role++)
        if (trial->call.uses[role] == BENCH_WRITTEN)
            NNP_TRY(bench_trial_fill(trial, role, role));
    return NNPOOL_OK;
}

static nnpool_status check_pass(mirror *m, nnpool_report *report) {
    NNP_TRY(run_on_device(m, m->before, false, report));
    m->trial.report = *report;
    NNP_TRY(bench_trial_compare(&m->trial));

    memcpy(m->kept, m->image, m->bytes);
    NNP_TRY(run_on_device(m, m->before, true, NULL));
    NNP_TRY(expect_unchanged(m, "a second run gave other bits"));

    NNP_TRY(cover_outputs(m));
    memcpy(m->kept, m->image, m->bytes);
    memcpy(m->image, m->before, m->bytes);
    NNP_TRY(cover_outputs(m));
    return expect_unchanged(m, "the pass wrote outside its outputs");
}

/* Good indices must pass, and with two bad ones the device must say just what cpu says. */
static nnpool_status check_index_check(const mirror *m, nnpool_report *report) {
    NNP_TRY(run_on_device(m, m->before, false, report));
    const nnpool_tensor *indices = &m->trial.call.tensors[BENCH_INDICES];
    const size_t count = bench_count_elements(indices), bytes = nnpool_dtype_size(indices->dtype);
    memset(m->image + indices->byte_offset + count / 2 * bytes, 0xFF, bytes);
    memset(m->image + indices->byte_offset + (count - 1) * bytes, 0xFF, bytes);

    static const char content[] = "no bad index";
    char expected[256];
    const bool host_passes = bench_trial_call(&m->trial, m->trial.rig->ctx, 0, NULL) == NNPOOL_OK;
    snprintf(expected, sizeof expected, "%s", host_passes ? content : nnpool_last_error());
    const char *found =
        run_on_device(m, m->image, true, NULL) == NNPOOL_OK ? content : nnpool_last_error();
    if (strcmp(found, expected) == 0)
        return NNPOOL_OK;
    return NNP_FAIL(NNPOOL_DEVICE_ERROR, "the index check says \"%s\", but on cpu \"%s\"", found,
                    expected);
}

nnpool_status bench_mirror_cell(bench_rig *host, bench_arena *device, const bench_cell *cell,
                                nnpool_report *report) {
    mirror m = {.device = device};
    NNP_TRY(bench_prepare(device->ctx, cell, report));
    NNP_TRY(bench_workspace_size(device->ctx, cell, &m.workspace_bytes));
    host->rotation_bytes = 1; /* one set of buffers */
    host->judges_cpu = nnpool_context_device(device->ctx)->backend == NNPOOL_CPU;
    NNP_TRY(bench_trial_set_up(host, cell, true, &m.trial));
    NNP_TRY(bench_trial_reset(&m.trial));
    m.bytes = m.trial.scratch;
    m.image = host->arena.memory;
    NNP_TRY(bench_arena_reserve(device, m.bytes + m.workspace_bytes));

    uint8_t *copies = malloc(2 * m.bytes);
    if (!copies)
        return NNP_FAIL_NO_MEMORY("copies of the buffers");
    m.before = memcpy(copies, m.image, m.bytes);
    m.kept = copies + m.bytes;
    const nnpool_status status =
        m.trial.call.checks_indices ? check_index_check(&m, report) : check_pass(&m, report);
    free(copies);
    return status;
}
