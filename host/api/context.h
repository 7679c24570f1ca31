/* What a context holds. The public header keeps it opaque. */
#ifndef NNP_CONTEXT_H
#define NNP_CONTEXT_H

#include "backend/engine.h"

struct nnpool_context {
    nnp_session *session;
    nnp_engine *engine;
};

/* Refuses NULL, and a GPU's context in a forked child. */
nnpool_status nnp_check_context(const nnpool_context *ctx);

#endif
