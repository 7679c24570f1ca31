#include "dispatch.h"

#include "error.h"
#include "kernel_cache.h"
#include "plan_cache.h"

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
                           .generic_only = options->generic_only != 0};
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

/* ---- Aiming lower, when the device cannot run a plan ----
 *
 * Each of these changes the options for the next attempt, or gives false if nothing is left. */

static nnp_plan_options generic_options(const nnp_dispatcher *dispatcher) {
    nnp_plan_options options = dispatcher->options;
    options.generic_only = true;
    return options;
}

static bool aim_at_generic(const nnp_dispatcher *dispatcher, nnp_plan_options *options) {
    if (options->generic_only)
        return false;
    *options = generic_options(dispatcher);
    return true;
}

static bool aim_within(const nnp_dispatcher *dispatcher, nnp_plan_options *options,
                       int64_t group_size, int64_t local_bytes) {
    nnp_limits *limits = &options->limits;
    if ((group_size >= limits->group_size && local_bytes >= limits->local_bytes) ||
        group_size < 1 || local_bytes < NNP_LEAST_LOCAL_BYTES)
        return aim_at_generic(dispatcher, options);
    limits->group_size = (int)lesser(limits->group_size, group_size);
    limits->local_bytes = (int)lesser(limits->local_bytes, local_bytes);
    return true;
}

/* A device does not say what a step had too much of, so both are halved. Each attempt may cost a
 * compile, which tuned kernels in tiny groups are not worth. */
static bool aim_below(const nnp_dispatcher *dispatcher, nnp_plan_options *options,
                      int64_t group_size, int64_t local_bytes) {
    enum { LEAST_TUNED_GROUP = 32 };
    const int least_group = options->generic_only ? 1 : LEAST_TUNED_GROUP;
    return aim_within(dispatcher, options,
                      group_size > least_group ? greater(group_size / 2, least_group) : INT32_MAX,
                      local_bytes > NNP_LEAST_LOCAL_BYTES
                          ? greater(local_bytes / 2, NNP_LEAST_LOCAL_BYTES)
                          : INT32_MAX);
}

/* ---- From a problem to a plan that is ready ---- */

static void pack_step(const nnp_step *step, nnp_kernel *kernel, nnp_ready_step *ready) {
    const size_t word_bytes = step->constants.wide ? sizeof(int64_t) : sizeof(int32_t);
    *ready = (nnp_ready_step){.kernel = kernel,
                              .groups = (uint32_t)step->groups,
                              .group_size = (uint32_t)step->group_size,
                              .local_bytes = (uint32_t)step->local_bytes,
                              .params_bytes = (uint32_t)((size_t)step->param_words * word_bytes),
                              .accumulates = step->constants.accumulate != 0,
                              .early = step->constants.ptx >= NNP_EARLY_PTX,
                              .binding = step->binding};
    if (step->constants.wide)
        ready->params.wide = step->params;
    for (int i = 0; i < step->param_words && !step->constants.wide; i++)
        ready->params.narrow[i] = (int32_t)step->params.words[i];
}

/* Adds the step to the plan; or if it cannot run, aims lower and sets `*replan`. */
static nnpool_status ready_step(nnp_dispatcher *dispatcher, const nnp_step *step, bool may_build,
                                nnp_plan_options *options, nnpool_report *report,
                                nnp_ready_plan *ready, bool *replan) {
    const nnp_backend *backend = dispatcher->kernels.backend;
    const bool fixed =
        options->fixed_shape && !options->generic_only && nnp_takes_fixed_shape(step);
    const nnp_effort effort = !may_build              ? NNP_LOOK_UP
                              : options->generic_only ? NNP_BUILD_ANYWAY
                                                      : NNP_BUILD;
    nnp_kernel *kernel;
    const nnpool_status status =
        nnp_get_kernel(&dispatcher->kernels, step, fixed, effort, report, &kernel);
    if (status != NNPOOL_OK) {
        /* A generic kernel is the same whatever the limits. */
        *replan = status == NNPOOL_UNSUPPORTED && !options->generic_only &&
                  aim_below(dispatcher, options, step->group_size, step->local_bytes);
        return *replan ? NNPOOL_OK : status;
    }
    if (!kernel) {
        *replan = aim_at_generic(dispatcher, options);
        NNP_REQUIRE(*replan, "never_compile is set, and nnpool_prepare() has not been called for "
                             "this pass with this operator, these types and this accumulate");
        return NNPOOL_OK;
    }
    const int group_limit = backend->group_limit(kernel);
    const int local_limit = backend->local_limit(kernel);
    if (step->group_size > group_limit || step->local_bytes > local_limit) {
        *replan = aim_within(dispatcher, options, group_limit,
                             step->local_bytes > local_limit ? local_limit : INT32_MAX);
        return *replan
                   ? NNPOOL_OK
                   : NNP_FAIL(NNPOOL_UNSUPPORTED,
                              "%s leaves the generic kernel only groups of %d with %d bytes "
                              "of local memory",
                              dispatcher->kernels.session->device.name, group_limit, local_limit);
    }
    pack_step(step, kernel, &ready->steps[ready->step_count++]);
    ready->fixed_shape |= fixed;
    return NNPOOL_OK;
}

/* The best plan, from these options down, whose kernels are there and take its launches. */
static nnpool_status ready_plan(nnp_dispatcher *dispatcher, const nnp_problem *problem,
                                nnp_plan_options options, bool may_build, nnpool_report *report,
                                nnp_ready_plan *ready) {
    nnp_plan plan;
    for (bool replan = true; replan;) {
        nnp_make_plan(problem, &options, &plan);
        replan = ready->fixed_shape = false;
        ready->step_count = 0;
        for (int i = 0; i < plan.step_count && !replan; i++)
            NNP_TRY(ready_step(dispatcher, &plan.steps[i], may_build, &options, report, ready,
                               &replan));
    }
    const nnp_plan_options *first = &dispatcher->options;
    ready->name = plan.name;
    ready->scratch_bytes = plan.scratch_bytes;
    ready->limits = options.limits;
    ready->generic_only = options.generic_only;
    ready->after_refusal = false;
    ready->fallback = options.generic_only != first->generic_only ||
                      options.limits.group_size < first->limits.group_size ||
                      options.limits.local_bytes < first->limits.local_bytes;
    return NNPOOL_OK;
}

static nnp_plan_options options_of(const nnp_dispatcher *dispatcher, const nnp_ready_plan *ready) {
    nnp_plan_options options = dispatcher->options;
    options.limits = ready->limits;
    options.generic_only = ready->generic_only;
    return options;
}

static void describe(const nnp_ready_plan *ready, nnpool_report *report) {
    report->family = ready->name;
    report->fixed_shape = ready->fixed_shape;
    report->fallback = ready->fallback;
}

nnpool_status nnp_prepare(nnp_dispatcher *dispatcher, const nnp_problem *problem, bool fixed_shape,
                          nnpool_report *report) {
    nnp_ready_plan ready;
    const bool known = nnp_recall_plan(&dispatcher->plans, problem, &ready);
    if (!known || !ready.fixed_shape) {
        const bool after_refusal = known && ready.after_refusal;
        nnp_plan_options options =
            after_refusal ? options_of(dispatcher, &ready) : dispatcher->options;
        options.fixed_shape = fixed_shape;
        if (dispatcher->never_compile)
            NNP_TRY(
                ready_plan(dispatcher, problem, generic_options(dispatcher), true, report, &ready));
        NNP_TRY(ready_plan(dispatcher, problem, options, true, report, &ready));
        ready.after_refusal = after_refusal;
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

/* ---- Launching ---- */

static nnp_launch launch_of(const nnp_ready_step *step, const nnp_call *call, bool temporary,
                            Views *views) {
    nnp_launch launch = {.kernel = step->kernel,
                         .groups = step->groups,
                         .group_size = step->group_size,
                         .local_bytes = step->local_bytes,
                         .early = step->early,
                         .arg_count = BUFFERS + 2};
    *views = step->binding.views;
    for (int buffer = 0; buffer < BUFFERS; buffer++) {
        const int bound = step->binding.to[buffer];
        const nnpool_tensor *tensor = &call->view[bound].tensor;
        const bool borrowed = bound == SCRATCH && temporary;
        launch.args[buffer] = (nnp_arg){.kind = borrowed ? NNP_ARG_TEMPORARY : NNP_ARG_MEMORY,
                                        .memory = tensor->memory};
        views->byte_offset[buffer] += borrowed ? 0 : (i64)tensor->byte_offset;
    }
    launch.args[BUFFERS] = (nnp_arg){.kind = NNP_ARG_VALUE, .value = views, .size = sizeof *views};
    launch.args[BUFFERS + 1] =
        (nnp_arg){.kind = NNP_ARG_VALUE, .value = &step->params, .size = step->params_bytes};
    return launch;
}

/* Sets `*refused` to the step that the device lacks the resources for, or -1. */
static nnpool_status submit(nnp_dispatcher *dispatcher, const nnp_call *call,
                            const nnp_ready_plan *ready, int *refused) {
    const nnpool_args *args = &call->args;
    const bool temporary = ready->scratch_bytes > (args->workspace ? args->workspace_size : 0);
    Views views[NNP_MOST_STEPS];
    nnp_launch launches[NNP_MOST_STEPS];
    for (int i = 0; i < ready->step_count; i++)
        launches[i] = launch_of(&ready->steps[i], call, temporary, &views[i]);
    *refused = -1;
    const nnp_submission submission = {.stream = args->stream,
                                       .wait_list = args->wait_list,
                                       .wait_count = args->wait_count,
                                       .event = args->event,
                                       .temporary_bytes = temporary ? ready->scratch_bytes : 0,
                                       .launches = launches,
                                       .launch_count = ready->step_count,
                                       .refused = refused};
    return dispatcher->kernels.backend->submit(dispatcher->kernels.session, &submission);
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
        nnp_plan_options options = options_of(dispatcher, ready);
        if (!can_start_over(ready, refused) ||
            !aim_below(dispatcher, &options, ready->steps[refused].group_size,
                       ready->steps[refused].local_bytes))
            return status;
        NNP_TRY(ready_plan(dispatcher, &call->problem, options, !dispatcher->never_compile, report,
                           ready));
        status = submit(dispatcher, call, ready, &refused);
    }
    ready->after_refusal = true;
    nnp_remember_plan(&dispatcher->plans, &call->problem, ready);
    return NNPOOL_OK;
}

nnpool_status nnp_run(nnp_dispatcher *dispatcher, const nnp_call *call, nnpool_report *report) {
    nnp_ready_plan ready;
    if (!nnp_recall_plan(&dispatcher->plans, &call->problem, &ready)) {
        NNP_TRY(ready_plan(dispatcher, &call->problem, dispatcher->options,
                           !dispatcher->never_compile, report, &ready));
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
