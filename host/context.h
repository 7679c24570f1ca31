/* What a context holds. The public header keeps it opaque. */
#ifndef NNP_CONTEXT_H
#define NNP_CONTEXT_H

#include "backend.h"

struct nnpool_context {
    const nnp_backend *backend;
    nnp_session *session;
    nnpool_options options;            /* cache_dir is not kept */
    struct nnp_dispatcher *dispatcher; /* plans and kernels; NULL on cpu */
    _Atomic(void *) idle_findings; /* device memory that an index check has done with, or NULL */
};

/* Refuses NULL, and a GPU's context in a forked child. */
nnpool_status nnp_check_context(const nnpool_context *ctx);

#endif
