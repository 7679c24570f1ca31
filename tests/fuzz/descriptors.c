/* Any descriptor and shape, through the checks and the planner; and if small, run on cpu. */
#include "input.h"

#include "base/hash.h"

#include <string.h>

enum { MOST_ELEMENTS = 600 };

static size_t bytes_of(const nnpool_tensor *tensor) {
    return (size_t)element_count(tensor) * nnpool_dtype_size(tensor->dtype);
}

/* Samples and indices are garbage too, though small bytes often make indices that name something.
 */
static void fill_inputs(input *in, drawn_call *call) {
    for (int t = 0; t < CALL_TENSORS; t++) {
        nnpool_tensor *tensor = &call->tensors[t];
        const size_t bytes = bytes_of(tensor), step = nnpool_dtype_size(tensor->dtype);
        if (!bytes)
            continue;
        unsigned char *memory = tensor->memory = calloc(bytes, 1);
        MUST(memory);
        const bool sparse = take_choice(in, 2);
        input values = *in;
        for (size_t i = 0; i < bytes; i += sparse ? step : 1) {
            values = values.left ? values : *in;
            memory[i] = (unsigned char)take_choice(&values, 256);
        }
    }
}

/* A hash of all tensors after the pass. The outputs begin as that byte unless the pass adds to
 * them. */
static uint64_t run_from(drawn_call *call, int poison) {
    for (int t = 0; t < CALL_TENSORS; t++) {
        if (is_output(call, t) && call->tensors[t].memory)
            memset(call->tensors[t].memory, call->args.accumulate ? 0 : poison,
                   bytes_of(&call->tensors[t]));
    }
    MUST(run_call(host_context(), call) == NNPOOL_OK);
    uint64_t hash = 0;
    for (int t = 0; t < CALL_TENSORS; t++) {
        if (call->tensors[t].memory)
            hash = 31 * hash + nnp_hash(call->tensors[t].memory, bytes_of(&call->tensors[t]));
    }
    return hash;
}

static void run_on_host(input *in, drawn_call *call) {
    fill_inputs(in, call);
    MUST(run_from(call, 0x00) == run_from(call, 0xff));
    if (call->args.indices) {
        const bool good =
            is_accepted(nnpool_check_indices(host_context(), call->pass, &call->pool, &call->args));
        MUST(good || call->pass != NNPOOL_FORWARD);
    }
    for (int t = 0; t < CALL_TENSORS; t++)
        free(call->tensors[t].memory);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    input in = {data, size};
    drawn_call call;
    if (take_call(&in, &call) && check_plan(&in, &call) &&
        element_count(&call.tensors[FULL]) <= MOST_ELEMENTS &&
        element_count(&call.tensors[POOLED]) <= MOST_ELEMENTS)
        run_on_host(&in, &call);
    return 0;
}
