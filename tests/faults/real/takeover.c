/* The results of plans that take over from a half-launched one. No device here lacks resources, so
 * a copy of the back end's table refuses the last launch of some submissions. */
#include "real.h"

#include "api/context.h"
#include "base/error.h"

static const nnp_backend *willing;
static bool refuses_next;
static uint32_t largest_group; /* that it then takes */

static nnpool_status submit_grudgingly(nnp_session *session, const nnp_submission *submission) {
    const nnp_launch last =
        submission->launch_at(submission->launches, submission->launch_count - 1);
    if (!refuses_next && last.group_size <= largest_group)
        return willing->submit(session, submission);
    refuses_next = false;
    nnp_submission part = *submission;
    part.launch_count--;
    NNP_TRY(willing->submit(session, &part));
    *submission->refused = part.launch_count;
    return NNP_FAIL(NNPOOL_DEVICE_ERROR, "out of resources");
}

static nnpool_context *open_grudging_context(const nnpool_options *options) {
    static nnp_backend grudging;
    nnpool_context *ctx = open_context(options);
    willing = ctx->session->backend;
    grudging = *willing;
    grudging.submit = submit_grudgingly;
    ctx->session->backend = &grudging;
    return ctx;
}

static const struct {
    const test_case *problem;
    variant_name variant;
} cases[] = {{&stem_problem, MAX_FORWARD},
             {&wide_problem, AVG_FORWARD},
             {&stem_problem, UNPOOL},
             {&stem_problem, MAX_FROM_X_ACCUMULATE}};

/* One refusal leads to the next smaller plan, and many to the generic kernel in tiny groups. */
START_TEST(the_result_is_right_after_refused_launches)
{
    const bool many = _i % 2;
    nnpool_context *ctx = open_grudging_context(&NNPOOL_OPTIONS(.never_compile = many));
    test_case c = make_case(cases[_i / 2].problem, cases[_i / 2].variant, CHANNELS_FIRST);
    c.indices = INDICES_STRAY;
    c.family = many ? "generic" : NULL;
    trial *t = create_trial(&c);
    call *staged = stage_call(ctx, t);
    if (many)
        assert_ok(nnpool_prepare(ctx, c.pass, &staged->pool, &staged->args, 0));
    refuses_next = true;
    largest_group = many ? 4 : UINT32_MAX;
    complete_call(staged);
    ck_assert(!refuses_next);
    ck_assert(staged->report.fallback);
    assert_repeatable(staged);
    ck_assert(staged->report.fallback);
    destroy_call(staged);
    destroy_trial(t);
    nnpool_close(ctx);
}
END_TEST

void takeover_suite(void) {
    run_test(the_result_is_right_after_refused_launches, 2 * COUNT_OF(cases));
}
