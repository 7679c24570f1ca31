/* The workloads format. */
#include "suites.h"

#include "cases/workload.h"

#include <stdio.h>

#define HEADER "name\top\tshape\tkernel\tstride\tpad\tout\n"
#define NOTED_HEADER "name\top\tshape\tkernel\tstride\tpad\tnote\n"
#define STEM "stem\tmax\t2x3x8x9\t3x3\t2x2\t1x1\t-"

static const char *const spellings[] = {
    HEADER STEM "\n",
    HEADER STEM,
    "\xEF\xBB\xBFname\top\tshape\tkernel\tstride\tpad\tout\r\n" STEM "\r\n",
    "name\top\tshape\tkernel\tstride\tpad\tout\r" STEM "\r",
    "# A title\n\n" HEADER "\t\t\t\n  # a comment\n" STEM "\n\n",
    "name\top\tshape\tkernel\tstride\tpad\tout\t\t\n" STEM "\t\t \t\n",
    "Pad\tSTRIDE\tkernel\t shape \top\tname\tnote\n1\t2\t3\t 2X3x8x9 \tMAX\tstem\n",
    "\"name\"\top\tshape\tkernel\tstride\tpad\tceil\n\"stem\"\tmax\t2x3x8x9\t\"3\"\t2\t1:"
    "1\tFALSE\n",
    "name\top\tshape\tkernel\tstride\tpad\tceil\nstem\tmax\t2x3x8x9\t3.0\t2.0\t1.0\t0.0\n",
    NOTED_HEADER "stem\tmax\t2x3x8x9\t3\t2\t1\t\"wide\" windows\n",
    NOTED_HEADER "stem\tmax\t2x3x8x9\t3\t2\t1\ta 7\" screen\n",
};

START_TEST(every_spelling_reads_alike)
{
    bench_workloads list = {0};
    assert_ok(bench_parse_workloads(&list, spellings[_i], "table"));
    ck_assert_uint_eq(list.count, 1);
    const bench_workload *stem = list.items;
    ck_assert_str_eq(stem->name, "stem");
    ck_assert(stem->shape[0] == 2 && stem->shape[1] == 3 && stem->shape[2] == 8 &&
              stem->shape[3] == 9);
    ck_assert(stem->pool.op == NNPOOL_MAX && stem->pool.dims == 2 && !stem->pool.ceil_mode);
    for (int axis = 0; axis < 2; axis++)
        ck_assert(stem->pool.kernel[axis] == 3 && stem->pool.stride[axis] == 2 &&
                  stem->pool.pad_begin[axis] == 1 && stem->pool.pad_end[axis] == 1);
    bench_free_workloads(&list);
}
END_TEST

START_TEST(unknown_columns_are_ignored_and_named)
{
    bench_workloads list = {0};
    assert_ok(bench_parse_workloads(&list,
                                    "\tname\top\towner\tshape\tkernel\tms\n"
                                    "0\ta\tmax\tvision\t1x1x8\t2\t0.3\n"
                                    "1\tb\tavg\t\t1x1x8\t4\n",
                                    "table"));
    ck_assert_uint_eq(list.count, 2);
    ck_assert_int_eq(list.items[1].pool.kernel[0], 4);
    ck_assert_str_eq(list.ignored_columns, "\"\", \"owner\", \"ms\"");
    bench_free_workloads(&list);
}
END_TEST

START_TEST(every_column_reaches_the_descriptor)
{
    bench_workloads list = {0};
    assert_ok(bench_parse_workloads(&list,
                                    "name\top\tshape\tkernel\tpad\tdilation\tceil\tout\tdivisor\n"
                                    "a\tavg\t1x1x20x20\t3x5\t0:1x2:0\t2x1\t1\t-\tinput\n"
                                    "b\tunpool\t1x1x20\t2\tsame_lower\t\t\t\t\n"
                                    "c\tadaptive_max\t1x1x4x5x6\t-\t-\t-\t0\t1x2x3\t-\n",
                                    "table"));
    const nnpool_desc *a = &list.items[0].pool, *b = &list.items[1].pool, *c = &list.items[2].pool;
    ck_assert(a->op == NNPOOL_AVG && a->kernel[0] == 3 && a->kernel[1] == 5 && a->ceil_mode);
    ck_assert(a->pad_begin[0] == 0 && a->pad_end[0] == 1 && a->pad_begin[1] == 2 && !a->pad_end[1]);
    ck_assert(a->dilation[0] == 2 && a->dilation[1] == 1 && a->divisor == NNPOOL_COUNT_INPUT);
    ck_assert(list.items[1].unpool && b->op == NNPOOL_MAX && b->padding == NNPOOL_PAD_SAME_LOWER);
    ck_assert(c->windows == NNPOOL_ADAPTIVE && c->dims == 3 && c->output[2] == 3);
    bench_free_workloads(&list);
}
END_TEST

static const struct {
    const char *text, *place, *cause;
} faults[] = {
    {"", "table", "holds no workload"},
    {HEADER, "table", "holds no workload"},
    {"name,op,shape\n", "line 1:", "tabs"},
    {"My layers\t\t\n" HEADER, "line 1:", "a row that begins with #"},
    {"name\top\tshape\top\n", "line 1:", "\"op\" is there twice"},
    {"#\r\n\r\nname\top\r\n", "line 3:", "no column \"shape\""},
    {HEADER STEM "\n\n" STEM, "line 4:", "\"stem\" is already taken"},
    {HEADER STEM "\t7", "line 2:", "more fields"},
    {HEADER "a\tmax\t1x1x8\t2", "line 2:", "before column \"stride\""},
    {HEADER "\tmax\t1x1x8\t2\t-\t-\t-", "line 2:", "name is missing"},
    {HEADER "a\tmedian\t1x1x8\t2\t-\t-\t-", "line 2:", "op \"median\""},
    {HEADER "a\tmax\t1x8\t2\t-\t-\t-", "line 2:", "shape \"1x8\""},
    {HEADER "a\tmax\t1x1x2x2x2x2\t2\t-\t-\t-", "line 2:", "shape \"1x1x2x2x2x2\""},
    {HEADER "a\tmax\t0x1x8\t2\t-\t-\t-", "line 2:", "shape \"0x1x8\""},
    {HEADER "a\tmax\t1x1x4294967304\t2\t-\t-\t-", "line 2:", "shape \"1x1x4294967304\""},
    {HEADER "a\tmax\t9999999x9999999x9999999\t2\t-\t-\t-", "line 2:", "2^48"},
    {HEADER "a\tmax\t1x1x8\t-\t-\t-\t-", "line 2:", "kernel is missing"},
    {HEADER "a\tmax\t1x1x8\t2.5\t-\t-\t-", "line 2:", "kernel \"2.5\""},
    {HEADER "a\tmax\t1x1x8\t2.000\t-\t-\t-", "line 2:", "kernel \"2.000\""},
    {NOTED_HEADER "a\tmax\t1x1x8\t2\t-\t-\t\"two\nlines\"", "line 2:", "line break"},
    {NOTED_HEADER "a\tmax\t1x1x8\t2\t-\t-\t\"a\ttab\"", "line 2:", "a tab"},
    {HEADER "a\tmax\t1x1x8\t2x2\t-\t-\t-", "line 2:", "has 2 axes"},
    {HEADER "a\tmax\t1x1x8\t2\t0\t-\t-", "line 2:", "stride \"0\""},
    {HEADER "a\tmax\t1x1x8\t2\t-\t-1\t-", "line 2:", "pad \"-1\""},
    {HEADER "a\tmax\t1x1x8\t9\t-\t-\t-", "line 2:", "kernel"},
    {HEADER "a\tmax\t1x1x8\t2\t-\t-\t4", "line 2:", "output"},
    {HEADER "a\tadaptive_avg\t1x1x8\t-\t-\t-\t-", "line 2:", "out is missing"},
    {HEADER "a\tfractional_max\t1x1x8\t2\t-\t-\t-", "line 2:", "out is missing"},
    {HEADER "a\tlp\t1x1x8\t2\t-\t-\t-", "line 2:", "p is missing"},
    {"name\top\tshape\tkernel\tp\na\tlp\t1x1x8\t2\t2,5", "line 2:", "p \"2,5\""},
    {"name\top\tshape\tkernel\tp\na\tlp\t1x1x8\t2\tnan", "line 2:", "p \"nan\""},
    {"name\top\tshape\tkernel\tp\na\tmax\t1x1x8\t2\t2", "line 2:", "p"},
};

START_TEST(a_fault_is_named_with_its_line)
{
    bench_workloads list = {0};
    assert_refused(bench_parse_workloads(&list, faults[_i].text, "table"), NNPOOL_INVALID,
                   faults[_i].place, faults[_i].cause);
    bench_free_workloads(&list);
}
END_TEST

START_TEST(a_file_that_is_no_table_is_refused)
{
    static const char utf16[] = "\xFF\xFEn\0a\0m\0e";
    char path[1024];
    snprintf(path, sizeof path, "%s/utf16.tsv", test_scratch_dir());
    FILE *file = fopen(path, "w");
    ck_assert(file && fwrite(utf16, sizeof utf16, 1, file) == 1 && fclose(file) == 0);

    bench_workloads list = {0};
    assert_refused(bench_read_workloads(&list, path), NNPOOL_INVALID, path, "UTF-8");
    ck_assert_int_eq(remove(path), 0);
    assert_refused(bench_read_workloads(&list, path), NNPOOL_INVALID, "cannot open", path);
    assert_refused(bench_read_workloads(&list, test_scratch_dir()), NNPOOL_INVALID, "cannot read");
}
END_TEST

START_TEST(the_shipped_files_read)
{
    bench_workloads list = {0};
    assert_ok(bench_read_workloads(&list, BENCH_DIR "/workloads/workloads.tsv"));
    assert_ok(bench_read_workloads(&list, BENCH_DIR "/workloads/workloads-batch1.tsv"));
    assert_ok(bench_read_workloads(&list, BENCH_DIR "/workloads/workloads-other.tsv"));
    assert_ok(bench_read_workloads(&list, BENCH_DIR "/workloads/workloads-family.tsv"));
    assert_ok(bench_read_workloads(&list, BENCH_DIR "/workloads/workloads-resized.tsv"));
    assert_ok(bench_read_workloads(&list, BENCH_DIR "/workloads/workloads-small.tsv"));
    ck_assert_str_eq(list.items[25].name, "autoformer-trend");
    bench_free_workloads(&list);
}
END_TEST

void run_reader_tests(void) {
    run_test(every_spelling_reads_alike, COUNT_OF(spellings));
    run_test(unknown_columns_are_ignored_and_named, 1);
    run_test(every_column_reaches_the_descriptor, 1);
    run_test(a_fault_is_named_with_its_line, COUNT_OF(faults));
    run_test(a_file_that_is_no_table_is_refused, 1);
    run_test(the_shipped_files_read, 1);
}
