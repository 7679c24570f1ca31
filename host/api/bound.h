/* A call that is checked once and then run many times, each time on other memory.
 *
 * A run does not ask the driver where that memory lies, nor whether tensors overlap. So this is not
 * public: it is for the PyTorch binding, which takes both from PyTorch. */
#ifndef NNP_BOUND_H
#define NNP_BOUND_H

#include <nnpool/nnpool.h>

/* Of each run's memory. A tensor's byte_offset holds the rest of its address. */
enum { NNP_BOUND_ALIGNMENT = 16 };

/* For one thread at a time. Release it with free(). */
typedef struct nnp_bound nnp_bound;

/* Checks a call whose tensors have no memory yet. They must outlive the result: each run takes its
 * memory from them, and nothing else. */
nnpool_status nnp_bind(nnpool_context *ctx, nnpool_pass pass, const nnpool_desc *pool,
                       const nnpool_args *args, nnp_bound **bound);

nnpool_status nnp_bound_workspace_size(const nnp_bound *bound, size_t *bytes);

nnpool_status nnp_run_bound(nnp_bound *bound, void *stream, void *workspace, size_t workspace_size);

#endif
