/* From a command line to cells and their calls. */
#include "suites.h"

#include "cases/call.h"
#include "cli/settings.h"

/* The bytes are worked out from the shapes: x, y and any indices, once each. */
static const struct {
    const char *line;
    size_t cells;
    const char *first;
    size_t bytes;
} selections[] = {
    {"", 272, "resnet50-stem f32 first infer", 513802240},
    {"--name vgg*,resnet50-stem --pass=backward --dtype F16", 4, "resnet50-stem f16 first backward",
     462422016},
    {"--name segnet-unpool --layout last", 4, "segnet-unpool f32 last infer", 619315200},
    {"--op avg --shape 1x1x8 --kernel 2 --pass train,double-backward --dtype f64,bf16", 4,
     "avg bf16 first double-backward", 24},
    {"--op max --shape 1x1x5 --kernel 2 --ceil --pass train --indices int32", 4,
     "max f32 first train", 44},
    {"--op max --shape 1x1x16x16 --kernel 8 --pass train --indices window --slice 3:4", 4,
     "max f32 first train", 1044},
    {"--op adaptive_max --shape 1x1x300 --out 1 --pass train --indices window", 4,
     "adaptive_max f32 first train", 1206},
    {"--op lp --shape 1x1x8 --kernel 2 --p 2.5 --pass train,backward,double-backward", 4,
     "lp f32 first backward", 80},
    {"--op fractional_max --shape 2x3x8 --kernel 2 --out 5 --pass train", 4,
     "fractional_max f32 first train", 576},
    {"--op max --shape 1x1x8 --kernel 2 --dtype int8,uint8", 8, "max int8 first infer", 12},
    {"--op max --shape 1x1x8 --kernel 2 --pass backward-from-x --accumulate", 4,
     "max f32 first backward-from-x", 112},
    {"--op max --shape 1x1x8 --kernel 2 --pass convert --indices tensor --convert-to window16", 4,
     "max f32 first convert", 40},
    {"--op max --shape 1x1x256 --kernel 256 --pass check-indices --indices window", 4,
     "max f32 first check-indices", 2},
    {"--op unpool --shape 1x1x8 --kernel 2 --pass convert,check-indices", 4,
     "unpool f32 first check-indices", 32},
};

START_TEST(flags_select_cells)
{
    bench_command parsed;
    assert_ok(bench_read_command(selections[_i].line, &parsed));
    ck_assert_uint_eq(parsed.cells.count, selections[_i].cells);
    const bench_label label = bench_cell_label(parsed.cells.items);
    ck_assert_str_eq(label.text, selections[_i].first);
    bench_call call;
    assert_ok(bench_describe_call(parsed.cells.items, &call));
    ck_assert_uint_eq(call.moved_bytes, selections[_i].bytes);
    bench_free_command(&parsed);
}
END_TEST

START_TEST(flags_reach_the_options_and_the_views)
{
    bench_command parsed;
    assert_ok(bench_read_command(
        "--device opencl:1 --csv --time-only --jobs 3 --generic --portable --fixed-shape "
        "--offset 1 --slice 2:5 --layout last --op max --shape 2x3x8 --kernel 2",
        &parsed));
    const bench_settings *settings = &parsed.settings;
    ck_assert_str_eq(settings->selector, "opencl:1");
    ck_assert(settings->csv && !settings->check && settings->jobs == 3);
    ck_assert(settings->options.generic_only && settings->options.no_inline_ptx);
    ck_assert_int_eq(settings->options.max_group_size, 256);
    ck_assert_int_eq(settings->options.max_local_bytes, 32768);

    bench_call call;
    assert_ok(bench_describe_call(parsed.cells.items, &call));
    const nnpool_tensor *x = &call.tensors[BENCH_INPUT];
    ck_assert_uint_eq(call.prepare_flags, NNPOOL_PREPARE_FIXED_SHAPE);
    ck_assert(x->strides[0] == 80 && x->strides[1] == 1 && x->strides[2] == 10);
    ck_assert_uint_eq(x->byte_offset, 3 * sizeof(float));
    bench_free_command(&parsed);
}
END_TEST

static bench_call describe(const char *line) {
    bench_command parsed;
    assert_ok(bench_read_command(line, &parsed));
    bench_call call;
    assert_ok(bench_describe_call(parsed.cells.items, &call));
    bench_free_command(&parsed);
    return call;
}

static bool has_strides(const nnpool_tensor *tensor, int64_t n, int64_t c, int64_t h, int64_t w) {
    const int64_t *strides = tensor->strides;
    return strides[0] == n && strides[1] == c && strides[2] == h && strides[3] == w;
}

#define BACKWARD "--op max --shape 2x3x8x6 --kernel 2 --layout first --pass backward"

START_TEST(a_crop_pitches_the_large_tensor_alone)
{
    const bench_call call = describe(BACKWARD " --crop 1");
    const nnpool_tensor *dx = &call.tensors[BENCH_OUTPUT];
    ck_assert(has_strides(dx, 270, 90, 9, 1));
    ck_assert_uint_eq(dx->byte_offset - call.region[BENCH_OUTPUT], (9 + 2) * sizeof(float));
    ck_assert(has_strides(&call.tensors[BENCH_INPUT], 36, 12, 3, 1));
    ck_assert_uint_eq(call.moved_bytes, describe(BACKWARD).moved_bytes);
}
END_TEST

START_TEST(a_crop_starts_at_an_odd_element)
{
    static const char *const planes[] = {"8",     "9",     "8x8",   "8x9",
                                         "8x8x8", "8x9x8", "8x8x9", "8x9x9"};
    for (int plane = 0; plane < COUNT_OF(planes); plane++) {
        char line[BENCH_LINE_BYTES];
        snprintf(line, sizeof line, "--op max --kernel 2 --dtype int8 --shape 2x3x%s --crop %d",
                 planes[plane], _i + 1);
        ck_assert_uint_eq(describe(line).tensors[BENCH_INPUT].byte_offset % 2, 1);
    }
}
END_TEST

START_TEST(mixed_layouts_turn_the_pooled_tensors)
{
    const bench_call call = describe(BACKWARD " --mixed-layouts");
    ck_assert(has_strides(&call.tensors[BENCH_OUTPUT], 144, 48, 6, 1));
    ck_assert(has_strides(&call.tensors[BENCH_INPUT], 36, 1, 9, 3));
    ck_assert(has_strides(&call.tensors[BENCH_INDICES], 36, 1, 9, 3));
    ck_assert_uint_eq(call.moved_bytes, describe(BACKWARD).moved_bytes);
}
END_TEST

static const struct {
    const char *line, *cause;
} mistakes[] = {
    {"--dev cpu", "unknown argument \"--dev\""},
    {"--device", "--device needs a value"},
    {"--workloads --csv", "--workloads needs a value"},
    {"--csv=yes", "--csv takes no value"},
    {"--dtype f32 --dtype f16", "--dtype is given twice"},
    {"--dtype f32,f8", "\"f8\" is not one of: f32, f16, bf16, f64"},
    {"--jobs 0", "--jobs \"0\""},
    {"--offset -1", "--offset \"-1\""},
    {"--slice 4", "--slice \"4\""},
    {"--crop 65537", "--crop \"65537\""},
    {"--check --mixed-layouts", "--mixed-layouts needs a problem"},
    {"--name vgg*,lenet", "matches \"lenet\""},
    {"--name smooth3d --pass train", "only max and min have train"},
    {"--workloads a.tsv --kernel 3", "not both"},
    {"--shape 1x1x8", "op is missing"},
    {"--name smooth3d --dtype int32", "up to 16 bits"},
    {"--indices tensor", "for --pass convert alone"},
    {"--check --time-only", "--check does not go with --time-only"},
    {"--check --workloads a.tsv", "--check does not go with --workloads"},
    {"--check --dtype f32", "--dtype needs a problem"},
    {"--seconds 5", "--seconds is for the self-test"},
    {"--latency --csv", "no CSV"},
};

START_TEST(a_mistake_is_named)
{
    bench_command parsed;
    assert_refused(bench_read_command(mistakes[_i].line, &parsed), NNPOOL_INVALID,
                   mistakes[_i].cause);
    bench_free_command(&parsed);
}
END_TEST

void run_flags_tests(void) {
    run_test(flags_select_cells, COUNT_OF(selections));
    run_test(flags_reach_the_options_and_the_views, 1);
    run_test(a_crop_pitches_the_large_tensor_alone, 1);
    run_test(a_crop_starts_at_an_odd_element, 2);
    run_test(mixed_layouts_turn_the_pooled_tensors, 1);
    run_test(a_mistake_is_named, COUNT_OF(mistakes));
}
