#ifndef TESTS_PORTABILITY_SUITES_H
#define TESTS_PORTABILITY_SUITES_H

#include "../internal/layouts.h"

void inexact_suite(void);
void miscompiles_suite(void);
void mesa_forms_suite(void);
void long_loops_suite(void);
void samples_suite(void);

#endif
