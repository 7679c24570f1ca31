#include "dispatch.h"

#include "base/error.h"
#include "plan_cache.h"
#include "profile_choice.h"
#include "readying.h"

#include <stdatomic.h>
#include <stdlib.h>

typedef struct nnp_dispatcher {
    nnp_engine base;
    nnp_plan_options options;
    nnp_profile profile;
    nnp_text profile_origin;
    bool never_compile;
    nnp_kernel_cache kernels;
    nnp_plan_cache plans;
    _Atomic(void *) idle_findings; /* device memory that an index check has done with, or NULL */
} nnp_dispatcher;

static nnp_limits limits_under(nnp_limits limits, const nnpool_options *options) {
    if (options->max_group_size)
        limits.group_size = (int)lesser(limits.group_size, options->max_group_size);
    if (options->max_local_bytes)
        limits.local_bytes = (int)lesser(limits.local_bytes, options->max_local_bytes);
    if (options->no_inline_ptx)
        limits.inline_ptx = false;
    return limits;
}

static nnpool_status choose_planning(nnp_dispatcher *dispatcher, const nnpool_options *options) {
    const nnp_device *device = &dispatcher->kernels.session->device;
    if (dispatcher->kernels.bundle.chars) {
        nnp_read_bundle_planning(&dispatcher->kernels.bundle, &dispatcher->options.limits,
                                 &dispatcher->profile);
        dispatcher->base.profile = "bundle";
        return NNPOOL_OK;
    }
    if (device->why_no_compiler)
        return NNP_FAIL(NNPOOL_NO_DEVICE, "%s", device->why_no_compiler);
    NNP_TRY(nnp_choose_profile(device, options, &dispatcher->profile, &dispatcher->profile_origin));
    dispatcher->base.profile = dispatcher->profile_origin.chars;
    return NNPOOL_OK;
}

static nnpool_status create(nnp_session *session, const nnpool_options *options,
                            nnp_engine **made) {
    nnp_dispatcher *dispatcher = calloc(1, sizeof *dispatcher);
    if (!dispatcher)
        return NNP_FAIL_NO_MEMORY("a context");
    *made = &dispatcher->base;
    dispatcher->base.ops = &nnp_kernel_engine;
    dispatcher->options =
        (nnp_plan_options){.limits = limits_under(session->device.limits, options),
                           .profile = &dispatcher->profile,
                           .generic_only = options->generic_only != 0,
                           .loop_turns = session->device.loop_turns};
    dispatcher->never_compile = options->never_compile != 0;
    nnp_plan_cache_init(&dispatcher->plans);
    NNP_TRY(nnp_kernel_cache_init(&dispatcher->kernels, session, options));
    return choose_planning(dispatcher, options);
}

static void destroy(nnp_engine *engine) {
    nnp_dispatcher *dispatcher = (nnp_dispatcher *)engine;
    nnp_session *session = dispatcher->kernels.session;
    if (dispatcher->idle_findings)
        session->backend->free(session, dispatcher->idle_findings);
    nnp_plan_cache_destroy(&dispatcher->plans);
    nnp_kernel_cache_destroy(&dispatcher->kernels);
    free(dispatcher->profile_origin.chars);
    free(dispatcher);
}

void nnp_set_tuning(nnp_engine *engine, const nnp_tuning *tuning) {
    nnp_dispatcher *dispatcher = (nnp_dispatcher *)engine;
    dispatcher->options.tuning = *tuning;
    nnp_forget_plans(&dispatcher->plans, true);
}

void nnp_set_profile(nnp_engine *engine, const nnp_profile *profile) {
    nnp_dispatcher *dispatcher = (nnp_dispatcher *)engine;
    dispatcher->profile = *profile;
    nnp_forget_plans(&dispatcher->plans, true);
}

const nnp_plan_options *nnp_plan_options_of(const nnp_engine *engine) {
    return &((const nnp_dispatcher *)engine)->options;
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
    nnp_ready_plan *ready = NULL;
    const nnpool_status status = nnp_ready_plan_for(&r, &ready);
    nnp_release_plan(ready);
    return status;
}

/* Replaces `*ready`, which is what the cache had, if anything. */
static nnpool_status prepare_anew(nnp_dispatcher *dispatcher, const nnp_problem *problem,
                                  bool fixed_shape, nnpool_report *report, nnp_ready_plan **ready) {
    const bool after_refusal = *ready && (*ready)->after_refusal;
    nnp_readying r = start_readying(dispatcher, problem, after_refusal ? *ready : NULL, report);
    r.may_build = true;
    r.options.fixed_shape = fixed_shape;
    if (dispatcher->never_compile || dispatcher->kernels.keeps_binaries)
        NNP_TRY(load_generic_kernels(dispatcher, problem, report));
    NNP_TRY(nnp_ready_plan_for(&r, ready));
    /* Problems that had to fall back may now have their kernel. */
    if (dispatcher->never_compile)
        nnp_forget_plans(&dispatcher->plans, false);
    return nnp_remember_plan(&dispatcher->plans, problem, *ready) ? NNPOOL_OK
                                                                  : NNP_FAIL_NO_MEMORY("a plan");
}

static nnpool_status prepare(nnp_engine *engine, const nnp_problem *problem, bool fixed_shape,
                             nnpool_report *report) {
    nnp_dispatcher *dispatcher = (nnp_dispatcher *)engine;
    unsigned era;
    nnp_ready_plan *ready = nnp_recall_plan(&dispatcher->plans, problem, &era);
    const nnpool_status status =
        ready && ready->fixed_shape
            ? NNPOOL_OK
            : prepare_anew(dispatcher, problem, fixed_shape, report, &ready);
    if (status == NNPOOL_OK)
        describe(ready, report);
    nnp_release_plan(ready);
    return status;
}

static nnpool_status scratch_bytes(nnp_engine *engine, const nnp_problem *problem, size_t *bytes) {
    nnp_dispatcher *dispatcher = (nnp_dispatcher *)engine;
    unsigned era;
    nnp_ready_plan *ready = nnp_recall_plan(&dispatcher->plans, problem, &era);
    const bool settled = ready && !ready->fallback;
    *bytes = ready ? ready->scratch_bytes : 0;
    nnp_release_plan(ready);
    if (settled)
        return NNPOOL_OK;
    /* A fallback may be forgotten, or give way to the first choice. */
    nnp_rounds rounds;
    NNP_TRY(nnp_plan_rounds(problem, &dispatcher->options, &rounds));
    *bytes = *bytes > rounds.scratch_bytes ? *bytes : rounds.scratch_bytes;
    return NNPOOL_OK;
}

/* Another plan overwrites what the launches before the refused one wrote, but not what they added.
 */
static bool can_start_over(const nnp_ready_plan *ready, int64_t refused) {
    bool can = refused >= 0;
    for (int64_t i = 0; i < refused; i++)
        can = can && !nnp_step_of_launch(ready, i)->accumulates;
    return can;
}

/* Only a plan that launches is remembered: a device that refuses them all may yet recover. */
static nnpool_status submit_smaller(nnp_dispatcher *dispatcher, const nnp_call *call,
                                    nnpool_status status, int64_t refused, nnpool_report *report,
                                    nnp_ready_plan **ready) {
    while (status != NNPOOL_OK) {
        nnp_readying r = start_readying(dispatcher, &call->problem, *ready, report);
        if (!can_start_over(*ready, refused) ||
            !nnp_aim_below(&r, nnp_step_of_launch(*ready, refused)))
            return status;
        NNP_TRY(nnp_ready_plan_for(&r, ready));
        status = nnp_submit_plan(dispatcher->kernels.session, call, *ready, &refused);
    }
    nnp_remember_plan(&dispatcher->plans, &call->problem, *ready);
    return NNPOOL_OK;
}

/* A slower plan that needs less temporary memory. It is not remembered, since memory may come free.
 */
static nnpool_status submit_leaner(nnp_dispatcher *dispatcher, const nnp_call *call,
                                   nnpool_report *report, nnp_ready_plan **ready) {
    nnp_readying r = start_readying(dispatcher, &call->problem, *ready, report);
    nnp_rounds rounds;
    if (!nnp_aim_at_less_workspace(&r) ||
        nnp_plan_rounds(&call->problem, &r.options, &rounds) != NNPOOL_OK ||
        rounds.scratch_bytes >= (*ready)->scratch_bytes)
        return NNPOOL_OUT_OF_MEMORY;
    NNP_TRY(nnp_ready_plan_for(&r, ready));
    int64_t refused;
    return nnp_submit_plan(dispatcher->kernels.session, call, *ready, &refused);
}

/* Leaves in `*ready` a plan to release, or NULL. */
static nnpool_status run_plan(nnp_dispatcher *dispatcher, const nnp_call *call,
                              nnpool_report *report, nnp_ready_plan **ready) {
    unsigned era;
    *ready = nnp_recall_plan(&dispatcher->plans, &call->problem, &era);
    if (!*ready) {
        nnp_readying r = start_readying(dispatcher, &call->problem, NULL, report);
        NNP_TRY(nnp_ready_plan_for(&r, ready));
        /* If it is not kept, it is planned again next time. */
        nnp_offer_plan(&dispatcher->plans, &call->problem, *ready, era);
    }
    /* The caller could not know what a fallback would need. */
    if (!(*ready)->fallback)
        NNP_TRY(nnp_check_workspace(&call->args, (*ready)->scratch_bytes));
    int64_t refused;
    const nnpool_status status =
        nnp_submit_plan(dispatcher->kernels.session, call, *ready, &refused);
    if (refused == NNP_REFUSED_TEMPORARY)
        NNP_TRY(submit_leaner(dispatcher, call, report, ready));
    else if (status != NNPOOL_OK)
        NNP_TRY(submit_smaller(dispatcher, call, status, refused, report, ready));
    describe(*ready, report);
    return NNPOOL_OK;
}

static nnpool_status run(nnp_engine *engine, const nnp_call *call, nnpool_report *report) {
    nnp_ready_plan *ready;
    const nnpool_status status = run_plan((nnp_dispatcher *)engine, call, report, &ready);
    nnp_release_plan(ready);
    return status;
}

static nnpool_status check_into(nnp_engine *engine, nnp_call call, void *memory,
                                nnpool_report *report, Finding *first) {
    nnp_session *session = ((nnp_dispatcher *)engine)->kernels.session;
    Finding findings[NNP_MOST_FINDINGS];
    const int count = nnp_finding_count(&call.problem);
    call.view[SOURCE] = (nnp_view){0};
    call.view[RESULT] = (nnp_view){.tensor = {.memory = memory}};
    call.args.event = NULL;
    NNP_TRY(run(engine, &call, report));
    NNP_TRY(session->backend->download(session, call.args.stream, memory, 0, findings,
                                       (size_t)count * sizeof *findings));
    *first = nnp_first_finding(findings, count);
    return NNPOOL_OK;
}

/* Freeing CUDA memory waits for the whole device, so a check leaves its memory to the next. It has
 * waited for its own work by then, and checks that run at once each have their own. */
static nnpool_status check(nnp_engine *engine, const nnp_call *call, nnpool_report *report,
                           Finding *first) {
    nnp_dispatcher *dispatcher = (nnp_dispatcher *)engine;
    nnp_session *session = dispatcher->kernels.session;
    void *memory = atomic_exchange(&dispatcher->idle_findings, NULL);
    if (!memory)
        NNP_TRY(session->backend->alloc(session, NNP_MOST_FINDINGS * sizeof(Finding), &memory));
    const nnpool_status status = check_into(engine, *call, memory, report, first);
    if (status == NNPOOL_OK)
        memory = atomic_exchange(&dispatcher->idle_findings, memory);
    if (memory)
        session->backend->free(session, memory);
    return status;
}

static nnpool_status write_bundle(nnp_engine *engine, const char *path) {
    nnp_dispatcher *dispatcher = (nnp_dispatcher *)engine;
    NNP_REQUIRE(dispatcher->kernels.keeps_binaries, "the context was opened without for_bundle");
    nnp_bundle bundle = {0};
    nnp_start_bundle(&bundle, &dispatcher->kernels.session->device, &dispatcher->options);
    nnpool_status status = nnp_bundle_kernels(&dispatcher->kernels, &bundle);
    if (status == NNPOOL_OK)
        status = nnp_save_bundle(&bundle, path);
    free(bundle.chars);
    return status;
}

const nnp_engine_ops nnp_kernel_engine = {create, destroy, prepare,     scratch_bytes,
                                          run,    check,   write_bundle};
