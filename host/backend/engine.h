/* What runs a context's checked calls: cpu's loops, or the dispatcher of a GPU back end's kernels.
 */
#ifndef NNP_ENGINE_H
#define NNP_ENGINE_H

#include "backend.h"

/* Each engine's own state begins with one. */
typedef struct nnp_engine {
    const struct nnp_engine_ops *ops;
    const char *profile; /* its name or path, or NULL if the engine plans by none */
} nnp_engine;

/* Those that take a report say in it how the problem runs. */
typedef struct nnp_engine_ops {
    /* If it gives an engine, destroy that even if this fails. The session must outlive it. */
    nnpool_status (*create)(nnp_session *session, const nnpool_options *options, nnp_engine **made);
    void (*destroy)(nnp_engine *engine);
    nnpool_status (*prepare)(nnp_engine *engine, const nnp_problem *problem, bool fixed_shape,
                             nnpool_report *report);
    nnpool_status (*scratch_bytes)(nnp_engine *engine, const nnp_problem *problem, size_t *bytes);
    nnpool_status (*run)(nnp_engine *engine, const nnp_call *call, nnpool_report *report);
    /* Runs a check of indices that is not empty, and waits for its first Finding. */
    nnpool_status (*check)(nnp_engine *engine, const nnp_call *call, nnpool_report *report,
                           Finding *first);
    nnpool_status (*write_bundle)(nnp_engine *engine, const char *path); /* NULL on cpu */
} nnp_engine_ops;

extern const nnp_engine_ops nnp_cpu_engine;

#endif
