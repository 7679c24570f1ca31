/* A call that is checked once and then run many times, each time on other memory.
 *
 * A run does not ask the driver where that memory lies, nor whether tensors overlap. So this is not
 * public: it is for the PyTorch binding, which takes both from PyTorch. */
#ifndef NNP_BOUND_H
#define NNP_BOUND_H

#include <nnpool/nnpool.h>

/* A run's memory must begin at a multiple of this. The rest of an address goes in byte_offset. */
enum { NNP_BOUND_ALIGNMENT = 16 };

/* For one thread at a time. Release it with free(). */
typedef struct nnp_bound nnp_bound;

/* Checks a call that has no workspace, and whose tensors have no memory yet. The tensors must
 * outlive the result, since each run reads their `memory` again. Their other fields must not
 * change. */
nnpool_status nnp_bind(nnpool_context *ctx, nnpool_pass pass, const nnpool_desc *pool,
                       const nnpool_args *args, nnp_bound **bound);

nnpool_status nnp_bound_workspace_size(const nnp_bound *bound, size_t *bytes);

nnpool_status nnp_run_bound(nnp_bound *bound, void *stream, void *workspace, size_t workspace_size);

#endif
