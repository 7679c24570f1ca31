/* The host's loops, as an engine. They need no preparing. */
#include "engine.h"

#include "run.h"
#include "threads.h"

#include <stdlib.h>

typedef struct cpu_engine {
    nnp_engine base;
    nnp_cpu cpu;
} cpu_engine;

static nnpool_status create(nnp_session *session, const nnpool_options *options,
                            nnp_engine **made) {
    (void)session;
    const nnp_instruction_set *set;
    NNP_TRY(nnp_choose_instruction_set(&set));
    cpu_engine *engine = malloc(sizeof *engine);
    if (!engine)
        return NNP_FAIL_NO_MEMORY("a context");
    *engine = (cpu_engine){{.ops = &nnp_cpu_engine},
                           {.team = {nnp_thread_count(options->cpu_threads),
                                     options->cpu_parallel_for, options->cpu_parallel_for_user},
                            .set = options->generic_only ? NULL : set,
                            .least_work = 48,
                            .least_stencil_inputs = 1 << 15,
                            .elements_per_thread = 1 << 16,
                            .least_streamed_bytes = 16 << 20,
                            .longest_side = 1 << 15}};
    *made = &engine->base;
    return NNPOOL_OK;
}

nnp_cpu *nnp_cpu_of(nnp_engine *engine) {
    return &((cpu_engine *)engine)->cpu;
}

static void destroy(nnp_engine *engine) {
    free(nnp_cpu_of(engine)->kept);
    free(engine);
}

static void describe(const nnp_problem *problem, nnpool_report *report) {
    report->family = nnp_is_empty(problem) ? "none" : "cpu";
}

static nnpool_status prepare(nnp_engine *engine, const nnp_problem *problem, bool fixed_shape,
                             nnpool_report *report) {
    (void)engine;
    (void)fixed_shape;
    describe(problem, report);
    return NNPOOL_OK;
}

static nnpool_status scratch_bytes(nnp_engine *engine, const nnp_problem *problem, size_t *bytes) {
    (void)engine;
    *bytes = nnp_cpu_scratch_bytes(problem);
    return NNPOOL_OK;
}

static nnpool_status run(nnp_engine *engine, const nnp_call *call, nnpool_report *report) {
    describe(&call->problem, report);
    return nnp_cpu_run(call, nnp_cpu_of(engine));
}

static nnpool_status check(nnp_engine *engine, const nnp_call *call, nnpool_report *report,
                           Finding *first) {
    (void)engine;
    describe(&call->problem, report);
    *first = nnp_cpu_check(call);
    return NNPOOL_OK;
}

const nnp_engine_ops nnp_cpu_engine = {create, destroy, prepare, scratch_bytes, run, check, NULL};
