/* A tensor of the wrong type or shape is refused by name, and nothing is written. */
#include "refusing.h"

#include <string.h>

typedef enum role { INPUT, OUTPUT, INDICES, X, SAMPLES } role; /* as view_of_call() counts */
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
    {LP_FORWARD, INPUT, DTYPE, 0, NNPOOL_I32, {"x.dtype = int32", "f32, f64, f16 or bf16"}},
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
    {MAX_FORWARD, OUTPUT, DTYPE, 0, NNPOOL_I8, {"y.dtype = int8", "must be f32"}},
    {MAX_FORWARD, INDICES, DTYPE, 0, NNPOOL_I8, {"indices.dtype = int8"}},
    {LP_BACKWARD, X, DTYPE, 0, NNPOOL_F16, {"x.dtype = f16", "must be f32"}},
    {LP_BACKWARD, X, SHAPE, 3, 34, {"x.shape[3] = 34", "must be 35"}},
    {MAX_FROM_X, X, SHAPE, 1, 2, {"x.shape[1] = 2", "must be 3"}},
    {MAX_FROM_X, X, RANK, 0, 3, {"x.rank = 3", "must be 4"}},
    {MAX_FROM_X, X, BYTE_OFFSET, 0, 1, {"x is not aligned"}},
    {CONVERT, INPUT, SHAPE, 3, 30, {"shape[3] = 18", "x.shape[3] = 30"}},
    {CONVERT, OUTPUT, SHAPE, 2, 13, {"converted.shape[2] = 13", "must be 14"}},
    {CONVERT, OUTPUT, DTYPE, 0, NNPOOL_F64, {"converted.dtype = f64", "must be int64"}},
    {CONVERT, INDICES, DTYPE, 0, NNPOOL_U8, {"indices.dtype = uint8", "plane indices"}},
    /* These have fractional windows, and samples of 2 x 3 x 2. */
    {MAX_FORWARD, SAMPLES, DTYPE, 0, NNPOOL_F64, {"samples.dtype = f64", "must be f32"}},
    {UNPOOL, SAMPLES, DTYPE, 0, NNPOOL_F16, {"samples.dtype = f16", "must be f32"}},
    {MAX_FORWARD, SAMPLES, RANK, 0, 2, {"samples.rank = 2", "must be 3"}},
    {MAX_BACKWARD, SAMPLES, SHAPE, 0, 1, {"samples.shape[0] = 1", "must be 2"}},
    {MAX_FROM_X, SAMPLES, SHAPE, 1, 2, {"samples.shape[1] = 2", "must be 3"}},
    {CONVERT, SAMPLES, SHAPE, 2, 1, {"samples.shape[2] = 1", "must be 2"}},
    {MAX_VALUES, SAMPLES, STRIDE, 2, -1, {"samples.strides[2] = -1", "negative"}},
    {MAX_VALUES, SAMPLES, BYTE_OFFSET, 0, 2, {"samples is not aligned"}},
};

START_TEST(a_bad_tensor_is_refused)
{
    const bad_tensor *row = &bad_tensors[_i];
    call *c =
        stage_problem(row->role == SAMPLES ? &fractional_problem : &stem_problem, row->variant);
    nnpool_tensor *tensor = &view_of_call(c, (int)row->role)->tensor, before = *tensor;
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

START_TEST(an_empty_tensor_must_have_a_sane_offset)
{
    call *c = stage(MAX_VALUES);
    nnpool_tensor *x = &c->input.tensor, *y = &c->output.tensor;
    const nnpool_tensor x_before = *x, y_before = *y;
    x->shape[0] = y->shape[0] = 0;
    x->byte_offset = SIZE_MAX;
    ASSERT_INVALID(c, "x.byte_offset", "beyond any memory");
    *x = x_before;
    *y = y_before;
    finish(c);
}
END_TEST

START_TEST(a_tensor_without_strides_is_told_how_to_get_them)
{
    static const struct {
        variant_name variant;
        role role;
        const char *phrase;
    } rows[] = {
        {MAX_FORWARD, INPUT, "x.strides"},         {MAX_FORWARD, OUTPUT, "y.strides"},
        {MAX_FORWARD, INDICES, "indices.strides"}, {MAX_BACKWARD, INDICES, "indices.strides"},
        {AVG_BACKWARD, INPUT, "dy.strides"},       {LP_BACKWARD, X, "x.strides"},
        {MAX_VALUES, SAMPLES, "samples.strides"}};
    for (int i = 0; i < COUNT_OF(rows); i++) {
        call *c = stage_problem(rows[i].role == SAMPLES ? &fractional_problem : &stem_problem,
                                rows[i].variant);
        nnpool_tensor *tensor = &view_of_call(c, rows[i].role)->tensor, before = *tensor;
        memset(tensor->strides, 0, sizeof tensor->strides);
        ASSERT_INVALID(c, rows[i].phrase, "all 0", "nnpool_make_dense()", "NNPOOL_TENSOR_REPEATS");
        assert_refused(nnpool_download(c->ctx, tensor, &before), NNPOOL_INVALID,
                       "nnpool_make_dense()");
        *tensor = before;
        finish(c);
    }
}
END_TEST

START_TEST(only_an_input_can_be_one_repeated_element)
{
    call *c = stage(MAX_FORWARD);
    nnpool_tensor *y = &c->output.tensor, before = *y;
    y->flags = 2;
    ASSERT_INVALID(c, "y.flags = 2");
    y->flags = NNPOOL_TENSOR_REPEATS;
    memset(y->strides, 0, sizeof y->strides);
    ASSERT_INVALID(c, "y overlaps itself");
    *y = before;
    finish(c);
}
END_TEST

START_TEST(an_unpool_with_x_and_y_swapped_says_so)
{
    call *c = stage(_i ? UNPOOL_BACKWARD : UNPOOL);
    const nnpool_tensor input = c->input.tensor, output = c->output.tensor;
    c->input.tensor = output;
    c->output.tensor = input;
    ASSERT_INVALID(c, _i ? "the shape of dy" : "the shape of y", "swapped");
    c->input.tensor = input;
    c->output.tensor = output;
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

START_TEST(only_some_passes_take_integers)
{
    bool takes_them = _i == CONVERT; /* which reads no values */
    for (int i = 0; i < INTEGER_VARIANTS; i++)
        takes_them = takes_them || integer_variants[i] == (variant_name)_i;
    call *c = stage(_i);
    for (int i = 0; i < CALL_VIEWS; i++) /* half the batch has room for the widest type */
        view_of_call(c, i)->tensor.shape[0] = 1;
    for (int i = 0; i < INTEGER_TYPES; i++) {
        size_t bytes;
        c->input.tensor.dtype = c->x.tensor.dtype = integer_types[i];
        c->output.tensor.dtype = _i == CONVERT ? NNPOOL_I64 : integer_types[i];
        if (takes_them || (_i == AVG_FORWARD && i < AVERAGED_TYPES))
            assert_ok(nnpool_workspace_size(c->ctx, variants[_i].pass, &c->pool, &c->args, &bytes));
        else
            ASSERT_INVALID(c, nnpool_dtype_name(integer_types[i]),
                           _i == AVG_FORWARD ? "uint16 or int16" : "f32, f64, f16 or bf16");
    }
    finish(c);
}
END_TEST

/* One window, of an x that is only a shape. */
START_TEST(the_converted_type_must_hold_every_index_and_a_bad_one)
{
    static const struct {
        int64_t height, width;
        index_format to;
        const char *phrases[PHRASES]; /* none if it fits */
    } rows[] = {
        {15, 17, {NNPOOL_WINDOW_INDICES, NNPOOL_U8}, {NULL}},
        {16, 16, {NNPOOL_WINDOW_INDICES, NNPOOL_U8}, {"converted.dtype = uint8", "256 taps"}},
        {16, 16, {NNPOOL_WINDOW_INDICES, NNPOOL_U16}, {NULL}},
        {1, 257, {NNPOOL_WINDOW_INDICES, NNPOOL_U8}, {"converted.dtype = uint8", "too narrow"}},
        {255, 257, {NNPOOL_WINDOW_INDICES, NNPOOL_U16}, {NULL}},
        {256, 256, {NNPOOL_WINDOW_INDICES, NNPOOL_U16}, {"converted.dtype = uint16", "65536 taps"}},
        {65536, 32768, {NNPOOL_PLANE_INDICES, NNPOOL_I32}, {NULL}},
        {65536,
         32769,
         {NNPOOL_PLANE_INDICES, NNPOOL_I32},
         {"converted.dtype = int32", "too narrow"}},
        {32768, 16384, {NNPOOL_INTERLEAVED_INDICES, NNPOOL_I32}, {NULL}},
        {32768, 32768, {NNPOOL_INTERLEAVED_INDICES, NNPOOL_I32}, {"int32 is too narrow"}},
        {32768, 16384, {NNPOOL_INTERLEAVED_BATCH_INDICES, NNPOOL_I32}, {"int32 is too narrow"}},
        {2, 2, {NNPOOL_TENSOR_INDICES, NNPOOL_I32}, {"converted.dtype = int32", "must be int64"}},
        {2,
         2,
         {NNPOOL_INTERLEAVED_INDICES, NNPOOL_U16},
         {"converted.dtype = uint16", "int64 or int32"}},
    };
    call *c = stage_problem(&global_problem, CONVERT);
    c->indices.tensor.shape[0] = c->output.tensor.shape[0] = 2;
    for (int i = 0; i < COUNT_OF(rows); i++) {
        size_t bytes;
        c->input.tensor = NNPOOL_TENSOR(.rank = 4, .shape = {2, 3, rows[i].height, rows[i].width});
        c->output.tensor.dtype = rows[i].to.dtype;
        c->args.converted_layout = rows[i].to.layout;
        if (rows[i].phrases[0])
            assert_invalid(c, rows[i].phrases);
        else
            assert_ok(
                nnpool_workspace_size(c->ctx, NNPOOL_CONVERT_INDICES, &c->pool, &c->args, &bytes));
    }
    finish(c);
}
END_TEST

void bad_tensors_suite(void) {
    run_test(a_bad_tensor_is_refused, COUNT_OF(bad_tensors));
    run_test(the_index_type_must_suit_the_layout_and_the_problem, 1);
    run_test(unpooling_window_indices_needs_the_pooled_size, 1);
    run_test(an_empty_tensor_must_have_a_sane_offset, 1);
    run_test(a_tensor_without_strides_is_told_how_to_get_them, 1);
    run_test(only_an_input_can_be_one_repeated_element, 1);
    run_test(an_unpool_with_x_and_y_swapped_says_so, 2);
    run_test(only_some_passes_take_integers, VARIANTS);
    run_test(the_converted_type_must_hold_every_index_and_a_bad_one, 1);
}
