#include "self_test.h"

#include "backend/cpu/run.h"
#include "base/error.h"
#include "buffers.h"

#include <stdlib.h>

/* One specimen, on the device and on cpu. */
typedef struct trial {
    nnp_self_test *test;
    nnp_session *aside;
    nnp_specimen specimen;
    nnp_test_buffers buffers;
    nnp_call on_device;
    nnp_call on_host;
    char *got; /* a stretch, downloaded */
} trial;

static size_t bytes_from(const nnp_test_buffer *b, size_t offset) {
    return (size_t)lesser((int64_t)b->stretch_bytes, (int64_t)(b->device_bytes - offset));
}

static nnpool_status upload(trial *t, int buffer) {
    const nnp_backend *backend = t->aside->backend;
    const nnp_test_buffer *b = &t->buffers.of[buffer];
    void *memory = NULL;
    NNP_TRY(backend->alloc(t->aside, b->device_bytes, &memory));
    t->on_device.view[buffer].tensor =
        (nnpool_tensor){.memory = memory, .byte_offset = b->start + b->first};
    t->on_host.view[buffer].tensor = (nnpool_tensor){.memory = b->stretch, .byte_offset = b->first};
    for (size_t offset = b->start; offset < b->device_bytes; offset += b->stretch_bytes)
        NNP_TRY(backend->upload(t->aside, memory, offset, b->stretch, bytes_from(b, offset)));
    return NNPOOL_OK;
}

static nnpool_status launch(trial *t) {
    const nnp_plan *plan = &t->specimen.plan;
    nnp_ready_plan *ready = nnp_new_ready_plan(plan->step_count);
    if (!ready)
        return NNP_FAIL_NO_MEMORY("a kernel's self-test");
    ready->scratch_bytes = plan->scratch_bytes;
    for (int i = 0; i < plan->step_count; i++)
        nnp_pack_step(&plan->steps[i], t->test->ready->steps[i].kernel, &ready->steps[i]);
    const nnpool_status status = nnp_submit_plan(t->aside, &t->on_device, ready, &t->test->refused);
    nnp_release_plan(ready);
    return status;
}

/* Of a check, only the first Finding counts, whichever group it is from. */
static bool agrees(const trial *t, int buffer, size_t bytes) {
    const nnp_problem *problem = &t->specimen.problem;
    if (problem->flow != NNP_FLOW_CHECK)
        return nnp_agrees_with_stretch(&t->buffers, buffer, t->got, bytes);
    const Finding *findings = (const Finding *)(t->got + t->buffers.of[RESULT].first);
    const Finding expected = nnp_cpu_check(&t->on_host);
    const Finding first = nnp_first_finding(findings, nnp_finding_count(problem));
    return first.position == expected.position && first.index == expected.index;
}

static nnpool_status compare(trial *t, int buffer) {
    const nnp_test_buffer *b = &t->buffers.of[buffer];
    free(t->got);
    t->got = malloc(b->stretch_bytes);
    if (!t->got)
        return NNP_FAIL_NO_MEMORY("a kernel's self-test");
    for (size_t offset = b->start; offset < b->device_bytes; offset += b->stretch_bytes) {
        NNP_TRY(t->aside->backend->download(t->aside, NULL, t->on_device.view[buffer].tensor.memory,
                                            offset, t->got, bytes_from(b, offset)));
        if (!agrees(t, buffer, bytes_from(b, offset)))
            t->test->outcome = NNP_TEST_FAILED;
    }
    return NNPOOL_OK;
}

static nnpool_status run_trial(trial *t, nnp_specimen_kind kind) {
    const nnp_problem *problem = &t->specimen.problem;
    if (!nnp_size_test_buffers(problem, &t->buffers)) {
        t->test->outcome = NNP_TEST_TOO_LARGE;
        return NNPOOL_OK;
    }
    NNP_TRY(nnp_draw_test_buffers(kind, &t->buffers));
    for (int buffer = 0; buffer < NNP_CALL_BUFFERS; buffer++) {
        if (t->buffers.of[buffer].device_bytes)
            NNP_TRY(upload(t, buffer));
    }
    const nnpool_status status = launch(t);
    if (t->test->refused >= 0) {
        t->test->outcome = NNP_TEST_REFUSED;
        return NNPOOL_OK;
    }
    NNP_TRY(status);
    t->on_host.problem = t->buffers.held;
    if (problem->flow != NNP_FLOW_CHECK)
        NNP_TRY(nnp_cpu_run(&t->on_host, &(nnp_cpu){.team.threads = 1}));
    NNP_TRY(compare(t, RESULT));
    return problem->flow == NNP_FLOW_POOL && problem->index_bytes ? compare(t, INDICES) : NNPOOL_OK;
}

static void end_trial(trial *t) {
    for (int buffer = 0; buffer < NNP_CALL_BUFFERS; buffer++) {
        if (t->on_device.view[buffer].tensor.memory)
            t->aside->backend->free(t->aside, t->on_device.view[buffer].tensor.memory);
    }
    nnp_free_test_buffers(&t->buffers);
    nnp_free_plan(&t->specimen.plan);
    free(t->got);
}

/* A specimen's launches may be larger than the caller's, but no larger than the kernels take. */
static nnp_plan_options options_within_kernels(const nnp_self_test *test) {
    nnp_plan_options options = *test->options;
    nnp_limits *limits = &options.limits;
    for (int i = 0; i < test->ready->step_count; i++) {
        const nnp_kernel *kernel = test->ready->steps[i].kernel;
        limits->group_size =
            (int)lesser(limits->group_size, test->session->backend->group_limit(kernel));
        if (test->plan->steps[i].local_bytes)
            limits->local_bytes =
                (int)lesser(limits->local_bytes, test->session->backend->local_limit(kernel));
    }
    return options;
}

nnpool_status nnp_run_self_test(nnp_self_test *test) {
    const nnp_plan_options options = options_within_kernels(test);
    nnp_session *aside;
    NNP_TRY(test->session->backend->open_aside(test->session, &aside));
    nnpool_status status = NNPOOL_OK;
    test->outcome = NNP_TEST_PASSED;
    test->refused = -1;
    for (nnp_specimen_kind kind = 0;
         kind < NNP_SPECIMEN_KINDS && status == NNPOOL_OK && test->outcome == NNP_TEST_PASSED;
         kind++) {
        trial t = {.test = test, .aside = aside};
        status = nnp_find_specimen(test->problem, &options, test->plan, kind, &t.specimen);
        if (status == NNPOOL_OK)
            status = run_trial(&t, kind);
        end_trial(&t);
    }
    test->session->backend->close(aside);
    return status;
}
