/* nnpool_from_dlpack(): what it makes of a DLTensor, what it refuses, and a pass on its result. */
#include "runner.h"

#include <nnpool/dlpack.h>

static char some_memory;

/* A row-major f32 tensor on the host. */
#define SHAPED(...)                                           \
    ((DLTensor){.data = &some_memory,                         \
                .device = {kDLCPU, 0},                        \
                .ndim = COUNT_OF(((int64_t[]){__VA_ARGS__})), \
                .dtype = {kDLFloat, 32, 1},                   \
                .shape = (int64_t[]){__VA_ARGS__}})

static nnpool_tensor accepted(const DLTensor *source, nnpool_backend backend) {
    nnpool_tensor tensor;
    const char *reason = NULL;
    const nnpool_status status = nnpool_from_dlpack(source, backend, &tensor, &reason);
    ck_assert_msg(status == NNPOOL_OK && !reason, "refused: %s", reason);
    return tensor;
}

static void assert_rejected(const DLTensor *source, nnpool_backend backend, nnpool_status status,
                            const char *phrase) {
    nnpool_tensor tensor;
    unsigned char before[sizeof tensor];
    memset(&tensor, 0x5a, sizeof tensor);
    memcpy(before, &tensor, sizeof tensor);
    ck_assert_int_eq(nnpool_from_dlpack(source, backend, &tensor, NULL), status);
    const char *reason = "";
    ck_assert_int_eq(nnpool_from_dlpack(source, backend, &tensor, &reason), status);
    ck_assert_msg(strstr(reason, phrase), "\"%s\" does not name %s", reason, phrase);
    ck_assert_mem_eq(before, &tensor, sizeof tensor);
}

static void assert_strides(const DLTensor *source, const int64_t *expected) {
    const nnpool_tensor tensor = accepted(source, NNPOOL_CPU);
    for (int i = 0; i < source->ndim; i++)
        ck_assert_int_eq(tensor.strides[i], expected[i]);
}

START_TEST(shape_strides_and_offset_carry_over)
{
    DLTensor source = SHAPED(2, 3, 4, 5, 6);
    source.strides = (int64_t[]){1000, 1, 0, 60, 10};
    source.byte_offset = 12;
    const nnpool_tensor tensor = accepted(&source, NNPOOL_CPU);
    ck_assert_uint_eq(tensor.struct_size, sizeof tensor);
    ck_assert_int_eq(tensor.rank, 5);
    ck_assert_mem_eq(tensor.shape, source.shape, sizeof tensor.shape);
    ck_assert_mem_eq(tensor.strides, source.strides, sizeof tensor.strides);
    ck_assert_ptr_eq(tensor.memory, &some_memory);
    ck_assert_uint_eq(tensor.byte_offset, 12);
}
END_TEST

START_TEST(no_strides_mean_row_major)
{
    assert_strides(&SHAPED(7), (int64_t[]){1});
    assert_strides(&SHAPED(2, 3, 4, 5), (int64_t[]){60, 20, 5, 1});
}
END_TEST

START_TEST(a_negative_stride_is_refused_only_where_it_is_stepped_along)
{
    DLTensor source = SHAPED(2, 1, 3);
    source.strides = (int64_t[]){6, -6, 2};
    assert_strides(&source, (int64_t[]){6, 3, 2});
    source.shape[1] = 2;
    assert_rejected(&source, NNPOOL_CPU, NNPOOL_UNSUPPORTED, "strides");
    source.shape[0] = 0;
    source.data = NULL;
    ck_assert_int_ge(accepted(&source, NNPOOL_CPU).strides[1], 0);
}
END_TEST

START_TEST(every_type_is_mapped_or_refused)
{
    static const nnpool_dtype expected[32][256] = {
        [kDLInt] = {[8] = NNPOOL_I8, [16] = NNPOOL_I16, [32] = NNPOOL_I32, [64] = NNPOOL_I64},
        [kDLUInt] = {[8] = NNPOOL_U8, [16] = NNPOOL_U16},
        [kDLFloat] = {[16] = NNPOOL_F16, [32] = NNPOOL_F32, [64] = NNPOOL_F64},
        [kDLBfloat] = {[16] = NNPOOL_BF16}};
    DLTensor source = SHAPED(2, 3);
    for (int code = 0; code < 32; code++)
        for (int bits = 0; bits < 256; bits++) {
            source.dtype = (DLDataType){(uint8_t)code, (uint8_t)bits, 1};
            if (expected[code][bits])
                ck_assert_int_eq(accepted(&source, NNPOOL_CPU).dtype, expected[code][bits]);
            else
                assert_rejected(&source, NNPOOL_CPU, NNPOOL_UNSUPPORTED, "dtype must");
        }
    for (uint16_t lanes = 0; lanes <= 4; lanes += 2) {
        source.dtype = (DLDataType){kDLFloat, 32, lanes};
        assert_rejected(&source, NNPOOL_CPU, NNPOOL_UNSUPPORTED, "lanes");
    }
}
END_TEST

START_TEST(a_back_end_takes_only_memory_that_it_reaches)
{
    static const bool reaches[][32] = {
        [NNPOOL_CPU] = {[kDLCPU] = 1, [kDLCUDAHost] = 1, [kDLCUDAManaged] = 1, [kDLROCMHost] = 1},
        [NNPOOL_CUDA] = {[kDLCUDA] = 1, [kDLCUDAHost] = 1, [kDLCUDAManaged] = 1},
        [NNPOOL_OPENCL] = {[kDLOpenCL] = 1},
        [NNPOOL_OPENCL + 1] = {0}};
    DLTensor source = SHAPED(2, 3);
    for (int backend = 0; backend < COUNT_OF(reaches); backend++)
        for (int type = 0; type < COUNT_OF(reaches[0]); type++) {
            source.device.device_type = (DLDeviceType)type;
            if (reaches[backend][type])
                accepted(&source, (nnpool_backend)backend);
            else
                assert_rejected(&source, (nnpool_backend)backend, NNPOOL_INVALID, "device");
        }
}
END_TEST

START_TEST(bad_ranks_shapes_and_pointers_are_refused)
{
    assert_rejected(&SHAPED(1, 1, 1, 1, 1, 1), NNPOOL_CPU, NNPOOL_UNSUPPORTED, "ndim");
    assert_rejected(&SHAPED(2, -3), NNPOOL_CPU, NNPOOL_INVALID, "shape[1] = -3");
    assert_rejected(&SHAPED(INT64_MAX, INT64_MAX, 2), NNPOOL_CPU, NNPOOL_INVALID, "too many");
    assert_rejected(NULL, NNPOOL_CPU, NNPOOL_INVALID, "source is NULL");

    DLTensor source = SHAPED(2);
    const char *reason = NULL;
    ck_assert_int_eq(nnpool_from_dlpack(&source, NNPOOL_CPU, NULL, &reason), NNPOOL_INVALID);
    ck_assert_str_eq(reason, "tensor is NULL");
    source.shape = NULL;
    assert_rejected(&source, NNPOOL_CPU, NNPOOL_INVALID, "shape is NULL");
    source.ndim = 0;
    assert_rejected(&source, NNPOOL_CPU, NNPOOL_UNSUPPORTED, "ndim");
    source.ndim = -1;
    assert_rejected(&source, NNPOOL_CPU, NNPOOL_INVALID, "ndim");
}
END_TEST

/* On OpenCL the offset cannot be folded into `data`, which is a handle. */
START_TEST(a_pass_reads_a_strided_view_at_an_offset)
{
    static const DLDeviceType types[] = {
        [NNPOOL_CPU] = kDLCPU, [NNPOOL_CUDA] = kDLCUDA, [NNPOOL_OPENCL] = kDLOpenCL};
    const nnpool_backend backend = test_device()->backend;
    nnpool_context *ctx = test_context(DEFAULT_CONTEXT);
    const float values[] = {99, 1, 8, 5, 2, 3, 6, 4, 7};
    nnpool_tensor buffer = NNPOOL_TENSOR(.dtype = NNPOOL_F32, .rank = 1, .shape = {9});
    nnpool_tensor y = NNPOOL_TENSOR(.dtype = NNPOOL_F32, .rank = 2, .shape = {2, 2});
    assert_ok(nnpool_alloc(ctx, &buffer, NNPOOL_CHANNELS_FIRST));
    assert_ok(nnpool_alloc(ctx, &y, NNPOOL_CHANNELS_FIRST));
    assert_ok(nnpool_upload(ctx, &buffer, values));

    DLTensor source = SHAPED(2, 4);
    source.data = buffer.memory;
    source.device.device_type = types[backend];
    source.strides = (int64_t[]){1, 2};
    source.byte_offset = sizeof(float);
    const nnpool_tensor x = accepted(&source, backend);
    const nnpool_desc pool = NNPOOL_DESC(.op = NNPOOL_MAX, .dims = 1, .kernel = {2});
    assert_ok(nnpool_forward(ctx, &pool, &NNPOOL_ARGS(.x = &x, .y = &y)));

    const float expected[] = {5, 4, 8, 7};
    float found[COUNT_OF(expected)];
    assert_ok(nnpool_download(ctx, &y, found));
    for (int i = 0; i < COUNT_OF(expected); i++)
        ck_assert_float_eq(found[i], expected[i]);

    source.strides = (int64_t[]){0, 0};
    const nnpool_tensor repeated = accepted(&source, backend);
    assert_ok(nnpool_forward(ctx, &pool, &NNPOOL_ARGS(.x = &repeated, .y = &y)));
    assert_ok(nnpool_download(ctx, &y, found));
    for (int i = 0; i < COUNT_OF(expected); i++)
        ck_assert_float_eq(found[i], 1);
    nnpool_free(ctx, &buffer);
    nnpool_free(ctx, &y);
}
END_TEST

static void dlpack_suite(void) {
    run_test(shape_strides_and_offset_carry_over, 1);
    run_test(no_strides_mean_row_major, 1);
    run_test(a_negative_stride_is_refused_only_where_it_is_stepped_along, 1);
    run_test(every_type_is_mapped_or_refused, 1);
    run_test(a_back_end_takes_only_memory_that_it_reaches, 1);
    run_test(bad_ranks_shapes_and_pointers_are_refused, 1);
}

static void dlpack_pass_suite(void) {
    run_test(a_pass_reads_a_strided_view_at_an_offset, 1);
}

int main(int argc, char **argv) {
    static const test_suite suites[] = {{"dlpack", dlpack_suite},
                                        {"dlpack_pass", dlpack_pass_suite}};
    return run_suites(argc, argv, suites, COUNT_OF(suites));
}
