/* Results checked against each other: between back ends, and between a pass and its adjoint. */
#include "suites.h"

#include "chain.h"
#include "draw.h"

#include <math.h>
#include <stdlib.h>

static const test_case *const problems[] = {&stem_problem, &adaptive_problem};

static void compare(nnpool_context *a, nnpool_context *b, const test_case *c) {
    trial *t = create_trial(c);
    call *first = run_trial(a, t), *second = run_trial(b, t);
    assert_calls_agree(first, second);
    destroy_call(first);
    destroy_call(second);
    destroy_trial(t);
}

static void hand_indices_over(nnpool_context *from, nnpool_context *to, test_case c) {
    trial *t = create_trial(&c);
    call *forward = run_trial(from, t);
    c.given_indices = forward->got_indices;
    c.pass = NNPOOL_BACKWARD;
    compare(from, to, &c);
    destroy_call(forward);
    destroy_trial(t);
}

/* Every variant on the stem and the max and average ones before MAX_FROM_X on adaptive windows,
 * then the first max variants with fractional windows, and integers. */
enum { COMMON_CASES = VARIANTS + MAX_FROM_X, FRACTIONAL_CASES = 2, INTEGER_CASES = 4 };

static test_case case_to_compare(int index) {
    if (index < COMMON_CASES)
        return make_case(problems[index / VARIANTS], index % VARIANTS, CHANNELS_FIRST);
    if (index < COMMON_CASES + FRACTIONAL_CASES)
        return make_case(&fractional_problem, max_variants[index - COMMON_CASES], CHANNELS_FIRST);
    static const struct {
        const test_case *problem;
        variant_name variant;
        nnpool_dtype dtype;
    } integers[INTEGER_CASES] = {{&stem_problem, MAX_FORWARD, NNPOOL_I8},
                                 {&stem_problem, MIN_FORWARD, NNPOOL_I64},
                                 {&adaptive_problem, AVG_FORWARD, NNPOOL_U16},
                                 {&quantised_problem, AVG_FORWARD, NNPOOL_U8}};
    index -= COMMON_CASES + FRACTIONAL_CASES;
    test_case c = make_case(integers[index].problem, integers[index].variant, CHANNELS_FIRST);
    c.dtype = integers[index].dtype;
    return c;
}

static void compare_devices(const nnpool_device *device, int index) {
    nnpool_context *here = test_context(DEFAULT_CONTEXT), *there = NULL;
    assert_ok(nnpool_open_with(device->selector, &NNPOOL_OPTIONS(.cpu_threads = 1), &there));
    rng random = test_rng();
    test_case c = case_to_compare(index);
    for (int n = 0; n < 6; n++) {
        draw_data(&random, &c);
        compare(here, there, &c);
    }
    for (int i = 0; writes_indices(&c) && c.dtype == NNPOOL_F32 && i < 2; i++) {
        c.index_dtype = index_types[i];
        c.data = DATA_TIES;
        hand_indices_over(here, there, c);
        hand_indices_over(there, here, c);
    }
    nnpool_close(there);
}

/* Every device meets cpu on one thread, and an OpenCL device meets the CUDA ones as well. */
START_TEST(back_ends_agree)
{
    const nnpool_device *device;
    for (size_t i = 0; (device = nnpool_device_at(i)) != NULL; i++)
        if (device->backend == NNPOOL_CPU ||
            (device->backend == NNPOOL_CUDA && test_device()->backend == NNPOOL_OPENCL))
            compare_devices(device, _i);
}
END_TEST

/* Whole numbers add up alike in any order, so the two must be equal. */
START_TEST(backward_from_x_is_backward_from_the_forwards_indices)
{
    const test_case *all[] = {&stem_problem, &adaptive_problem, &fractional_problem};
    nnpool_context *ctx = test_context(DEFAULT_CONTEXT);
    bool accumulate = _i >= 6;
    rng random = test_rng();
    for (int kind = 0; kind < DATA_KINDS; kind++) {
        test_case c = make_case(all[_i % 3], MAX_FORWARD, _i / 3 % 2);
        draw_data(&random, &c);
        c.data = (data_kind)kind;
        trial *t = create_trial(&c);
        call *forward = run_trial(ctx, t);
        double *whole = allocate(t->input_count, sizeof *whole);
        for (size_t i = 0; i < t->input_count; i++)
            whole[i] = (double)random_between(&random, 1, 1000);
        c.given_input = c.given_prior = whole;
        c.given_x = t->input;
        c.given_samples = t->samples;
        c.given_indices = forward->got_indices;
        set_variant(&c, accumulate ? MAX_ACCUMULATE : MAX_BACKWARD, NNPOOL_I64);
        trial *indexed = create_trial(&c);
        call *backward = run_trial(ctx, indexed);
        set_variant(&c, accumulate ? MAX_FROM_X_ACCUMULATE : MAX_FROM_X, 0);
        check_exactly(ctx, &c, backward->values, indexed->output_count);
        destroy_call(forward);
        destroy_call(backward);
        destroy_trial(t);
        destroy_trial(indexed);
        free(whole);
    }
}
END_TEST

/* A norm grows in proportion to its argument, so by Euler's theorem <x, dx> = <y, dy>. */
START_TEST(lp_backward_is_the_slope_of_forward)
{
    rng random = test_rng();
    test_case c = make_case(problems[_i], LP_FORWARD, CHANNELS_FIRST);
    trial *t = create_trial(&c);
    double *dy = allocate(t->output_count, sizeof *dy), left = 0, right = 0;
    for (size_t i = 0; i < t->output_count; i++)
        dy[i] = (double)random_between(&random, 1, 8);
    set_variant(&c, LP_BACKWARD, 0);
    c.given_input = dy;
    c.given_x = t->input;
    trial *slope = create_trial(&c);
    call *forward = run_trial(test_context(DEFAULT_CONTEXT), t);
    call *backward = run_trial(test_context(DEFAULT_CONTEXT), slope);
    for (size_t i = 0; i < t->input_count; i++)
        left += t->input[i] * backward->values[i];
    for (size_t i = 0; i < t->output_count; i++)
        right += forward->values[i] * dy[i];
    ck_assert_double_eq_tol(left, right, (1 + c.pool.p) * 2e-6 * right);
    destroy_call(forward);
    destroy_call(backward);
    destroy_trial(t);
    destroy_trial(slope);
    free(dy);
}
END_TEST

/* For a linear map A and its adjoint B, <A u, v> = <u, B v>. With positive data both sides are sums
 * of the same terms of one sign, so each is within the library's bound of their total. */
static void assert_adjoint(const call *a, const call *b) {
    double left = 0, right = 0;
    for (size_t i = 0; i < a->trial->output_count; i++)
        left += a->values[i] * b->trial->input[i];
    for (size_t i = 0; i < b->trial->output_count; i++)
        right += b->values[i] * a->trial->input[i];
    if (!(left != 0 && fabs(left - right) <= 2 * 2e-6 * fabs(left)))
        fail_call(a, "<A u, v> = %.12g, but <u, B v> = %.12g", left, right);
}

static void check_adjoints(nnpool_context *ctx, test_case c) {
    static const variant_name chains[2][4] = {
        {MAX_FORWARD, MAX_BACKWARD, MAX_DOUBLE_BACKWARD, UNPOOL_BACKWARD},
        {AVG_FORWARD, AVG_BACKWARD, AVG_DOUBLE_BACKWARD}};
    bool is_max = c.pool.op == NNPOOL_MAX;
    int count = is_max ? 4 : 3;
    trial *trials[4];
    call *calls[4];
    c.data = DATA_POSITIVE;
    c.index_view.broadcast_axes = 0;
    for (int i = 0; i < count; i++, c.seed++) {
        set_variant(&c, chains[!is_max][i], NNPOOL_I64);
        trials[i] = create_trial(&c);
        calls[i] = run_trial(ctx, trials[i]);
        c.given_indices = calls[0]->got_indices;
    }
    for (int i = 0; i < count; i++)
        if (i != 1)
            assert_adjoint(calls[i], calls[1]);
    for (int i = 0; i < count; i++) {
        destroy_call(calls[i]);
        destroy_trial(trials[i]);
    }
}

START_TEST(backward_is_the_adjoint_on_generic_kernels)
{
    rng random = test_rng();
    test_case c = make_case(&stem_problem, _i ? AVG_FORWARD : MAX_FORWARD, CHANNELS_FIRST);
    for (int n = 0; n < 50; n++) {
        draw_any_case(&random, &c);
        check_adjoints(test_context(GENERIC_CONTEXT), c);
    }
}
END_TEST

START_TEST(backward_is_the_adjoint_on_tuned_kernels)
{
    test_case c = make_case(problems[_i / 2 % 2], _i % 2 ? AVG_FORWARD : MAX_FORWARD, _i / 4);
    c.family = ANY_TUNED;
    check_adjoints(test_context(DEFAULT_CONTEXT), c);
}
END_TEST

/* Unpool is linear where no two values share an index, as when the windows do not overlap. */
START_TEST(unpool_backward_is_the_adjoint_of_unpool)
{
    test_case c = make_case(&halving_problem, UNPOOL, _i);
    c.data = DATA_POSITIVE;
    trial *unpool = create_trial(&c);
    set_variant(&c, UNPOOL_BACKWARD, NNPOOL_I64);
    c.given_indices = unpool->indices;
    c.seed++;
    trial *gather = create_trial(&c);
    nnpool_context *ctx = test_context(DEFAULT_CONTEXT);
    call *a = run_trial(ctx, unpool), *b = run_trial(ctx, gather);
    assert_adjoint(a, b);
    destroy_call(a);
    destroy_call(b);
    destroy_trial(unpool);
    destroy_trial(gather);
}
END_TEST

START_TEST(a_chain_of_calls_needs_no_wait_between)
{
    nnpool_context *ctx = test_context(DEFAULT_CONTEXT);
    const chain links = stage_chain(ctx, _i, NULL);
    for (int run = 0; run < 8; run++) {
        assert_ok(submit_chain(&links));
        verify_chain(&links);
    }
    destroy_chain(&links);
}
END_TEST

void parity_suite(void) {
    if (test_compiles_freely())
        run_test(a_chain_of_calls_needs_no_wait_between, 2);
    run_test(back_ends_agree, COMMON_CASES + FRACTIONAL_CASES + INTEGER_CASES);
    run_test(backward_from_x_is_backward_from_the_forwards_indices, test_is_thorough() ? 12 : 3);
    run_test(lp_backward_is_the_slope_of_forward, test_compiles_freely() ? 2 : 1);
    run_test(backward_is_the_adjoint_on_generic_kernels, 2);
    run_test(backward_is_the_adjoint_on_tuned_kernels, test_is_thorough() ? 8 : 4);
    run_test(unpool_backward_is_the_adjoint_of_unpool, 3);
}
