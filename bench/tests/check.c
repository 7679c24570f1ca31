/* The self-test: what its cases cover, and its report. */
#include "suites.h"

#include "api/context.h"
#include "cases/call.h"
#include "check/cases.h"
#include "check/findings.h"
#include "plan/plan.h"
#include "validate/call.h"

#include <stdlib.h>
#include <string.h>

/* ---- Cases ----------------------------------------------------------------------------------- */

typedef struct coverage {
    bool families[NNP_FAMILIES][2]; /* by whether staged */
    bool lp_backward;               /* the generic family's other kernel */
    unsigned ops, passes, dtypes;
} coverage;

static void cover(nnpool_context *cpu, size_t number, nnp_limits limits, coverage *covered) {
    char flags[BENCH_LINE_BYTES];
    assert_ok(bench_case_flags(cpu, number, flags));
    bench_command command;
    assert_ok(bench_read_command(flags, &command));
    ck_assert_uint_eq(command.cells.count, 1);
    const bench_cell *cell = command.cells.items;
    for (int op = 0; op < BENCH_OPS; op++)
        covered->ops |= (unsigned)(strcmp(cell->workload->name, bench_op_names[op]) == 0) << op;
    covered->passes |= 1u << cell->pass;
    covered->dtypes |= 1u << cell->dtype;

    bench_call call;
    assert_ok(bench_describe_call(cell, &call));
    const nnpool_args args = bench_call_args(&call);
    nnp_call checked;
    assert_ok(nnp_read_call(cpu->session, call.pass, &call.pool, &args, true, &checked));
    if (call.checks_indices)
        checked.problem = nnp_check_problem(&checked.problem);
    const nnp_plan_options options = {.limits = limits,
                                      .generic_only = command.settings.options.generic_only};
    nnp_plan plan;
    assert_ok(nnp_make_plan(&checked.problem, &options, &plan));
    const char *subject = number < bench_core_cases ? bench_core_subject(number) : "";
    if (strstr(subject, "-staged") || strstr(subject, "-direct"))
        ck_assert_str_eq(plan.name, subject);
    covered->lp_backward |= strcmp(plan.name, "lp-backward") == 0;
    for (int i = 0; i < plan.step_count; i++)
        covered->families[plan.steps[i].family][plan.steps[i].constants.staged != 0] = true;
    nnp_free_plan(&plan);
    bench_free_command(&command);
}

/* A large NVIDIA GPU, an AMD one, a small mobile one, and a CPU. */
static const nnp_limits devices[] = {{1024, 48 << 10, 132, 90, true},
                                     {256, 64 << 10, 104, 0, false},
                                     {64, 16 << 10, 4, 0, false},
                                     {4096, 1 << 20, 2, 0, false}};

/* If a new kernel family fails this, add a family case that reaches it to bench/check/cases.c. */
START_TEST(the_core_cases_reach_every_family_pass_and_operator)
{
    nnpool_context *cpu = NULL;
    assert_ok(nnpool_open("cpu", &cpu));
    coverage covered = {0};
    for (size_t number = 0; number < BENCH_FAMILY_CASES; number++)
        cover(cpu, number, devices[_i], &covered);
    for (int family = 0; family < NNP_FAMILIES; family++)
        ck_assert_msg(covered.families[family][0] || covered.families[family][1],
                      "no core case reaches family %d", family);
    ck_assert(covered.lp_backward);
    for (int family = NNP_SLIDE; family <= NNP_TRICKLE; family++)
        ck_assert_msg(covered.families[family][0] &&
                          (covered.families[family][1] || family == NNP_TRICKLE),
                      "family %d runs under one mapping only", family);

    for (size_t number = BENCH_FAMILY_CASES; number < bench_core_cases; number++)
        cover(cpu, number, devices[_i], &covered);
    nnpool_close(cpu);
    ck_assert_uint_eq(covered.ops, (1u << BENCH_OPS) - 1);
    ck_assert_uint_eq(covered.passes, (2u << BENCH_CHECK_INDICES) - 1);
    ck_assert(!(covered.dtypes & 1u << NNPOOL_F64));
}
END_TEST

START_TEST(drawn_cases_are_valid_varied_and_repeatable)
{
    nnpool_context *cpu = NULL;
    assert_ok(nnpool_open("cpu", &cpu));
    coverage covered = {0};
    char first[BENCH_LINE_BYTES], again[BENCH_LINE_BYTES];
    assert_ok(bench_case_flags(cpu, bench_core_cases, first));
    for (size_t number = bench_core_cases; number < BENCH_MOST_CASES; number++)
        cover(cpu, number, devices[0], &covered);
    assert_ok(bench_case_flags(cpu, bench_core_cases, again));
    nnpool_close(cpu);

    ck_assert_str_eq(first, again);
    ck_assert_uint_eq(covered.ops, (1u << BENCH_OPS) - 1);
    ck_assert_uint_eq(covered.passes, (2u << BENCH_CHECK_INDICES) - 1);
    for (int i = 0; bench_dtype_names[i]; i++)
        ck_assert(covered.dtypes & 1u << bench_dtypes[i]);
}
END_TEST

/* ---- The report ------------------------------------------------------------------------------ */

START_TEST(the_report_tells_all)
{
    static const bench_outcome outcomes[] = {
        {BENCH_PASSED,
         true,
         {"generic", "max", "train", "f16", "last", "window"},
         .flags = "--op a"},
        {BENCH_UNSUPPORTED, false, {"", "avg", "infer", "f64", "last", ""}, .flags = "--op b"},
        {BENCH_FAILED,
         false,
         {"fold", "lp", "backward", "f32", "last", ""},
         "--op c",
         2,
         .message = "wrong"},
        {BENCH_PASSED, false, {"generic", "max", "infer", "f32", "first", ""}, .flags = "--op d"},
    };
    bench_findings *findings = allocate(1, sizeof *findings);
    findings->device = (nnp_device){.info = {NNPOOL_OPENCL, .is_gpu = 1, .compute_units = 8},
                                    .limits = {256, 32768, 8, 0},
                                    .selector = "opencl:1",
                                    .name = "Card",
                                    .vendor = "Maker",
                                    .driver = "Driver 1.0"};
    memcpy(findings->outcomes, outcomes, sizeof outcomes);
    findings->outcomes[0].miscompiled = true;
    strcpy(findings->left_out, "gather, int8 max");
    findings->seconds = 61;
    findings->count = 2;
    ck_assert(bench_findings_pass(findings));
    findings->count = COUNT_OF(outcomes);
    ck_assert(!bench_findings_pass(findings));

    char text[2048];
    FILE *out = fmemopen(text, sizeof text, "w");
    ck_assert_ptr_nonnull(out);
    bench_print_findings(out, findings);
    fclose(out);
    free(findings);
    ck_assert_ptr_eq(strstr(text, "nnpool " NNPOOL_VERSION " self-test\nSystem "), text);
    ck_assert_pstr_eq(strstr(text, "Device "),
                      "Device     Card (opencl:1, a GPU)\n"
                      "Vendor     Maker\n"
                      "Driver     Driver 1.0\n"
                      "Limits     8 compute units, no f64, groups of 256, 32 KiB of local memory\n"
                      "\n"
                      "Family             Cases Failed  Passes\n"
                      "fold                   1      1  backward 1\n"
                      "generic                2      0  infer 1, train 1\n"
                      "\n"
                      "Operators  lp 1, max 2\n"
                      "Passes     backward 1, infer 1, train 1\n"
                      "Types      f16 1, f32 2\n"
                      "Layouts    first 1, last 2\n"
                      "Indices    window 1\n"
                      "\n"
                      "Fallbacks: 1\n"
                      "- max f16 last train: generic, in place of a miscompiled kernel\n"
                      "  nnpool-bench --check --device opencl:1 --op a --data random\n"
                      "Unsupported: 1 (the device has no f64)\n"
                      "Left out for lack of time (--seconds 0 runs them): gather, int8 max\n"
                      "Failures: 1\n"
                      "- lp f32 last backward: wrong\n"
                      "  nnpool-bench --check --device opencl:1 --op c --data special\n"
                      "\n"
                      "FAILED: 2 of 3 cases agree with the cpu back end (61 s)\n");
}
END_TEST

void run_check_tests(void) {
    run_test(the_core_cases_reach_every_family_pass_and_operator, COUNT_OF(devices));
    run_test(drawn_cases_are_valid_varied_and_repeatable, 1);
    run_test(the_report_tells_all, 1);
}
