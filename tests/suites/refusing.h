/* For tests that spoil a valid call. */
#ifndef TESTS_REFUSING_H
#define TESTS_REFUSING_H

#include "suites.h"

#define TWO_TO(power) (INT64_C(1) << (power))

enum {
    PHRASES = 3 /* in a table's row, with the NULL that ends them */
};

/* A valid call of the problem with three channels, on which a test then works its harm. */
call *stage_problem(const test_case *problem, variant_name name);

/* Likewise of the stem. */
call *stage(variant_name name);

/* Checks that nothing was written, and frees the call and its trial. */
void finish(call *c);

/* The pass, preparing it and asking for its workspace all refuse alike, and so does the check of
 * its indices. The phrases end with NULL. */
void assert_invalid(call *c, const char *const *phrases);

#define ASSERT_INVALID(c, ...) assert_invalid(c, (const char *const[]){__VA_ARGS__, NULL})

#endif
