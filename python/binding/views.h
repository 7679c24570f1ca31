/* PyTorch's tensors as nnpool sees them. */
#ifndef NNPT_VIEWS_H
#define NNPT_VIEWS_H

#include "libtorch.h"

enum { NNPT_HOST = -1 };

typedef struct nnpt_view {
    nnpool_tensor tensor; /* of rank 0 where a call has none */
    int gpu;              /* or NNPT_HOST */
} nnpt_view;

nnpool_status nnpt_view_of(nnpt_tensor *tensor, nnpt_view *view);

/* As PyTorch's pools judge it, also where axes of size 1 leave room for doubt. */
bool nnpt_is_channels_last(const nnpool_tensor *tensor, int dims);

/* Gives the view, which has its type, shape and device, dense memory from PyTorch's allocator. */
nnpool_status nnpt_allocate(nnpt_view *view, nnpool_layout layout, nnpt_tensor **tensor);

#endif
