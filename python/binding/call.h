/* One call of the library, on the memory that its tensors name. */
#ifndef NNPT_CALL_H
#define NNPT_CALL_H

#include "views.h"

/* The inputs, then the results. */
enum { NNPT_SOURCE, NNPT_GUIDE, NNPT_SAMPLES, NNPT_RESULT, NNPT_INDICES, NNPT_ROLES };

typedef struct nnpt_call {
    const nnpt_request *request;
    nnpool_context *ctx;
    nnpt_view views[NNPT_ROLES];
} nnpt_call;

/* On a GPU, it takes PyTorch's current stream and allocator, and does not wait. */
nnpool_status nnpt_submit(const nnpt_call *call);

#endif
