/* The functions that need no device. */
#include "suites.h"

#include "draw.h"
#include "numbers.h"

static nnpool_tensor line_of(int64_t size) {
    return NNPOOL_TENSOR(.dtype = NNPOOL_F32, .rank = 3, .shape = {2, 3, size});
}

static void compare_output_size(const test_case *c) {
    nnpool_desc pool = pool_of(c);
    nnpool_tensor x = line_of(c->size[0]), y = NNPOOL_TENSOR(.rank = 0);
    ref_geometry geometry;
    bool valid = ref_lay_out(&pool, c->size, &geometry);
    nnpool_status status = nnpool_output_shape(&pool, &x, &y);
    if (status != (valid ? NNPOOL_OK : NNPOOL_INVALID))
        ck_abort_msg("%s: %s, but got: %s", describe_case(c), valid ? "valid" : "invalid",
                     status == NNPOOL_OK ? "ok" : nnpool_last_error());
    if (valid && y.shape[2] != geometry.windows)
        ck_abort_msg("%s: %d windows, not %d", describe_case(c), (int)y.shape[2],
                     (int)geometry.windows);
}

/* Takes the next digit of a counter in mixed radix. */
static int64_t take(int64_t *counter, int64_t low, int64_t high) {
    int64_t value = low + *counter % (high - low + 1);
    *counter /= high - low + 1;
    return value;
}

START_TEST(every_small_geometry_has_the_references_size_or_is_refused)
{
    test_case c = {.pool = {.op = NNPOOL_MAX, .dims = 1}, .pass = NNPOOL_FORWARD};
    nnpool_desc *pool = &c.pool;
    pool->padding = (nnpool_padding)_i;
    int64_t most_padding = pool->padding == NNPOOL_PAD_EXPLICIT ? 9 : 0;
    for (int64_t next = 0;; next++) {
        int64_t counter = next;
        c.size[0] = take(&counter, 1, 8);
        pool->kernel[0] = take(&counter, 1, 5);
        pool->stride[0] = take(&counter, 0, 5);
        pool->dilation[0] = take(&counter, 0, 6);
        pool->pad_begin[0] = take(&counter, 0, most_padding);
        pool->pad_end[0] = take(&counter, 0, most_padding);
        pool->ceil_mode = (int)take(&counter, 0, 1);
        if (counter > 0)
            break;
        compare_output_size(&c);
    }
}
END_TEST

/* With a dilation past the input's size, whether some window misses it is number theory. */
START_TEST(sparse_windows_are_refused_exactly_when_one_is_empty)
{
    rng random = test_rng();
    test_case c = {.pool = {.op = NNPOOL_AVG, .dims = 1}, .pass = NNPOOL_FORWARD};
    nnpool_desc *pool = &c.pool;
    for (int n = 0; n < 50000; n++) {
        c.size[0] = random_between(&random, 1, 300);
        pool->dilation[0] = c.size[0] + random_between(&random, 0, 6);
        pool->kernel[0] = random_between(&random, 2, 30);
        pool->stride[0] = random_between(&random, 1, 700);
        int64_t reach = pool->dilation[0] * (pool->kernel[0] - 1);
        pool->pad_begin[0] = random_between(&random, 0, reach);
        pool->pad_end[0] = random_between(&random, 0, reach);
        pool->ceil_mode = one_in(&random, 2);
        compare_output_size(&c);
    }
}
END_TEST

START_TEST(fractional_windows_are_refused_exactly_when_they_do_not_fit)
{
    test_case c = {.pool = {.op = NNPOOL_MAX, .dims = 1, .windows = NNPOOL_FRACTIONAL},
                   .pass = NNPOOL_FORWARD};
    for (int64_t next = 0; next < INT64_C(9) * 10 * 11; next++) {
        int64_t counter = next;
        c.size[0] = take(&counter, 1, 9);
        c.pool.kernel[0] = take(&counter, 1, 10);
        c.pool.output[0] = take(&counter, 0, 10);
        compare_output_size(&c);
    }
}
END_TEST

START_TEST(output_shapes_keep_the_batch_and_channels)
{
    rng random = test_rng();
    test_case c = make_case(_i == 2 ? &fractional_problem : &stem_problem,
                            _i == 1 ? LP_FORWARD : MAX_VALUES, CHANNELS_FIRST);
    for (int n = 0; n < 500; n++) {
        draw_any_case(&random, &c);
        trial *t = create_trial(&c);
        nnpool_tensor x = shaped_tensor(&t->input_shape, c.dtype), y = NNPOOL_TENSOR(.rank = 0);
        nnpool_tensor expected = shaped_tensor(&t->output_shape, c.dtype);
        assert_ok(nnpool_output_shape(&t->geometry.pool, &x, &y));
        ck_assert_int_eq(y.rank, expected.rank);
        ck_assert_mem_eq(y.shape, expected.shape, (size_t)y.rank * sizeof y.shape[0]);
        destroy_trial(t);
    }
}
END_TEST

START_TEST(unpool_shape_is_what_the_windows_cover)
{
    static const struct {
        nnpool_desc pool;
        int64_t windows, size;
    } cases[] = {
        {{.kernel = {2}}, 4, 8},
        {{.kernel = {3}, .stride = {2}, .pad_begin = {1}, .pad_end = {1}}, 56, 111},
        {{.kernel = {3}, .stride = {2}, .pad_begin = {2}}, 5, 9},
        {{.kernel = {3}, .stride = {1}, .dilation = {4}}, 2, 10},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        nnpool_desc pool = pool_of(&(test_case){.pool = cases[i].pool});
        pool.op = NNPOOL_MAX;
        pool.dims = 1;
        nnpool_tensor x = line_of(cases[i].windows), y = NNPOOL_TENSOR(.rank = 0);
        assert_ok(nnpool_unpool_shape(&pool, &x, &y));
        ck_assert_int_eq(y.rank, 3);
        ck_assert_mem_eq(y.shape, line_of(cases[i].size).shape, 3 * sizeof y.shape[0]);
    }
}
END_TEST

static nnpool_dtype narrowest(nnpool_desc pool, nnpool_index_layout layout, int64_t height,
                              int64_t width) {
    pool.op = NNPOOL_MAX;
    pool.dims = 2;
    pool.index_layout = layout;
    nnpool_tensor x = NNPOOL_TENSOR(.rank = 4, .shape = {1, 1, height, width});
    nnpool_dtype dtype = 0;
    assert_ok(nnpool_index_dtype(&pool, &x, &dtype));
    return dtype;
}

START_TEST(the_index_type_is_the_narrowest_that_fits)
{
    const nnpool_index_layout plane = NNPOOL_PLANE_INDICES, window = NNPOOL_WINDOW_INDICES;
    nnpool_desc global = NNPOOL_DESC(.windows = NNPOOL_GLOBAL);
    ck_assert_int_eq(narrowest(global, plane, 2, 2), NNPOOL_I32);
    ck_assert_int_eq(narrowest(global, plane, 65536, 32768), NNPOOL_I32);
    ck_assert_int_eq(narrowest(global, plane, 65536, 32769), NNPOOL_I64);
    ck_assert_int_eq(narrowest(global, window, 16, 16), NNPOOL_U8);
    ck_assert_int_eq(narrowest(global, window, 1, 257), NNPOOL_U16);
    ck_assert_int_eq(narrowest(global, window, 256, 256), NNPOOL_U16);
    ck_assert_int_eq(narrowest(NNPOOL_DESC(.kernel = {3, 3}), window, 9000, 9000), NNPOOL_U8);

    /* Padded taps count. */
    nnpool_desc padded = NNPOOL_DESC(.kernel = {17, 16}, .pad_begin = {15, 15});
    ck_assert_int_eq(narrowest(padded, window, 2, 2), NNPOOL_U16);

    /* Thirds of 47 have up to 17 elements, and thirds of 48 have 16. */
    nnpool_desc thirds = NNPOOL_DESC(.windows = NNPOOL_ADAPTIVE, .output = {3, 3});
    ck_assert_int_eq(narrowest(thirds, window, 47, 48), NNPOOL_U16);
    ck_assert_int_eq(narrowest(thirds, window, 48, 48), NNPOOL_U8);

    nnpool_desc fractional =
        NNPOOL_DESC(.windows = NNPOOL_FRACTIONAL, .kernel = {16, 16}, .output = {2, 2});
    ck_assert_int_eq(narrowest(fractional, window, 900, 900), NNPOOL_U8);
}
END_TEST

START_TEST(the_index_type_follows_all_that_the_layout_counts)
{
    static const struct {
        nnpool_index_layout layout;
        nnpool_dtype dtype;
        int64_t batch, channels;
    } cases[] = {{NNPOOL_PLANE_INDICES, NNPOOL_I32, 4096, 4096},
                 {NNPOOL_TENSOR_INDICES, NNPOOL_I64, 1, 1},
                 {NNPOOL_TENSOR_COLUMN_MAJOR_INDICES, NNPOOL_I64, 1, 1},
                 {NNPOOL_INTERLEAVED_INDICES, NNPOOL_I32, 4096, 2048},
                 {NNPOOL_INTERLEAVED_INDICES, NNPOOL_I64, 1, 2049},
                 {NNPOOL_INTERLEAVED_BATCH_INDICES, NNPOOL_I32, 32, 64},
                 {NNPOOL_INTERLEAVED_BATCH_INDICES, NNPOOL_I64, 33, 64}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        nnpool_desc pool = NNPOOL_DESC(.op = NNPOOL_MAX, .dims = 1, .kernel = {2},
                                       .index_layout = cases[i].layout);
        nnpool_tensor x =
            NNPOOL_TENSOR(.rank = 3, .shape = {cases[i].batch, cases[i].channels, 1 << 20});
        nnpool_dtype dtype = 0;
        assert_ok(nnpool_index_dtype(&pool, &x, &dtype));
        ck_assert_msg(dtype == cases[i].dtype, "case %d gives %s", i, nnpool_dtype_name(dtype));
    }
}
END_TEST

START_TEST(dense_strides_follow_the_layout)
{
    static const int64_t strides[][4] = {[NNPOOL_CHANNELS_FIRST] = {105, 35, 7, 1},
                                         [NNPOOL_CHANNELS_LAST] = {105, 1, 21, 3},
                                         [NNPOOL_CHANNELS_LAST_UNBATCHED] = {1, 70, 14, 2}};
    nnpool_tensor tensor = NNPOOL_TENSOR(.dtype = NNPOOL_F32, .rank = 4, .shape = {2, 3, 5, 7});
    assert_ok(nnpool_make_dense(&tensor, (nnpool_layout)_i));
    ck_assert_mem_eq(tensor.strides, strides[_i], sizeof strides[_i]);
}
END_TEST

START_TEST(types_statuses_and_the_version_have_names)
{
    static const char *const types[] = {"unknown", "f32",   "f64",    "f16",   "bf16",
                                        "int64",   "int32", "uint16", "uint8", "int8"};
    static const char *const statuses[] = {"ok",          "invalid",       "unsupported",
                                           "no device",   "out of memory", "compile failed",
                                           "device error"};
    for (int i = 0; i < COUNT_OF(types); i++) {
        ck_assert_str_eq(nnpool_dtype_name((nnpool_dtype)i), types[i]);
        ck_assert_uint_eq(nnpool_dtype_size((nnpool_dtype)i), element_size((nnpool_dtype)i));
    }
    ck_assert_str_eq(nnpool_dtype_name((nnpool_dtype)99), "unknown");
    ck_assert_uint_eq(nnpool_dtype_size((nnpool_dtype)99), 0);
    for (int i = 0; i < COUNT_OF(statuses); i++)
        ck_assert_str_eq(nnpool_status_name((nnpool_status)i), statuses[i]);
    ck_assert_ptr_nonnull(nnpool_status_name((nnpool_status)99));
    ck_assert_str_eq(nnpool_version(), NNPOOL_VERSION);
}
END_TEST

void shapes_suite(void) {
    run_test(every_small_geometry_has_the_references_size_or_is_refused, 3);
    run_test(sparse_windows_are_refused_exactly_when_one_is_empty, 1);
    run_test(output_shapes_keep_the_batch_and_channels, 3);
    run_test(fractional_windows_are_refused_exactly_when_they_do_not_fit, 1);
    run_test(unpool_shape_is_what_the_windows_cover, 1);
    run_test(the_index_type_is_the_narrowest_that_fits, 1);
    run_test(the_index_type_follows_all_that_the_layout_counts, 1);
    run_test(dense_strides_follow_the_layout, 3);
    run_test(types_statuses_and_the_version_have_names, 1);
}
