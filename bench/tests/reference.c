/* The reference takes the vector kernels for long windows, and expects the same of a device. */
#include "suites.h"

#include "api/context.h"
#include "backend/cpu/engine.h"
#include "backend/cpu/reference/elements.h"
#include "cases/reference.h"
#include "cli/settings.h"
#include "device/rig.h"

#include <string.h>

/* Just past the plain loops' budget, and with planes that threads share. */
#define LONG "--shape 2x1x190x180 --kernel 33x31 --stride 1 --pad 16x15 --layout first "

static const char *const cells[] = {
    LONG "--op max --dtype f32 --pass train --data special",
    LONG "--op max --dtype f64 --pass backward --indices window",
    LONG "--op avg --dtype f64 --pass infer --divisor input",
    LONG "--op avg --dtype f64 --pass backward --accumulate",
};

static void make_patterns(const bench_cell *cell, bool with_vectors, bench_rig *rig) {
    assert_ok(bench_rig_open("cpu", NULL, rig));
    assert_ok(bench_make_patterns(&rig->host, with_vectors ? rig->host_vectors : NULL, cell, true));
}

static const void *at(const bench_rig *rig, size_t place) {
    return (const char *)rig->host.memory + place;
}

/* Two right sums differ by their roundings, which must be a small part of the f64 range. */
static size_t count_moved_ranges(const bench_rig *plain, const bench_rig *fast,
                                 const bench_patterns *range, size_t count) {
    const double *lowest = at(plain, range->lowest), *highest = at(plain, range->highest);
    const double *fast_lowest = at(fast, range->lowest), *fast_highest = at(fast, range->highest);
    size_t moved = 0;
    for (size_t i = 0; i < count; i++) {
        const double room = (highest[i] - lowest[i]) / 8;
        moved += !(fabs(fast_lowest[i] - lowest[i]) <= room &&
                   fabs(fast_highest[i] - highest[i]) <= room);
    }
    return moved;
}

static size_t count_differences(nnpool_dtype dtype, const void *a, const void *b, size_t count) {
    size_t differences = 0;
    for (int64_t i = 0; i < (int64_t)count; i++) {
        const double left = load_value(dtype, a, i), right = load_value(dtype, b, i);
        differences += left != right && !(isnan(left) && isnan(right));
    }
    return differences;
}

START_TEST(the_vector_kernels_expect_what_the_plain_loops_do)
{
    bench_command command;
    assert_ok(bench_read_command(cells[_i], &command));
    bench_call call;
    assert_ok(bench_describe_call(command.cells.items, &call));
    bench_patterns patterns[BENCH_ROLES];
    bench_lay_out_patterns(&call, patterns);
    bench_rig plain, fast;
    make_patterns(command.cells.items, false, &plain);
    make_patterns(command.cells.items, true, &fast);

    const bench_patterns *output = &patterns[BENCH_OUTPUT];
    const size_t count = output->count * bench_plane_size(&call.tensors[BENCH_OUTPUT]);
    ck_assert_uint_eq(output->lowest == output->highest
                          ? count_differences(command.cells.items->dtype,
                                              at(&plain, output->lowest), at(&fast, output->lowest),
                                              count)
                          : count_moved_ranges(&plain, &fast, output, count),
                      0);
    if (call.uses[BENCH_INDICES]) {
        const size_t place = patterns[BENCH_INDICES].lowest;
        ck_assert(memcmp(at(&plain, place), at(&fast, place),
                         count * nnpool_dtype_size(call.tensors[BENCH_INDICES].dtype)) == 0);
    }
    bench_rig_close(&plain);
    bench_rig_close(&fast);
    bench_free_command(&command);
}
END_TEST

/* Only the vector kernels keep buffers between calls. */
static bool takes_vectors(const char *flags) {
    bench_command command;
    assert_ok(bench_read_command(flags, &command));
    bench_rig rig;
    make_patterns(command.cells.items, true, &rig);
    const bool taken = nnp_cpu_of(rig.host_vectors->engine)->kept != NULL;
    bench_rig_close(&rig);
    bench_free_command(&command);
    return taken;
}

START_TEST(only_long_work_leaves_the_plain_loops)
{
    ck_assert(takes_vectors(cells[0]));
    ck_assert(!takes_vectors("--name resnet50-stem"));
}
END_TEST

void run_reference_tests(void) {
    run_test(the_vector_kernels_expect_what_the_plain_loops_do, COUNT_OF(cells));
    run_test(only_long_work_leaves_the_plain_loops, 1);
}
