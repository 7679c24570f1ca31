/* The kernel of nnpool's own operators, which run any request. */
#include "failure.h"
#include "passes.h"

#include <string.h>

static nnpool_status run_on(const nnpt_request *request, nnpt_tensor *const inputs[NNPT_RESULT],
                            nnpt_list **list) {
    nnpt_call call;
    memset(&call, 0, sizeof call);
    memcpy(&call.request, request, sizeof *request);
    for (int role = 0; role < NNPT_RESULT; role++) {
        if (inputs[role])
            NNPT_TRY(nnpt_view_of(inputs[role], &call.views[role]));
    }
    nnpt_tensor *results[NNPT_MOST_RESULTS];
    NNPT_TRY(nnpt_run(&call, results));
    const bool has_list = !nnpt_torch.torch_new_list_reserve_size(NNPT_MOST_RESULTS, list);
    for (int i = 0; i < NNPT_MOST_RESULTS && results[i]; i++) {
        if (has_list)
            nnpt_torch.torch_list_push_back(*list, (nnpt_boxed)results[i]);
        else
            nnpt_release(results[i]);
    }
    return has_list ? NNPOOL_OK : nnpt_fail(NNPOOL_OUT_OF_MEMORY, "there is no memory for a list");
}

static void run_request(nnpt_boxed *stack, uint64_t argument_count, uint64_t result_count) {
    (void)argument_count;
    (void)result_count;
    nnpt_tensor *const inputs[NNPT_RESULT] = {(nnpt_tensor *)stack[1],
                                              (nnpt_tensor *)nnpt_unbox(stack[2]),
                                              (nnpt_tensor *)nnpt_unbox(stack[3])};
    nnpt_list *results = NULL;
    const nnpool_status status = run_on((const nnpt_request *)stack[0], inputs, &results);
    for (int role = 0; role < NNPT_RESULT; role++)
        nnpt_release(inputs[role]);
    if (status != NNPOOL_OK)
        nnpt_throw();
    stack[0] = (nnpt_boxed)results;
}

nnpool_status nnpool_torch_implement(const char *name) {
    static nnpt_library *library; /* which must live as long as its kernels */
    const bool failed =
        (!library && nnpt_torch.aoti_torch_library_init_impl("nnpool", "CompositeExplicitAutograd",
                                                             __FILE__, __LINE__, &library)) ||
        nnpt_torch.torch_library_impl(library, name, run_request, NNPT_INTERFACE_VERSION);
    return failed ? nnpt_fail(NNPOOL_UNSUPPORTED, "PyTorch refuses a kernel for nnpool::%s", name)
                  : NNPOOL_OK;
}
