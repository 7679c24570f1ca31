/* The check passes right results and catches wrong ones, on each device. */
#include "suites.h"

#include "backend/cpu/reference/elements.h"
#include "cli/settings.h"
#include "run/trial.h"

#include <stdio.h>
#include <stdlib.h>

/* Planes that repeat the patterns, and more elements than one group checks. */
#define SHAPE "3x37x19x21"

static const char *const samples[] = {
    "--op max --kernel 3 --dtype f32 --layout first --pass train",
    "--op max --kernel 3 --dtype f16 --layout last --pass train --indices window",
    "--op max --kernel 3 --dtype bf16 --layout last --pass backward --indices int32",
    "--op max --kernel 3 --dtype f32 --layout first --pass double-backward --offset 1",
    "--op avg --kernel 2 --dtype f32 --layout last --pass infer --slice 3:0",
    "--op adaptive_avg --out 4 --dtype f64 --layout first --pass backward",
    "--op unpool --kernel 2 --dtype f16 --layout first --pass infer --slice 0:2",
    "--op unpool --kernel 2 --dtype f32 --layout last --pass backward",
    "--op max --kernel 3 --dtype int8 --layout first --pass infer",
    "--op max --kernel 3 --pass convert --indices tensor --convert-to interleaved-batch",
    "--op max --kernel 3 --dtype f32 --layout first --pass train --crop 2 --mixed-layouts",
    "--op avg --kernel 3 --dtype f16 --layout last --pass backward --crop 1 --mixed-layouts",
    /* The rest differ in their references alone, which are the same for every device. */
    "--op max --kernel 3 --pass convert --indices interleaved --convert-to tensor-column-major",
    "--op lp --kernel 3 --p 3 --dtype f32 --layout first --pass infer",
    "--op adaptive_lp --out 4 --p 3 --dtype f32 --layout last --pass backward --accumulate",
    "--op fractional_max --kernel 2 --out 13 --dtype f16 --layout last --pass train --data ties",
    "--op max --kernel 3 --dtype f32 --layout first --pass backward-from-x",
    "--op max --kernel 3 --layout first --pass backward-from-x --accumulate --crop 3 --slice 1:1",
    "--op min --kernel 3 --dtype int64 --layout first --pass train",
    "--op min --kernel 3 --dtype f16 --layout last --pass backward-from-x",
    "--op avg --kernel 3 --dtype int16 --layout last --pass infer --quantised",
    "--op unpool --kernel 2 --dtype uint8 --layout last --pass infer --crop 1 --offset 1",
    "--op max --kernel 3 --pass convert --convert-to interleaved --crop 1 --mixed-layouts",
};

enum { CROPPED_FORWARD = 10, CROPPED_BACKWARD = 11, DEVICE_SAMPLES = 12 };

/* Returns false, and sets nothing up, if the device lacks the type. */
static bool set_up(const char *flags, bench_rig *rig, bench_trial *trial) {
    char line[BENCH_LINE_BYTES];
    snprintf(line, sizeof line, "--shape " SHAPE " %s", flags);
    bench_command command;
    assert_ok(bench_read_command(line, &command));
    const bool has_type = require_dtype(command.cells.items->dtype);
    if (has_type) {
        assert_ok(bench_rig_open(test_device()->selector, NULL, rig));
        rig->rotation_bytes = 1 << 20;
        assert_ok(bench_trial_set_up(rig, command.cells.items, true, trial));
    }
    bench_free_command(&command);
    return has_type;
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
    const nnpool_tensor frame = bench_frame_of(&trial->call, role);
    const int32_t *after = bench_margins_of(&trial->call, role)->after;
    char place[64];
    snprintf(place, sizeof place, "batch 2, channel 35, position %zu ",
             bench_plane_size(&frame) - 1 - (size_t)(after[0] * frame.shape[3] + after[1]));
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
    bench_rig rig;
    bench_trial trial;
    if (!set_up(samples[_i], &rig, &trial))
        return;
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
    ck_assert(set_up(samples[0], &rig, &trial));
    assert_ok(bench_trial_run(&trial));
    const size_t *region = trial.call.region;
    assert_ok(bench_arena_poison(&rig.arena, region[BENCH_OUTPUT],
                                 region[BENCH_INDICES] - region[BENCH_OUTPUT]));
    assert_refused(bench_trial_compare(&trial), NNPOOL_DEVICE_ERROR, "4662 of 4662 values", "nan");
    bench_rig_close(&rig);
}
END_TEST

START_TEST(a_write_to_a_margin_is_found)
{
    bench_rig rig;
    bench_trial trial;
    ck_assert(set_up(samples[CROPPED_BACKWARD], &rig, &trial));
    assert_ok(bench_trial_run(&trial));
    const nnpool_tensor frame = bench_frame_of(&trial.call, BENCH_OUTPUT);
    const nnpool_tensor corner = one_element(&frame);
    assert_ok(nnpool_upload(rig.ctx, &corner, &(uint16_t){0}));
    assert_refused(bench_trial_compare(&trial), NNPOOL_DEVICE_ERROR, ": 1 of ",
                   "channel 35, position 503 of the uncropped plane is 0");
    bench_rig_close(&rig);
}
END_TEST

START_TEST(a_read_of_a_margin_is_found)
{
    bench_rig rig;
    bench_trial trial;
    ck_assert(set_up(samples[CROPPED_FORWARD], &rig, &trial));
    trial.call.tensors[BENCH_INPUT].byte_offset -= sizeof(float);
    assert_ok(bench_trial_run(&trial));
    assert_refused(bench_trial_compare(&trial), NNPOOL_DEVICE_ERROR, "position 0 is", "nan");
    bench_rig_close(&rig);
}
END_TEST

/* The timed calls come after the bad index that tries the check. */
START_TEST(the_index_check_is_left_with_good_indices)
{
    bench_rig rig;
    bench_trial trial;
    ck_assert(set_up("--op max --kernel 3 --layout first --pass check-indices", &rig, &trial));
    for (int round = 0; round < 2; round++) {
        assert_ok(bench_trial_run(&trial));
        assert_ok(bench_trial_compare(&trial));
    }
    bench_rig_close(&rig);
}
END_TEST

/* The timed calls must work on the same data as the checked one, and every copy must copy. */
START_TEST(the_last_set_gives_what_the_first_does)
{
    bench_rig rig;
    bench_trial trial;
    ck_assert(set_up(samples[0], &rig, &trial));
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
    run_test(one_wrong_element_is_found,
             test_device()->backend == NNPOOL_CPU ? COUNT_OF(samples) : DEVICE_SAMPLES);
    run_test(outputs_left_poisoned_are_all_wrong, 1);
    run_test(a_write_to_a_margin_is_found, 1);
    run_test(a_read_of_a_margin_is_found, 1);
    run_test(the_index_check_is_left_with_good_indices, 1);
    run_test(the_last_set_gives_what_the_first_does, 1);
}
