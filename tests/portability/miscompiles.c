/* A small fault is planted in each family's kernel. The self-test must find it, though the caller's
 * own problem might not show it, and the call must be right. */
#include "suites.h"

#include "../suites/problems.h"
#include "rewriting.h"
#include "runtime/source.h"

#include <stdlib.h>
#include <string.h>

typedef struct planted {
    rewriting fault;
    const test_case *problem;
    variant_name variant;
    view_order order;
    const char *taken_over_by;
} planted;

static const test_case unpadded = {.pool = {.dims = 2, .kernel = {3, 3}, .stride = {2, 2}},
                                   .batch = 1,
                                   .channels = 8,
                                   .size = {3, 5}};
static const test_case sparse = {.pool = {.dims = 2, .windows = NNPOOL_ADAPTIVE, .output = {4, 2}},
                                 .batch = 2,
                                 .channels = 32,
                                 .size = {45, 69}};
static const test_case many_channels = {
    .pool = {.dims = 2, .windows = NNPOOL_GLOBAL}, .batch = 2, .channels = 512, .size = {7, 7}};
static const test_case plane_fractional = {
    .pool = {.dims = 2, .windows = NNPOOL_FRACTIONAL, .kernel = {2, 2}, .output = {13, 25}},
    .batch = 2,
    .channels = 8,
    .size = {27, 35}};

static const planted faults[] = {
    /* Padding is read as zero. */
    {{"nnpool_slide", "REPEATS_EDGE ? read_bits(task, SOURCE, offset) :",
      "REPEATS_EDGE ? slot_coordinate(pool, task, AXIS_H, slot.along[AXIS_H]) < 0 ? (Bits){{0}} : "
      "read_bits(task, SOURCE, offset) :"},
     &unpadded,
     MAX_VALUES,
     CHANNELS_LAST,
     "reduce"},
    /* A tile other than the first begins a window late. */
    {{"nnpool_slide", "return (tile - phase) * results_along(a)",
      "return (tile == 1 && a == AXIS_W) + (tile - phase) * results_along(a)"},
     &unpadded,
     AVG_FORWARD,
     CHANNELS_FIRST,
     "reduce"},
    /* Gradients that meet do not add up. */
    {{"nnpool_route", "NNP_UNPOOL ? value : total[component] + value", "value"},
     &stem_problem,
     MAX_BACKWARD,
     CHANNELS_FIRST,
     "tally"},
    /* The last of equal maxima wins. */
    {{"nnpool_reduce", ": later > earlier)", ": later >= earlier)"},
     &global_problem,
     MAX_FORWARD,
     CHANNELS_LAST,
     "generic"},
    /* Parts are merged without the first. */
    {{"nnpool_reduce", "Coord part = task->member;", "Coord part = task->member + 1;"},
     &wide_problem,
     AVG_FORWARD,
     CHANNELS_FIRST,
     "generic"},
    /* A row that two windows share hears from one. */
    {{"nnpool_spread", "i == 0 ? sent : join(inflow, sent)", "i == 0 ? sent : inflow"},
     &adaptive_problem,
     AVG_BACKWARD,
     CHANNELS_LAST,
     "generic"},
    /* The trickle's first plane of each item has no samples. */
    {{"nnpool_trickle", "if (task.live) /* one", "if (task.live && raster > 0) /* one"},
     &plane_fractional,
     MAX_BACKWARD,
     CHANNELS_FIRST,
     "tally"},
    /* Of the gradients that meet in a cell, only one counts. */
    {{"nnpool_tally", "atomic_add(word, term);", "atomic_max(word, term);"},
     &adaptive_problem,
     MAX_BACKWARD,
     CHANNELS_LAST,
     "scatter"},
    /* Windows that reach in from the box before are missed. */
    {{"nnpool_tally", "lesser(windows_before(axis, box.first[a]),",
      "lesser(windows_before(axis, box.first[a]) + (box.first[a] > 0),"},
     &adaptive_problem,
     MAX_BACKWARD,
     CHANNELS_LAST,
     "scatter"},
    /* A vector that lies in two windows takes all from the first. */
    {{"nnpool_broadcast", "number + has_second", "number"},
     &global_problem,
     AVG_BACKWARD,
     CHANNELS_FIRST,
     "spread"},
    /* One window delivers nothing. */
    {{"nnpool_scatter", "delivery.offset = is_last ? offset : -1;",
      "delivery.offset = is_last && n != 5 ? offset : -1;"},
     &sparse,
     MAX_ACCUMULATE,
     CHANNELS_LAST,
     "tally"},
    /* The last of a work-item's vectors is not cleared. */
    {{"nnpool_fill", "i < FILL_DEPTH;", "i < FILL_DEPTH - 1;"},
     &many_channels,
     MAX_BACKWARD,
     CHANNELS_LAST,
     "generic"},
    /* The unpool that stands by never hears of a stray. */
    {{"nnpool_unpool", "*(GLOBAL const u32 *)buffers.at[SCRATCH] != 0", "false"},
     &unpadded,
     UNPOOL,
     CHANNELS_LAST,
     "generic"},
    /* A result lacks the last cell of its tail. */
    {{"nnpool_sweep", "shared = join(shared, hop_from(segment, tail + i * hop));",
      "shared = i == RESULTS - 2 ? shared : join(shared, hop_from(segment, tail + i * hop));"},
     &long_problem,
     AVG_FORWARD,
     CHANNELS_FIRST,
     "reduce"},
    /* Totals that stand for two blocks have the first twice. The caller's window needs none. */
    {{"nnpool_sweep", "totals[(block + span) * lanes]", "totals[block * lanes]"},
     &long_problem,
     AVG_BACKWARD,
     CHANNELS_LAST,
     "spread"},
    /* A run ends with its block. */
    {{"nnpool_funnel", "ahead <= blocks;", "ahead < 1;"},
     &crowded_problem,
     MAX_BACKWARD,
     CHANNELS_FIRST,
     ANY_TUNED},
    /* The rest are faults of 32-bit coordinates. A bad index gathers an element. */
    {{"nnpool_gather", "bool found = index >= 0;", "bool found = index >= 0 || !NNP_LONG_COORDS;"},
     &stem_problem,
     MAX_DOUBLE_BACKWARD,
     CHANNELS_FIRST,
     "generic"},
    /* A converted index lacks its batch item. */
    {{"nnpool_convert", "(i64)window->item *", "NNP_LONG_COORDS * (i64)window->item *"},
     &unpadded,
     CONVERT,
     CHANNELS_FIRST,
     "generic"},
    /* An Lp's gradient lacks x's sign. */
    {{"nnpool_generic", "x < 0 ? -gradient : x",
      "x < 0 ? (NNP_LONG_COORDS ? -gradient : gradient) : x"},
     &stem_problem,
     LP_BACKWARD,
     SCRAMBLED,
     "generic"},
};

static nnpool_context *open_with_fault(const rewriting *fault) {
    rewrite_programs(fault);
    return open_sibling(&NNPOOL_OPTIONS(.cache_dir = ""));
}

static bool has_place_for(const rewriting *fault, const nnp_step *step) {
    nnp_text source = {0};
    nnp_append_program(&source, step, NNPOOL_OPENCL);
    const bool has_place = strstr(source.chars, fault->entry) && strstr(source.chars, fault->text);
    free(source.chars);
    return has_place;
}

/* Slow compilers run only some of the rows, so this is what notices that a kernel's text changed.
 */
START_TEST(every_fault_has_a_place_in_its_kernel)
{
    bool has_place = false;
    for (nnp_family family = 0; family < NNP_FAMILIES; family++)
        has_place |= has_place_for(&faults[_i].fault, &(nnp_step){.family = family});
    ck_assert_msg(has_place, "%s has no \"%s\"", faults[_i].fault.entry, faults[_i].fault.text);
}
END_TEST

START_TEST(a_miscompiled_kernel_gives_way)
{
    const planted *row = &faults[_i];
    nnpool_context *ctx = open_with_fault(&row->fault);
    test_case c = make_case(row->problem, row->variant, row->order);
    c.miscompiled = true;
    c.family = row->taken_over_by;
    nnpool_report report = check_case(ctx, &c);
    ck_assert_int_gt(programs_rewritten(), 0);
    ck_assert(report.fallback);
    ck_assert_int_ge(report.kernels_tested, 2);
    report = check_case(ctx, &c);
    ck_assert(report.fallback);
    ck_assert_int_eq(report.kernels_compiled + report.kernels_tested, 0);
    nnpool_close(ctx);
}
END_TEST

START_TEST(a_miscompiled_check_gives_way)
{
    nnpool_context *ctx = open_with_fault(
        &(rewriting){"nnpool_check", "int other = 1; other < group_size();",
                     "int other = 1; other < (NNP_LONG_COORDS ? group_size() : 1);"});
    test_case c = make_case(&stem_problem, MAX_BACKWARD, CHANNELS_FIRST);
    c.indices = INDICES_ONE_STRAY;
    trial *t = create_trial(&c);
    call *staged = stage_call(ctx, t);
    ck_assert(verify_index_check(staged));
    ck_assert_int_eq(programs_rewritten(), 2);
    destroy_call(staged);
    destroy_trial(t);
    nnpool_close(ctx);
}
END_TEST

/* The fault shows only in the last of many batch items, which cpu does not compute again. */
START_TEST(a_miscompiled_fixed_shape_gives_way_to_the_same_family)
{
    enum { ITEMS = 40 };
    nnpool_context *ctx =
        open_with_fault(&(rewriting){"#define NNP_FIXED_PARAMS", "task.raster < params.rasters",
                                     "task.raster < params.rasters - 1"});
    test_case c = make_case(&stem_problem, MAX_VALUES, CHANNELS_LAST);
    c.batch = ITEMS;
    c.miscompiled = true;
    c.family = "slide-direct";
    trial *t = create_trial(&c);
    call *staged = stage_call(ctx, t);
    assert_ok(
        nnpool_prepare(ctx, c.pass, &staged->pool, &staged->args, NNPOOL_PREPARE_FIXED_SHAPE));
    ck_assert_int_eq(programs_rewritten(), 1);
    complete_call(staged);
    ck_assert(staged->report.fallback && !staged->report.fixed_shape);
    destroy_call(staged);
    destroy_trial(t);
    nnpool_close(ctx);
}
END_TEST

START_TEST(with_no_kernel_left_the_call_names_the_driver)
{
    nnpool_context *ctx =
        open_with_fault(&(rewriting){"nnpool_", "| (later != later)", ""}); /* NaN is lost */
    test_case c = make_case(&unpadded, MAX_FORWARD, SCRAMBLED);
    trial *t = create_trial(&c);
    call *staged = stage_call(ctx, t);
    for (int again = 0; again < 2; again++)
        assert_refused(submit_call(staged), NNPOOL_COMPILE_FAILED, test_device()->driver,
                       "miscompiles nnpool_generic");
    ck_assert_int_eq(programs_rewritten(), 1);
    assert_nothing_written(staged);
    destroy_call(staged);
    destroy_trial(t);
    nnpool_close(ctx);
}
END_TEST

void miscompiles_suite(void) {
    run_test(every_fault_has_a_place_in_its_kernel, COUNT_OF(faults));
    run_costly_test(a_miscompiled_kernel_gives_way, COUNT_OF(faults));
    run_test(a_miscompiled_check_gives_way, 1);
    run_test(a_miscompiled_fixed_shape_gives_way_to_the_same_family, 1);
    run_test(with_no_kernel_left_the_call_names_the_driver, 1);
    rewrite_programs(NULL);
}
