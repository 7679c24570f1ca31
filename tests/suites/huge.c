/* A tensor of more than 2^31 elements: 70 x 32 x 100 x 100 x 100 in f16. To keep the host's work
 * small, all of its planes are alike but for the very last. */
#include "suites.h"

#include "numbers.h"

#include <stdlib.h>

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
    /* OpenCL need not allow a buffer more than a quarter of the memory. */
    const uint64_t bytes = UINT64_C(2) * BATCH * CHANNELS * PLANE;
    if (!test_device()->is_gpu || test_device()->memory_bytes < 4 * bytes) {
        skip_test("it needs a GPU with 18 GB of memory");
        return;
    }
    test_case c = {.pool = {.dims = 3, .kernel = {KERNEL, KERNEL, KERNEL}},
                   .dtype = NNPOOL_F16,
                   .batch = 1,
                   .channels = 2,
                   .size = {SIDE, SIDE, SIDE}};
    set_variant(&c, MAX_FORWARD, NNPOOL_I32);
    trial *t = create_trial(&c);
    nnpool_context *ctx = test_context(_i == 2 ? GENERIC_CONTEXT : DEFAULT_CONTEXT);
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

/* Channels first, channels last, and on the generic kernels. */
void huge_suite(void) {
    run_test(the_last_plane_is_right_too, 3);
}
