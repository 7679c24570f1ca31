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

/* ---- From a problem to a plan that is ready ---- */

static void pack_step(const nnp_step *step, nnp_kernel *kernel, nnp_ready_step *ready) {
    const size_t word_bytes = step->constants.wide ? sizeof(int64_t) : sizeof(int32_t);
    *ready = (nnp_ready_step){.kernel = kernel,
                              .groups = (uint32_t)step->groups,
                              .group_size = (uint32_t)step->group_size,
                              .local_bytes = (uint32_t)step->local_bytes,
                              .params_bytes = (uint32_t)((size_t)step->param_words * word_bytes),
                              .binding = step->binding};
    if (step->constants.wide)
        ready->params.wide = step->params;
    for (int i = 0; i < step->param_words && !step->constants.wide; i++)
        ready->params.narrow[i] = (int32_t)step->params.words[i];
}

/* Sizes are worth compiling into the kernels that do the work, not those that stand by. */
static bool takes_fixed_shape(const nnp_step *step) {
    return step->family != NNP_GENERIC && step->family != NNP_UNPOOL && step->family != NNP_FILL;
}

/* Leaves `*loaded` false if a kernel is missing and may not be built. A kernel that cannot run a
 * group as large as planned has the problem planned again, for groups that it can. */
static nnpool_status ready_plan(nnp_dispatcher *dispatcher, const nnp_problem *problem,
                                nnp_plan_options options, bool may_build, nnpool_report *report,
                                nnp_ready_plan *ready, bool *loaded) {
    const int device_group_size = options.limits.group_size;
    nnp_plan plan;
    nnp_make_plan(problem, &options, &plan);
    ready->fixed_shape = false;
    *loaded = false;
    for (int i = 0; i < plan.step_count;) {
        const nnp_step *step = &plan.steps[i];
        const bool fixed = options.fixed_shape && !options.generic_only && takes_fixed_shape(step);
        nnp_kernel *kernel;
        NNP_TRY(nnp_get_kernel(&dispatcher->kernels, step, fixed, may_build, report, &kernel));
        if (!kernel)
            return NNPOOL_OK;
        const int limit = (int)greater(dispatcher->kernels.backend->group_limit(kernel), 1);
        if (step->group_size <= limit) {
            pack_step(step, kernel, &ready->steps[i++]);
            ready->fixed_shape |= fixed;
        } else {
            options.limits.group_size = limit;
            nnp_make_plan(problem, &options, &plan);
            i = 0;
        }
    }
    ready->name = plan.name;
    ready->scratch_bytes = plan.scratch_bytes;
    ready->step_count = plan.step_count;
    ready->fallback = options.limits.group_size < device_group_size;
    *loaded = true;
    return NNPOOL_OK;
}

static nnp_plan_options generic_options(const nnp_dispatcher *dispatcher) {
    nnp_plan_options options = dispatcher->options;
    options.generic_only = true;
    return options;
}

static nnpool_status ready_for_call(nnp_dispatcher *dispatcher, const nnp_problem *problem,
                                    nnpool_report *report, nnp_ready_plan *ready) {
    if (nnp_recall_plan(&dispatcher->plans, problem, ready))
        return NNPOOL_OK;
    bool loaded;
    NNP_TRY(ready_plan(dispatcher, problem, dispatcher->options, !dispatcher->never_compile, report,
                       ready, &loaded));
    if (!loaded) {
        NNP_TRY(ready_plan(dispatcher, problem, generic_options(dispatcher), false, report, ready,
                           &loaded));
        NNP_REQUIRE(loaded, "never_compile is set, and nnpool_prepare() has not been called for "
                            "this pass with this operator, these types and this accumulate");
        ready->fallback = true;
    }
    nnp_remember_plan(&dispatcher->plans, problem, ready); /* or else plan it again next time */
    return NNPOOL_OK;
}

static void describe(const nnp_ready_plan *ready, nnpool_report *report) {
    report->family = ready->name;
    report->fixed_shape = ready->fixed_shape;
    report->fallback = ready->fallback;
}

nnpool_status nnp_prepare(nnp_dispatcher *dispatcher, const nnp_problem *problem, bool fixed_shape,
                          nnpool_report *report) {
    nnp_ready_plan ready;
    bool loaded;
    if (!nnp_recall_plan(&dispatcher->plans, problem, &ready) || !ready.fixed_shape) {
        nnp_plan_options options = dispatcher->options;
        options.fixed_shape = fixed_shape;
        if (dispatcher->never_compile)
            NNP_TRY(ready_plan(dispatcher, problem, generic_options(dispatcher), true, report,
                               &ready, &loaded));
        NNP_TRY(ready_plan(dispatcher, problem, options, true, report, &ready, &loaded));
        if (dispatcher
                ->never_compile) /* problems that had to fall back may now have their kernel */
            nnp_forget_plans(&dispatcher->plans, false);
        if (!nnp_remember_plan(&dispatcher->plans, problem, &ready))
            return NNP_FAIL_NO_MEMORY("a plan");
    }
    describe(&ready, report);
    return NNPOOL_OK;
}

size_t nnp_scratch_bytes(nnp_dispatcher *dispatcher, const nnp_problem *problem) {
    nnp_ready_plan ready;
    if (nnp_recall_plan(&dispatcher->plans, problem, &ready) && !ready.fallback)
        return ready.scratch_bytes;
    nnp_plan plan;
    nnp_make_plan(problem, &dispatcher->options, &plan);
    return plan.scratch_bytes;
}

/* ---- Launching ---- */

static nnp_launch launch_of(const nnp_ready_step *step, const nnp_call *call, bool temporary,
                            Views *views) {
    nnp_launch launch = {.kernel = step->kernel,
                         .groups = step->groups,
                         .group_size = step->group_size,
                         .local_bytes = step->local_bytes,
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

nnpool_status nnp_run(nnp_dispatcher *dispatcher, const nnp_call *call, nnpool_report *report) {
    const nnpool_args *args = &call->args;
    nnp_ready_plan ready;
    NNP_TRY(ready_for_call(dispatcher, &call->problem, report, &ready));
    const bool temporary = ready.scratch_bytes > (args->workspace ? args->workspace_size : 0);
    /* The caller could not know what a fallback would need. */
    if (!ready.fallback)
        NNP_TRY(nnp_check_workspace(args, ready.scratch_bytes));

    Views views[NNP_MOST_STEPS];
    nnp_launch launches[NNP_MOST_STEPS];
    for (int i = 0; i < ready.step_count; i++)
        launches[i] = launch_of(&ready.steps[i], call, temporary, &views[i]);
    const nnp_submission submission = {.stream = args->stream,
                                       .wait_list = args->wait_list,
                                       .wait_count = args->wait_count,
                                       .event = args->event,
                                       .temporary_bytes = temporary ? ready.scratch_bytes : 0,
                                       .launches = launches,
                                       .launch_count = ready.step_count};
    describe(&ready, report);
    return dispatcher->kernels.backend->submit(dispatcher->kernels.session, &submission);
}
