/* The CSV and the summary, from made-up results. */
#include "suites.h"

#include "cli/report.h"

#include <stdlib.h>

static const bench_workload plain = {.name = "stem"}, quoted = {.name = "a,\"b\""};
static bench_cell cells[] = {
    {&plain, NNPOOL_F32, NNPOOL_CHANNELS_FIRST, BENCH_INFER, {0}},
    {&plain, NNPOOL_F32, NNPOOL_CHANNELS_LAST, BENCH_TRAIN, {0}},
    {&quoted,
     NNPOOL_F16,
     NNPOOL_CHANNELS_FIRST,
     BENCH_BACKWARD,
     {.offset = 1, .channels_after = 2, .crop = 3, .mixed_layouts = true}}};
static bench_result results[] = {{&cells[0], true, 80, 100, 200000000, 0, "slide", false},
                                 {.cell = &cells[1]},
                                 {&cells[2], true, 10, 50, 25000000, 125000, "reduce", false}};

static void write_csv(FILE *out) {
    const bench_report report = bench_make_report(out, true, &(bench_cells){cells, 3});
    bench_print_heading(&report, &(nnpool_device){.name = "Card", .selector = "cuda:0"}, "nvidia",
                        2500);
    for (int i = 0; i < COUNT_OF(results); i++)
        bench_print_row(&report, &results[i]);
}

static void write_summary(FILE *out) {
    bench_result sorted[] = {results[0], results[1], results[2]};
    bench_print_summary(out, sorted, COUNT_OF(sorted));
}

static void expect_output(void (*write)(FILE *), const char *expected) {
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    ck_assert_ptr_nonnull(out);
    write(out);
    fclose(out);
    ck_assert_str_eq(text, expected);
    free(text);
}

START_TEST(csv_has_a_row_for_each_timed_cell)
{
    expect_output(write_csv,
                  "# Card (cuda:0) profile nvidia nnpool " NNPOOL_VERSION " copy 2500.0 GB/s\n"
                  "name,dtype,layout,pass,floor_us,time_us,gbps,efficiency,family,workspace_bytes,"
                  "view\n"
                  "stem,f32,first,infer,80.000,100.000,2000.00,0.8000,slide,0,dense\n"
                  "\"a,\"\"b\"\"\",f16,first,backward,10.000,50.000,500.00,0.2000,reduce,125000,"
                  "offset=1+slice=0:2+crop=3+mixed\n");
}
END_TEST

START_TEST(the_summary_takes_geometric_means)
{
    expect_output(write_summary, "\nEfficiency over 2 cells, geometric mean: 40.0%\n"
                                 "  by dtype    f32 80.0%  f16 20.0%\n"
                                 "  by layout   first 40.0%\n"
                                 "  by pass     infer 80.0%  backward 20.0%\n"
                                 "Worst cells:\n"
                                 "   20.0%  a,\"b\" f16 first backward (reduce)\n"
                                 "   80.0%  stem f32 first infer (slide)\n"
                                 "Largest workspace of pooling: 0.5% of its tensors (125000 bytes, "
                                 "a,\"b\" f16 first backward)\n"
                                 "1 of 3 cells FAILED and were not timed\n");
}
END_TEST

void run_report_tests(void) {
    run_test(csv_has_a_row_for_each_timed_cell, 1);
    run_test(the_summary_takes_geometric_means, 1);
}
