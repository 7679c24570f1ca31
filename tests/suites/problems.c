#include "problems.h"

const test_case stem_problem = {.pool = STEM_POOL, .batch = 2, .channels = 32, .size = {27, 35}};

const test_case halving_problem = {
    .pool = {.dims = 3, .kernel = {2, 2, 2}}, .batch = 2, .channels = 16, .size = {6, 10, 13}};

const test_case global_problem = {
    .pool = {.dims = 2, .windows = NNPOOL_GLOBAL}, .batch = 4, .channels = 96, .size = {7, 7}};

const test_case adaptive_problem = {
    .pool = {.dims = 2, .windows = NNPOOL_ADAPTIVE, .output = {7, 5}},
    .batch = 2,
    .channels = 32,
    .size = {24, 19}};

const test_case wide_problem = {
    .pool = {.dims = 2, .windows = NNPOOL_GLOBAL}, .batch = 1, .channels = 1, .size = {521, 523}};

const test_case crowded_problem = {
    .pool = {.dims = 2, .kernel = {65, 67}, .stride = {1, 1}, .padding = NNPOOL_PAD_SAME_UPPER},
    .batch = 1,
    .channels = 2,
    .size = {65, 70}};

const test_case long_problem = {.pool = {.dims = 2,
                                         .kernel = {25, 31},
                                         .stride = {1, 1},
                                         .pad_begin = {12, 15},
                                         .pad_end = {12, 15}},
                                .batch = 1,
                                .channels = 4,
                                .size = {45, 60}};

const test_case fractional_problem = {
    .pool = {.dims = 2, .windows = NNPOOL_FRACTIONAL, .kernel = {3, 2}, .output = {13, 25}},
    .batch = 2,
    .channels = 32,
    .size = {27, 35}};

const test_case quantised_problem = {.pool = {.dims = 2,
                                              .kernel = {3, 3},
                                              .stride = {2, 2},
                                              .pad_begin = {1, 1},
                                              .pad_end = {1, 1},
                                              .x_scale = 0.03,
                                              .y_scale = 0.02,
                                              .x_zero_point = 101,
                                              .y_zero_point = 77},
                                     .batch = 2,
                                     .channels = 32,
                                     .size = {27, 35}};

test_case make_case(const test_case *problem, variant_name name, view_order order) {
    test_case c = *problem;
    c.dtype = NNPOOL_F32;
    set_variant(&c, name, NNPOOL_I64);
    set_views(&c, (view_spec){.order = order});
    return c;
}

view_order order_of(int index) {
    return index % WAYS == 1 ? CHANNELS_LAST : CHANNELS_FIRST;
}

nnpool_context *context_of(int index) {
    return test_context(index % WAYS == 2 ? GENERIC_CONTEXT : DEFAULT_CONTEXT);
}

double *repeat_line(const double *line, int length) {
    double *values = allocate((size_t)LINES * length, sizeof *values);
    for (int i = 0; i < LINES * length; i++)
        values[i] = line[i % length];
    return values;
}
