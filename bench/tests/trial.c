/* The check passes right results and catches wrong ones, on each device. */
#include "suites.h"

#include "../trial.h"
#include "cpu/elements.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Planes that repeat the patterns, and more elements than one group checks. */
#define SHAPE "3x37x19x21"

static const struct {
    const char *op, *kernel, *out;
    nnpool_dtype dtype;
    nnpool_layout layout;
    bench_pass pass;
    bench_form form;
} samples[] = {
    {"max", "3", NULL, NNPOOL_F32, NNPOOL_CHANNELS_FIRST, BENCH_TRAIN, {0}},
    {"max", "3", NULL, NNPOOL_F16, NNPOOL_CHANNELS_LAST, BENCH_TRAIN, {.indices = BENCH_WINDOW}},
    {"max", "3", NULL, NNPOOL_BF16, NNPOOL_CHANNELS_LAST, BENCH_BACKWARD, {.indices = BENCH_INT32}},
    {"max", "3", NULL, NNPOOL_F32, NNPOOL_CHANNELS_FIRST, BENCH_DOUBLE_BACKWARD, {.offset = 1}},
    {"avg", "2", NULL, NNPOOL_F32, NNPOOL_CHANNELS_LAST, BENCH_INFER, {.channels_before = 3}},
    {"adaptive_avg", NULL, "4", NNPOOL_F64, NNPOOL_CHANNELS_FIRST, BENCH_BACKWARD, {0}},
    {"unpool", "2", NULL, NNPOOL_F16, NNPOOL_CHANNELS_FIRST, BENCH_INFER, {.channels_after = 2}},
    {"unpool", "2", NULL, NNPOOL_F32, NNPOOL_CHANNELS_LAST, BENCH_BACKWARD, {0}},
    {"lp", "3", NULL, NNPOOL_F32, NNPOOL_CHANNELS_FIRST, BENCH_INFER, {0}},
    {"adaptive_lp",
     NULL,
     "4",
     NNPOOL_F32,
     NNPOOL_CHANNELS_LAST,
     BENCH_BACKWARD,
     {.accumulate = true}},
    {"fractional_max",
     "2",
     "13",
     NNPOOL_F16,
     NNPOOL_CHANNELS_LAST,
     BENCH_TRAIN,
     {.data = BENCH_TIES}},
    {"max", "3", NULL, NNPOOL_I8, NNPOOL_CHANNELS_FIRST, BENCH_INFER, {0}},
    {"max", "3", NULL, NNPOOL_F32, NNPOOL_CHANNELS_FIRST, BENCH_BACKWARD_FROM_X, {0}},
    {"max",
     "3",
     NULL,
     NNPOOL_F32,
     NNPOOL_CHANNELS_LAST,
     BENCH_CONVERT,
     {.indices = BENCH_TENSOR_COLUMN_MAJOR, .converted = BENCH_CHANNELS_LAST_BATCH}},
    {"max",
     "3",
     NULL,
     NNPOOL_F32,
     NNPOOL_CHANNELS_FIRST,
     BENCH_CONVERT,
     {.indices = BENCH_CHANNELS_LAST, .converted = BENCH_TENSOR}},
};

static void set_up(int sample, bench_rig *rig, bench_trial *trial) {
    const char *const fields[BENCH_COLUMNS] = {[BENCH_NAME] = "sample",
                                               [BENCH_OP] = samples[sample].op,
                                               [BENCH_SHAPE] = SHAPE,
                                               [BENCH_KERNEL] = samples[sample].kernel,
                                               [BENCH_OUT] = samples[sample].out,
                                               [BENCH_P] =
                                                   strstr(samples[sample].op, "lp") ? "3" : NULL};
    bench_workload workload;
    assert_ok(bench_parse_workload(fields, &workload));
    const bench_cell cell = {&workload, samples[sample].dtype, samples[sample].layout,
                             samples[sample].pass, samples[sample].form};
    assert_ok(bench_rig_open(test_device()->selector, NULL, rig));
    rig->rotation_bytes = 1 << 20;
    assert_ok(bench_trial_set_up(rig, &cell, true, trial));
}

/* The last element of plane (2, 35), as a tensor of its own. */
static nnpool_tensor one_element(const nnpool_tensor *view) {
    nnpool_tensor element = *view;
    const int64_t place[] = {2, 35, view->shape[2] - 1, view->shape[3] - 1};
    for (int axis = 0; axis < 4; axis++) {
        element.byte_offset +=
            (size_t)(place[axis] * view->strides[axis]) * nnpool_dtype_size(view->dtype);
        element.shape[axis] = 1;
    }
    return element;
}

static void expect_one_wrong(const bench_trial *trial, bench_role role) {
    char place[64];
    snprintf(place, sizeof place, "batch 2, channel 35, position %zu ",
             bench_plane_size(&trial->call.tensors[role]) - 1);
    assert_refused(bench_trial_compare(trial), NNPOOL_DEVICE_ERROR, "wrong result", ": 1 of ",
                   bench_holds_indices(&trial->call, role) ? "indices" : "values", place);
}

/* One bit is enough where results are exact; a sum is moved by a few times its bound. */
static void spoil(const bench_trial *trial, bench_role role, double direction) {
    const nnpool_tensor element = one_element(&trial->call.tensors[role]);
    uint8_t *bytes = allocate(1, sizeof(double));
    assert_ok(nnpool_download(trial->rig->ctx, &element, bytes));
    if (trial->patterns[role].lowest == trial->patterns[role].highest) {
        bytes[0] ^= 1;
    } else {
        const double error = element.dtype == NNPOOL_F64   ? 1e-13
                             : element.dtype == NNPOOL_F32 ? 1e-5
                                                           : 0x1p-5;
        store_value(element.dtype, bytes, 0,
                    load_value(element.dtype, bytes, 0) + direction * error);
    }
    assert_ok(nnpool_upload(trial->rig->ctx, &element, bytes));
    free(bytes);
}

START_TEST(one_wrong_element_is_found)
{
    if (!require_dtype(samples[_i].dtype))
        return;
    bench_rig rig;
    bench_trial trial;
    set_up(_i, &rig, &trial);
    for (int role = BENCH_OUTPUT; role < BENCH_ROLES; role++)
        for (int direction = -1; direction <= 1 && trial.call.uses[role] == BENCH_WRITTEN;
             direction += 2) {
            assert_ok(bench_trial_run(&trial));
            assert_ok(bench_trial_compare(&trial));
            spoil(&trial, role, direction);
            expect_one_wrong(&trial, role);
        }
    bench_rig_close(&rig);
}
END_TEST

START_TEST(outputs_left_poisoned_are_all_wrong)
{
    bench_rig rig;
    bench_trial trial;
    set_up(0, &rig, &trial);
    assert_ok(bench_trial_run(&trial));
    const size_t *region = trial.call.region;
    assert_ok(bench_arena_poison(&rig.arena, region[BENCH_OUTPUT],
                                 region[BENCH_INDICES] - region[BENCH_OUTPUT]));
    assert_refused(bench_trial_compare(&trial), NNPOOL_DEVICE_ERROR, "4662 of 4662 values", "nan");
    bench_rig_close(&rig);
}
END_TEST

/* The timed calls must work on the same data as the checked one, and every copy must copy. */
START_TEST(the_last_set_gives_what_the_first_does)
{
    bench_rig rig;
    bench_trial trial;
    set_up(0, &rig, &trial);
    ck_assert_uint_ge(trial.sets * trial.call.set_bytes, rig.rotation_bytes);
    ck_assert_uint_gt(trial.sets, 2);
    assert_ok(bench_trial_call(&trial, rig.ctx, trial.sets - 1, NULL));
    const size_t bytes = trial.call.set_bytes;
    for (int way = 0; way < bench_arena_copy_ways(&rig.arena); way++) {
        assert_ok(bench_arena_poison(&rig.arena, 0, bytes));
        assert_ok(bench_arena_copy(&rig.arena, (trial.sets - 1) * bytes, 0, bytes, way));
        assert_ok(bench_trial_compare(&trial));
    }
    bench_rig_close(&rig);
}
END_TEST

void run_trial_tests(void) {
    run_test(one_wrong_element_is_found, COUNT_OF(samples));
    run_test(outputs_left_poisoned_are_all_wrong, 1);
    run_test(the_last_set_gives_what_the_first_does, 1);
}
