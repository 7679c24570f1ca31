/* An old llvmpipe ends a work-item's loops after 65,535 turns. A call must be right or be refused.
 */
#include "suites.h"

#include "../suites/problems.h"
#include "api/context.h"

/* Returns whether the call ran. */
static bool check_right_or_refused(const test_case *c) {
    nnpool_context *ctx = test_context(DEFAULT_CONTEXT);
    trial *t = create_trial(c);
    call *staged = stage_call(ctx, t);
    const nnpool_status status = submit_call(staged);
    if (status == NNPOOL_OK || !ctx->session->device.loop_turns) {
        assert_ok(status);
        verify_call(staged);
    } else {
        assert_refused(status, NNPOOL_UNSUPPORTED, test_device()->driver, "65535 turns");
        assert_nothing_written(staged);
    }
    destroy_call(staged);
    destroy_trial(t);
    return status == NNPOOL_OK;
}

/* From well below the limit to past it, in steps that come close to any bound between. */
START_TEST(a_long_window_is_right_or_refused)
{
    static const variant_name names[] = {AVG_FORWARD, MAX_FORWARD, AVG_BACKWARD, LP_BACKWARD,
                                         UNPOOL};
    enum { SHORTEST = 2000, LONGEST = 70000 };
    for (int64_t taps = LONGEST; taps >= SHORTEST; taps = taps * 4 / 5) {
        test_case problem = {.batch = 1, .channels = 2, .data = _i ? DATA_POSITIVE : DATA_ONES};
        if (names[_i] == UNPOOL) {
            problem.pool = (nnpool_desc){.dims = 1, .kernel = {2}};
            problem.size[0] = 2 * taps;
            problem.indices = INDICES_STRAY;
        } else if (variants[names[_i]].pass == NNPOOL_BACKWARD) {
            problem.pool = (nnpool_desc){.dims = 1, .windows = NNPOOL_ADAPTIVE, .output = {taps}};
            problem.size[0] = 1;
        } else {
            problem.pool = (nnpool_desc){.dims = 1, .kernel = {taps}, .dilation = {2}};
            problem.size[0] = 2 * taps;
        }
        const test_case c = make_case(&problem, names[_i], CHANNELS_FIRST);
        ck_assert(check_right_or_refused(&c) || taps > 4 * (int64_t)SHORTEST);
    }
}
END_TEST

void long_loops_suite(void) {
    run_costly_test(a_long_window_is_right_or_refused, 5);
}
