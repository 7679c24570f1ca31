#include "settings.h"

#include "flags.h"
#include "system/process.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_JOBS = 256,
    MAX_SECONDS = 86400,
    MAX_CROP = 65536,
    PORTABLE_GROUP_SIZE = 256,
    PORTABLE_LOCAL_BYTES = 32 << 10
};

/* The flags of one problem come first, and are numbered as the columns that they fill. */
typedef enum flag_id {
    FLAG_LIST = BENCH_COLUMNS,
    FLAG_DEVICE,
    FLAG_PROFILE,
    FLAG_WORKLOADS,
    FLAG_CSV,
    FLAG_LATENCY,
    FLAG_CHECK,
    FLAG_SECONDS,
    FLAG_TIME_ONLY,
    FLAG_JOBS,
    FLAG_NAMES,
    FLAG_DTYPES,
    FLAG_LAYOUTS,
    FLAG_PASSES,
    FLAG_INDICES,
    FLAG_CONVERT_TO,
    FLAG_DATA,
    FLAG_ACCUMULATE,
    FLAG_QUANTISED,
    FLAG_FIXED_SHAPE,
    FLAG_GENERIC,
    FLAG_PORTABLE,
    FLAG_OFFSET,
    FLAG_SLICE,
    FLAG_CROP,
    FLAG_MIXED_LAYOUTS,
    FLAG_VERSION,
    FLAG_HELP
} flag_id;

static const bench_flag flags[] = {
    {FLAG_LIST, "--list", NULL, "show the devices, and why a back end has none", "What to do"},
    {FLAG_DEVICE, "--device", "SELECTOR", "auto (default), cuda, cuda:1, opencl:amd, cpu", NULL},
    {FLAG_PROFILE, "--profile", "NAME", "a tuning profile: a file, or one that is built in", NULL},
    {FLAG_WORKLOADS, "--workloads", "FILE", "a table of layers (default: 26 built in)", NULL},
    {FLAG_CSV, "--csv", NULL, "write CSV, and the summary to stderr", NULL},
    {FLAG_LATENCY, "--latency", NULL, "measure call overhead and first calls instead", NULL},
    {FLAG_CHECK, "--check", NULL, "time nothing: run the self-test, or check one problem", NULL},
    {FLAG_SECONDS, "--seconds", "N",
     "the self-test's time (default: 60); 0 runs just its core, whole", NULL},
    {FLAG_TIME_ONLY, "--time-only", NULL, "time without checking the results", NULL},
    {FLAG_JOBS, "--jobs", "N", "processes that compile ahead (default: cores, up to 16)", NULL},
    {FLAG_VERSION, "--version", NULL, "show the version", NULL},
    {FLAG_HELP, "--help", NULL, "show this text", NULL},

    {BENCH_OP, "--op", "OP", "[adaptive_]max, min, avg or lp; fractional_max; unpool",
     "One problem instead of a table"},
    {BENCH_SHAPE, "--shape", "NxCx...", "the large tensor, as in 8x64x56x56", NULL},
    {BENCH_KERNEL, "--kernel", "SIZES", "3x3, or 3 for every axis", NULL},
    {BENCH_STRIDE, "--stride", "SIZES", "default: the kernel", NULL},
    {BENCH_PAD, "--pad", "SIZES", "1x1, 0:1x0:1 (begin:end), same_upper or same_lower", NULL},
    {BENCH_DILATION, "--dilation", "SIZES", "default: 1", NULL},
    {BENCH_CEIL, "--ceil", NULL, "round the output size up", NULL},
    {BENCH_OUT, "--out", "SIZES", "the output size, if adaptive or fractional", NULL},
    {BENCH_DIVISOR, "--divisor", "TAPS", "what avg counts: padding (default) or input", NULL},
    {BENCH_P, "--p", "NUMBER", "the exponent of lp: above 0, or inf", NULL},

    {FLAG_NAMES, "--name", "LIST", "workloads, as shell patterns: 'resnet*,vgg16-pool1'",
     "Which cells (lists are comma-separated)"},
    {FLAG_DTYPES, "--dtype", "LIST",
     "f32, f16, bf16, f64, [u]int8, [u]int16, int32, int64 (default: f32,f16)", NULL},
    {FLAG_LAYOUTS, "--layout", "LIST", "channels first, last (default: first,last)", NULL},
    {FLAG_PASSES, "--pass", "LIST",
     "infer, train, backward (the default), double-backward,\n" BENCH_MORE_HELP
     "backward-from-x, convert, check-indices",
     NULL},

    {FLAG_INDICES, "--indices", "KIND",
     "int64 (default), int32, window or window16; for convert also\n" BENCH_MORE_HELP
     "tensor[-column-major] and interleaved[-batch]",
     "How to run them"},
    {FLAG_CONVERT_TO, "--convert-to", "KIND", "what convert makes of them (default: tensor)", NULL},
    {FLAG_DATA, "--data", "KIND", "random (default), ties or special (NaN, inf, bad indices)",
     NULL},
    {FLAG_ACCUMULATE, "--accumulate", NULL, "let the backward passes add to their output", NULL},
    {FLAG_QUANTISED, "--quantised", NULL, "give averages of integers scales and zero points", NULL},
    {FLAG_FIXED_SHAPE, "--fixed-shape", NULL, "compile each cell's sizes into its kernel", NULL},
    {FLAG_GENERIC, "--generic", NULL, "use the generic kernels only", NULL},
    {FLAG_PORTABLE, "--portable", NULL, "no inline PTX, groups of 256, 32 KiB local memory", NULL},
    {FLAG_OFFSET, "--offset", "N", "start the values N elements into their buffers", NULL},
    {FLAG_SLICE, "--slice", "B:A", "give the buffers B more channels before, A after", NULL},
    {FLAG_CROP, "--crop", "N", "crop x and dx from planes with N more pixels all around", NULL},
    {FLAG_MIXED_LAYOUTS, "--mixed-layouts", NULL, "give y, dy and the indices the other layout",
     NULL},
    {0},
};

void bench_print_usage(FILE *out) {
    fputs("Usage: nnpool-bench [FLAGS]\n"
          "Checks pooling passes on a device, then times them against its memory floor.\n",
          out);
    bench_print_flags(out, flags);
    fputs("\nExit status: 0; 1 if a result was wrong or the device failed; 2 for bad input.\n",
          out);
}

static nnpool_status parse_slice(const char *text, bench_form *form) {
    const char *rest = text;
    if (bench_scan_number(&rest, INT32_MAX, &form->channels_before) && *rest++ == ':' &&
        bench_scan_number(&rest, INT32_MAX, &form->channels_after) && *rest == '\0')
        return NNPOOL_OK;
    return NNP_FAIL(NNPOOL_INVALID,
                    "--slice \"%s\" is not the channels before and after the view, as in 64:128",
                    text);
}

static nnpool_status apply_value(const bench_flag *f, const char *value, bench_settings *settings) {
    int64_t number = 0;
    int choice = 0;
    switch (f->id) {
    case FLAG_DEVICE:
        settings->selector = value;
        break;
    case FLAG_PROFILE:
        settings->options.profile = value;
        break;
    case FLAG_WORKLOADS:
        settings->path = value;
        break;
    case FLAG_NAMES:
        settings->filter.names = value;
        break;
    case FLAG_DTYPES:
        return bench_parse_set(f->name, value, bench_dtype_names, &settings->filter.dtypes);
    case FLAG_LAYOUTS:
        return bench_parse_set(f->name, value, bench_layout_names, &settings->filter.layouts);
    case FLAG_PASSES:
        return bench_parse_set(f->name, value, bench_pass_names, &settings->filter.passes);
    case FLAG_OFFSET:
        return bench_parse_number(f->name, value, 0, INT32_MAX, &settings->form.offset);
    case FLAG_SLICE:
        return parse_slice(value, &settings->form);
    case FLAG_CROP:
        return bench_parse_number(f->name, value, 0, MAX_CROP, &settings->form.crop);
    case FLAG_JOBS:
        NNP_TRY(bench_parse_number(f->name, value, 1, MAX_JOBS, &number));
        settings->jobs = (int)number;
        break;
    case FLAG_SECONDS:
        NNP_TRY(bench_parse_number(f->name, value, 0, MAX_SECONDS, &number));
        settings->seconds = (int)number;
        break;
    case FLAG_INDICES:
        NNP_TRY(bench_choose(f->name, value, bench_indices_names, &choice));
        settings->form.indices = (bench_indices)choice;
        break;
    case FLAG_CONVERT_TO:
        NNP_TRY(bench_choose(f->name, value, bench_indices_names, &choice));
        settings->form.converted = (bench_indices)choice;
        break;
    case FLAG_DATA:
        NNP_TRY(bench_choose(f->name, value, bench_data_names, &choice));
        settings->form.data = (bench_data)choice;
        break;
    default:
        settings->problem[f->id] = value;
    }
    return NNPOOL_OK;
}

/* `given` holds each flag's value by its id, "" for a flag that takes none. */
static void apply_switches(const char *const *given, bench_settings *settings) {
    settings->mode = given[FLAG_HELP]      ? BENCH_HELP
                     : given[FLAG_VERSION] ? BENCH_VERSION
                     : given[FLAG_LIST]    ? BENCH_LIST
                     : given[FLAG_CHECK]   ? BENCH_CHECK_CELLS
                     : given[FLAG_LATENCY] ? BENCH_LATENCY
                                           : BENCH_MEASURE;
    settings->csv = given[FLAG_CSV];
    settings->check = !given[FLAG_TIME_ONLY];
    settings->problem[BENCH_CEIL] = given[BENCH_CEIL] ? "1" : NULL;
    settings->form.accumulate = given[FLAG_ACCUMULATE];
    settings->form.quantised = given[FLAG_QUANTISED];
    settings->form.fixed_shape = given[FLAG_FIXED_SHAPE];
    settings->form.mixed_layouts = given[FLAG_MIXED_LAYOUTS];
    settings->options.generic_only = given[FLAG_GENERIC] != NULL;
    if (given[FLAG_PORTABLE]) {
        settings->options.no_inline_ptx = 1;
        settings->options.max_group_size = PORTABLE_GROUP_SIZE;
        settings->options.max_local_bytes = PORTABLE_LOCAL_BYTES;
    }
}

static bool has_problem(const bench_settings *settings) {
    for (int column = 0; column < BENCH_COLUMNS; column++)
        if (settings->problem[column])
            return true;
    return false;
}

static nnpool_status refuse_idle_flags(const char *const *given, bench_mode mode) {
    for (const bench_flag *f = flags; f->name; f++) {
        if (!given[f->id] || f->id == FLAG_CHECK || f->id == FLAG_DEVICE || f->id == FLAG_PROFILE ||
            f->id == FLAG_PORTABLE)
            continue;
        const bool shapes_cells =
            f->id < BENCH_COLUMNS || (f->id >= FLAG_NAMES && f->id <= FLAG_MIXED_LAYOUTS);
        if (f->id == FLAG_SECONDS)
            NNP_REQUIRE(mode == BENCH_SELF_TEST || mode == BENCH_HELP,
                        "--seconds is for the self-test: --check with no problem");
        else if (shapes_cells)
            NNP_REQUIRE(
                mode != BENCH_SELF_TEST,
                "the self-test chooses its own cells: %s needs a problem's --op and --shape",
                f->name);
        else
            NNP_REQUIRE(mode != BENCH_SELF_TEST && mode != BENCH_CHECK_CELLS,
                        "--check does not go with %s", f->name);
    }
    return NNPOOL_OK;
}

nnpool_status bench_parse_flags(int argc, const char *const *argv, bench_settings *settings) {
    const char *given[FLAG_HELP + 1] = {NULL};
    NNP_TRY(bench_collect_flags(flags, argc, argv, given));
    const char *const defaults[FLAG_HELP + 1] = {
        [FLAG_DEVICE] = "auto",        [FLAG_SECONDS] = "60",
        [FLAG_CONVERT_TO] = "tensor",  [FLAG_DTYPES] = "f32,f16",
        [FLAG_LAYOUTS] = "first,last", [FLAG_PASSES] = "infer,train,backward"};
    *settings =
        (bench_settings){.options = NNPOOL_OPTIONS(.cache_dir = NULL), .jobs = bench_cores()};
    for (const bench_flag *f = flags; f->name; f++) {
        const char *value = given[f->id] ? given[f->id] : defaults[f->id];
        if (f->value && value)
            NNP_TRY(apply_value(f, value, settings));
    }
    apply_switches(given, settings);
    if (settings->mode == BENCH_CHECK_CELLS && !has_problem(settings))
        settings->mode = BENCH_SELF_TEST;

    NNP_TRY(refuse_idle_flags(given, settings->mode));
    if (has_problem(settings) && settings->path)
        return NNP_FAIL(NNPOOL_INVALID, "give --workloads or the flags of one problem, not both");
    if (settings->form.indices >= BENCH_TENSOR && settings->filter.passes != 1u << BENCH_CONVERT)
        return NNP_FAIL(NNPOOL_INVALID, "--indices %s is for --pass convert alone",
                        given[FLAG_INDICES]);
    if (settings->csv && settings->mode == BENCH_LATENCY)
        return NNP_FAIL(NNPOOL_INVALID, "--latency has no CSV form");
    settings->problem[BENCH_NAME] = settings->problem[BENCH_OP];
    return NNPOOL_OK;
}

static nnpool_status load_workloads(const bench_settings *settings, bench_workloads *workloads) {
    if (settings->path)
        return bench_read_workloads(workloads, settings->path);
    if (has_problem(settings))
        return bench_add_workload(workloads, settings->problem);
    return bench_parse_workloads(workloads, bench_text_workloads, "the built-in workloads");
}

nnpool_status bench_load_cells(const bench_settings *settings, bench_workloads *workloads,
                               bench_cells *cells) {
    NNP_TRY(load_workloads(settings, workloads));
    return bench_select_cells(workloads, &settings->filter, &settings->form, cells);
}

nnpool_status bench_read_command(const char *line, bench_command *command) {
    *command = (bench_command){0};
    snprintf(command->line, sizeof command->line, "%s", line);
    const char *argv[BENCH_LINE_BYTES + 1] = {"nnpool-bench"};
    int argc = 1;
    for (char *rest = command->line; rest && *rest;)
        argv[argc++] = bench_next_field(&rest, ' ');
    NNP_TRY(bench_parse_flags(argc, argv, &command->settings));
    return bench_load_cells(&command->settings, &command->workloads, &command->cells);
}

void bench_free_command(bench_command *command) {
    free(command->cells.items);
    bench_free_workloads(&command->workloads);
}
