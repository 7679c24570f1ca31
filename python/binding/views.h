/* PyTorch's tensors as nnpool sees them. */
#ifndef NNPT_VIEWS_H
#define NNPT_VIEWS_H

#include "libtorch.h"

enum { NNPT_HOST = -1 };

typedef struct nnpt_view {
    nnpool_tensor tensor; /* of rank 0 where a call has none; its memory is aligned */
    int gpu;              /* or NNPT_HOST */
} nnpt_view;

nnpool_status nnpt_view_of(nnpt_tensor *tensor, nnpt_view *view);

int64_t nnpt_volume_of(const nnpool_tensor *tensor, int first_axis);

/* As PyTorch's pools judge it, also where axes of size 1 leave room for doubt. */
bool nnpt_is_channels_last(const nnpool_tensor *tensor, int dims);

/* Gives a tensor that has its type and shape the strides that PyTorch would. */
nnpool_status nnpt_make_dense(nnpool_tensor *tensor, nnpool_layout layout);

/* Gives a dense view memory from PyTorch's allocator. Release the tensor even if this fails. */
nnpool_status nnpt_allocate(nnpt_view *view, nnpt_tensor **tensor);

#endif
