/* The host's loops, as an engine. They need no preparing. */
#include "backend/engine.h"

#include "pool.h"
#include "threads.h"

#include <stdlib.h>

typedef struct cpu_engine {
    nnp_engine base;
    int threads;
} cpu_engine;

static nnpool_status create(nnp_session *session, const nnpool_options *options,
                            nnp_engine **made) {
    (void)session;
    cpu_engine *engine = malloc(sizeof *engine);
    if (!engine)
        return NNP_FAIL_NO_MEMORY("a context");
    *engine = (cpu_engine){{.ops = &nnp_cpu_engine}, nnp_thread_count(options->cpu_threads)};
    *made = &engine->base;
    return NNPOOL_OK;
}

static void destroy(nnp_engine *engine) {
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

static size_t scratch_bytes(nnp_engine *engine, const nnp_problem *problem) {
    (void)engine;
    return nnp_cpu_scratch_bytes(problem);
}

static nnpool_status run(nnp_engine *engine, const nnp_call *call, nnpool_report *report) {
    describe(&call->problem, report);
    return nnp_cpu_run(call, ((const cpu_engine *)engine)->threads);
}

static nnpool_status check(nnp_engine *engine, const nnp_call *call, nnpool_report *report,
                           Finding *first) {
    (void)engine;
    describe(&call->problem, report);
    *first = nnp_cpu_check(call);
    return NNPOOL_OK;
}

const nnp_engine_ops nnp_cpu_engine = {create, destroy, prepare, scratch_bytes, run, check};
