#include "progress.h"

#include "system/system.h"

#include <stdio.h>

#define ERASE_LINE "\r\033[K"
#define LOG_INTERVAL_US 5e6

const char *bench_program = "nnpool-bench";

void bench_progress(size_t done, size_t total, const char *activity, const char *subject) {
    static double next_log_us;
    if (bench_has_terminal()) {
        fprintf(stderr, ERASE_LINE "[%zu/%zu] %s %.50s", done + 1, total, activity, subject);
    } else if (bench_now_us() >= next_log_us) {
        next_log_us = bench_now_us() + LOG_INTERVAL_US;
        fprintf(stderr, "[%zu/%zu] %s %s\n", done + 1, total, activity, subject);
    }
}

void bench_clear_progress(void) {
    if (bench_has_terminal())
        fputs(ERASE_LINE, stderr);
}

void bench_print_error(const char *subject) {
    bench_clear_progress();
    fprintf(stderr, "%s: %s%s%s\n", bench_program, subject ? subject : "", subject ? ": " : "",
            nnpool_last_error());
}

bool bench_flush_output(void) {
    if (fflush(stdout) == 0 && !ferror(stdout))
        return true;
    clearerr(stdout);
    fprintf(stderr, "%s: cannot write the output\n", bench_program);
    return false;
}
