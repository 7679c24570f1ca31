/* The self-test finds each kind of fault in a device that is made to have it. */
#include "suites.h"

#include "api/context.h"
#include "cases/call.h"
#include "check/mirror.h"
#include "cli/settings.h"

/* The first core case, whose kernel the tool's test compiles anyway. Its y is 2x32x14x18. */
#define CELL                                                                                \
    "--op max --shape 2x32x27x35 --kernel 3 --stride 2 --pad 1 --dtype f32 --layout first " \
    "--pass train --offset 1"

static const struct fault {
    bench_role buffer;
    int byte;
    int first_run; /* that has it */
    const char *cause;
} faults[] = {
    {BENCH_OUTPUT, 4 * (1 + 33 * 252 + 7), 0, "1 of 16128 values; batch 1, channel 1, position 7 "},
    {BENCH_INDICES, 8 * 300 + 4, 0, "1 of 16128 indices; batch 0, channel 1, position 48 "},
    {BENCH_OUTPUT, 40, 1, "a second run gave other bits, first at byte 40 of the output's buffer"},
    {BENCH_OUTPUT, 3, 0, "wrote outside its outputs, first at byte 3 of the output's buffer"},
    {BENCH_OUTPUT, 4 * (1 + 16128), 0, "wrote outside its outputs, first at byte 64516 of"},
    {BENCH_INPUT, 99, 0, "wrote outside its outputs, first at byte 99 of the input's buffer"},
};

static const nnp_backend *sound;
static const void *faulty_memory; /* contexts on cpu share their session with the reference's */
static size_t faulty_byte;
static int sound_runs_left;

static nnpool_status faulty_download(nnp_session *session, void *stream, void *memory,
                                     size_t offset, void *host, size_t bytes) {
    const nnpool_status status = sound->download(session, stream, memory, offset, host, bytes);
    if (memory == faulty_memory && sound_runs_left-- <= 0)
        ((uint8_t *)host)[faulty_byte] ^= 1;
    return status;
}

START_TEST(one_flipped_bit_is_found)
{
    bench_command command;
    assert_ok(bench_read_command(CELL, &command));
    const bench_cell *cell = command.cells.items;
    bench_call call;
    assert_ok(bench_describe_call(cell, &call));
    bench_rig host;
    assert_ok(bench_rig_open("cpu", NULL, &host));
    nnpool_context *ctx = open_context(NULL);
    bench_arena device = {.ctx = ctx};
    nnpool_report report = NNPOOL_REPORT(.family = "");
    assert_ok(bench_mirror_cell(&host, &device, cell, &report));

    sound = ctx->session->backend;
    nnp_backend faulty = *sound;
    faulty.download = faulty_download;
    faulty_memory = device.memory;
    faulty_byte = call.region[faults[_i].buffer] + (size_t)faults[_i].byte;
    sound_runs_left = faults[_i].first_run;
    ctx->session->backend = &faulty;
    const nnpool_status status = bench_mirror_cell(&host, &device, cell, &report);
    ctx->session->backend = sound;
    assert_refused(status, NNPOOL_DEVICE_ERROR, faults[_i].cause);

    bench_arena_release(&device);
    nnpool_close(ctx);
    bench_rig_close(&host);
    bench_free_command(&command);
}
END_TEST

void run_mirror_tests(void) {
    run_test(one_flipped_bit_is_found, COUNT_OF(faults));
}
