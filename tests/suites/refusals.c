/* A bad pool or call gets a status and a message that names the cause, and nothing is written. */
#include "refusing.h"

#include <math.h>

typedef struct bad_pool {
    nnpool_desc pool; /* a 1-D max pool, unless it says otherwise */
    int64_t size;
    const char *phrases[PHRASES];
} bad_pool;

static const bad_pool bad_pools[] = {
    {{.op = 7, .kernel = {2}}, 8, {"op = 7", "NNPOOL_MAX"}},
    {{.dims = 4, .kernel = {2}}, 8, {"dims = 4", "1, 2 or 3"}},
    {{.dims = -1, .kernel = {2}}, 8, {"dims = -1"}},
    {{.windows = 4}, 8, {"windows = 4"}},
    {{.kernel = {2}, .index_layout = 9}, 8, {"index_layout = 9"}},
    {{.kernel = {2}, .padding = 3}, 8, {"padding = 3"}},
    {{.op = NNPOOL_AVG, .kernel = {2}, .divisor = 2}, 8, {"divisor = 2"}},
    {{.kernel = {0}}, 8, {"kernel[0] = 0", "at least 1"}},
    {{.kernel = {TWO_TO(31)}}, 8, {"kernel[0] = 2147483648", "2^31"}},
    {{.kernel = {2}, .stride = {-1}}, 8, {"stride[0] = -1"}},
    {{.kernel = {2}, .stride = {INT64_MAX}}, 8, {"stride[0] = 9223372036854775807", "2^31"}},
    {{.kernel = {2}, .dilation = {-2}}, 8, {"dilation[0] = -2"}},
    {{.kernel = {2}, .pad_begin = {-1}}, 8, {"pad_begin[0] = -1"}},
    {{.kernel = {2}, .pad_end = {TWO_TO(32)}}, 8, {"pad_end[0] = 4294967296", "2^31"}},
    {{.windows = NNPOOL_ADAPTIVE}, 8, {"output[0] = 0", "at least 1"}},
    {{.op = NNPOOL_LP, .kernel = {2}}, 8, {"p = 0", "above 0"}},
    {{.op = NNPOOL_LP, .kernel = {2}, .p = -2}, 8, {"p = -2", "above 0"}},
    {{.op = NNPOOL_LP, .kernel = {2}, .p = -INFINITY}, 8, {"p = -inf"}},
    {{.op = NNPOOL_LP, .kernel = {2}, .p = NAN}, 8, {"p = nan"}},
    {{.windows = NNPOOL_FRACTIONAL, .kernel = {2}}, 8, {"output[0] = 0", "at least 1"}},
    {{.windows = NNPOOL_FRACTIONAL, .output = {2}}, 8, {"kernel[0] = 0", "at least 1"}},
    {{.windows = NNPOOL_FRACTIONAL, .kernel = {3}, .output = {7}}, 8, {"output[0] = 7", "need 9"}},
    {{.windows = NNPOOL_FRACTIONAL, .kernel = {9}, .output = {1}}, 8, {"kernel 9", "there are 8"}},
    {{.op = NNPOOL_AVG, .windows = NNPOOL_FRACTIONAL, .kernel = {2}, .output = {2}},
     8,
     {"op = 2", "fractional"}},
    {{.op = NNPOOL_LP, .windows = NNPOOL_FRACTIONAL, .kernel = {2}, .output = {2}, .p = 2},
     8,
     {"op = 3", "fractional"}},
    /* Fields that do not apply. */
    {{.kernel = {2}, .p = 2}, 8, {"p = 2", "NNPOOL_LP"}},
    {{.op = NNPOOL_LP, .kernel = {2}, .divisor_override = 3, .p = 2}, 8, {"divisor_override = 3"}},
    {{.windows = NNPOOL_FRACTIONAL, .kernel = {2}, .stride = {2}, .output = {2}},
     8,
     {"stride[0] = 2", "do not slide"}},
    {{.windows = NNPOOL_FRACTIONAL, .kernel = {2}, .pad_end = {1}, .output = {2}},
     8,
     {"pad_end[0] = 1", "do not slide"}},
    {{.kernel = {2, 2}}, 8, {"kernel[1] = 2", "dims is 1"}},
    {{.kernel = {2}, .output = {4}}, 8, {"output[0] = 4", "NNPOOL_ADAPTIVE"}},
    {{.kernel = {2}, .divisor = NNPOOL_COUNT_INPUT}, 8, {"divisor = 1", "average"}},
    {{.kernel = {2}, .divisor_override = 3}, 8, {"divisor_override = 3", "average"}},
    {{.kernel = {3}, .pad_end = {1}, .padding = NNPOOL_PAD_SAME_UPPER},
     8,
     {"pad_end[0] = 1", "SAME"}},
    {{.windows = NNPOOL_GLOBAL, .kernel = {8}}, 8, {"kernel[0] = 8", "do not slide"}},
    {{.windows = NNPOOL_GLOBAL, .ceil_mode = 1}, 8, {"ceil_mode = 1", "do not slide"}},
    {{.windows = NNPOOL_GLOBAL, .padding = NNPOOL_PAD_SAME_UPPER},
     8,
     {"padding = 1", "do not slide"}},
    /* No window, or one without an input element. */
    {{.kernel = {9}}, 8, {"kernel[0] = 9", "padded input has 8"}},
    {{.kernel = {3}, .pad_begin = {3}}, 8, {"pad_begin[0] = 3", "first window with no input"}},
    {{.kernel = {2}, .pad_end = {2}}, 8, {"pad_end[0] = 2", "last window with no input"}},
    {{.kernel = {2}, .stride = {1}, .dilation = {3}, .pad_begin = {1}, .pad_end = {1}},
     2,
     {"dilation[0] = 3", "window 0 with no input"}},
    {{.kernel = {2}, .stride = {1}, .dilation = {2}, .pad_begin = {2}, .pad_end = {2}},
     1,
     {"dilation[0] = 2", "window 1 with no input"}},
    {{.kernel = {536870912}, .stride = {1}, .dilation = {1879048192}, .ceil_mode = 1},
     1,
     {"kernel[0] = 536870912", "padded input has 1"}},
    /* Results that pass the limits. */
    {{.kernel = {TWO_TO(30)}, .dilation = {TWO_TO(30)}, .padding = NNPOOL_PAD_SAME_LOWER},
     8,
     {"SAME", "2^31"}},
    {{.kernel = {INT32_MAX},
      .stride = {1},
      .pad_begin = {INT32_MAX - 1},
      .pad_end = {INT32_MAX - 1}},
     8,
     {"2147483654 windows", "2^31"}},
};

START_TEST(a_bad_pool_is_refused)
{
    const bad_pool *row = &bad_pools[_i];
    call *c = stage(MAX_VALUES);
    c->pool = row->pool;
    c->pool.struct_size = sizeof c->pool;
    c->pool.op = row->pool.op ? row->pool.op : NNPOOL_MAX;
    c->pool.dims = row->pool.dims ? row->pool.dims : 1;
    c->input.tensor.rank = c->output.tensor.rank = 3;
    c->input.tensor.shape[2] = row->size;
    c->args.samples = &NNPOOL_TENSOR(.dtype = NNPOOL_F32, .rank = 3, .shape = {2, 3, 1},
                                     .memory = c->input.tensor.memory);
    assert_invalid(c, row->phrases);
    nnpool_tensor y = NNPOOL_TENSOR(.rank = 0);
    check_refusal("nnpool_output_shape", nnpool_output_shape(&c->pool, c->args.x, &y),
                  NNPOOL_INVALID, row->phrases);
    ck_assert_int_eq(y.rank, 0);
    finish(c);
}
END_TEST

START_TEST(a_missing_tensor_is_named)
{
    static const char *const names[][2] = {
        [NNPOOL_FORWARD] = {"x is NULL", "y is NULL"},
        [NNPOOL_BACKWARD] = {"dy is NULL", "dx is NULL"},
        [NNPOOL_DOUBLE_BACKWARD] = {"ddx is NULL", "ddy is NULL"},
        [NNPOOL_UNPOOL] = {"x is NULL", "y is NULL"},
        [NNPOOL_UNPOOL_BACKWARD] = {"dy is NULL", "dx is NULL"},
        [NNPOOL_CONVERT_INDICES] = {"x is NULL", "converted is NULL"}};
    call *c = stage(_i);
    const nnpool_args good = c->args;
    nnpool_pass pass = variants[_i].pass;
    c->args.x = c->args.dy = c->args.ddx = NULL;
    ASSERT_INVALID(c, names[pass][0]);
    c->args = good;
    c->args.y = c->args.dx = c->args.ddy = c->args.converted = NULL;
    ASSERT_INVALID(c, names[pass][1]);
    c->args = good;
    c->args.indices = NULL;
    if (variants[_i].indexed && pass != NNPOOL_FORWARD)
        ASSERT_INVALID(c, "indices is NULL");
    c->args.x = NULL;
    if (c->trial->x)
        ASSERT_INVALID(c, c->pool.op == NNPOOL_LP ? "x is NULL" : "or else x");
    c->args = good;
    c->output.tensor.memory = NULL;
    assert_refused(submit_call(c), NNPOOL_INVALID, ".memory is NULL");
    assert_refused(submit_pass(NULL, pass, &c->pool, &good), NNPOOL_INVALID, "ctx is NULL");
    assert_refused(submit_pass(c->ctx, pass, NULL, &good), NNPOOL_INVALID, "pool is NULL");
    assert_refused(submit_pass(c->ctx, pass, &c->pool, NULL), NNPOOL_INVALID, "args is NULL");
    finish(c);
}
END_TEST

START_TEST(only_the_backward_passes_accumulate)
{
    static const variant_name names[] = {MAX_FORWARD, AVG_DOUBLE_BACKWARD, UNPOOL, LP_FORWARD,
                                         CONVERT};
    call *c = stage(names[_i]);
    c->args.accumulate = 1;
    ASSERT_INVALID(c, "accumulate = 1", "no dx");
    finish(c);
}
END_TEST

START_TEST(only_a_max_has_indices)
{
    static const variant_name names[] = {MAX_FORWARD, MAX_BACKWARD, UNPOOL, UNPOOL_BACKWARD,
                                         CONVERT};
    call *c = stage(names[_i / 2]);
    c->pool.op = _i % 2 ? NNPOOL_LP : NNPOOL_AVG;
    c->pool.p = _i % 2;
    ASSERT_INVALID(c, _i / 2 >= 2 ? "needs NNPOOL_MAX" : "indices must be NULL");
    nnpool_dtype dtype;
    assert_refused(nnpool_index_dtype(&c->pool, &c->input.tensor, &dtype), NNPOOL_INVALID,
                   "no indices");
    finish(c);
}
END_TEST

START_TEST(lp_has_no_double_backward)
{
    call *c = stage(AVG_DOUBLE_BACKWARD);
    c->pool.op = NNPOOL_LP;
    c->pool.p = 2;
    ASSERT_INVALID(c, "NNPOOL_LP", "no double backward");
    finish(c);
}
END_TEST

START_TEST(fractional_windows_need_samples_in_every_pass)
{
    call *c = stage_problem(&fractional_problem, max_variants[_i]);
    c->samples.tensor.memory = NULL;
    assert_refused(submit_call(c), NNPOOL_INVALID, "samples.memory is NULL");
    c->args.samples = NULL;
    ASSERT_INVALID(c, "samples is NULL");
    finish(c);
}
END_TEST

START_TEST(only_a_conversion_takes_the_other_layouts)
{
    call *c = stage(max_variants[_i]);
    for (int layout = NNPOOL_TENSOR_INDICES; layout <= NNPOOL_INTERLEAVED_BATCH_INDICES; layout++) {
        c->pool.index_layout = (nnpool_index_layout)layout;
        c->args.converted_layout = (nnpool_index_layout)(layout + 4);
        if (max_variants[_i] == CONVERT)
            ASSERT_INVALID(c, "converted_layout = ", "no nnpool_index_layout");
        else
            ASSERT_INVALID(c, "index_layout = ", "nnpool_convert_indices");
    }
    finish(c);
}
END_TEST

START_TEST(the_check_needs_indices_and_their_memory)
{
    call *c = stage_problem(&fractional_problem, _i ? MAX_FROM_X : MAX_BACKWARD);
    if (_i) {
        assert_refused(
            nnpool_prepare(c->ctx, NNPOOL_BACKWARD, &c->pool, &c->args, NNPOOL_PREPARE_CHECK),
            NNPOOL_INVALID, "indices is NULL");
    } else {
        c->samples.tensor.memory = NULL;
        assert_refused(nnpool_check_indices(c->ctx, NNPOOL_BACKWARD, &c->pool, &c->args),
                       NNPOOL_INVALID, "samples.memory is NULL");
        c->indices.tensor.memory = NULL;
    }
    assert_refused(nnpool_check_indices(c->ctx, NNPOOL_BACKWARD, &c->pool, &c->args),
                   NNPOOL_INVALID, _i ? "indices is NULL" : "indices.memory is NULL");
    finish(c);
}
END_TEST

START_TEST(streams_and_events_must_suit_the_back_end)
{
    call *c = stage(MAX_FORWARD);
    const nnpool_args good = c->args;
    void *handle = NULL;
    c->args.wait_count = 2;
    if (test_device()->backend == NNPOOL_OPENCL) {
        ASSERT_INVALID(c, "wait_list is NULL", "wait_count = 2");
    } else {
        ASSERT_INVALID(c, "wait_list", "for OpenCL");
        c->args = good;
        c->args.event = &handle;
        ASSERT_INVALID(c, "event", "for OpenCL");
    }
    if (test_device()->backend == NNPOOL_CPU) {
        c->args = good;
        c->args.stream = &handle;
        ASSERT_INVALID(c, "cpu has no streams");
        assert_refused(nnpool_wait(c->ctx, &handle), NNPOOL_INVALID, "cpu has no streams");
    }
    finish(c);
}
END_TEST

START_TEST(the_queries_refuse_what_has_no_answer)
{
    call *c = stage(MAX_FORWARD);
    const nnpool_tensor *x = c->args.x;
    nnpool_tensor y = NNPOOL_TENSOR(.rank = 0);
    size_t bytes;
    assert_refused(nnpool_prepare(c->ctx, 0, &c->pool, &c->args, 0), NNPOOL_INVALID, "pass = 0");
    assert_refused(nnpool_prepare(c->ctx, NNPOOL_FORWARD, &c->pool, &c->args, 4), NNPOOL_INVALID,
                   "flags = 4");
    assert_refused(nnpool_workspace_size(c->ctx, 7, &c->pool, &c->args, &bytes), NNPOOL_INVALID,
                   "pass = 7");
    assert_refused(nnpool_workspace_size(c->ctx, NNPOOL_FORWARD, &c->pool, &c->args, NULL),
                   NNPOOL_INVALID, "bytes is NULL");
    assert_refused(nnpool_output_shape(&c->pool, NULL, &y), NNPOOL_INVALID, "x is NULL");
    assert_refused(nnpool_output_shape(&c->pool, x, NULL), NNPOOL_INVALID, "y is NULL");
    assert_refused(nnpool_index_dtype(&c->pool, x, NULL), NNPOOL_INVALID, "dtype is NULL");
    c->pool.pad_end[1] = 100;
    assert_refused(nnpool_unpool_shape(&c->pool, x, &y), NNPOOL_INVALID, "axis 1", "size -30");
    c->pool = NNPOOL_DESC(.op = NNPOOL_MAX, .dims = 2, .windows = NNPOOL_GLOBAL);
    assert_refused(nnpool_unpool_shape(&c->pool, x, &y), NNPOOL_INVALID, "only sliding windows");
    c->pool = NNPOOL_DESC(.op = NNPOOL_MAX, .dims = 2, .windows = NNPOOL_FRACTIONAL,
                          .kernel = {2, 2}, .output = {3, 3});
    assert_refused(nnpool_unpool_shape(&c->pool, x, &y), NNPOOL_INVALID, "only sliding windows");
    finish(c);
}
END_TEST

START_TEST(bad_options_are_refused)
{
    const char *selector = test_device()->selector;
    nnpool_context *ctx = NULL;
    assert_refused(nnpool_open_with(selector, &NNPOOL_OPTIONS(.cpu_threads = -1), &ctx),
                   NNPOOL_INVALID, "cpu_threads = -1");
    assert_refused(nnpool_open_with(selector, &NNPOOL_OPTIONS(.max_group_size = -1), &ctx),
                   NNPOOL_INVALID, "max_group_size = -1");
    assert_refused(nnpool_open_with(selector, &NNPOOL_OPTIONS(.max_local_bytes = 8), &ctx),
                   NNPOOL_INVALID, "max_local_bytes = 8");
    assert_refused(nnpool_join_opencl(NULL, NULL, &ctx), NNPOOL_INVALID, "queue is NULL");
    assert_refused(nnpool_probe(3), NNPOOL_INVALID, "backend = 3");
    ck_assert_ptr_null(ctx);
}
END_TEST

void refusals_suite(void) {
    run_test(a_bad_pool_is_refused, COUNT_OF(bad_pools));
    run_test(a_missing_tensor_is_named, VARIANTS);
    run_test(only_the_backward_passes_accumulate, 5);
    run_test(only_a_max_has_indices, 10);
    run_test(lp_has_no_double_backward, 1);
    run_test(fractional_windows_need_samples_in_every_pass, MAX_VARIANTS);
    run_test(only_a_conversion_takes_the_other_layouts, MAX_VARIANTS);
    run_test(the_check_needs_indices_and_their_memory, 2);
    run_test(streams_and_events_must_suit_the_back_end, 1);
    run_test(the_queries_refuse_what_has_no_answer, 1);
    run_test(bad_options_are_refused, 1);
}
