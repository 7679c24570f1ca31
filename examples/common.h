/* What the examples share: stopping at an error, and made-up data. */
#ifndef EXAMPLES_COMMON_H
#define EXAMPLES_COMMON_H

#include <nnpool/nnpool.h>

#include <stdio.h>
#include <stdlib.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

enum { EXIT_NO_DEVICE = 77 }; /* test drivers take this for "skipped" */

static inline void check(nnpool_status status) {
    if (status != NNPOOL_OK) {
        fprintf(stderr, "%s: %s\n", nnpool_status_name(status), nnpool_last_error());
        exit(status == NNPOOL_NO_DEVICE ? EXIT_NO_DEVICE : EXIT_FAILURE);
    }
}

/* Multiples of 1/128 in [-1, 1), new ones at each call. Short sums of them are exact in f32. */
static inline void fill_randomly(float *values, size_t count) {
    static uint32_t state = 1;
    for (size_t i = 0; i < count; i++) {
        state = state * 1664525u + 1013904223u;
        values[i] = (float)(state >> 24) / 128 - 1;
    }
}

#endif
