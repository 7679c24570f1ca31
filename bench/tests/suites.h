#ifndef BENCH_TESTS_SUITES_H
#define BENCH_TESTS_SUITES_H

#include "runner.h"

void run_reader_tests(void);
void run_flags_tests(void);
void run_reference_tests(void);
void run_report_tests(void);
void run_timing_tests(void);
void run_trial_tests(void);
void run_process_tests(void);
void run_check_tests(void);
void run_mirror_tests(void);

#endif
