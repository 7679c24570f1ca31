/* Conversion between index layouts. */
#include "suites.h"

#include "draw.h"
#include "numbers.h"

#include <stdlib.h>

enum { COUNT = 8 };

#define TWO_32 (INT64_C(1) << 32)

/* Two windows in each of four planes of 2 x 3 x 4. */
static const test_case small_volumes = {.pool = {.dims = 3, .kernel = {2, 3, 2}},
                                        .dtype = NNPOOL_F32,
                                        .batch = 2,
                                        .channels = 2,
                                        .size = {2, 3, 4}};

/* The same elements in each layout. */
static const int64_t good[][COUNT] = {
    [NNPOOL_PLANE_INDICES] = {0, 23, 13, 6, 9, 18, 20, 3},
    [NNPOOL_WINDOW_INDICES] = {0, 11, 7, 2, 5, 8, 10, 1},
    [NNPOOL_TENSOR_INDICES] = {0, 23, 37, 30, 57, 66, 92, 75},
    [NNPOOL_TENSOR_COLUMN_MAJOR_INDICES] = {0, 23, 31, 38, 58, 63, 77, 90},
    [NNPOOL_INTERLEAVED_INDICES] = {0, 46, 27, 13, 18, 36, 41, 7},
    [NNPOOL_INTERLEAVED_BATCH_INDICES] = {0, 46, 27, 13, 66, 84, 89, 55}};

/* Negative, too large, or of another plane, channel or batch item. */
static const int64_t bad[][COUNT] = {
    [NNPOOL_PLANE_INDICES] = {-1, 24, 37, -24, INT32_MIN, INT32_MAX, 256, 65536},
    [NNPOOL_WINDOW_INDICES] = {12, 13, 24, 127, 128, 200, 254, 255},
    [NNPOOL_TENSOR_INDICES] = {24, TWO_32 + 3, 23, 48, -1, INT64_MIN, 96, INT64_MAX},
    [NNPOOL_TENSOR_COLUMN_MAJOR_INDICES] = {TWO_32, 24, 23, 48, -1, INT64_MIN, 96, INT64_MAX},
    [NNPOOL_INTERLEAVED_INDICES] = {1, 48, 0, 49, -2, 66, -1, 46},
    [NNPOOL_INTERLEAVED_BATCH_INDICES] = {48, 1, 75, 12, 18, 96, 97, -1}};

/* Pair i, for i below INDEX_FORMATS, goes from a format to the next; later ones go further. */
static index_format source_of(int pair) {
    return index_formats[pair % INDEX_FORMATS];
}

static index_format target_of(int pair) {
    return index_formats[(pair + 1 + pair / INDEX_FORMATS) % INDEX_FORMATS];
}

/* `written` has -1 for a bad index, or is NULL if all are. */
static void assert_converts(nnpool_context *ctx, test_case c, const int64_t *given,
                            const int64_t written[COUNT]) {
    c.given_indices = given;
    trial *t = create_trial(&c);
    call *done = run_trial(ctx, t);
    for (size_t i = 0; i < t->output_count && i < COUNT; i++)
        ck_assert_int_eq((int64_t)done->values[i],
                         wrap_index(c.converted_dtype, written ? written[i] : -1));
    destroy_call(done);
    destroy_trial(t);
}

START_TEST(written_indices_convert_and_bad_ones_stay_bad)
{
    index_format from = source_of(_i), to = target_of(_i);
    test_case c = small_volumes;
    set_conversion(&c, from, to);
    for (int way = 0; way < WAYS; way++) {
        bool sampled = way == 2 || way == (test_compiles_freely() ? _i % 4 : _i - 1);
        if (!sampled && !test_is_thorough())
            continue;
        set_views(&c, (view_spec){.order = order_of(way)});
        c.family = way == 2 ? "generic" : ANY_TUNED;
        assert_converts(context_of(way), c, good[from.layout], good[to.layout]);
        assert_converts(context_of(way), c, bad[from.layout], NULL);
    }
}
END_TEST

/* The two windows are [-1, 1] and [1, 3]. */
START_TEST(only_window_indices_care_about_windows)
{
    const index_format plane = index_formats[0], window = index_formats[1],
                       tensor = index_formats[2];
    nnpool_context *ctx = test_context(GENERIC_CONTEXT);
    test_case c = {.pool = {.dims = 1, .kernel = {3}, .stride = {2}, .pad_begin = {1}},
                   .dtype = NNPOOL_F32,
                   .batch = 1,
                   .channels = 1,
                   .size = {4}};
    set_conversion(&c, window, tensor);
    assert_converts(ctx, c, (int64_t[]){0, 0}, (int64_t[COUNT]){-1, 1}); /* a padded tap */
    set_conversion(&c, plane, window);
    assert_converts(ctx, c, (int64_t[]){1, 1}, (int64_t[COUNT]){2, 0});
    assert_converts(ctx, c, (int64_t[]){2, 0}, NULL);
    assert_converts(ctx, c, (int64_t[]){TWO_32 + 1, TWO_32 + 3}, NULL);
    set_conversion(&c, plane, tensor);
    assert_converts(ctx, c, (int64_t[]){2, 0}, (int64_t[COUNT]){2, 0});
}
END_TEST

START_TEST(any_conversion_matches_the_reference)
{
    rng random = test_rng();
    test_case c = {.dtype = NNPOOL_F32};
    set_conversion(&c, source_of(_i), target_of(_i));
    for (int n = 0; n < 40; n++) {
        bool fractional = n % 4 == 0 && (_i == 0 || test_is_thorough());
        c.pool.windows = fractional ? NNPOOL_FRACTIONAL : NNPOOL_SLIDING;
        draw_any_case(&random, &c);
        check_case(test_context(GENERIC_CONTEXT), &c);
    }
}
END_TEST

START_TEST(a_round_trip_through_every_layout_changes_nothing)
{
    nnpool_context *ctx = test_context(_i ? DEFAULT_CONTEXT : GENERIC_CONTEXT);
    test_case c = make_case(_i < 2 ? &stem_problem : &fractional_problem, MAX_FORWARD, _i % 2);
    trial *forward = create_trial(&c);
    int64_t *indices = allocate(forward->index_count, sizeof *indices);
    c.given_indices = forward->indices;
    for (int pair = 0; pair < INDEX_FORMATS; pair++) {
        set_conversion(&c, source_of(pair), target_of(pair));
        trial *t = create_trial(&c);
        call *done = run_trial(ctx, t);
        for (size_t i = 0; i < t->output_count; i++)
            indices[i] = (int64_t)done->values[i];
        c.given_indices = indices;
        destroy_call(done);
        destroy_trial(t);
    }
    ck_assert_mem_eq(indices, forward->indices, forward->index_count * sizeof *indices);
    destroy_trial(forward);
    free(indices);
}
END_TEST

/* x is a shape and nothing else, so it can be one that no device holds. The element is the last
 * but one of the last row of each plane. */
START_TEST(indices_may_pass_2_to_the_32)
{
    enum { HEIGHT = 70001, WIDTH = 90001, PLANES = 6 };
    const int64_t plane = (int64_t)HEIGHT * WIDTH, i = plane - 2, column_major = plane - HEIGHT - 1;
    nnpool_context *ctx = test_context(_i ? DEFAULT_CONTEXT : GENERIC_CONTEXT);
    const nnpool_tensor x = NNPOOL_TENSOR(.rank = 4, .shape = {2, 3, HEIGHT, WIDTH});
    nnpool_tensor tensors[2];
    for (int k = 0; k < 2; k++) {
        tensors[k] = NNPOOL_TENSOR(.dtype = NNPOOL_I64, .rank = 4, .shape = {2, 3, 1, 1});
        assert_ok(nnpool_alloc(ctx, &tensors[k], NNPOOL_CHANNELS_FIRST));
    }
    assert_ok(nnpool_upload(ctx, &tensors[0], (int64_t[PLANES]){i, i, i, i, i, i}));
    static const nnpool_index_layout layouts[] = {
        NNPOOL_TENSOR_INDICES, NNPOOL_INTERLEAVED_INDICES, NNPOOL_TENSOR_COLUMN_MAJOR_INDICES,
        NNPOOL_INTERLEAVED_BATCH_INDICES, NNPOOL_PLANE_INDICES};
    nnpool_desc pool = NNPOOL_DESC(.op = NNPOOL_MAX, .dims = 2, .windows = NNPOOL_GLOBAL);
    for (int step = 0; step < COUNT_OF(layouts); step++) {
        const nnpool_tensor *converted = &tensors[1 - step % 2];
        assert_ok(nnpool_convert_indices(ctx, &pool,
                                         &NNPOOL_ARGS(.x = &x, .indices = &tensors[step % 2],
                                                      .converted = converted,
                                                      .converted_layout = layouts[step])));
        pool.index_layout = layouts[step];
        int64_t got[PLANES];
        assert_ok(nnpool_download(ctx, converted, got));
        for (int64_t p = 0; p < PLANES; p++) {
            const int64_t expected[] = {p * plane + i, 3 * i + p % 3, p * plane + column_major,
                                        3 * (p / 3 * plane + i) + p % 3, i};
            ck_assert_int_eq(got[p], expected[step]);
        }
    }
    nnpool_free(ctx, &tensors[0]);
    nnpool_free(ctx, &tensors[1]);
}
END_TEST

void convert_suite(void) {
    int pairs = INDEX_FORMATS * (test_is_thorough() ? INDEX_FORMATS : 1);
    run_test(written_indices_convert_and_bad_ones_stay_bad, pairs);
    run_test(only_window_indices_care_about_windows, 1);
    run_test(any_conversion_matches_the_reference, pairs);
    run_test(a_round_trip_through_every_layout_changes_nothing, test_is_thorough()       ? 3
                                                                : test_compiles_freely() ? 2
                                                                                         : 1);
    run_test(indices_may_pass_2_to_the_32, test_compiles_freely() ? 2 : 1);
}
