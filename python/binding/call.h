/* One call of the library, on the memory that its tensors name. */
#ifndef NNPT_CALL_H
#define NNPT_CALL_H

#include "views.h"

#include "api/bound.h"

/* The inputs, then the results. */
enum { NNPT_SOURCE, NNPT_GUIDE, NNPT_SAMPLES, NNPT_RESULT, NNPT_INDICES, NNPT_ROLES };

typedef struct nnpt_call {
    nnpt_request request;
    nnpool_context *ctx;
    nnpt_view views[NNPT_ROLES];
    nnp_bound *bound; /* which points at the views */
} nnpt_call;

/* Has the library check the call, whose views have no memory yet. */
nnpool_status nnpt_bind(nnpt_call *call);

/* On a GPU, it takes PyTorch's current stream and allocator, and does not wait. */
nnpool_status nnpt_submit(const nnpt_call *call);

#endif
