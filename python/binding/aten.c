/* Puts nnpool in the place of ATen's kernels for sliding and adaptive pools. */
#include "aten_arguments.h"
#include "failure.h"
#include "passes.h"

#include <stdatomic.h>

/* ---- The operators ---- */

#define WINDOW NNPT_ARG_KERNEL, NNPT_ARG_STRIDE, NNPT_ARG_PADDING
#define MAX_WINDOW WINDOW, NNPT_ARG_DILATION, NNPT_ARG_CEIL_MODE
#define AVG_WINDOW WINDOW, NNPT_ARG_CEIL_MODE, NNPT_ARG_COUNTS_PADDING, NNPT_ARG_DIVISOR

static const nnpt_argument max[] = {NNPT_ARG_X, MAX_WINDOW, 0};
static const nnpt_argument max_back[] = {NNPT_ARG_DY, NNPT_ARG_X, MAX_WINDOW, NNPT_ARG_INDICES, 0};
static const nnpt_argument avg[] = {NNPT_ARG_X, AVG_WINDOW, 0};
static const nnpt_argument avg_back[] = {NNPT_ARG_DY, NNPT_ARG_X, AVG_WINDOW, 0};
static const nnpt_argument bins[] = {NNPT_ARG_X, NNPT_ARG_OUTPUT, 0};
static const nnpt_argument max_bins_back[] = {NNPT_ARG_DY, NNPT_ARG_X, NNPT_ARG_INDICES, 0};
static const nnpt_argument avg_bins_back[] = {NNPT_ARG_DY, NNPT_ARG_X, 0};

/* clang-format off */
#define BOTH_WAYS(X, name, forward, backward, ...) \
    X(name, forward, __VA_ARGS__, false) X(name##_backward, backward, __VA_ARGS__, false)

/* Each with the fields of its nnpt_schema. */
#define EACH_OPERATOR(X) \
    X(max_pool2d, max, NNPOOL_MAX, NNPOOL_SLIDING, 2, NNPT_OF_BATCHES, true) \
    X(max_pool3d, max, NNPOOL_MAX, NNPOOL_SLIDING, 3, NNPT_OF_ALL, true) \
    BOTH_WAYS(X, max_pool2d_with_indices, max, max_back, NNPOOL_MAX, NNPOOL_SLIDING, 2, NNPT_OF_BATCHES) \
    BOTH_WAYS(X, max_pool3d_with_indices, max, max_back, NNPOOL_MAX, NNPOOL_SLIDING, 3, NNPT_OF_ALL) \
    BOTH_WAYS(X, avg_pool2d, avg, avg_back, NNPOOL_AVG, NNPOOL_SLIDING, 2, NNPT_OF_BATCHES) \
    BOTH_WAYS(X, avg_pool3d, avg, avg_back, NNPOOL_AVG, NNPOOL_SLIDING, 3, NNPT_OF_NONE) \
    BOTH_WAYS(X, adaptive_max_pool2d, bins, max_bins_back, NNPOOL_MAX, NNPOOL_ADAPTIVE, 2, NNPT_OF_BATCHES) \
    BOTH_WAYS(X, adaptive_max_pool3d, bins, max_bins_back, NNPOOL_MAX, NNPOOL_ADAPTIVE, 3, NNPT_OF_NONE) \
    BOTH_WAYS(X, _adaptive_avg_pool2d, bins, avg_bins_back, NNPOOL_AVG, NNPOOL_ADAPTIVE, 2, NNPT_OF_BATCHES) \
    BOTH_WAYS(X, _adaptive_avg_pool3d, bins, avg_bins_back, NNPOOL_AVG, NNPOOL_ADAPTIVE, 3, NNPT_OF_NONE)
/* clang-format on */

typedef struct replacement {
    const char *name;
    const char *by_pytorch;
    nnpt_schema schema;
    nnpt_kernel *kernel;
    _Atomic uint64_t served;
} replacement;

/* ---- A call ---- */

static void hand_over(const replacement *r, nnpt_boxed *stack, uint64_t result_count) {
    if (nnpt_torch.torch_call_dispatcher(r->by_pytorch, "", stack, NNPT_INTERFACE_VERSION)) {
        nnpt_fail(NNPOOL_DEVICE_ERROR, "%s did not finish", r->by_pytorch);
        nnpt_throw();
    }
    if (nnpool_torch_failure()->status == NNPOOL_OK)
        return;
    for (uint64_t i = 0; i < result_count; i++)
        nnpt_release((nnpt_tensor *)stack[i]);
    nnpool_torch_failure()->status = NNPOOL_OK;
    nnpt_throw();
}

static void run(replacement *r, nnpt_boxed *stack, uint64_t result_count) {
    nnpt_call call;
    nnpt_tensor *results[NNPT_MOST_RESULTS];
    if (nnpt_read_arguments(&r->schema, stack, &call) != NNPOOL_OK ||
        nnpt_run(&call, results) != NNPOOL_OK) {
        hand_over(r, stack, result_count);
        return;
    }
    nnpt_free_arguments(&r->schema, stack);
    for (int i = 0; i < NNPT_MOST_RESULTS && results[i]; i++)
        stack[i] = (nnpt_boxed)results[i];
    atomic_fetch_add_explicit(&r->served, 1, memory_order_relaxed);
}

/* A kernel is told nothing of its operator, so each needs a function. */
#define DEFINE(name, ...)                                                                      \
    static nnpt_kernel run##name;                                                              \
    static replacement replaces##name = {                                                      \
        #name, "nnpool::" #name "_by_pytorch", {__VA_ARGS__}, run##name, 0};                   \
    static void run##name(nnpt_boxed *stack, uint64_t argument_count, uint64_t result_count) { \
        (void)argument_count;                                                                  \
        run(&replaces##name, stack, result_count);                                             \
    }
EACH_OPERATOR(DEFINE)

#define ADDRESS(name, ...) &replaces##name,
static replacement *const replacements[] = {EACH_OPERATOR(ADDRESS) NULL};

const char *nnpool_torch_replaceable(int n) {
    return replacements[n] ? replacements[n]->name : NULL;
}

bool nnpool_torch_is_composite(int n) {
    return replacements[n]->schema.is_composite;
}

uint64_t nnpool_torch_served(int n) {
    return replacements[n]->served;
}

/* ---- The dispatcher's table ---- */

/* ATen makes a composite from other operators, and does so at the dispatcher's autograd key. Where
 * that is skipped, as in inference mode, a call gets as far as BackendSelect. A kernel there sees
 * the tensors of every device, but unlike one for a device it leaves autograd as it is. */
enum { FOR_CPU, FOR_CUDA, FOR_COMPOSITES, KEYS };
static const char *const key_names[KEYS] = {"CPU", "CUDA", "BackendSelect"};

/* Deleting one gives its operators their earlier kernels back. */
static nnpt_library *libraries[KEYS];

static bool register_for(int key) {
    if (key == FOR_CUDA && !nnpt_torch.aoti_torch_get_current_cuda_stream)
        return true;
    bool failed = nnpt_torch.aoti_torch_library_init_impl("aten", key_names[key], __FILE__,
                                                          __LINE__, &libraries[key]);
    for (replacement *const *r = replacements; *r && !failed; r++) {
        if ((*r)->schema.is_composite == (key == FOR_COMPOSITES))
            failed = nnpt_torch.torch_library_impl(libraries[key], (*r)->name, (*r)->kernel,
                                                   NNPT_INTERFACE_VERSION);
    }
    return !failed;
}

nnpool_status nnpool_torch_replace_kernels(bool with_composites) {
    if (register_for(FOR_CPU) && register_for(FOR_CUDA) &&
        (!with_composites || register_for(FOR_COMPOSITES)))
        return NNPOOL_OK;
    nnpool_torch_restore_kernels();
    return nnpt_fail(NNPOOL_UNSUPPORTED, "PyTorch refuses other kernels for its pooling operators");
}

void nnpool_torch_restore_kernels(void) {
    for (int key = 0; key < KEYS; key++) {
        if (libraries[key])
            nnpt_torch.aoti_torch_delete_library_object(libraries[key]);
        libraries[key] = NULL;
    }
}
