/* Bad input gets a status and a message that names the cause, and nothing is written. */
#include "suites.h"

#define TWO_TO(power) (INT64_C(1) << (power))

enum {
    PHRASES = 3 /* with the NULL that ends them */
};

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
    /* Fields that do not apply. */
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

/* A valid call, on which a test then works its harm. */
static call *stage(variant_name name) {
    test_case c = make_case(&stem_problem, name, CHANNELS_FIRST);
    c.channels = 3;
    return stage_call(test_context(DEFAULT_CONTEXT), create_trial(&c));
}

static void finish(call *c) {
    trial *t = (trial *)c->trial;
    assert_ok(nnpool_wait(c->ctx, NULL));
    assert_nothing_written(c);
    destroy_call(c);
    destroy_trial(t);
}

/* The pass, preparing it and asking for its workspace all refuse alike. */
static void assert_invalid(call *c, const char *const *phrases) {
    nnpool_pass pass = c->trial->spec.pass;
    size_t bytes;
    check_refusal("the pass", submit_call(c), NNPOOL_INVALID, phrases);
    check_refusal("nnpool_prepare", nnpool_prepare(c->ctx, pass, &c->pool, &c->args, 0),
                  NNPOOL_INVALID, phrases);
    check_refusal("nnpool_workspace_size",
                  nnpool_workspace_size(c->ctx, pass, &c->pool, &c->args, &bytes), NNPOOL_INVALID,
                  phrases);
}

#define ASSERT_INVALID(c, ...) assert_invalid(c, (const char *const[]){__VA_ARGS__, NULL})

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
    assert_invalid(c, row->phrases);
    nnpool_tensor y = NNPOOL_TENSOR(.rank = 0);
    check_refusal("nnpool_output_shape", nnpool_output_shape(&c->pool, c->args.x, &y),
                  NNPOOL_INVALID, row->phrases);
    ck_assert_int_eq(y.rank, 0);
    finish(c);
}
END_TEST

typedef enum role { INPUT, OUTPUT, INDICES } role;
typedef enum field { DTYPE, RANK, SHAPE, STRIDE, BYTE_OFFSET } field;

/* One change to one tensor. The full one is 2 x 3 x 27 x 35, and the pooled ones 2 x 3 x 14 x 18.
 */
typedef struct bad_tensor {
    variant_name variant;
    role role;
    field field;
    int axis;
    int64_t value;
    const char *phrases[PHRASES];
} bad_tensor;

static const bad_tensor bad_tensors[] = {
    {MAX_FORWARD, INPUT, DTYPE, 0, 0, {"x.dtype = 0"}},
    {MAX_FORWARD, INPUT, DTYPE, 0, NNPOOL_I32, {"x.dtype = int32", "f32, f64, f16 or bf16"}},
    {MAX_FORWARD, OUTPUT, DTYPE, 0, NNPOOL_F16, {"y.dtype = f16", "must be f32"}},
    {AVG_BACKWARD, OUTPUT, DTYPE, 0, NNPOOL_BF16, {"dx.dtype = bf16", "dy"}},
    {MAX_FORWARD, INDICES, DTYPE, 0, NNPOOL_F32, {"indices.dtype = f32", "int64 or int32"}},
    {MAX_BACKWARD, INDICES, DTYPE, 0, NNPOOL_U8, {"indices.dtype = uint8", "plane indices"}},
    {MAX_FORWARD, INPUT, RANK, 0, 6, {"x.rank = 6"}},
    {MAX_FORWARD, INPUT, RANK, 0, 2, {"x.rank = 2", "dims is 2"}},
    {MAX_FORWARD, OUTPUT, RANK, 0, 3, {"y.rank = 3", "must be 4"}},
    {UNPOOL, INDICES, RANK, 0, 3, {"indices.rank = 3", "must be 4"}},
    {MAX_FORWARD, INPUT, SHAPE, 1, -3, {"x.shape[1] = -3", "negative"}},
    {MAX_FORWARD, INPUT, SHAPE, 3, 0, {"x.shape[3] = 0", "empty"}},
    {MAX_FORWARD, INPUT, SHAPE, 0, TWO_TO(31), {"x.shape[0] = 2147483648", "2^31"}},
    {MAX_FORWARD, INPUT, SHAPE, 2, INT64_MAX, {"x.shape", "too many elements"}},
    {MAX_FORWARD, OUTPUT, SHAPE, 0, 1, {"y.shape[0] = 1", "must be 2"}},
    {MAX_FORWARD, OUTPUT, SHAPE, 1, 0, {"y.shape[1] = 0", "must be 3"}},
    {AVG_FORWARD, OUTPUT, SHAPE, 3, 17, {"y.shape[3] = 17", "must be 18"}},
    {MAX_FORWARD, INDICES, SHAPE, 2, 13, {"indices.shape[2] = 13", "must be 14"}},
    {MAX_BACKWARD, INPUT, SHAPE, 2, 13, {"dy.shape[2] = 13", "must be 14"}},
    {AVG_BACKWARD, OUTPUT, SHAPE, 3, 30, {"dy.shape[3] = 18", "dx.shape[3] = 30"}},
    {MAX_DOUBLE_BACKWARD, OUTPUT, SHAPE, 3, 17, {"ddy.shape[3] = 17", "ddx"}},
    {UNPOOL, OUTPUT, SHAPE, 1, 2, {"x.shape[1] = 3", "y.shape[1] = 2"}},
    {UNPOOL, INDICES, SHAPE, 3, 17, {"indices.shape[3] = 17", "must be 18"}},
    {UNPOOL_BACKWARD, OUTPUT, SHAPE, 0, 1, {"dx.shape[0] = 1", "must be 2"}},
    {MAX_FORWARD, INPUT, STRIDE, 2, -35, {"x.strides[2] = -35", "negative"}},
    {MAX_FORWARD, OUTPUT, STRIDE, 1, TWO_TO(62), {"y.strides[1]", "beyond any memory"}},
    {MAX_FORWARD, INPUT, BYTE_OFFSET, 0, 2, {"x is not aligned", "multiple of 4"}},
    {MAX_BACKWARD, INDICES, BYTE_OFFSET, 0, 4, {"indices is not aligned", "multiple of 8"}},
    {MAX_FORWARD, OUTPUT, BYTE_OFFSET, 0, -4, {"y.byte_offset", "beyond any memory"}},
};

START_TEST(a_bad_tensor_is_refused)
{
    const bad_tensor *row = &bad_tensors[_i];
    call *c = stage(row->variant);
    view *views[] = {&c->input, &c->output, &c->indices};
    nnpool_tensor *tensor = &views[row->role]->tensor, before = *tensor;
    if (row->field == DTYPE)
        tensor->dtype = (nnpool_dtype)row->value;
    else if (row->field == RANK)
        tensor->rank = (int)row->value;
    else if (row->field == BYTE_OFFSET)
        tensor->byte_offset = (size_t)row->value;
    else
        (row->field == SHAPE ? tensor->shape : tensor->strides)[row->axis] = row->value;
    assert_invalid(c, row->phrases);
    *tensor = before;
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
        [NNPOOL_UNPOOL_BACKWARD] = {"dy is NULL", "dx is NULL"}};
    call *c = stage(_i);
    const nnpool_args good = c->args;
    nnpool_pass pass = variants[_i].pass;
    c->args.x = c->args.dy = c->args.ddx = NULL;
    ASSERT_INVALID(c, names[pass][0]);
    c->args = good;
    c->args.y = c->args.dx = c->args.ddy = NULL;
    ASSERT_INVALID(c, names[pass][1]);
    c->args = good;
    c->args.indices = NULL;
    if (variants[_i].indexed && pass != NNPOOL_FORWARD)
        ASSERT_INVALID(c, "indices is NULL");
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
    static const variant_name names[] = {MAX_FORWARD, AVG_DOUBLE_BACKWARD, UNPOOL};
    call *c = stage(names[_i]);
    c->args.accumulate = 1;
    ASSERT_INVALID(c, "accumulate = 1", "no dx");
    finish(c);
}
END_TEST

START_TEST(an_average_has_no_indices)
{
    static const variant_name names[] = {MAX_FORWARD, UNPOOL, UNPOOL_BACKWARD};
    call *c = stage(names[_i]);
    c->pool.op = NNPOOL_AVG;
    ASSERT_INVALID(c, _i ? "needs NNPOOL_MAX" : "indices must be NULL");
    nnpool_dtype dtype;
    assert_refused(nnpool_index_dtype(&c->pool, &c->input.tensor, &dtype), NNPOOL_INVALID,
                   "no indices");
    finish(c);
}
END_TEST

START_TEST(the_index_type_must_suit_the_layout_and_the_problem)
{
    call *c = stage(MAX_FORWARD);
    nnpool_tensor *x = &c->input.tensor, *y = &c->output.tensor, *indices = &c->indices.tensor;
    c->pool.index_layout = NNPOOL_WINDOW_INDICES;
    ASSERT_INVALID(c, "indices.dtype = int64", "uint8 or uint16");

    /* A broadcast input has any size in no more memory. */
    c->pool = NNPOOL_DESC(.op = NNPOOL_MAX, .dims = 2, .windows = NNPOOL_GLOBAL,
                          .index_layout = NNPOOL_WINDOW_INDICES);
    x->strides[2] = x->strides[3] = 0;
    y->shape[2] = y->shape[3] = indices->shape[2] = indices->shape[3] = x->shape[2] = 1;
    x->shape[3] = 257;
    indices->dtype = NNPOOL_U8;
    ASSERT_INVALID(c, "uint8 is too narrow", "257", "uint16");
    x->shape[3] = 65537;
    indices->dtype = NNPOOL_U16;
    ASSERT_INVALID(c, "65537 taps", "too large for window indices");
    c->pool.index_layout = NNPOOL_PLANE_INDICES;
    x->shape[2] = 32768;
    indices->dtype = NNPOOL_I32;
    ASSERT_INVALID(c, "int32 is too narrow", "int64");
    indices->dtype = NNPOOL_I64;
    finish(c);
}
END_TEST

/* Window indices mean nothing without their windows, so there the pool is more than a hint. */
START_TEST(unpooling_window_indices_needs_the_pooled_size)
{
    call *c = stage(UNPOOL);
    c->pool.index_layout = NNPOOL_WINDOW_INDICES;
    c->indices.tensor.dtype = NNPOOL_U8;
    c->output.tensor.shape[3] = 20;
    ASSERT_INVALID(c, "x.shape[3] = 18", "y.shape[3] = 20");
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
    run_test(a_bad_tensor_is_refused, COUNT_OF(bad_tensors));
    run_test(a_missing_tensor_is_named, VARIANTS);
    run_test(only_the_backward_passes_accumulate, 3);
    run_test(an_average_has_no_indices, 3);
    run_test(the_index_type_must_suit_the_layout_and_the_problem, 1);
    run_test(unpooling_window_indices_needs_the_pooled_size, 1);
    run_test(streams_and_events_must_suit_the_back_end, 1);
    run_test(the_queries_refuse_what_has_no_answer, 1);
    run_test(bad_options_are_refused, 1);
}
