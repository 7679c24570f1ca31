/* Workspace: how much is asked for, and calls with and without it. */
#include "suites.h"

#include <stdlib.h>

static size_t bytes_wanted(const call *c) {
    size_t bytes = SIZE_MAX;
    assert_ok(nnpool_workspace_size(c->ctx, c->trial->spec.pass, &c->pool, &c->args, &bytes));
    return bytes;
}

/* Exactly so many bytes of garbage, between guard regions. */
static view give_workspace(call *c, size_t bytes, unsigned char garbage) {
    extents shape = {{1, 1, 1, 1, (int64_t)bytes}, 1, false};
    view workspace = create_view(c->ctx, &(view_spec){.offset = 16}, &shape, NNPOOL_U8, garbage, 0);
    assert_ok(nnpool_upload(c->ctx, &workspace.allocation, workspace.image));
    c->args.workspace = workspace.tensor.memory;
    c->args.workspace_offset = workspace.tensor.byte_offset;
    c->args.workspace_size = bytes;
    return workspace;
}

static void assert_guards_intact(call *c, const view *workspace, bool must_be_used) {
    unsigned char *bytes = download_view(c->ctx, workspace);
    bool contained = is_untouched(workspace, bytes, true);
    bool used = !is_untouched(workspace, bytes, false);
    free(bytes);
    if (!contained)
        fail_call(c, "the call wrote outside its workspace");
    if (must_be_used && !used)
        fail_call(c, "the call did not use the workspace that it asked for");
}

START_TEST(most_calls_need_none)
{
    const test_case *problems[] = {&stem_problem, &global_problem, &adaptive_problem};
    for (int i = 0; i < 2 * COUNT_OF(problems); i++) {
        test_case c = make_case(problems[i / 2], _i, i % 2);
        trial *t = create_trial(&c);
        call *staged = stage_call(test_context(DEFAULT_CONTEXT), t);
        size_t bytes = bytes_wanted(staged);
        if (reads_x_too(&c)) /* it keeps at most an index and a number for each window */
            ck_assert_msg(bytes <= 16 * t->input_count && bytes > 0, "%zu bytes for %s", bytes,
                          describe_case(&c));
        else if (c.pass != NNPOOL_UNPOOL || test_device()->backend == NNPOOL_CPU)
            ck_assert_msg(bytes == 0, "%zu bytes for %s", bytes, describe_case(&c));
        assert_nothing_written(staged);
        destroy_call(staged);
        destroy_trial(t);
    }
}
END_TEST

START_TEST(a_workspace_gives_the_same_bits_as_none)
{
    const test_case cases[] = {make_case(&wide_problem, AVG_FORWARD, CHANNELS_FIRST),
                               make_case(&wide_problem, MAX_FORWARD, CHANNELS_FIRST),
                               make_case(&stem_problem, UNPOOL, CHANNELS_FIRST),
                               make_case(&stem_problem, UNPOOL, SCRAMBLED),
                               make_case(&wide_problem, LP_FORWARD, CHANNELS_FIRST),
                               make_case(&stem_problem, LP_BACKWARD, CHANNELS_FIRST),
                               make_case(&stem_problem, MAX_FROM_X, CHANNELS_FIRST),
                               make_case(&stem_problem, MAX_FROM_X_ACCUMULATE, SCRAMBLED),
                               make_case(&fractional_problem, MAX_FROM_X, CHANNELS_FIRST),
                               /* Both halves of these want a part of it. */
                               make_case(&wide_problem, MAX_FROM_X, CHANNELS_FIRST),
                               make_case(&wide_problem, LP_BACKWARD, CHANNELS_FIRST)};
    test_case c = cases[_i];
    c.indices = INDICES_STRAY;
    trial *t = create_trial(&c);
    call *done = run_trial(test_context(DEFAULT_CONTEXT), t);
    size_t bytes = bytes_wanted(done);
    bool two_stages =
        reads_x_too(&c) || (c.pass == NNPOOL_FORWARD && test_device()->backend != NNPOOL_CPU);
    ck_assert(bytes > 0 || !two_stages);
    ck_assert(bytes <= t->input_count * sizeof(float) / 100 || c.pass != NNPOOL_FORWARD);
    for (int garbage = 0; garbage <= 0xff; garbage += 0x55) {
        view workspace = give_workspace(done, bytes, (unsigned char)garbage);
        assert_repeatable(done);
        assert_repeatable(done); /* on what the first call left there */
        assert_guards_intact(done, &workspace, two_stages);
        destroy_view(done->ctx, &workspace);
    }
    destroy_call(done);
    destroy_trial(t);
}
END_TEST

START_TEST(a_bad_workspace_is_refused)
{
    static const variant_name names[] = {MAX_FROM_X, LP_BACKWARD, AVG_FORWARD};
    test_case c = make_case(&wide_problem, names[_i], CHANNELS_FIRST);
    trial *t = create_trial(&c);
    call *staged = stage_call(test_context(DEFAULT_CONTEXT), t);
    view workspace = give_workspace(staged, bytes_wanted(staged), 0);
    const nnpool_args good = staged->args;

    staged->args.workspace_size--;
    assert_refused(submit_call(staged), NNPOOL_INVALID, "workspace_size");
    staged->args = good;
    staged->args.workspace_offset += 4;
    assert_refused(submit_call(staged), NNPOOL_INVALID, "workspace", "16");
    staged->args = good;
    staged->args.workspace = staged->args.x->memory;
    assert_refused(submit_call(staged), NNPOOL_INVALID, "workspace", "overlap");

    assert_nothing_written(staged);
    destroy_view(staged->ctx, &workspace);
    destroy_call(staged);
    destroy_trial(t);
}
END_TEST

void workspace_suite(void) {
    run_test(most_calls_need_none, VARIANTS);
    run_test(a_workspace_gives_the_same_bits_as_none, 11);
    run_test(a_bad_workspace_is_refused, test_device()->backend == NNPOOL_CPU ? 2 : 3);
}
