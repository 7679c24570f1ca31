/* Windows of millions of taps on cpu, where sums drift and a thread's buffers run out. The
 * harness's own reference would take too long over them. */
#include "internal.h"

#include "api/context.h"
#include "backend/cpu/engine.h"

#include <stdlib.h>

enum { CHANNELS = 3 };

static nnpool_tensor dense_tensor(nnpool_tensor tensor, void *memory) {
    assert_ok(nnpool_make_dense(&tensor, NNPOOL_CHANNELS_LAST));
    tensor.memory = memory;
    return tensor;
}

/* Returns whether the plain loops made the averages. */
static bool average(const nnp_instruction_set *set, int threads, const nnpool_tensor *x,
                    float *averages) {
    const nnpool_desc pool =
        NNPOOL_DESC(.op = NNPOOL_AVG, .dims = x->rank - 2, .windows = NNPOOL_GLOBAL);
    nnpool_tensor y = NNPOOL_TENSOR(.dtype = NNPOOL_F32);
    assert_ok(nnpool_output_shape(&pool, x, &y));
    y = dense_tensor(y, averages);
    set_test_variable("NNPOOL_CPU_INSTRUCTIONS", set->name);
    nnpool_context *ctx = open_context(&NNPOOL_OPTIONS(.cpu_threads = threads));
    assert_ok(nnpool_forward(ctx, &pool, &NNPOOL_ARGS(.x = x, .y = &y)));
    const bool left = nnp_cpu_of(ctx->engine)->jobs_left > 0;
    nnpool_close(ctx);
    return left;
}

/* Three channels, of pixels that may have a fourth. */
static const struct {
    int64_t pixel, height, width;
    bool too_long;
} images[] = {
    {4, 2400, 2400, false},
    {3, 16, 400000, false},
    {3, 1, 400000, false},
    {4, 1, 3000000, true},
};

START_TEST(neither_threads_nor_lanes_decide_what_the_plain_loops_get)
{
    const int64_t count = images[_i].pixel * images[_i].height * images[_i].width;
    float *values = allocate((size_t)count, sizeof *values), first[CHANNELS], other[CHANNELS];
    rng random = test_rng();
    for (int64_t i = 0; i < count; i++)
        values[i] = (float)(random_bits(&random) >> 40) * 0x1p-24F - 0.5F;
    nnpool_tensor x = dense_tensor(
        NNPOOL_TENSOR(.dtype = NNPOOL_F32, .rank = 4,
                      .shape = {1, images[_i].pixel, images[_i].height, images[_i].width}),
        values);
    x.shape[1] = CHANNELS;

    const nnp_instruction_set *sets;
    const int set_count = nnp_instruction_sets(&sets);
    ck_assert_int_eq(average(sets, 1, &x, first), images[_i].too_long);
    for (int i = 0; i < set_count; i++) {
        ck_assert_int_eq(average(&sets[i], 2 + i, &x, other), images[_i].too_long);
        ck_assert_mem_eq(other, first, sizeof first);
    }
    free(values);
}
END_TEST

/* Equal terms round the same way each time, and so does the sum of what that loses. */
START_TEST(an_average_of_millions_does_not_drift)
{
    enum { TAPS = 1 << 23, COUNT = CHANNELS * TAPS };
    float *values = allocate(COUNT, sizeof *values), averages[CHANNELS];
    for (int i = 0; i < COUNT; i++)
        values[i] = 0.1F;
    const nnpool_tensor x = dense_tensor(
        NNPOOL_TENSOR(.dtype = NNPOOL_F32, .rank = 3, .shape = {1, CHANNELS, TAPS}), values);
    const nnp_instruction_set *sets;
    const int set_count = nnp_instruction_sets(&sets);
    ck_assert(!average(&sets[set_count - 1], 1, &x, averages));
    ck_assert_float_eq_tol(averages[0], 0.1F, 0.1F * 2e-6F);
    free(values);
}
END_TEST

START_TEST(nor_does_a_pile_of_millions_of_gradients)
{
    enum { SIDE = 2000 };
    float term = 0.1F, sum;
    int32_t index = 0;
    const nnpool_desc pool = NNPOOL_DESC(.op = NNPOOL_MAX, .dims = 2, .windows = NNPOOL_ADAPTIVE,
                                         .output = {SIDE, SIDE});
    const nnpool_tensor dx =
        dense_tensor(NNPOOL_TENSOR(.dtype = NNPOOL_F32, .rank = 4, .shape = {1, 1, 1, 1}), &sum);
    const nnpool_tensor dy =
        NNPOOL_TENSOR(.dtype = NNPOOL_F32, .rank = 4, .shape = {1, 1, SIDE, SIDE}, .memory = &term,
                      .flags = NNPOOL_TENSOR_REPEATS);
    nnpool_tensor indices = dy;
    indices.dtype = NNPOOL_I32;
    indices.memory = &index;
    assert_ok(nnpool_backward(test_context(DEFAULT_CONTEXT), &pool,
                              &NNPOOL_ARGS(.dx = &dx, .dy = &dy, .indices = &indices)));
    ck_assert_double_eq_tol(sum / ((double)term * SIDE * SIDE), 1, 2e-6);
}
END_TEST

void vast_suite(void) {
    run_test(neither_threads_nor_lanes_decide_what_the_plain_loops_get, COUNT_OF(images));
    run_test(an_average_of_millions_does_not_drift, 1);
    run_test(nor_does_a_pile_of_millions_of_gradients, 1);
}
