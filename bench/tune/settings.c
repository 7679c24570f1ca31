#include "settings.h"

#include "cli/flags.h"
#include "system/process.h"

enum {
    DEVICE,
    SECONDS,
    WORKLOADS,
    DTYPES,
    LAYOUTS,
    PASSES,
    START,
    OUTPUT,
    JOBS,
    SHOW,
    VERSION,
    HELP
};

static const bench_flag flags[] = {
    {DEVICE, "--device", "SELECTOR", "auto (default), cuda, cuda:1, opencl:amd", "What to tune"},
    {SECONDS, "--seconds", "N", "for how long (default: 600)", NULL},
    {WORKLOADS, "--workloads", "FILE", "your own layers, in nnpool-bench's format", NULL},
    {DTYPES, "--dtype", "LIST",
     "f32, f16, bf16, f64, [u]int8, [u]int16, int32, int64 (default: f32,f16)", NULL},
    {LAYOUTS, "--layout", "LIST", "channels first, last (default: first,last)", NULL},
    {PASSES, "--pass", "LIST", "as for nnpool-bench (default: infer,train,backward)", NULL},

    {START, "--start", "PROFILE",
     "a file, or one that is built in (default: the best of the\n" BENCH_MORE_HELP
     "device's present one and all that are built in)",
     "How"},
    {OUTPUT, "--output", "FILE", "default: where later runs on the device look for it", NULL},
    {JOBS, "--jobs", "N", "processes that compile (default: cores, up to 16)", NULL},

    {SHOW, "--show", NULL, "print the device's profile with every parameter explained", "Instead"},
    {VERSION, "--version", NULL, "show the version", NULL},
    {HELP, "--help", NULL, "show this text", NULL},
    {0},
};

void tune_print_usage(FILE *out) {
    fputs("Usage: nnpool-tune [FLAGS]\n"
          "Finds a faster profile for a device, and saves it for every later run there.\n"
          "Ctrl-C saves the best one so far.\n",
          out);
    bench_print_flags(out, flags);
    fputs("\nExit status: 0; 1 if nothing could be measured or saved; 2 for bad input.\n", out);
}

static const char *or_else(const char *given, const char *usual) {
    return given ? given : usual;
}

nnpool_status tune_parse_flags(int argc, const char *const *argv, tune_settings *settings) {
    enum { MOST_SECONDS = 86400, MOST_JOBS = 64 };
    const char *given[HELP + 1] = {NULL};
    NNP_TRY(bench_collect_flags(flags, argc, argv, given));
    *settings = (tune_settings){.mode = given[HELP]      ? TUNE_HELP
                                        : given[VERSION] ? TUNE_VERSION
                                        : given[SHOW]    ? TUNE_SHOW
                                                         : TUNE_SEARCH,
                                .selector = or_else(given[DEVICE], "auto"),
                                .start = given[START],
                                .output = given[OUTPUT],
                                .workloads = given[WORKLOADS]};
    int64_t seconds = 0;
    int64_t jobs = bench_cores();
    NNP_TRY(
        bench_parse_number("--seconds", or_else(given[SECONDS], "600"), 1, MOST_SECONDS, &seconds));
    if (given[JOBS])
        NNP_TRY(bench_parse_number("--jobs", given[JOBS], 1, MOST_JOBS, &jobs));
    settings->seconds = (int)seconds;
    settings->jobs = (int)jobs;
    bench_filter *filter = &settings->filter;
    NNP_TRY(bench_parse_set("--dtype", or_else(given[DTYPES], "f32,f16"), bench_dtype_names,
                            &filter->dtypes));
    NNP_TRY(bench_parse_set("--layout", or_else(given[LAYOUTS], "first,last"), bench_layout_names,
                            &filter->layouts));
    NNP_TRY(bench_parse_set("--pass", or_else(given[PASSES], "infer,train,backward"),
                            bench_pass_names, &filter->passes));
    NNP_REQUIRE(!(filter->passes & 1U << BENCH_CHECK_INDICES), "check-indices has nothing to tune");
    NNP_REQUIRE(!settings->output || *settings->output, "--output needs a file's name");
    return NNPOOL_OK;
}
