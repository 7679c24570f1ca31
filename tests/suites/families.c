/* Clear-cut problems for every kernel family: the family that runs, and its results with the
 * default options, with other devices' limits and with the shape compiled in. */
#include "suites.h"

#include "draw.h"

#include <string.h>

typedef struct family_case {
    const char *family;
    const test_case *problem;
    variant_name variant;
    view_order order;
    nnpool_dtype dtype, index_dtype;
} family_case;

static const test_case whole_input = {
    .pool = {.dims = 2, .kernel = {7, 7}}, .batch = 4, .channels = 96, .size = {7, 7}};
static const test_case evenly_adaptive = {
    .pool = {.dims = 3, .windows = NNPOOL_ADAPTIVE, .output = {3, 5, 6}},
    .batch = 2,
    .channels = 16,
    .size = {6, 10, 12}};

static const test_case sparse_windows = {
    .pool = {.dims = 2, .windows = NNPOOL_ADAPTIVE, .output = {4, 2}},
    .batch = 2,
    .channels = 32,
    .size = {45, 29}};
/* So many that a scatter's groups can clear their own, and an odd count of elements. */
static const test_case many_planes = {
    .pool = {.dims = 2, .windows = NNPOOL_GLOBAL}, .batch = 3, .channels = 701, .size = {11, 13}};

static const test_case vector_windows = {
    .pool = {.dims = 2, .kernel = {3, 8}}, .batch = 2, .channels = 5, .size = {10, 40}};

static const test_case sparse_fractional = {
    .pool = {.dims = 3, .windows = NNPOOL_FRACTIONAL, .kernel = {2, 3, 4}, .output = {2, 3, 2}},
    .batch = 2,
    .channels = 8,
    .size = {9, 17, 15}};

static const family_case cases[] = {
    {"slide-staged", &stem_problem, MAX_FORWARD, CHANNELS_FIRST, NNPOOL_F32, NNPOOL_I64},
    {"slide-direct", &stem_problem, MAX_FORWARD, CHANNELS_LAST, NNPOOL_F16, NNPOOL_U8},
    {"route-staged", &stem_problem, MAX_BACKWARD, CHANNELS_FIRST, NNPOOL_F32, NNPOOL_I64},
    {"route-direct", &stem_problem, MAX_BACKWARD, CHANNELS_LAST, NNPOOL_F16, NNPOOL_U8},
    {"reduce-staged", &adaptive_problem, MAX_FORWARD, CHANNELS_FIRST, NNPOOL_BF16, NNPOOL_U8},
    {"reduce-direct", &global_problem, MAX_FORWARD, CHANNELS_LAST, NNPOOL_F32, NNPOOL_I64},
    {"reduce-direct", &wide_problem, AVG_FORWARD, CHANNELS_FIRST, NNPOOL_F32, 0},
    {"spread-staged", &adaptive_problem, AVG_BACKWARD, CHANNELS_FIRST, NNPOOL_F32, 0},
    {"spread-direct", &global_problem, AVG_BACKWARD, CHANNELS_LAST, NNPOOL_F16, 0},
    {"scatter", &sparse_windows, MAX_BACKWARD, CHANNELS_FIRST, NNPOOL_F32, NNPOOL_I64},
    {"gather", &stem_problem, MAX_DOUBLE_BACKWARD, CHANNELS_LAST, NNPOOL_F16, NNPOOL_U8},
    {"tally", &adaptive_problem, MAX_BACKWARD, CHANNELS_FIRST, NNPOOL_F16, NNPOOL_I64},
    {"tally", &adaptive_problem, MAX_BACKWARD, CHANNELS_LAST, NNPOOL_F32, NNPOOL_U8},
    {"broadcast", &global_problem, MAX_BACKWARD, CHANNELS_FIRST, NNPOOL_F16, NNPOOL_I64},
    {"scatter", &many_planes, MAX_BACKWARD, CHANNELS_FIRST, NNPOOL_F16, NNPOOL_I64},
    {"lp-backward", &stem_problem, LP_BACKWARD, SCRAMBLED, NNPOOL_F32, 0},
    {"slide-staged", &stem_problem, LP_BACKWARD, CHANNELS_FIRST, NNPOOL_F32, 0},
    {"convert", &stem_problem, CONVERT, CHANNELS_FIRST, NNPOOL_F32, NNPOOL_I64},
    {"reduce", &fractional_problem, MAX_FORWARD, CHANNELS_FIRST, NNPOOL_F32, NNPOOL_I64},
    {"trickle", &fractional_problem, MAX_BACKWARD, CHANNELS_FIRST, NNPOOL_F32, NNPOOL_I64},
    {"sweep", &long_problem, MAX_FORWARD, CHANNELS_FIRST, NNPOOL_F32, NNPOOL_I64},
    {"funnel", &crowded_problem, MAX_BACKWARD, CHANNELS_FIRST, NNPOOL_F32, NNPOOL_I64},
    /* The rows above are one of each family. */
    {"slide-staged", &stem_problem, LP_FORWARD, CHANNELS_FIRST, NNPOOL_F32, 0},
    {"slide-direct", &stem_problem, LP_FORWARD, CHANNELS_LAST, NNPOOL_F16, 0},
    {"reduce-staged", &adaptive_problem, LP_FORWARD, CHANNELS_FIRST, NNPOOL_F32, 0},
    {"reduce-direct", &global_problem, LP_FORWARD, CHANNELS_LAST, NNPOOL_F32, 0},
    {"spread-direct", &global_problem, LP_ACCUMULATE, CHANNELS_LAST, NNPOOL_BF16, 0},
    {"slide-staged", &stem_problem, MAX_FORWARD, CHANNELS_FIRST, NNPOOL_I8, NNPOOL_I64},
    {"slide-direct", &stem_problem, MAX_VALUES, CHANNELS_LAST, NNPOOL_U8, 0},
    {"reduce-direct", &global_problem, MAX_FORWARD, CHANNELS_LAST, NNPOOL_I8, NNPOOL_U8},
    {"route-direct", &stem_problem, UNPOOL, CHANNELS_LAST, NNPOOL_U8, NNPOOL_U8},
    {"route-staged", &stem_problem, MAX_FROM_X, CHANNELS_FIRST, NNPOOL_F32, 0},
    {"reduce", &fractional_problem, MAX_FORWARD, CHANNELS_LAST, NNPOOL_F16, NNPOOL_U8},
    {"trickle", &fractional_problem, MAX_BACKWARD, CHANNELS_LAST, NNPOOL_F16, NNPOOL_U8},
    {"scatter", &sparse_fractional, MAX_BACKWARD, CHANNELS_FIRST, NNPOOL_F32, NNPOOL_I32},
    {"slide-staged", &stem_problem, MAX_VALUES, CHANNELS_FIRST, NNPOOL_F16, 0},
    {"slide-direct", &stem_problem, MAX_VALUES, CHANNELS_LAST, NNPOOL_BF16, 0},
    {"slide-direct", &stem_problem, MAX_VALUES, CHANNELS_LAST, NNPOOL_F32, 0},
    {"slide-staged", &halving_problem, MAX_FORWARD, CHANNELS_FIRST, NNPOOL_BF16, NNPOOL_U16},
    {"slide-direct", &halving_problem, MAX_FORWARD, CHANNELS_LAST, NNPOOL_F64, NNPOOL_I32},
    {"slide-staged", &stem_problem, AVG_FORWARD, CHANNELS_FIRST, NNPOOL_F32, 0},
    {"slide-staged", &stem_problem, AVG_DOUBLE_BACKWARD, CHANNELS_FIRST, NNPOOL_F32, 0},
    {"slide-direct", &evenly_adaptive, AVG_FORWARD, CHANNELS_LAST, NNPOOL_F16, 0},
    {"slide-staged", &stem_problem, AVG_BACKWARD, CHANNELS_FIRST, NNPOOL_F32, 0},
    {"slide-direct", &halving_problem, AVG_ACCUMULATE, CHANNELS_LAST, NNPOOL_BF16, 0},
    {"route-staged", &halving_problem, MAX_ACCUMULATE, CHANNELS_FIRST, NNPOOL_F16, NNPOOL_U16},
    {"route-staged", &stem_problem, UNPOOL, CHANNELS_FIRST, NNPOOL_F32, NNPOOL_I64},
    {"route-direct", &stem_problem, UNPOOL, CHANNELS_LAST, NNPOOL_F16, NNPOOL_U8},
    {"reduce-staged", &global_problem, AVG_FORWARD, CHANNELS_FIRST, NNPOOL_F16, 0},
    {"reduce-staged", &whole_input, AVG_FORWARD, CHANNELS_FIRST, NNPOOL_F16, 0},
    {"reduce-direct", &adaptive_problem, AVG_FORWARD, CHANNELS_LAST, NNPOOL_F64, 0},
    {"reduce-direct", &adaptive_problem, MAX_VALUES, CHANNELS_LAST, NNPOOL_F16, 0},
    {"reduce-direct", &wide_problem, MAX_FORWARD, CHANNELS_FIRST, NNPOOL_F16, NNPOOL_I32},
    {"reduce-direct", &vector_windows, MAX_FORWARD, CHANNELS_FIRST, NNPOOL_F32, NNPOOL_U8},
    {"spread-staged", &many_planes, AVG_ACCUMULATE, CHANNELS_FIRST, NNPOOL_BF16, 0},
    {"spread-direct", &adaptive_problem, AVG_ACCUMULATE, CHANNELS_LAST, NNPOOL_F32, 0},
    {"scatter", &global_problem, MAX_ACCUMULATE, CHANNELS_LAST, NNPOOL_F16, NNPOOL_U8},
    {"scatter", &global_problem, UNPOOL, CHANNELS_LAST, NNPOOL_F32, NNPOOL_I32},
    {"tally", &adaptive_problem, UNPOOL, CHANNELS_FIRST, NNPOOL_F64, NNPOOL_I32},
    {"tally", &adaptive_problem, MAX_ACCUMULATE, CHANNELS_LAST, NNPOOL_BF16, NNPOOL_I64},
    {"gather", &stem_problem, UNPOOL_BACKWARD, CHANNELS_FIRST, NNPOOL_F32, NNPOOL_I64},
    {"gather", &adaptive_problem, UNPOOL_ACCUMULATE, CHANNELS_FIRST, NNPOOL_BF16, NNPOOL_U16},
    {"sweep", &long_problem, MAX_VALUES, CHANNELS_LAST, NNPOOL_BF16, 0},
    {"sweep", &long_problem, AVG_FORWARD, CHANNELS_FIRST, NNPOOL_F16, 0},
    {"sweep", &long_problem, AVG_BACKWARD, CHANNELS_LAST, NNPOOL_F32, 0},
    {"sweep", &long_problem, LP_BACKWARD, CHANNELS_FIRST, NNPOOL_F32, 0},
    {"funnel", &crowded_problem, MAX_FROM_X_ACCUMULATE, CHANNELS_LAST, NNPOOL_F16, 0},
    {"slide-direct", &stem_problem, MIN_VALUES, CHANNELS_LAST, NNPOOL_F16, 0},
    {"reduce-direct", &global_problem, MIN_VALUES, CHANNELS_LAST, NNPOOL_BF16, 0},
    {"sweep", &long_problem, MIN_VALUES, CHANNELS_FIRST, NNPOOL_U16, 0},
    {"slide-direct", &stem_problem, MAX_VALUES, CHANNELS_LAST, NNPOOL_I16, 0},
    {"reduce-staged", &adaptive_problem, MIN_FORWARD, CHANNELS_FIRST, NNPOOL_I32, NNPOOL_I64},
    {"broadcast", &global_problem, UNPOOL, CHANNELS_FIRST, NNPOOL_I64, NNPOOL_U8},
    {"tally", &adaptive_problem, UNPOOL, CHANNELS_FIRST, NNPOOL_I64, NNPOOL_U8},
    {"slide-staged", &quantised_problem, AVG_FORWARD, CHANNELS_FIRST, NNPOOL_U8, 0},
    {"slide-direct", &quantised_problem, AVG_FORWARD, CHANNELS_LAST, NNPOOL_I8, 0},
    {"reduce-direct", &wide_problem, AVG_FORWARD, CHANNELS_FIRST, NNPOOL_U16, 0},
    {"sweep", &long_problem, AVG_FORWARD, CHANNELS_FIRST, NNPOOL_U16, 0},
    {"generic", &stem_problem, MAX_FORWARD, SCRAMBLED, NNPOOL_F32, NNPOOL_I64},
};

/* The first rows have each routine under each mapping, and the next each other way to use one. */
enum { ONE_OF_EACH_ROUTINE = 14, ONE_OF_EACH = 22 };

/* Every kind of data and of indices passes through the row's kernel. */
static void check_row(nnpool_context *ctx, const family_case *row, bool fixed_shape) {
    if (!require_dtype(row->dtype))
        return;
    rng random = test_rng();
    test_case c = *row->problem;
    c.dtype = row->dtype;
    c.family = row->family;
    set_variant(&c, row->variant, row->index_dtype);
    for (int kind = 0; kind < DATA_KINDS; kind++) {
        draw_data(&random, &c);
        c.data = (data_kind)kind;
        c.indices = (index_kind)(kind % INDEX_KINDS);
        c.sample_view = (view_spec){0}; /* a fixed shape has its strides compiled in */
        set_views(&c, (view_spec){.order = row->order, .bare = kind % 3 == 0});
        trial *t = create_trial(&c);
        call *staged = stage_call(ctx, t);
        if (fixed_shape)
            assert_ok(nnpool_prepare(ctx, c.pass, &staged->pool, &staged->args,
                                     NNPOOL_PREPARE_FIXED_SHAPE));
        complete_call(staged);
        if (staged->report.fallback)
            fail_call(staged, "the planner's first choice did not run");
        const char *family = staged->report.family;
        const bool takes_no_sizes =
            !strncmp(family, "route", strlen("route")) || !strcmp(family, "sweep") ||
            !strcmp(family, "funnel") ||
            (!strncmp(family, "reduce", strlen("reduce")) && c.index_dtype) ||
            (!strcmp(family, "slide-direct") && (c.pass != NNPOOL_FORWARD || c.index_dtype));
        if (row->order != SCRAMBLED && test_device()->backend != NNPOOL_CPU &&
            !(fixed_shape && takes_no_sizes) && staged->report.fixed_shape != fixed_shape)
            fail_call(staged, "the report has fixed_shape = %d", staged->report.fixed_shape);
        if (c.data == DATA_SIGNED)
            assert_repeatable(staged);
        destroy_call(staged);
        destroy_trial(t);
    }
}

START_TEST(one_of_each_family)
{ check_row(test_context(DEFAULT_CONTEXT), &cases[_i], false); }
END_TEST

START_TEST(the_other_rows)
{ check_row(test_context(DEFAULT_CONTEXT), &cases[ONE_OF_EACH + _i], false); }
END_TEST

START_TEST(with_portable_options)
{ check_row(test_context(PORTABLE_CONTEXT), &cases[_i], false); }
END_TEST

START_TEST(with_the_shape_compiled_in)
{
    nnpool_context *ctx = open_sibling(NULL);
    check_row(ctx, &cases[_i], true);
    nnpool_close(ctx);
}
END_TEST

/* A smaller device may get another family, but never the generic kernels. */
START_TEST(with_small_groups_and_little_local_memory)
{
    static const int group_sizes[] = {1, 64, 256};
    family_case row = cases[_i];
    row.family = strcmp(row.family, "generic") ? ANY_TUNED : row.family;
    for (int i = 0; i < COUNT_OF(group_sizes); i++) {
        nnpool_context *ctx =
            open_sibling(&NNPOOL_OPTIONS(.max_group_size = group_sizes[i], .max_local_bytes = 16384,
                                         .no_inline_ptx = 1));
        check_row(ctx, &row, false);
        nnpool_close(ctx);
    }
}
END_TEST

void families_suite(void) {
    run_test(one_of_each_family, ONE_OF_EACH);
    run_costly_test(the_other_rows, COUNT_OF(cases) - ONE_OF_EACH);
    if (test_device()->backend == NNPOOL_CPU) { /* it has no kernels to limit or specialise */
        run_test(with_the_shape_compiled_in, ONE_OF_EACH);
        return;
    }
    const int rows = test_compiles_freely() ? COUNT_OF(cases) : ONE_OF_EACH_ROUTINE;
    if (test_is_thorough()) /* otherwise the next test's largest groups stand for it */
        run_test(with_portable_options, rows);
    run_costly_test(with_small_groups_and_little_local_memory,
                    test_is_thorough() ? rows : ONE_OF_EACH);
    run_costly_test(with_the_shape_compiled_in, rows);
}
