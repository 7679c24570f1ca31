/* Allocating and copying, and memory that a device cannot use. */
#include "suites.h"

static nnpool_tensor two_by_three(nnpool_context *ctx) {
    nnpool_tensor tensor =
        NNPOOL_TENSOR(.dtype = NNPOOL_I32, .rank = 3, .shape = {1, 2, 3}, .byte_offset = 8);
    assert_ok(nnpool_alloc(ctx, &tensor, NNPOOL_CHANNELS_LAST));
    ck_assert_uint_eq(tensor.byte_offset, 0);
    return tensor;
}

START_TEST(copies_go_in_memory_order_from_the_offset)
{
    nnpool_context *ctx = test_context(DEFAULT_CONTEXT);
    nnpool_tensor whole = two_by_three(ctx), pixel = whole;
    pixel.shape[2] = 1;
    pixel.byte_offset = 2 * sizeof(int32_t);
    int32_t values[] = {1, 2, 3, 4, 5, 6};
    assert_ok(nnpool_upload(ctx, &whole, values));
    assert_ok(nnpool_upload(ctx, &pixel, (int32_t[]){30, 40}));
    assert_ok(nnpool_download(ctx, &whole, values));
    static const int32_t patched[] = {1, 2, 30, 40, 5, 6},
                         last_pixel_first[] = {5, 6, 30, 40, 5, 6};
    ck_assert_mem_eq(values, patched, sizeof values);
    pixel.byte_offset = 4 * sizeof(int32_t);
    assert_ok(nnpool_download(ctx, &pixel, values));
    ck_assert_mem_eq(values, last_pixel_first, sizeof values);
    nnpool_free(ctx, &whole);
    ck_assert_ptr_null(whole.memory);
    nnpool_free(ctx, &whole);
}
END_TEST

START_TEST(an_empty_tensor_can_be_allocated_and_copied)
{
    nnpool_context *ctx = test_context(DEFAULT_CONTEXT);
    nnpool_tensor empty = NNPOOL_TENSOR(.dtype = NNPOOL_F32, .rank = 3, .shape = {0, 2, 3});
    assert_ok(nnpool_alloc(ctx, &empty, NNPOOL_CHANNELS_FIRST));
    assert_ok(nnpool_upload(ctx, &empty, NULL));
    assert_ok(nnpool_download(ctx, &empty, NULL));
    nnpool_free(ctx, &empty);
}
END_TEST

START_TEST(a_copy_needs_a_dense_view_and_a_host_buffer)
{
    nnpool_context *ctx = test_context(DEFAULT_CONTEXT);
    nnpool_tensor whole = two_by_three(ctx), channel = whole, repeated = whole;
    int32_t values[6] = {0};
    channel.shape[1] = 1;
    repeated.strides[1] = 0;
    assert_refused(nnpool_upload(ctx, &channel, values), NNPOOL_INVALID, "not dense");
    assert_refused(nnpool_download(ctx, &repeated, values), NNPOOL_INVALID, "not dense");
    assert_refused(nnpool_upload(ctx, &whole, NULL), NNPOOL_INVALID, "host is NULL");
    assert_refused(nnpool_download(NULL, &whole, values), NNPOOL_INVALID, "ctx is NULL");
    assert_refused(nnpool_make_dense(&channel, 3), NNPOOL_INVALID, "layout = 3");
    nnpool_free(ctx, &whole);
}
END_TEST

/* On CUDA a host pointer; on OpenCL a buffer of another context, and one too small for its view. */
START_TEST(memory_that_the_device_cannot_use_is_refused)
{
    test_case spec = make_case(&stem_problem, MAX_FORWARD, SCRAMBLED);
    trial *t = create_trial(&spec);
    call *c = stage_call(test_context(DEFAULT_CONTEXT), t);
    nnpool_tensor x = c->input.tensor;
    c->args.x = &x;
    if (test_device()->backend == NNPOOL_CUDA) {
        x.memory = c->input.image;
        assert_refused(submit_call(c), NNPOOL_INVALID, "x.memory", "not CUDA memory");
    } else {
        x.byte_offset += c->input.bytes / 8 * 4;
        assert_refused(submit_call(c), NNPOOL_INVALID, "x needs", "its memory has");
        nnpool_context *other = open_context(NULL);
        nnpool_tensor foreign = two_by_three(other);
        x.memory = foreign.memory;
        assert_refused(submit_call(c), NNPOOL_INVALID, "x.memory", "this OpenCL context");
        nnpool_free(other, &foreign);
        nnpool_close(other);
    }
    assert_nothing_written(c);
    x = c->input.tensor;
    complete_call(c);
    destroy_call(c);
    destroy_trial(t);
}
END_TEST

/* No device has a pebibyte. cpu is left out, since a sanitizer's malloc would abort instead. */
START_TEST(an_allocation_past_the_devices_memory_fails_cleanly)
{
    nnpool_context *ctx = test_context(DEFAULT_CONTEXT);
    nnpool_tensor vast = NNPOOL_TENSOR(.dtype = NNPOOL_U8, .rank = 2, .shape = {1 << 25, 1 << 25});
    assert_refused(nnpool_alloc(ctx, &vast, NNPOOL_CHANNELS_FIRST), NNPOOL_OUT_OF_MEMORY,
                   "1125899906842624 bytes");
    ck_assert_ptr_null(vast.memory);
    ck_assert_int_eq(vast.strides[1], 0);
    test_case c = make_case(&stem_problem, MAX_FORWARD, SCRAMBLED);
    check_case(ctx, &c);
}
END_TEST

void memory_suite(void) {
    run_test(copies_go_in_memory_order_from_the_offset, 1);
    run_test(an_empty_tensor_can_be_allocated_and_copied, 1);
    run_test(a_copy_needs_a_dense_view_and_a_host_buffer, 1);
    if (test_device()->backend == NNPOOL_CPU)
        return;
    run_test(memory_that_the_device_cannot_use_is_refused, 1);
    run_test(an_allocation_past_the_devices_memory_fails_cleanly, 1);
}
