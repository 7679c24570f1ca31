/* Structs carry their size, so that a program built with a later header can still call. */
#include "suites.h"

#include <stdlib.h>
#include <string.h>

enum { TAIL_BYTES = 24 };

/* A struct as a later header would have it, with zeros in the new fields. */
typedef struct grown {
    size_t *memory; /* begins with struct_size */
    size_t known_size;
} grown;

static grown grow(const void *known, size_t size) {
    grown g = {memcpy(allocate(size + TAIL_BYTES, 1), known, size), size};
    *g.memory = size + TAIL_BYTES;
    return g;
}

static unsigned char *last_byte(grown g) {
    return (unsigned char *)g.memory + g.known_size + TAIL_BYTES - 1;
}

/* Spoils the struct in each way in turn. Returns the status to expect, or NNPOOL_OK once it is
 * whole again. */
static nnpool_status spoil(grown g, int way) {
    const size_t sizes[] = {0, g.known_size / 3};
    *g.memory = way < 2 ? sizes[way] : g.known_size + TAIL_BYTES;
    *last_byte(g) = way == 2;
    return way < 2 ? NNPOOL_INVALID : way == 2 ? NNPOOL_UNSUPPORTED : NNPOOL_OK;
}

START_TEST(a_pass_takes_larger_structs_whose_new_fields_are_zero)
{
    static const char *const names[] = {"pool", "x", "y", "indices", "args"};
    test_case c = make_case(&stem_problem, MAX_FORWARD, SCRAMBLED);
    trial *t = create_trial(&c);
    call *staged = stage_call(test_context(DEFAULT_CONTEXT), t);
    grown structs[] = {grow(&staged->pool, sizeof(nnpool_desc)),
                       grow(staged->args.x, sizeof(nnpool_tensor)),
                       grow(staged->args.y, sizeof(nnpool_tensor)),
                       grow(staged->args.indices, sizeof(nnpool_tensor)),
                       grow(&staged->args, sizeof(nnpool_args))};
    nnpool_desc *pool = (nnpool_desc *)structs[0].memory;
    nnpool_args *args = (nnpool_args *)structs[4].memory;
    args->x = (nnpool_tensor *)structs[1].memory;
    args->y = (nnpool_tensor *)structs[2].memory;
    args->indices = (nnpool_tensor *)structs[3].memory;

    nnpool_status expected;
    for (int way = 0; (expected = spoil(structs[_i], way)) != NNPOOL_OK; way++)
        assert_refused(nnpool_forward(staged->ctx, pool, args), expected, names[_i], "struct_size");
    assert_nothing_written(staged);
    assert_ok(nnpool_forward(staged->ctx, pool, args));
    verify_call(staged);
    for (int i = 0; i < COUNT_OF(structs); i++)
        free(structs[i].memory);
    destroy_call(staged);
    destroy_trial(t);
}
END_TEST

START_TEST(options_may_be_larger_too)
{
    grown g = grow(&NNPOOL_OPTIONS(.generic_only = 1), sizeof(nnpool_options));
    const nnpool_options *options = (nnpool_options *)g.memory;
    nnpool_context *ctx = NULL;
    nnpool_status expected;
    for (int way = 0; (expected = spoil(g, way)) != NNPOOL_OK; way++)
        assert_refused(nnpool_open_with(test_device()->selector, options, &ctx), expected,
                       "options");
    ctx = open_context(options);
    free(g.memory); /* the library keeps no pointer to it */
    test_case c = make_case(&stem_problem, MAX_FORWARD, CHANNELS_FIRST);
    c.family = "generic";
    check_case(ctx, &c);
    nnpool_close(ctx);
}
END_TEST

START_TEST(a_larger_struct_that_is_filled_in_keeps_its_size)
{
    test_case c = make_case(&stem_problem, MAX_FORWARD, SCRAMBLED);
    trial *t = create_trial(&c);
    call *staged = stage_call(test_context(DEFAULT_CONTEXT), t);
    grown report = grow(&staged->report, sizeof(nnpool_report));
    staged->args.report = (nnpool_report *)report.memory;
    spoil(report, 0);
    assert_refused(submit_call(staged), NNPOOL_INVALID, "report", "struct_size");
    assert_nothing_written(staged);
    spoil(report, 3);
    assert_ok(submit_call(staged));
    verify_call(staged);
    ck_assert_ptr_nonnull(staged->args.report->family);
    ck_assert_uint_eq(*report.memory, sizeof(nnpool_report) + TAIL_BYTES);

    grown y = grow(&NNPOOL_TENSOR(.dtype = NNPOOL_F32), sizeof(nnpool_tensor));
    assert_ok(nnpool_output_shape(&staged->pool, staged->args.x, (nnpool_tensor *)y.memory));
    ck_assert_int_eq(((nnpool_tensor *)y.memory)->rank, 4);
    ck_assert_uint_eq(*y.memory, sizeof(nnpool_tensor) + TAIL_BYTES);
    free(report.memory);
    free(y.memory);
    destroy_call(staged);
    destroy_trial(t);
}
END_TEST

START_TEST(structs_of_the_first_release_are_read_and_written_to_their_end_alone)
{
    test_case c = make_case(&stem_problem, MAX_FORWARD, SCRAMBLED);
    trial *t = create_trial(&c);
    call *staged = stage_call(test_context(DEFAULT_CONTEXT), t);
    staged->input.tensor.struct_size = offsetof(nnpool_tensor, flags);
    staged->input.tensor.flags = UINT64_MAX;
    staged->report.struct_size = offsetof(nnpool_report, kernels_tested);
    staged->report.kernels_tested = -1;
    assert_ok(submit_call(staged));
    verify_call(staged);
    ck_assert_ptr_nonnull(staged->report.family);
    ck_assert_int_eq(staged->report.kernels_tested, -1);
    destroy_call(staged);
    destroy_trial(t);
}
END_TEST

void structs_suite(void) {
    run_test(structs_of_the_first_release_are_read_and_written_to_their_end_alone, 1);
    run_test(a_pass_takes_larger_structs_whose_new_fields_are_zero, 5);
    run_test(options_may_be_larger_too, 1);
    run_test(a_larger_struct_that_is_filled_in_keeps_its_size, 1);
}
