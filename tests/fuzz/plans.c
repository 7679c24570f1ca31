/* What the dispatcher and the back ends take for granted of any plan. */
#include "input.h"

#include "api/context.h"
#include "plan/plan.h"
#include "validate/call.h"

static nnp_plan_options take_options(input *in) {
    static const int groups[] = {1024, 256, 64, 1, 2, 3, 31, 32, 48, 100, 128, 255};
    static const int capabilities[] = {0, 75, 80, 90};
    nnp_plan_options options = {0};
    options.limits.group_size = groups[take_choice(in, sizeof groups / sizeof *groups)];
    options.limits.local_bytes = NNP_LEAST_LOCAL_BYTES << (6 - take_choice(in, 7));
    options.limits.local_bytes += take_choice(in, 256) * options.limits.local_bytes / 256;
    options.limits.compute_units = 1 + take_choice(in, 256);
    options.limits.inline_ptx = true;
    options.limits.compute_capability = capabilities[take_choice(in, 4)];
    options.generic_only = take_choice(in, 8) == 7;
    options.fixed_shape = take_choice(in, 2);
    return options;
}

static void check_step(const nnp_step *step, const nnp_limits *limits) {
    enum { LEAST_OPENCL_PARAMETER_BYTES = 1024 };
    MUST(step->group_size >= 1 && step->group_size <= limits->group_size);
    MUST(step->local_bytes >= 0 && step->local_bytes <= limits->local_bytes);
    MUST(step->groups >= 1 && step->groups <= INT32_MAX);
    MUST(step->groups * step->group_size <= UINT32_MAX);
    for (int i = 0; i < step->param_words && !step->constants.long_coords; i++)
        MUST(step->params.words[i] == (int32_t)step->params.words[i]);
    const size_t pointers = BUFFERS + (step->local_bytes > 0);
    MUST(pointers * 8 + sizeof(Views) +
             (size_t)step->param_words * (step->constants.long_coords ? 8 : 4) <=
         LEAST_OPENCL_PARAMETER_BYTES);
}

static void check_problem(const nnp_problem *problem, const nnp_plan_options *options) {
    nnp_plan plan;
    MUST(nnp_make_plan(problem, options, &plan) == NNPOOL_OK && plan.name);
    MUST((plan.step_count == 0) == nnp_is_empty(problem));
    for (int i = 0; i < plan.step_count; i++) {
        check_step(&plan.steps[i], &options->limits);
        /* Or no other plan could take over from a refused launch that has work to do. */
        MUST(!plan.steps[i].constants.accumulate || i == plan.step_count - 1 ||
             plan.steps[i + 1].constants.if_flagged);
    }
    nnp_free_plan(&plan);
}

bool check_plan(input *in, const drawn_call *call) {
    const nnp_plan_options options = take_options(in);
    nnp_call checked;
    if (!is_accepted(nnp_read_call(host_context()->session, call->pass, &call->pool, &call->args,
                                   true, &checked)))
        return false;
    check_problem(&checked.problem, &options);
    if (call->args.indices) {
        const nnp_problem check = nnp_check_problem(&checked.problem);
        check_problem(&check, &options);
    }
    return true;
}
