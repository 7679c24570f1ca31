/* nnpool-bench: checks pooling passes, then times them against the device's memory floor. */
#include "progress.h"
#include "report.h"
#include "run/measure.h"

#include <stdlib.h>

enum { EXIT_BAD_INPUT = 2 };

static int run_cells(const bench_settings *settings) {
    bench_workloads workloads = {0};
    bench_cells cells = {0};
    int exit_status = EXIT_BAD_INPUT;
    if (bench_load_cells(settings, &workloads, &cells) != NNPOOL_OK)
        bench_print_error(NULL);
    else if (settings->mode == BENCH_CHECK_CELLS)
        exit_status = bench_check(settings, &cells) ? EXIT_SUCCESS : EXIT_FAILURE;
    else if (settings->mode == BENCH_LATENCY)
        exit_status = bench_measure_latency(settings, &cells) ? EXIT_SUCCESS : EXIT_FAILURE;
    else
        exit_status = bench_measure_cells(settings, &cells) ? EXIT_SUCCESS : EXIT_FAILURE;
    free(cells.items);
    bench_free_workloads(&workloads);
    return exit_status;
}

int main(int argc, char **argv) {
    bench_settings settings;
    if (bench_parse_flags(argc, (const char *const *)argv, &settings) != NNPOOL_OK) {
        bench_print_error(NULL);
        return EXIT_BAD_INPUT;
    }
    int exit_status = EXIT_SUCCESS;
    if (settings.mode == BENCH_HELP)
        bench_print_usage(stdout);
    else if (settings.mode == BENCH_VERSION)
        printf("nnpool-bench %s\n", nnpool_version());
    else if (settings.mode == BENCH_LIST)
        bench_print_devices(stdout);
    else if (settings.mode == BENCH_SELF_TEST)
        exit_status = bench_check(&settings, NULL) ? EXIT_SUCCESS : EXIT_FAILURE;
    else
        exit_status = run_cells(&settings);
    return bench_flush_output() ? exit_status : EXIT_FAILURE;
}
