/* The part of LibTorch's stable interface that nnpool uses, found at run time. */
#ifndef NNPT_LIBTORCH_H
#define NNPT_LIBTORCH_H

#include "binding.h"

/* Whose conventions for boxed values these files follow: 2.11. Later versions keep to them. */
#define NNPT_INTERFACE_VERSION (UINT64_C(2) << 56 | UINT64_C(11) << 48)

/* A boxed value: a number, a handle, or for an optional one 0 or the address of its value. */
typedef uint64_t nnpt_boxed;
typedef struct nnpt_tensor nnpt_tensor;
typedef struct nnpt_list nnpt_list;
typedef struct nnpt_library nnpt_library;

/* It owns the arguments on the stack, and puts its results in their place. */
typedef void nnpt_kernel(nnpt_boxed *stack, uint64_t argument_count, uint64_t result_count);

typedef void nnpt_range_task(int64_t begin, int64_t end, void *state);

/* Each gives 0 if it succeeds. */
#define NNPT_EACH_FUNCTION(X)                                                                \
    X(aoti_torch_get_dim, nnpt_tensor *, int64_t *)                                          \
    X(aoti_torch_get_sizes, nnpt_tensor *, int64_t **)                                       \
    X(aoti_torch_get_strides, nnpt_tensor *, int64_t **)                                     \
    X(aoti_torch_get_storage_size, nnpt_tensor *, int64_t *)                                 \
    X(aoti_torch_get_dtype, nnpt_tensor *, int32_t *)                                        \
    X(aoti_torch_get_layout, nnpt_tensor *, int32_t *)                                       \
    X(aoti_torch_get_device_type, nnpt_tensor *, int32_t *)                                  \
    X(aoti_torch_get_device_index, nnpt_tensor *, int32_t *)                                 \
    X(torch_get_const_data_ptr, nnpt_tensor *, const void **)                                \
    X(aoti_torch_empty_strided, int64_t, const int64_t *, const int64_t *, int32_t, int32_t, \
      int32_t, nnpt_tensor **)                                                               \
    X(aoti_torch_delete_tensor_object, nnpt_tensor *)                                        \
    X(torch_new_list_reserve_size, size_t, nnpt_list **)                                     \
    X(torch_list_size, nnpt_list *, size_t *)                                                \
    X(torch_list_get_item, nnpt_list *, size_t, nnpt_boxed *)                                \
    X(torch_list_push_back, nnpt_list *, nnpt_boxed)                                         \
    X(torch_delete_list, nnpt_list *)                                                        \
    X(aoti_torch_library_init_impl, const char *, const char *, const char *, uint32_t,      \
      nnpt_library **)                                                                       \
    X(torch_library_impl, nnpt_library *, const char *, nnpt_kernel *, uint64_t)             \
    X(aoti_torch_delete_library_object, nnpt_library *)                                      \
    X(torch_call_dispatcher, const char *, const char *, nnpt_boxed *, uint64_t)             \
    X(torch_get_num_threads, uint32_t *)                                                     \
    X(torch_parallel_for, int64_t, int64_t, int64_t, nnpt_range_task *, void *)

#define NNPT_POINTER(name, ...) int32_t (*name)(__VA_ARGS__);

typedef struct nnpt_libtorch {
    NNPT_EACH_FUNCTION(NNPT_POINTER)
    NNPT_POINTER(aoti_torch_get_current_cuda_stream, int32_t, void **) /* NULL without CUDA */
    /* Throws a C++ exception, so its callers must have freed all that they hold. */
    void (*aoti_torch_check)(bool, const char *, const char *, uint32_t, const char *);
    void (*operator_delete)(void *);
    /* PyTorch's numbers for: */
    int32_t cpu, cuda, strided;
    int32_t dtypes[NNPOOL_I8 + 1];
} nnpt_libtorch;

extern nnpt_libtorch nnpt_torch;

/* Frees an optional value's box, and gives what it held, or 0. */
nnpt_boxed nnpt_unbox(nnpt_boxed optional);

/* Ignores NULL. */
void nnpt_release(nnpt_tensor *tensor);

/* Ends a kernel with the thread's failure, as a RuntimeError. */
void nnpt_throw(void);

#endif
