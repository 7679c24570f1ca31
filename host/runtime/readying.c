#include "readying.h"

#include "base/error.h"
#include "runtime/self_test/self_test.h"
#include "source.h"

#include <stdlib.h>

/* ---- Aiming lower ----
 *
 * Each of these changes the options for the next attempt, or gives false if nothing is left. */

static bool aim_at_generic(nnp_readying *r) {
    if (r->options.generic_only)
        return false;
    r->options.generic_only = true;
    r->options.limits = r->first_choice->limits;
    return true;
}

static bool aim_within(nnp_readying *r, int64_t group_size, int64_t local_bytes) {
    nnp_limits *limits = &r->options.limits;
    if ((group_size >= limits->group_size && local_bytes >= limits->local_bytes) ||
        group_size < 1 || local_bytes < NNP_LEAST_LOCAL_BYTES)
        return aim_at_generic(r);
    limits->group_size = (int)lesser(limits->group_size, group_size);
    limits->local_bytes = (int)lesser(limits->local_bytes, local_bytes);
    return true;
}

/* A device does not say what a step had too much of, so both are halved. Each attempt may cost a
 * compile, which tuned kernels in tiny groups are not worth. */
static bool aim_at_half(nnp_readying *r, int64_t group_size, int64_t local_bytes) {
    enum { LEAST_TUNED_GROUP = 32 };
    const int least_group = r->options.generic_only ? 1 : LEAST_TUNED_GROUP;
    return aim_within(
        r, group_size > least_group ? greater(group_size / 2, least_group) : INT32_MAX,
        local_bytes > NNP_LEAST_LOCAL_BYTES ? greater(local_bytes / 2, NNP_LEAST_LOCAL_BYTES)
                                            : INT32_MAX);
}

bool nnp_aim_below(nnp_readying *r, const nnp_ready_step *refused) {
    r->after_refusal = true;
    return aim_at_half(r, refused->group_size, refused->local_bytes);
}

bool nnp_aim_at_less_workspace(nnp_readying *r) {
    const unsigned hungry = 1U << NNP_SWEEP | 1U << NNP_FUNNEL | 1U << NNP_REPACK;
    const bool lowers = (r->options.barred & hungry) != hungry;
    r->options.barred |= hungry;
    return lowers;
}

static bool is_fixed(const nnp_readying *r, const nnp_step *step) {
    return r->options.fixed_shape && !r->options.generic_only && nnp_takes_fixed_shape(step);
}

/* At the same family without a fixed shape, then at another. A family that comes back although it
 * is barred has no stand-in but the generic kernels. */
static bool aim_past(nnp_readying *r, const nnp_step *step) {
    const unsigned family = 1U << step->family;
    if (is_fixed(r, step))
        r->options.fixed_shape = false;
    else if (r->options.generic_only || r->options.barred & family)
        return aim_at_generic(r);
    else
        r->options.barred |= family;
    return true;
}

/* ---- One attempt ---- */

typedef struct attempt {
    const nnp_problem *problem; /* the call's, or a round of it */
    nnp_plan plan;
    nnp_cached_kernel **kernels; /* of its steps */
    nnp_ready_plan *ready;
    bool given_up; /* and the options are lowered */
} attempt;

static const nnp_device *device_of(const nnp_readying *r) {
    return &r->kernels->session->device;
}

static nnpool_status give_up_for_loops(nnp_readying *r, attempt *a, const nnp_step *step) {
    a->given_up = aim_past(r, step);
    return a->given_up
               ? NNPOOL_OK
               : NNP_FAIL(NNPOOL_UNSUPPORTED,
                          "%s (%s) ends a work-item's loops after %d turns, and this "
                          "call's windows or planes may need more; use a newer driver, or cpu",
                          device_of(r)->name, device_of(r)->driver, r->options.loop_turns);
}

static nnpool_status give_up_as_miscompiled(nnp_readying *r, attempt *a, const nnp_step *step) {
    r->miscompiled = true;
    a->given_up = aim_past(r, step);
    return a->given_up
               ? NNPOOL_OK
               : NNP_FAIL(NNPOOL_COMPILE_FAILED,
                          "the driver %s miscompiles %s for %s: its results differ from cpu's in "
                          "the self-test, and no other kernel is left; use another driver, or cpu",
                          device_of(r)->driver, nnp_entry_name(step->family), device_of(r)->name);
}

static nnpool_status give_up_as_missing(nnp_readying *r, attempt *a, const nnp_step *step) {
    a->given_up = is_fixed(r, step) ? aim_past(r, step) : aim_at_generic(r);
    NNP_REQUIRE(a->given_up, "%s for this pass with this operator, these types and this accumulate",
                device_of(r)->why_no_compiler
                    ? "there is no compiler, and the bundle has no kernel"
                    : "never_compile is set, and nnpool_prepare() has not been called");
    return NNPOOL_OK;
}

static nnpool_status check_limits(nnp_readying *r, attempt *a, const nnp_step *step,
                                  const nnp_kernel *kernel) {
    const int group_limit = r->kernels->session->backend->group_limit(kernel);
    const int local_limit = r->kernels->session->backend->local_limit(kernel);
    if (step->group_size <= group_limit && step->local_bytes <= local_limit)
        return NNPOOL_OK;
    a->given_up =
        aim_within(r, group_limit, step->local_bytes > local_limit ? local_limit : INT32_MAX);
    return a->given_up ? NNPOOL_OK
                       : NNP_FAIL(NNPOOL_UNSUPPORTED,
                                  "%s leaves the generic kernel only groups of %d with %d bytes "
                                  "of local memory",
                                  device_of(r)->name, group_limit, local_limit);
}

static nnpool_status find_kernel(nnp_readying *r, attempt *a, int i) {
    const nnp_step *step = &a->plan.steps[i];
    if (r->options.loop_turns && nnp_loop_turns(step) > r->options.loop_turns)
        return give_up_for_loops(r, a, step);
    const nnp_effort effort = !r->may_build || device_of(r)->why_no_compiler ? NNP_LOOK_UP
                              : r->options.generic_only                      ? NNP_BUILD_ANYWAY
                                                                             : NNP_BUILD;
    const nnpool_status status =
        nnp_get_kernel(r->kernels, step, is_fixed(r, step), effort, r->report, &a->kernels[i]);
    if (status != NNPOOL_OK) {
        /* A generic kernel is the same whatever the limits. */
        a->given_up = status == NNPOOL_UNSUPPORTED && !r->options.generic_only &&
                      aim_at_half(r, step->group_size, step->local_bytes);
        return a->given_up ? NNPOOL_OK : status;
    }
    if (!a->kernels[i])
        return give_up_as_missing(r, a, step);
    return a->kernels[i]->verdict == NNP_MISCOMPILED
               ? give_up_as_miscompiled(r, a, step)
               : check_limits(r, a, step, a->kernels[i]->kernel);
}

static bool is_untested(const attempt *a, int i, bool standing_by) {
    const nnp_step *step = &a->plan.steps[i];
    return a->kernels[i]->verdict == NNP_UNTESTED &&
           (step->family == NNP_FILL || step->constants.if_flagged) == standing_by;
}

/* The first untested step from `i` on, or -1. Those that only stand by count if no other does. */
static int next_suspect(const attempt *a, int i) {
    bool standing_by = true;
    for (int other = 0; other < a->plan.step_count; other++)
        standing_by = standing_by && !is_untested(a, other, false);
    while (i < a->plan.step_count && !is_untested(a, i, standing_by))
        i++;
    return i < a->plan.step_count ? i : -1;
}

static void accept_kernels(nnp_readying *r, const attempt *a) {
    for (int i = 0; i < a->plan.step_count; i++) {
        r->report->kernels_tested += a->kernels[i]->verdict == NNP_UNTESTED;
        nnp_record_verdict(r->kernels, a->kernels[i], NNP_SOUND);
    }
}

/* A plan is tested whole. Of several suspects this call does without all, but none gets a verdict:
 * it may be sound, and the only kernel that some other call has. */
static nnpool_status reject_kernels(nnp_readying *r, attempt *a, int first) {
    const bool fixed = is_fixed(r, &a->plan.steps[first]);
    unsigned families = 0;
    bool alone = true;
    for (int i = first; i >= 0; i = next_suspect(a, i + 1)) {
        r->report->kernels_tested++;
        families |= 1U << a->plan.steps[i].family;
        alone = alone && a->kernels[i] == a->kernels[first];
    }
    if (alone)
        nnp_record_verdict(r->kernels, a->kernels[first], NNP_MISCOMPILED);
    NNP_TRY(give_up_as_miscompiled(r, a, &a->plan.steps[first]));
    r->options.barred |= fixed ? 0 : families;
    return NNPOOL_OK;
}

static nnpool_status test_new_kernels(nnp_readying *r, attempt *a) {
    const nnp_ready_plan *ready = a->ready;
    const int first = next_suspect(a, 0);
    if (first < 0)
        return NNPOOL_OK;
    const nnp_step *suspect = &a->plan.steps[first];
    nnp_self_test test = {.session = r->kernels->session,
                          .problem = a->problem,
                          .options = &r->options,
                          .plan = &a->plan,
                          .ready = ready};
    const nnpool_status status = nnp_run_self_test(&test);
    /* A fixed shape is tested at its own size, beside the caller's tensors. */
    if (status == NNPOOL_OUT_OF_MEMORY && ready->fixed_shape)
        test.outcome = NNP_TEST_TOO_LARGE;
    else
        NNP_TRY(status);
    if (test.outcome == NNP_TEST_REFUSED) {
        a->given_up = nnp_aim_below(r, &ready->steps[test.refused]);
        return a->given_up ? NNPOOL_OK : NNPOOL_DEVICE_ERROR;
    }
    if (test.outcome == NNP_TEST_TOO_LARGE) {
        a->given_up = aim_past(r, suspect);
        return a->given_up ? NNPOOL_OK
                           : NNP_FAIL(NNPOOL_UNSUPPORTED, "%s has no problem to be tested on",
                                      nnp_entry_name(suspect->family));
    }
    if (test.outcome == NNP_TEST_FAILED)
        return reject_kernels(r, a, first);
    accept_kernels(r, a);
    return NNPOOL_OK;
}

static nnpool_status make_attempt(nnp_readying *r, attempt *a) {
    NNP_TRY(nnp_make_plan(a->problem, &r->options, &a->plan));
    a->kernels = (nnp_cached_kernel **)calloc((size_t)a->plan.step_count + 1, sizeof(void *));
    a->ready = nnp_new_ready_plan(a->plan.step_count);
    if (!a->kernels || !a->ready)
        return NNP_FAIL_NO_MEMORY("a plan");
    for (int i = 0; i < a->plan.step_count; i++) {
        NNP_TRY(find_kernel(r, a, i));
        if (a->given_up)
            return NNPOOL_OK;
        nnp_pack_step(&a->plan.steps[i], a->kernels[i]->kernel, &a->ready->steps[i]);
        a->ready->fixed_shape |= is_fixed(r, &a->plan.steps[i]);
    }
    return test_new_kernels(r, a);
}

static void end_attempt(attempt *a) {
    nnp_free_plan(&a->plan);
    free((void *)a->kernels);
    nnp_release_plan(a->ready);
}

/* ---- All rounds ---- */

static nnpool_status join_attempts(const nnp_rounds *rounds, const attempt *each,
                                   const attempt *rest, nnp_ready_plan **joined) {
    const int round_steps = each->plan.step_count;
    nnp_ready_plan *ready = *joined = nnp_new_ready_plan(round_steps + rest->plan.step_count);
    if (!ready)
        return NNP_FAIL_NO_MEMORY("a plan");
    for (int i = 0; i < round_steps; i++)
        ready->steps[i] = each->ready->steps[i];
    for (int i = 0; i < rest->plan.step_count; i++)
        ready->steps[round_steps + i] = rest->ready->steps[i];
    ready->name = each->plan.name;
    ready->scratch_bytes = rounds->scratch_bytes;
    ready->fixed_shape = each->ready->fixed_shape;
    ready->rounds = rounds->count;
    ready->round_steps = round_steps;
    memcpy(ready->step_bytes, rounds->step_bytes, sizeof ready->step_bytes);
    return NNPOOL_OK;
}

/* Leaves `*ready` NULL if it has lowered the options. */
static nnpool_status attempt_rounds(nnp_readying *r, nnp_ready_plan **ready) {
    nnp_rounds rounds;
    NNP_TRY(nnp_plan_rounds(r->problem, &r->options, &rounds));
    attempt each = {.problem = &rounds.each};
    attempt rest = {.problem = &rounds.rest};
    nnpool_status status = make_attempt(r, &each);
    if (status == NNPOOL_OK && !each.given_up && rounds.rest.batch > 0)
        status = make_attempt(r, &rest);
    if (status == NNPOOL_OK && !each.given_up && !rest.given_up)
        status = join_attempts(&rounds, &each, &rest, ready);
    end_attempt(&each);
    end_attempt(&rest);
    return status;
}

nnpool_status nnp_ready_plan_for(nnp_readying *r, nnp_ready_plan **made) {
    const nnp_plan_options *first = r->first_choice;
    const nnp_plan_options *last = &r->options;
    const bool wants_fixed_shape = last->fixed_shape;
    nnp_ready_plan *ready = NULL;
    while (!ready)
        NNP_TRY(attempt_rounds(r, &ready));
    ready->limits = last->limits;
    ready->generic_only = last->generic_only;
    ready->barred = last->barred;
    ready->miscompiled = r->miscompiled;
    ready->after_refusal = r->after_refusal;
    ready->fallback = last->generic_only != first->generic_only || last->barred ||
                      last->fixed_shape != wants_fixed_shape ||
                      last->limits.group_size < first->limits.group_size ||
                      last->limits.local_bytes < first->limits.local_bytes;
    nnp_release_plan(*made);
    *made = ready;
    return NNPOOL_OK;
}
