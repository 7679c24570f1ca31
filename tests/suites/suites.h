/* The suites that test the public API. */
#ifndef TESTS_SUITES_H
#define TESTS_SUITES_H

#include "call.h"
#include "problems.h"

/* The build lists them in FOR_EACH_SUITE, since some need a vendor's headers. */
#include "suite_list.h"

#define DECLARE_SUITE(name) void name##_suite(void);
FOR_EACH_SUITE(DECLARE_SUITE)

#endif
