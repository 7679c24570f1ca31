/* nnpool_check_indices(). */
#include "suites.h"

#include "draw.h"

static bool has_bad_index(nnpool_context *ctx, const test_case *c) {
    trial *t = create_trial(c);
    call *staged = stage_call(ctx, t);
    bool found = verify_index_check(staged);
    destroy_call(staged);
    destroy_trial(t);
    return found;
}

static void check_any_cases(test_case c) {
    rng random = test_rng();
    int found = 0, count = 40 * test_scale();
    for (int n = 0; n < count; n++) {
        draw_any_case(&random, &c);
        c.indices = (index_kind)(n % INDEX_KINDS);
        found += has_bad_index(test_context(GENERIC_CONTEXT), &c);
    }
    ck_assert(found > 0 && found < count);
}

static const variant_name readers[] = {MAX_BACKWARD, UNPOOL, MAX_DOUBLE_BACKWARD, UNPOOL_BACKWARD};

/* By default each pass meets one index type, and backward also meets fractional windows. */
START_TEST(every_pass_that_reads_indices_has_them_checked)
{
    enum { READERS = COUNT_OF(readers) };
    test_case c = {.dtype = NNPOOL_F32};
    c.pool.windows = _i / READERS % 2 ? NNPOOL_FRACTIONAL : NNPOOL_SLIDING;
    set_variant(&c, readers[_i % READERS], index_types[(_i + _i / (2 * READERS)) % INDEX_TYPES]);
    check_any_cases(c);
}
END_TEST

START_TEST(a_conversion_has_every_layout_checked)
{
    test_case c = {.dtype = NNPOOL_F32};
    set_conversion(&c, index_formats[_i], index_formats[0]);
    check_any_cases(c);
}
END_TEST

static test_case halved_line(variant_name name, const int64_t *indices) {
    test_case problem = {.pool = {.dims = 1, .kernel = {2}},
                         .batch = 1,
                         .channels = 1,
                         .size = {16},
                         .given_indices = indices};
    return make_case(&problem, name, CHANNELS_FIRST);
}

START_TEST(only_backward_is_strict_about_windows)
{
    static const int64_t swapped[] = {0, 2, 7, 5, 8, 11, 12, 15};
    nnpool_context *ctx = test_context(GENERIC_CONTEXT);
    for (int i = 0; i <= COUNT_OF(readers); i++) {
        test_case c = halved_line(i < COUNT_OF(readers) ? readers[i] : CONVERT, swapped);
        ck_assert_int_eq(has_bad_index(ctx, &c), c.pass == NNPOOL_BACKWARD);
    }
}
END_TEST

START_TEST(the_check_does_not_truncate_an_index)
{
    static const int64_t indices[] = {0, (INT64_C(1) << 32) + 3, 4, 7, 8, 11, 12, 16};
    test_case c = halved_line(UNPOOL, indices);
    trial *t = create_trial(&c);
    call *staged = stage_call(test_context(_i ? DEFAULT_CONTEXT : GENERIC_CONTEXT), t);
    assert_refused(nnpool_check_indices(staged->ctx, c.pass, &staged->pool, &staged->args),
                   NNPOOL_INVALID, "indices[0][0][1] = 4294967299");
    complete_call(staged); /* the refusal leaves nothing behind */
    destroy_call(staged);
    destroy_trial(t);
}
END_TEST

/* Many groups each find one. Each bad index that is added comes before the others in row-major
 * order, though seldom in memory. */
START_TEST(the_first_of_many_is_named_whatever_the_layout)
{
    static const int group_sizes[] = {0, 1, 64};
    nnpool_context *ctx = open_sibling(
        &NNPOOL_OPTIONS(.max_group_size = group_sizes[_i / 3], .max_local_bytes = 16384));
    rng random = test_rng();
    test_case c = make_case(&stem_problem, MAX_BACKWARD, _i % 3);
    c.size[0] = c.size[1] = 61;
    trial *good = create_trial(&c);
    c.given_indices = good->indices;
    ck_assert(!has_bad_index(ctx, &c));
    for (int64_t at = (int64_t)good->index_count - 1; at >= 0;
         at = at ? random_between(&random, at / 8, at - 1) : -1) {
        good->indices[at] = -1 - at;
        ck_assert(has_bad_index(ctx, &c));
    }
    destroy_trial(good);
    nnpool_close(ctx);
}
END_TEST

START_TEST(unpool_is_checked_against_the_size_that_it_is_given)
{
    static const int64_t indices[] = {0, 2, 4, 6, 8, 10, 12, 17};
    test_case c = halved_line(_i ? UNPOOL_BACKWARD : UNPOOL, indices);
    for (c.unpooled[0] = 12; c.unpooled[0] < 24; c.unpooled[0]++)
        ck_assert_int_eq(has_bad_index(test_context(GENERIC_CONTEXT), &c), c.unpooled[0] <= 17);
}
END_TEST

START_TEST(an_empty_tensor_has_no_bad_index)
{
    test_case c = make_case(&stem_problem, MAX_BACKWARD, CHANNELS_FIRST);
    c.batch = 0;
    ck_assert(!has_bad_index(test_context(DEFAULT_CONTEXT), &c));
}
END_TEST

void bad_indices_suite(void) {
    run_test(every_pass_that_reads_indices_has_them_checked,
             test_is_thorough() ? 2 * COUNT_OF(readers) * INDEX_TYPES : COUNT_OF(readers) + 1);
    run_test(a_conversion_has_every_layout_checked, INDEX_FORMATS);
    run_test(only_backward_is_strict_about_windows, 1);
    run_test(the_check_does_not_truncate_an_index, test_compiles_freely() ? 2 : 1);
    run_test(the_first_of_many_is_named_whatever_the_layout, 9);
    run_test(unpool_is_checked_against_the_size_that_it_is_given, 2);
    run_test(an_empty_tensor_has_no_bad_index, 1);
}
