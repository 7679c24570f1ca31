/* Tensors of more than 2^32 elements, and planes of more than 2^31. */
#include "suites.h"

#include "numbers.h"
#include "stack.h"

#include <stdlib.h>

/* OpenCL need not allow a buffer more than a quarter of the memory. */
static bool require_gigabytes(uint64_t gigabytes, const char *reason) {
    if (test_device()->is_gpu && test_device()->memory_bytes >= gigabytes * 1000000000)
        return true;
    skip_test(reason);
    return false;
}

/* ---- 70 x 32 x 100 x 100 x 100 in f16, with all planes alike but for the very last ---- */

enum {
    BATCH = 70,
    CHANNELS = 32,
    SIDE = 100,
    KERNEL = 5,
    PLANE = SIDE * SIDE * SIDE,
    WINDOWS = PLANE / (KERNEL * KERNEL * KERNEL)
};

static nnpool_tensor make_volume(nnpool_context *ctx, nnpool_layout layout, nnpool_dtype dtype,
                                 int64_t side) {
    nnpool_tensor tensor =
        NNPOOL_TENSOR(.dtype = dtype, .rank = 5, .shape = {BATCH, CHANNELS, side, side, side});
    assert_ok(nnpool_alloc(ctx, &tensor, layout));
    return tensor;
}

static nnpool_tensor batch_item(nnpool_tensor tensor, int n) {
    tensor.byte_offset += (size_t)(n * tensor.strides[0]) * element_size(tensor.dtype);
    tensor.shape[0] = 1;
    return tensor;
}

static size_t place_in_item(const nnpool_tensor *tensor, int channel, int64_t in_plane) {
    return (size_t)(channel * tensor->strides[1] + in_plane * tensor->strides[4]);
}

/* Which of the trial's two planes stands here. */
static size_t source_plane(int n, int channel) {
    return n == BATCH - 1 && channel == CHANNELS - 1;
}

static void upload_input(nnpool_context *ctx, const nnpool_tensor *x, const trial *t) {
    uint16_t *item = allocate((size_t)CHANNELS * PLANE, sizeof *item);
    for (int i = 0; i < PLANE; i++) {
        store_value(NNPOOL_F16, item, place_in_item(x, 0, i), t->input[i]);
        for (int channel = 1; channel < CHANNELS; channel++)
            item[place_in_item(x, channel, i)] = item[place_in_item(x, 0, i)];
    }
    for (int n = 0; n < BATCH; n++) {
        for (int i = 0; n == BATCH - 1 && i < PLANE; i++)
            store_value(NNPOOL_F16, item, place_in_item(x, CHANNELS - 1, i), t->input[PLANE + i]);
        nnpool_tensor part = batch_item(*x, n);
        assert_ok(nnpool_upload(ctx, &part, item));
    }
    free(item);
}

static void *download_item(nnpool_context *ctx, const nnpool_tensor *tensor, int n) {
    void *item = allocate((size_t)tensor->strides[0], element_size(tensor->dtype));
    nnpool_tensor part = batch_item(*tensor, n);
    assert_ok(nnpool_download(ctx, &part, item));
    return item;
}

static void verify_forward(nnpool_context *ctx, const nnpool_args *args, const trial *t, int n) {
    void *y = download_item(ctx, args->y, n), *indices = download_item(ctx, args->indices, n);
    size_t wrong = 0;
    for (int channel = 0; channel < CHANNELS; channel++)
        for (int i = 0; i < WINDOWS; i++) {
            size_t at = place_in_item(args->y, channel, i);
            size_t source = source_plane(n, channel) * WINDOWS + i;
            wrong += load_value(NNPOOL_F16, y, at) != t->expected[source] ||
                     load_index(NNPOOL_I32, indices, at) != t->indices[source];
        }
    free(y);
    free(indices);
    ck_assert_msg(wrong == 0, "%zu outputs are wrong in batch item %d", wrong, n);
}

/* With dy = y, dx holds each maximum in its place, and zeros. */
static void verify_backward(nnpool_context *ctx, const nnpool_tensor *dx, const trial *t, int n) {
    uint16_t *item = download_item(ctx, dx, n);
    size_t wrong = 0;
    for (int channel = 0; channel < CHANNELS; channel++)
        for (int i = 0; i < WINDOWS; i++) {
            size_t source = source_plane(n, channel) * WINDOWS + i;
            size_t at = place_in_item(dx, channel, t->indices[source]);
            wrong += load_value(NNPOOL_F16, item, at) != t->expected[source];
            item[at] = 0;
        }
    for (size_t at = 0; at < (size_t)CHANNELS * PLANE; at++)
        wrong += (item[at] & 0x7fff) != 0;
    free(item);
    ck_assert_msg(wrong == 0, "%zu gradients are wrong in batch item %d", wrong, n);
}

START_TEST(the_last_plane_is_right_too)
{
    if (!require_gigabytes(18, "it needs a GPU with 18 GB of memory"))
        return;
    test_case c = {.pool = {.dims = 3, .kernel = {KERNEL, KERNEL, KERNEL}},
                   .dtype = NNPOOL_F16,
                   .batch = 1,
                   .channels = 2,
                   .size = {SIDE, SIDE, SIDE}};
    set_variant(&c, MAX_FORWARD, NNPOOL_I32);
    trial *t = create_trial(&c);
    nnpool_context *ctx = context_of(_i);
    nnpool_layout layout = _i == 1 ? NNPOOL_CHANNELS_LAST : NNPOOL_CHANNELS_FIRST;
    nnpool_tensor x = make_volume(ctx, layout, NNPOOL_F16, SIDE);
    nnpool_tensor y = make_volume(ctx, layout, NNPOOL_F16, SIDE / KERNEL);
    nnpool_tensor indices = make_volume(ctx, layout, NNPOOL_I32, SIDE / KERNEL);
    upload_input(ctx, &x, t);

    nnpool_args args = NNPOOL_ARGS(.x = &x, .y = &y, .indices = &indices, .dy = &y, .dx = &x);
    assert_ok(nnpool_forward(ctx, &t->geometry.pool, &args));
    for (int n = 0; n < BATCH; n++)
        verify_forward(ctx, &args, t, n);
    assert_ok(nnpool_backward(ctx, &t->geometry.pool, &args));
    verify_backward(ctx, &x, t, 0);
    verify_backward(ctx, &x, t, BATCH - 1);

    nnpool_free(ctx, &x);
    nnpool_free(ctx, &y);
    nnpool_free(ctx, &indices);
    destroy_trial(t);
}
END_TEST

/* ---- Every pass, on stacks of small cases ---- */

/* One window to eight elements keeps a call within 23 GB. */
#define SLIDING_POOL                                                         \
    {                                                                        \
        .dims = 2, .kernel = {4, 3}, .stride = {4, 2}, .pad_begin = { 0, 1 } \
    }
#define ADAPTIVE_POOL(h, w)                                       \
    {                                                             \
        .dims = 2, .windows = NNPOOL_ADAPTIVE, .output = { h, w } \
    }

static const test_case sliding_item = {
    .pool = SLIDING_POOL, .batch = 1, .channels = 16, .size = {28, 35}};
static const test_case adaptive_item = {
    .pool = ADAPTIVE_POOL(5, 6), .batch = 1, .channels = 16, .size = {28, 29}};
static const test_case global_item = {
    .pool = {.dims = 2, .windows = NNPOOL_GLOBAL}, .batch = 1, .channels = 48, .size = {15, 17}};
static const test_case fractional_item = {
    .pool = {.dims = 2, .windows = NNPOOL_FRACTIONAL, .kernel = {3, 3}, .output = {10, 12}},
    .batch = 1,
    .channels = 16,
    .size = {28, 35}};
/* As many windows as elements, so the pooled tensors are as large. */
static const test_case same_size_item = {
    .pool = {.dims = 2, .kernel = {1, 2}, .stride = {1, 1}, .pad_end = {0, 1}},
    .batch = 1,
    .channels = 16,
    .size = {28, 35}};

static const test_case sliding_rows = {
    .pool = SLIDING_POOL, .batch = 1, .channels = 1, .size = {4, 8191}};
static const test_case adaptive_rows = {
    .pool = ADAPTIVE_POOL(1, 1000), .batch = 1, .channels = 1, .size = {5, 8191}};
/* A window to each row, which then lies where it would in a band of its own. */
static const test_case fractional_rows = {
    .pool = {.dims = 2, .windows = NNPOOL_FRACTIONAL, .kernel = {1, 9}, .output = {2, 1000}},
    .batch = 1,
    .channels = 1,
    .size = {2, 8191},
    .given_samples = (const double[]){0.25, 0.6}};

typedef struct stacked_case {
    const test_case *band;
    variant_name variant;
    int way; /* see WAYS */
    nnpool_dtype dtype, index_dtype;
} stacked_case;

enum { FIRST, LAST, GENERIC };

static const stacked_case tensors[] = {
    {&sliding_item, MAX_FORWARD, FIRST, NNPOOL_F16, NNPOOL_I64},
    {&sliding_item, MAX_VALUES, LAST, NNPOOL_I8, 0},
    {&sliding_item, MAX_BACKWARD, LAST, NNPOOL_F16, NNPOOL_U8},
    {&sliding_item, MAX_FROM_X, FIRST, NNPOOL_F16, 0},
    {&sliding_item, MAX_DOUBLE_BACKWARD, LAST, NNPOOL_F16, NNPOOL_I32},
    {&sliding_item, UNPOOL, FIRST, NNPOOL_F16, NNPOOL_I64},
    {&sliding_item, UNPOOL_ACCUMULATE, FIRST, NNPOOL_BF16, NNPOOL_U8},
    {&sliding_item, AVG_ACCUMULATE, FIRST, NNPOOL_BF16, 0},
    {&sliding_item, LP_BACKWARD, LAST, NNPOOL_F16, 0},
    {&sliding_item, CONVERT, FIRST, NNPOOL_F16, NNPOOL_U8},
    {&adaptive_item, AVG_DOUBLE_BACKWARD, LAST, NNPOOL_F16, 0},
    {&adaptive_item, AVG_BACKWARD, FIRST, NNPOOL_F16, 0},
    {&adaptive_item, MAX_ACCUMULATE, LAST, NNPOOL_F16, NNPOOL_I32},
    {&global_item, LP_FORWARD, FIRST, NNPOOL_BF16, 0},
    {&global_item, AVG_FORWARD, LAST, NNPOOL_F16, 0},
    {&global_item, MAX_BACKWARD, FIRST, NNPOOL_F16, NNPOOL_I64},
    {&fractional_item, MAX_FORWARD, FIRST, NNPOOL_F16, NNPOOL_I32},
    {&fractional_item, MAX_BACKWARD, FIRST, NNPOOL_F16, NNPOOL_I32},
    {&same_size_item, MAX_FORWARD, LAST, NNPOOL_U8, NNPOOL_U8},
    {&same_size_item, UNPOOL_BACKWARD, FIRST, NNPOOL_F16, NNPOOL_U8},
    {&sliding_item, MAX_FORWARD, GENERIC, NNPOOL_F16, NNPOOL_U8},
    {&sliding_item, AVG_BACKWARD, GENERIC, NNPOOL_F16, 0},
    {&sliding_item, UNPOOL, GENERIC, NNPOOL_U8, NNPOOL_I32},
};

static const stacked_case planes[] = {
    {&sliding_rows, MAX_FORWARD, FIRST, NNPOOL_F16, NNPOOL_I64},
    {&sliding_rows, MAX_BACKWARD, FIRST, NNPOOL_F16, NNPOOL_I64},
    {&sliding_rows, MAX_FROM_X_ACCUMULATE, FIRST, NNPOOL_F16, 0},
    {&sliding_rows, MAX_DOUBLE_BACKWARD, FIRST, NNPOOL_F16, NNPOOL_I64},
    {&sliding_rows, UNPOOL, FIRST, NNPOOL_I8, NNPOOL_I64},
    {&sliding_rows, UNPOOL_BACKWARD, FIRST, NNPOOL_F16, NNPOOL_U8},
    {&sliding_rows, AVG_DOUBLE_BACKWARD, FIRST, NNPOOL_BF16, 0},
    {&sliding_rows, LP_FORWARD, FIRST, NNPOOL_F16, 0},
    {&sliding_rows, LP_BACKWARD, FIRST, NNPOOL_F16, 0},
    {&sliding_rows, CONVERT, FIRST, NNPOOL_F16, NNPOOL_U8},
    {&adaptive_rows, AVG_FORWARD, FIRST, NNPOOL_F16, 0},
    {&adaptive_rows, AVG_BACKWARD, FIRST, NNPOOL_F16, 0},
    {&adaptive_rows, MAX_BACKWARD, FIRST, NNPOOL_F16, NNPOOL_I64},
    {&fractional_rows, MAX_FORWARD, FIRST, NNPOOL_F16, NNPOOL_I64},
    {&fractional_rows, MAX_BACKWARD, FIRST, NNPOOL_F16, NNPOOL_I64},
    {&sliding_rows, MAX_BACKWARD, GENERIC, NNPOOL_F16, NNPOOL_I64},
};

/* Room for the test whose turn it is, and for the other suites that run beside it. */
static bool require_large_gpu(void) {
    return require_gigabytes(60, "it needs a GPU with 60 GB of memory");
}

static void check_row(const stacked_case *row, stacking way, int64_t elements) {
    test_case c = make_case(row->band, row->variant, order_of(row->way));
    set_variant(&c, row->variant, row->index_dtype);
    c.dtype = row->dtype;
    c.family = row->way == GENERIC ? "generic" : ANY_TUNED;
    check_stack(context_of(row->way), &c, way, elements);
}

START_TEST(every_pass_on_a_tensor_past_2_to_the_32)
{
    if (require_large_gpu())
        check_row(&tensors[_i], AS_BATCH_ITEMS, INT64_C(1) << 32);
}
END_TEST

START_TEST(every_pass_on_a_plane_past_2_to_the_31)
{
    if (require_large_gpu())
        check_row(&planes[_i], AS_ROWS, INT64_C(1) << 31);
}
END_TEST

/* So that a machine without a GPU still shows that the stacks are built and checked rightly. */
START_TEST(every_stack_in_miniature)
{
    if (_i < COUNT_OF(tensors))
        check_row(&tensors[_i], AS_BATCH_ITEMS, 100000);
    else
        check_row(&planes[_i - COUNT_OF(tensors)], AS_ROWS, 100000);
}
END_TEST

/* ---- One window over a whole plane, which no stack has ---- */

/* Fills a bf16 plane with ones, many rows at a time, but for its last element but one. */
static void upload_ones(nnpool_context *ctx, const nnpool_tensor *x, int64_t rows, double peak) {
    nnpool_tensor part = *x;
    part.shape[2] = rows;
    size_t count = (size_t)(rows * x->shape[3]);
    uint16_t *values = allocate(count, sizeof *values);
    store_value(NNPOOL_BF16, values, 0, 1);
    for (size_t i = 1; i < count; i++)
        values[i] = values[0];
    for (int64_t row = 0; row < x->shape[2]; row += rows) {
        if (row + rows == x->shape[2])
            store_value(NNPOOL_BF16, values, count - 2, peak);
        assert_ok(nnpool_upload(ctx, &part, values));
        part.byte_offset += count * sizeof *values;
    }
    free(values);
}

static double value_at(nnpool_context *ctx, const nnpool_tensor *tensor, int64_t place) {
    int64_t element;
    const nnpool_tensor one = run_of(tensor, place, 1);
    assert_ok(nnpool_download(ctx, &one, &element));
    return load_value(tensor->dtype, &element, 0);
}

/* The peak equals the count of elements, so it is half of their sum, and nearly all of their
 * squares'. */
static void check_whole_plane(int64_t height, int64_t width) {
    nnpool_context *ctx = test_context(DEFAULT_CONTEXT);
    const int64_t count = height * width;
    const double peak = (double)count;
    nnpool_tensor x =
        NNPOOL_TENSOR(.dtype = NNPOOL_BF16, .rank = 4, .shape = {1, 1, height, width});
    nnpool_tensor dx = x, y = NNPOOL_TENSOR(.dtype = NNPOOL_BF16, .rank = 4, .shape = {1, 1, 1, 1});
    nnpool_tensor index = y, *all[] = {&x, &dx, &y, &index};
    index.dtype = NNPOOL_I64;
    for (int i = 0; i < COUNT_OF(all); i++)
        assert_ok(nnpool_make_dense(all[i], NNPOOL_CHANNELS_FIRST));
    const struct {
        nnpool_op op;
        double p, y, dx, dx_at_peak; /* for dy = y */
    } ops[] = {{NNPOOL_AVG, 0, 2, 2 / peak, 2 / peak},
               {NNPOOL_MAX, 0, peak, 0, peak},
               {NNPOOL_LP, 1, 2 * peak, 2 * peak, 2 * peak},
               {NNPOOL_LP, 2, peak, 1, peak}};
    nnpool_desc pools[COUNT_OF(ops)];
    nnpool_args args[COUNT_OF(ops)];
    for (int i = 0; i < COUNT_OF(ops); i++) {
        pools[i] = NNPOOL_DESC(.op = ops[i].op, .dims = 2, .windows = NNPOOL_GLOBAL, .p = ops[i].p);
        args[i] = NNPOOL_ARGS(.x = &x, .y = &y, .indices = ops[i].op == NNPOOL_MAX ? &index : NULL,
                              .dy = &y, .dx = &dx);
        assert_ok(nnpool_prepare(ctx, NNPOOL_FORWARD, &pools[i], &args[i], 0));
        assert_ok(nnpool_prepare(ctx, NNPOOL_BACKWARD, &pools[i], &args[i], 0));
    }
    begin_turn();
    for (int i = 0; i < COUNT_OF(all); i++)
        assert_ok(nnpool_alloc(ctx, all[i], NNPOOL_CHANNELS_FIRST));
    upload_ones(ctx, &x, height / 256, peak);
    for (int i = 0; i < COUNT_OF(ops); i++) {
        assert_ok(nnpool_forward(ctx, &pools[i], &args[i]));
        ck_assert_double_eq(value_at(ctx, &y, 0), ops[i].y);
        ck_assert(!args[i].indices || value_at(ctx, &index, 0) == peak - 2);
        assert_ok(nnpool_backward(ctx, &pools[i], &args[i]));
        ck_assert_double_eq(value_at(ctx, &dx, count - 2),
                            round_to(NNPOOL_BF16, ops[i].dx_at_peak));
        for (int64_t part = 0; part <= 16; part++)
            ck_assert_double_eq(value_at(ctx, &dx, (count - 1) * part / 16),
                                round_to(NNPOOL_BF16, ops[i].dx));
    }
    for (int i = 0; i < COUNT_OF(all); i++)
        nnpool_free(ctx, all[i]);
    end_turn();
}

START_TEST(one_window_holds_a_whole_plane)
{
    if (test_device()->backend == NNPOOL_CPU)
        check_whole_plane(256, 320);
    else if (require_large_gpu())
        check_whole_plane(65536, 40960);
}
END_TEST

void huge_suite(void) {
    if (test_device()->backend == NNPOOL_CPU) {
        run_test(every_stack_in_miniature, COUNT_OF(tensors) + COUNT_OF(planes));
    } else {
        run_test(every_pass_on_a_tensor_past_2_to_the_32, COUNT_OF(tensors));
        run_test(every_pass_on_a_plane_past_2_to_the_31, COUNT_OF(planes));
    }
    release_failed_stack();
    run_test(one_window_holds_a_whole_plane, 1);
    end_turn(); /* if it failed */
    run_test(the_last_plane_is_right_too, test_device()->backend == NNPOOL_CPU ? 0 : WAYS);
}
