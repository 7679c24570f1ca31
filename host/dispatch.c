#include "dispatch.h"

#include "error.h"
#include "plan_cache.h"
#include "readying.h"

#include <stdlib.h>

struct nnp_dispatcher {
    nnp_plan_options options;
    bool never_compile;
    nnp_kernel_cache kernels;
    nnp_plan_cache plans;
};

static nnp_limits limits_under(nnp_limits limits, const nnpool_options *options) {
    if (options->max_group_size)
        limits.group_size = (int)lesser(limits.group_size, options->max_group_size);
    if (options->max_local_bytes)
        limits.local_bytes = (int)lesser(limits.local_bytes, options->max_local_bytes);
    if (options->no_inline_ptx)
        limits.ptx = 0;
    return limits;
}

nnpool_status nnp_dispatcher_create(const nnp_backend *backend, nnp_session *session,
                                    const nnpool_options *options, nnp_dispatcher **made) {
    nnp_dispatcher *dispatcher = malloc(sizeof *dispatcher);
    *made = dispatcher;
    if (!dispatcher)
        return NNP_FAIL_NO_MEMORY("a context");
    dispatcher->options =
        (nnp_plan_options){.limits = limits_under(session->device.limits, options),
                           .generic_only = options->generic_only != 0,
                           .loop_turns = session->device.loop_turns};
    dispatcher->never_compile = options->never_compile != 0;
    nnp_plan_cache_init(&dispatcher->plans);
    return nnp_kernel_cache_init(&dispatcher->kernels, backend, session, options->cache_dir);
}

void nnp_dispatcher_destroy(nnp_dispatcher *dispatcher) {
    if (!dispatcher)
        return;
    nnp_plan_cache_destroy(&dispatcher->plans);
    nnp_kernel_cache_destroy(&dispatcher->kernels);
    free(dispatcher);
}

void nnp_set_tuning(nnp_dispatcher *dispatcher, const nnp_tuning *tuning) {
    dispatcher->options.tuning = *tuning;
    nnp_forget_plans(&dispatcher->plans, true);
}

/* Begins at the first choice, or at what an earlier plan had come down to. */
static nnp_readying start_readying(nnp_dispatcher *dispatcher, const nnp_problem *problem,
                                   const nnp_ready_plan *earlier, nnpool_report *report) {
    nnp_readying r = {.kernels = &dispatcher->kernels,
                      .first_choice = &dispatcher->options,
                      .problem = problem,
                      .may_build = !dispatcher->never_compile,
                      .report = report,
                      .options = dispatcher->options};
    if (earlier) {
        r.options.limits = earlier->limits;
        r.options.generic_only = earlier->generic_only;
        r.options.barred = earlier->barred;
        r.miscompiled = earlier->miscompiled;
        r.after_refusal = earlier->after_refusal;
    }
    return r;
}

static void describe(const nnp_ready_plan *ready, nnpool_report *report) {
    report->family = ready->name;
    report->fixed_shape = ready->fixed_shape;
    report->fallback = ready->fallback;
    report->miscompiled = ready->miscompiled;
}

/* For later problems of the kind, whether or not this one could run on them. */
static nnpool_status load_generic_kernels(nnp_dispatcher *dispatcher, const nnp_problem *problem,
                                          nnpool_report *report) {
    nnp_readying r = start_readying(dispatcher, problem, NULL, report);
    r.may_build = r.options.generic_only = true;
    r.options.loop_turns = 0;
    nnp_ready_plan ready;
    return nnp_ready_plan_for(&r, &ready);
}

nnpool_status nnp_prepare(nnp_dispatcher *dispatcher, const nnp_problem *problem, bool fixed_shape,
                          nnpool_report *report) {
    nnp_ready_plan ready;
    const bool known = nnp_recall_plan(&dispatcher->plans, problem, &ready);
    if (!known || !ready.fixed_shape) {
        const bool after_refusal = known && ready.after_refusal;
        nnp_readying r = start_readying(dispatcher, problem, after_refusal ? &ready : NULL, report);
        r.may_build = true;
        r.options.fixed_shape = fixed_shape;
        if (dispatcher->never_compile)
            NNP_TRY(load_generic_kernels(dispatcher, problem, report));
        NNP_TRY(nnp_ready_plan_for(&r, &ready));
        /* Problems that had to fall back may now have their kernel. */
        if (dispatcher->never_compile)
            nnp_forget_plans(&dispatcher->plans, false);
        if (!nnp_remember_plan(&dispatcher->plans, problem, &ready))
            return NNP_FAIL_NO_MEMORY("a plan");
    }
    describe(&ready, report);
    return NNPOOL_OK;
}

size_t nnp_scratch_bytes(nnp_dispatcher *dispatcher, const nnp_problem *problem) {
    nnp_ready_plan ready;
    const bool known = nnp_recall_plan(&dispatcher->plans, problem, &ready);
    if (known && !ready.fallback)
        return ready.scratch_bytes;
    /* A fallback may be forgotten, or give way to the first choice. */
    nnp_plan plan;
    nnp_make_plan(problem, &dispatcher->options, &plan);
    return known && ready.scratch_bytes > plan.scratch_bytes ? ready.scratch_bytes
                                                             : plan.scratch_bytes;
}

static nnpool_status submit(const nnp_dispatcher *dispatcher, const nnp_call *call,
                            const nnp_ready_plan *ready, int *refused) {
    return nnp_submit_plan(dispatcher->kernels.backend, dispatcher->kernels.session, call, ready,
                           refused);
}

/* Another plan overwrites what the steps before the refused one wrote, but not what they added. */
static bool can_start_over(const nnp_ready_plan *ready, int refused) {
    bool can = refused >= 0;
    for (int i = 0; i < refused; i++)
        can = can && !ready->steps[i].accumulates;
    return can;
}

/* Only a plan that launches is remembered: a device that refuses them all may yet recover. */
static nnpool_status submit_smaller(nnp_dispatcher *dispatcher, const nnp_call *call,
                                    nnpool_status status, int refused, nnpool_report *report,
                                    nnp_ready_plan *ready) {
    while (status != NNPOOL_OK) {
        nnp_readying r = start_readying(dispatcher, &call->problem, ready, report);
        if (!can_start_over(ready, refused) || !nnp_aim_below(&r, &ready->steps[refused]))
            return status;
        NNP_TRY(nnp_ready_plan_for(&r, ready));
        status = submit(dispatcher, call, ready, &refused);
    }
    nnp_remember_plan(&dispatcher->plans, &call->problem, ready);
    return NNPOOL_OK;
}

nnpool_status nnp_run(nnp_dispatcher *dispatcher, const nnp_call *call, nnpool_report *report) {
    nnp_ready_plan ready;
    if (!nnp_recall_plan(&dispatcher->plans, &call->problem, &ready)) {
        nnp_readying r = start_readying(dispatcher, &call->problem, NULL, report);
        NNP_TRY(nnp_ready_plan_for(&r, &ready));
        /* If it is not kept, it is planned again next time. */
        nnp_offer_plan(&dispatcher->plans, &call->problem, &ready);
    }
    /* The caller could not know what a fallback would need. */
    if (!ready.fallback)
        NNP_TRY(nnp_check_workspace(&call->args, ready.scratch_bytes));
    int refused;
    const nnpool_status status = submit(dispatcher, call, &ready, &refused);
    if (status != NNPOOL_OK)
        NNP_TRY(submit_smaller(dispatcher, call, status, refused, report, &ready));
    describe(&ready, report);
    return NNPOOL_OK;
}
