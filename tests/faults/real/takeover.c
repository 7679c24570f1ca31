/* The results of plans that take over from a half-launched one. No device here lacks resources, so
 * a copy of the back end's table refuses the last launch of some submissions. */
#include "real.h"

#include "context.h"
#include "dispatch.h"
#include "error.h"

static const nnp_backend *willing;
static int refusals_left;

static nnpool_status submit_grudgingly(nnp_session *session, const nnp_submission *submission) {
    if (refusals_left == 0)
        return willing->submit(session, submission);
    refusals_left--;
    nnp_submission part = *submission;
    part.launch_count--;
    NNP_TRY(willing->submit(session, &part));
    *submission->refused = part.launch_count;
    return NNP_FAIL(NNPOOL_DEVICE_ERROR, "out of resources");
}

static nnpool_context *open_grudging_context(const nnpool_options *options) {
    static nnp_backend grudging;
    nnpool_context *ctx = open_context(options);
    willing = ctx->backend;
    grudging = *willing;
    grudging.submit = submit_grudgingly;
    nnp_dispatcher_destroy(ctx->dispatcher);
    assert_ok(nnp_dispatcher_create(&grudging, ctx->session, options, &ctx->dispatcher));
    return ctx;
}

static const struct {
    const test_case *problem;
    variant_name variant;
} cases[] = {{&stem_problem, MAX_FORWARD},
             {&wide_problem, AVG_FORWARD},
             {&stem_problem, UNPOOL},
             {&stem_problem, MAX_FROM_X_ACCUMULATE}};

/* One refusal leads to the next smaller plan, and so many to the generic kernel in small groups. */
START_TEST(the_result_is_right_after_refused_launches)
{
    enum { MANY = 7 };
    const bool many = _i % 2;
    nnpool_context *ctx = open_grudging_context(&NNPOOL_OPTIONS(.never_compile = many));
    test_case c = make_case(cases[_i / 2].problem, cases[_i / 2].variant, CHANNELS_FIRST);
    c.indices = INDICES_STRAY;
    c.family = many ? "generic" : NULL;
    trial *t = create_trial(&c);
    call *staged = stage_call(ctx, t);
    if (many)
        assert_ok(nnpool_prepare(ctx, c.pass, &staged->pool, &staged->args, 0));
    refusals_left = many ? MANY : 1;
    complete_call(staged);
    ck_assert_int_eq(refusals_left, 0);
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
