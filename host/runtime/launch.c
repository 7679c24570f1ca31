#include "launch.h"

void nnp_pack_step(const nnp_step *step, nnp_kernel *kernel, nnp_ready_step *ready) {
    const size_t word_bytes = step->constants.long_coords ? sizeof(int64_t) : sizeof(int32_t);
    *ready = (nnp_ready_step){.kernel = kernel,
                              .groups = (uint32_t)step->groups,
                              .group_size = (uint32_t)step->group_size,
                              .local_bytes = (uint32_t)step->local_bytes,
                              .params_bytes = (uint32_t)((size_t)step->param_words * word_bytes),
                              .accumulates = step->constants.accumulate != 0,
                              .early = step->constants.ptx >= NNP_EARLY_PTX,
                              .binding = step->binding};
    if (step->constants.long_coords)
        ready->params.long_words = step->params;
    for (int i = 0; i < step->param_words && !step->constants.long_coords; i++)
        ready->params.short_words[i] = (int32_t)step->params.words[i];
}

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

nnpool_status nnp_submit_plan(nnp_session *session, const nnp_call *call,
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
    return session->backend->submit(session, &submission);
}
