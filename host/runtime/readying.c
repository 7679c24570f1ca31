#include "readying.h"

#include "base/error.h"
#include "runtime/self_test/self_test.h"
#include "source.h"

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
    nnp_plan plan;
    nnp_cached_kernel *kernels[NNP_MOST_STEPS];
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
    const nnp_effort effort = !r->may_build             ? NNP_LOOK_UP
                              : r->options.generic_only ? NNP_BUILD_ANYWAY
                                                        : NNP_BUILD;
    const nnpool_status status =
        nnp_get_kernel(r->kernels, step, is_fixed(r, step), effort, r->report, &a->kernels[i]);
    if (status != NNPOOL_OK) {
        /* A generic kernel is the same whatever the limits. */
        a->given_up = status == NNPOOL_UNSUPPORTED && !r->options.generic_only &&
                      aim_at_half(r, step->group_size, step->local_bytes);
        return a->given_up ? NNPOOL_OK : status;
    }
    if (!a->kernels[i]) {
        a->given_up = aim_at_generic(r);
        NNP_REQUIRE(a->given_up,
                    "never_compile is set, and nnpool_prepare() has not been called "
                    "for this pass with this operator, these types and this accumulate");
        return NNPOOL_OK;
    }
    return a->kernels[i]->verdict == NNP_MISCOMPILED
               ? give_up_as_miscompiled(r, a, step)
               : check_limits(r, a, step, a->kernels[i]->kernel);
}

/* A bit for each untested step. Those that only stand by count if no other does. */
static unsigned suspects_in(const attempt *a) {
    unsigned untested = 0;
    unsigned working = 0;
    for (int i = 0; i < a->plan.step_count; i++) {
        const nnp_family family = a->plan.steps[i].family;
        untested |= (unsigned)(a->kernels[i]->verdict == NNP_UNTESTED) << i;
        working |= (unsigned)(family != NNP_FILL && !a->plan.steps[i].constants.if_flagged) << i;
    }
    return untested & working ? untested & working : untested;
}

static void accept_kernels(nnp_readying *r, const attempt *a) {
    for (int i = 0; i < a->plan.step_count; i++) {
        r->report->kernels_tested += a->kernels[i]->verdict == NNP_UNTESTED;
        nnp_record_verdict(r->kernels, a->kernels[i], NNP_SOUND);
    }
}

/* A plan is tested whole. Of several suspects this call does without all, but none gets a verdict:
 * it may be sound, and the only kernel that some other call has. */
static nnpool_status reject_kernels(nnp_readying *r, attempt *a, unsigned suspects) {
    const int first = NNP_TRAILING_ZEROS(suspects);
    const bool fixed = is_fixed(r, &a->plan.steps[first]);
    if (suspects == 1U << first)
        nnp_record_verdict(r->kernels, a->kernels[first], NNP_MISCOMPILED);
    NNP_TRY(give_up_as_miscompiled(r, a, &a->plan.steps[first]));
    for (int i = 0; i < a->plan.step_count; i++) {
        const unsigned suspect = suspects >> i & 1;
        r->report->kernels_tested += (int)suspect;
        r->options.barred |= fixed ? 0 : suspect << a->plan.steps[i].family;
    }
    return NNPOOL_OK;
}

static nnpool_status test_new_kernels(nnp_readying *r, attempt *a, const nnp_ready_plan *ready) {
    const unsigned suspects = suspects_in(a);
    if (!suspects)
        return NNPOOL_OK;
    const nnp_step *suspect = &a->plan.steps[NNP_TRAILING_ZEROS(suspects)];
    nnp_self_test test = {.session = r->kernels->session,
                          .problem = r->problem,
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
        return reject_kernels(r, a, suspects);
    accept_kernels(r, a);
    return NNPOOL_OK;
}

static nnpool_status make_attempt(nnp_readying *r, attempt *a, nnp_ready_plan *ready) {
    nnp_make_plan(r->problem, &r->options, &a->plan);
    a->given_up = ready->fixed_shape = false;
    ready->step_count = a->plan.step_count;
    for (int i = 0; i < a->plan.step_count; i++) {
        NNP_TRY(find_kernel(r, a, i));
        if (a->given_up)
            return NNPOOL_OK;
        nnp_pack_step(&a->plan.steps[i], a->kernels[i]->kernel, &ready->steps[i]);
        ready->fixed_shape |= is_fixed(r, &a->plan.steps[i]);
    }
    return test_new_kernels(r, a, ready);
}

nnpool_status nnp_ready_plan_for(nnp_readying *r, nnp_ready_plan *ready) {
    const nnp_plan_options *first = r->first_choice;
    const nnp_plan_options *last = &r->options;
    const bool wants_fixed_shape = last->fixed_shape;
    attempt a;
    do
        NNP_TRY(make_attempt(r, &a, ready));
    while (a.given_up);
    ready->name = a.plan.name;
    ready->scratch_bytes = a.plan.scratch_bytes;
    ready->limits = last->limits;
    ready->generic_only = last->generic_only;
    ready->barred = last->barred;
    ready->miscompiled = r->miscompiled;
    ready->after_refusal = r->after_refusal;
    ready->fallback = last->generic_only != first->generic_only || last->barred ||
                      last->fixed_shape != wants_fixed_shape ||
                      last->limits.group_size < first->limits.group_size ||
                      last->limits.local_bytes < first->limits.local_bytes;
    return NNPOOL_OK;
}
