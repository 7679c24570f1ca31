#include "views.h"

#include "failure.h"

#include "api/bound.h"

#include <inttypes.h>
#include <string.h>

static nnpool_status read_dtype(nnpt_tensor *tensor, nnpool_dtype *dtype) {
    int32_t theirs = -1;
    nnpt_torch.aoti_torch_get_dtype(tensor, &theirs);
    for (*dtype = NNPOOL_F32; *dtype <= NNPOOL_I8; ++*dtype) {
        if (nnpt_torch.dtypes[*dtype] == theirs)
            return NNPOOL_OK;
    }
    return nnpt_fail(NNPOOL_UNSUPPORTED, "nnpool has no such type");
}

static nnpool_status read_device(nnpt_tensor *tensor, int *gpu) {
    int32_t type = -1, index = NNPT_HOST;
    nnpt_torch.aoti_torch_get_device_type(tensor, &type);
    if (type == nnpt_torch.cuda && nnpt_torch.aoti_torch_get_current_cuda_stream)
        nnpt_torch.aoti_torch_get_device_index(tensor, &index);
    else if (type != nnpt_torch.cpu)
        return nnpt_fail(NNPOOL_UNSUPPORTED, "nnpool takes only CPU and CUDA tensors");
    *gpu = index;
    return NNPOOL_OK;
}

static bool is_strided(nnpt_tensor *tensor) {
    int32_t layout = -1;
    nnpt_torch.aoti_torch_get_layout(tensor, &layout);
    return layout == nnpt_torch.strided;
}

nnpool_status nnpt_view_of(nnpt_tensor *tensor, nnpt_view *view) {
    int64_t rank, storage_bytes, *shape, *strides;
    const void *memory;
    /* A stride of 0 is always meant. */
    view->tensor = NNPOOL_TENSOR(.flags = NNPOOL_TENSOR_REPEATS);
    NNPT_TRY(read_dtype(tensor, &view->tensor.dtype));
    NNPT_TRY(read_device(tensor, &view->gpu));
    if (!is_strided(tensor) || nnpt_torch.aoti_torch_get_dim(tensor, &rank) ||
        nnpt_torch.aoti_torch_get_sizes(tensor, &shape) ||
        nnpt_torch.aoti_torch_get_strides(tensor, &strides) ||
        nnpt_torch.torch_get_const_data_ptr(tensor, &memory) ||
        nnpt_torch.aoti_torch_get_storage_size(tensor, &storage_bytes))
        return nnpt_fail(NNPOOL_UNSUPPORTED, "a tensor has no memory or no strides");
    if (rank < 1 || rank > NNPOOL_MAX_RANK)
        return nnpt_fail(NNPOOL_INVALID, "a tensor has %" PRId64 " axes", rank);
    if (storage_bytes == 0) /* a view of freed storage still has its offset for an address */
        memory = NULL;
    view->tensor.rank = (int)rank;
    view->tensor.byte_offset = (uintptr_t)memory % NNP_BOUND_ALIGNMENT;
    view->tensor.memory = (void *)((uintptr_t)memory - view->tensor.byte_offset);
    memcpy(view->tensor.shape, shape, (size_t)rank * sizeof *shape);
    memcpy(view->tensor.strides, strides, (size_t)rank * sizeof *strides);
    return NNPOOL_OK;
}

int64_t nnpt_volume_of(const nnpool_tensor *tensor, int first_axis) {
    int64_t elements = 1;
    for (int a = first_axis; a < tensor->rank; a++)
        elements *= tensor->shape[a];
    return elements;
}

/* The i-th axis from the innermost. */
static int axis_in_memory(int rank, nnpool_layout layout, int i) {
    if (layout == NNPOOL_CHANNELS_FIRST)
        return rank - 1 - i;
    const int channels = layout == NNPOOL_CHANNELS_LAST;
    return i == 0 ? channels : rank - i > channels ? rank - i : 0;
}

static bool is_dense(const nnpool_tensor *tensor, nnpool_layout layout) {
    int64_t stride = 1;
    for (int i = 0; i < tensor->rank; i++) {
        const int a = axis_in_memory(tensor->rank, layout, i);
        if (tensor->shape[a] != 1 && tensor->strides[a] != stride)
            return false;
        stride *= tensor->shape[a];
    }
    return true;
}

/* A batch need not be dense: its strides only have to grow in that order. */
bool nnpt_is_channels_last(const nnpool_tensor *tensor, int dims) {
    if (tensor->rank != dims + 2)
        return !is_dense(tensor, NNPOOL_CHANNELS_FIRST) &&
               is_dense(tensor, NNPOOL_CHANNELS_LAST_UNBATCHED);
    int64_t least = 1;
    for (int i = 0; i < tensor->rank; i++) {
        const int a = axis_in_memory(tensor->rank, NNPOOL_CHANNELS_LAST, i);
        const bool items_of_one = a == 0 && least == tensor->strides[1];
        if (tensor->shape[a] == 0 || tensor->strides[a] < least || items_of_one)
            return false;
        least = tensor->strides[a] * tensor->shape[a];
    }
    return true;
}

nnpool_status nnpt_make_dense(nnpool_tensor *tensor, nnpool_layout layout) {
    int64_t bytes = (int64_t)nnpool_dtype_size(tensor->dtype), stride = 1;
    for (int i = 0; i < tensor->rank; i++) {
        const int a = axis_in_memory(tensor->rank, layout, i);
        tensor->strides[a] = stride;
        if (__builtin_mul_overflow(stride, tensor->shape[a] > 1 ? tensor->shape[a] : 1, &stride) ||
            __builtin_mul_overflow(bytes, tensor->shape[a], &bytes))
            return nnpt_fail(NNPOOL_INVALID, "the result would have 2^63 bytes or more");
    }
    return NNPOOL_OK;
}

static nnpool_status fail_to_allocate(const nnpool_tensor *dense) {
    const int64_t bytes = (int64_t)nnpool_dtype_size(dense->dtype) * nnpt_volume_of(dense, 0);
    nnpt_fail(NNPOOL_OUT_OF_MEMORY, "PyTorch could not allocate %" PRId64 " bytes", bytes);
    nnpool_torch_failure()->wanted_bytes = bytes;
    return NNPOOL_OUT_OF_MEMORY;
}

nnpool_status nnpt_allocate(nnpt_view *view, nnpt_tensor **tensor) {
    nnpool_tensor *dense = &view->tensor;
    if (nnpt_torch.aoti_torch_empty_strided(
            dense->rank, dense->shape, dense->strides, nnpt_torch.dtypes[dense->dtype],
            view->gpu == NNPT_HOST ? nnpt_torch.cpu : nnpt_torch.cuda, view->gpu, tensor))
        return fail_to_allocate(dense);
    nnpt_torch.torch_get_const_data_ptr(*tensor, (const void **)&dense->memory);
    if ((uintptr_t)dense->memory % NNP_BOUND_ALIGNMENT)
        return nnpt_fail(NNPOOL_UNSUPPORTED, "PyTorch's allocator does not align to %d bytes",
                         NNP_BOUND_ALIGNMENT);
    return NNPOOL_OK;
}
