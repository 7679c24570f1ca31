#include "launch.h"

#include <stdlib.h>

nnp_ready_plan *nnp_new_ready_plan(int step_count) {
    nnp_ready_plan *ready = calloc(1, sizeof *ready + (size_t)step_count * sizeof *ready->steps);
    if (ready) {
        atomic_init(&ready->holders, 1);
        ready->rounds = 1;
        ready->round_steps = ready->step_count = step_count;
    }
    return ready;
}

nnp_ready_plan *nnp_hold_plan(nnp_ready_plan *ready) {
    atomic_fetch_add(&ready->holders, 1);
    return ready;
}

void nnp_release_plan(nnp_ready_plan *ready) {
    if (ready && atomic_fetch_sub(&ready->holders, 1) == 1)
        free(ready);
}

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

static int64_t round_of_launch(const nnp_ready_plan *ready, int64_t launch) {
    return launch < ready->round_steps ? 0 : lesser(launch / ready->round_steps, ready->rounds);
}

const nnp_ready_step *nnp_step_of_launch(const nnp_ready_plan *ready, int64_t launch) {
    const int64_t repeats = lesser(round_of_launch(ready, launch), ready->rounds - 1);
    return &ready->steps[launch - repeats * ready->round_steps];
}

/* A plan's launches on one call's memory. */
typedef struct launches {
    const nnp_ready_plan *ready;
    const nnp_call *call;
    bool temporary;
    bool begun;
    Views views; /* of the latest */
} launches;

static nnp_launch launch_at(void *state, int64_t number) {
    launches *all = state;
    const nnp_ready_step *step = nnp_step_of_launch(all->ready, number);
    const int64_t round = round_of_launch(all->ready, number);
    nnp_launch launch = {.kernel = step->kernel,
                         .groups = step->groups,
                         .group_size = step->group_size,
                         .local_bytes = step->local_bytes,
                         .early = step->early,
                         .arg_count = BUFFERS + 2};
    all->begun = true;
    all->views = step->binding.views;
    for (int buffer = 0; buffer < BUFFERS; buffer++) {
        const int bound = step->binding.to[buffer];
        const nnpool_tensor *tensor = &all->call->view[bound].tensor;
        const bool borrowed = bound == SCRATCH && all->temporary;
        launch.args[buffer] = (nnp_arg){.kind = borrowed ? NNP_ARG_TEMPORARY : NNP_ARG_MEMORY,
                                        .memory = tensor->memory};
        all->views.byte_offset[buffer] +=
            borrowed ? 0 : (i64)tensor->byte_offset + round * all->ready->step_bytes[bound];
    }
    launch.args[BUFFERS] =
        (nnp_arg){.kind = NNP_ARG_VALUE, .value = &all->views, .size = sizeof all->views};
    launch.args[BUFFERS + 1] =
        (nnp_arg){.kind = NNP_ARG_VALUE, .value = &step->params, .size = step->params_bytes};
    return launch;
}

nnpool_status nnp_submit_plan(nnp_session *session, const nnp_call *call,
                              const nnp_ready_plan *ready, int64_t *refused) {
    const nnpool_args *args = &call->args;
    const bool temporary = ready->scratch_bytes > (args->workspace ? args->workspace_size : 0);
    launches all = {.ready = ready, .call = call, .temporary = temporary};
    *refused = -1;
    const nnp_submission submission = {.stream = args->stream,
                                       .wait_list = args->wait_list,
                                       .wait_count = args->wait_count,
                                       .event = args->event,
                                       .temporary_bytes = temporary ? ready->scratch_bytes : 0,
                                       .launch_at = launch_at,
                                       .launches = &all,
                                       .launch_count = ready->step_count +
                                                       (ready->rounds - 1) * ready->round_steps,
                                       .refused = refused};
    const nnpool_status status = session->backend->submit(session, &submission);
    if (status == NNPOOL_OUT_OF_MEMORY && temporary && !all.begun)
        *refused = NNP_REFUSED_TEMPORARY;
    return status;
}
