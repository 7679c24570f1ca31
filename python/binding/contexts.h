/* The contexts that PyTorch's tensors run in. They stay open, since graphs may hold their kernels.
 */
#ifndef NNPT_CONTEXTS_H
#define NNPT_CONTEXTS_H

/* What $NNPOOL_DEVICE names for the host's tensors, or "". */
const char *nnpt_named_device(void);

#endif
