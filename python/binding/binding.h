/* nnpool's operators for PyTorch, on LibTorch's stable C interface. This is all that Python calls.
 *
 * Python defines the operators' schemas, and these files give them kernels. Nothing here includes
 * or links PyTorch, so one build serves every version of it. */
#ifndef NNPT_BINDING_H
#define NNPT_BINDING_H

#include <nnpool/nnpool.h>

#include <stdbool.h>

typedef enum nnpt_format { NNPT_AS_SOURCE, NNPT_CHANNELS_FIRST, NNPT_CHANNELS_LAST } nnpt_format;

/* A pass, but for its tensors. */
typedef struct nnpt_request {
    nnpool_desc pool; /* whose index layout follows from the indices' type */
    nnpool_pass pass;
    int64_t size[NNPOOL_MAX_DIMS]; /* of the result's planes; zeros for the pooled size */
    nnpt_format format;            /* of the results */
    nnpool_dtype index_dtype;      /* of the indices that a forward pass makes, or 0 */
    bool checks_indices;           /* which waits for the device */
    bool may_decline;              /* as unsupported, a call that PyTorch would finish sooner */
} nnpt_request;

/* Finds LibTorch's functions through a handle of dlopen(). Call it first. */
NNPOOL_API nnpool_status nnpool_torch_load(void *library, bool with_cuda);

/* Implements an operator (int request, Tensor source, Tensor? guide, Tensor? samples) -> Tensor[],
 * whose first argument is the address of an nnpt_request. The guide is the indices, or Lp's x. */
NNPOOL_API nnpool_status nnpool_torch_implement(const char *name);

/* The context for the tensors of a GPU, or with -1 for those of the host. It stays open. */
NNPOOL_API nnpool_status nnpool_torch_context(int gpu, nnpool_context **ctx);

/* ---- Failures: each thread has its latest ---- */

typedef struct nnpt_failure {
    nnpool_status status;
    int64_t wanted_bytes; /* if PyTorch's allocator failed */
    bool bad_index;       /* if checks_indices found one */
    char message[4096];
} nnpt_failure;

/* Clear its status once it is dealt with. */
NNPOOL_API nnpt_failure *nnpool_torch_failure(void);

/* ---- ATen's own operators ---- */

/* The name of the n-th that can be replaced, or NULL past the last, and the calls of it that nnpool
 * has run. Any other call goes on to nnpool::NAME_by_pytorch, which has the same schema. That
 * cannot throw through LibTorch's interface, so it leaves a failure for nnpool to throw. */
NNPOOL_API const char *nnpool_torch_replaceable(int n);
NNPOOL_API uint64_t nnpool_torch_served(int n);

/* Whether it is a max pool without indices. Those are replaced for all devices, or not at all. */
NNPOOL_API bool nnpool_torch_is_composite(int n);

NNPOOL_API nnpool_status nnpool_torch_replace_kernels(bool with_composites);
NNPOOL_API void nnpool_torch_restore_kernels(void);

#endif
