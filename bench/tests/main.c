#include "suites.h"

int main(int argc, char **argv) {
    static const test_suite suites[] = {
        {"bench-reader", run_reader_tests},   {"bench-flags", run_flags_tests},
        {"bench-report", run_report_tests},   {"bench-trial", run_trial_tests},
        {"bench-process", run_process_tests}, {"bench-check", run_check_tests},
        {"bench-mirror", run_mirror_tests},   {"bench-reference", run_reference_tests},
        {"bench-timing", run_timing_tests}};
    return run_suites(argc, argv, suites, COUNT_OF(suites));
}
