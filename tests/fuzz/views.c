/* Tensors with any strides and offsets in one buffer. If the library takes them, no output may
 * share a byte with anything, and cpu must do what it does with dense tensors and nothing else. */
#include "input.h"

#include <string.h>

enum { ARENA_BYTES = 1 << 13, MOST_ELEMENTS = 200 };

static _Alignas(16) unsigned char arena[ARENA_BYTES], expected[ARENA_BYTES];

static void take_view(input *in, int which, nnpool_tensor *tensor) {
    tensor->memory = arena;
    tensor->flags = NNPOOL_TENSOR_REPEATS;
    const size_t own_part = (size_t)which * (ARENA_BYTES / 8);
    tensor->byte_offset = (take_choice(in, 2) ? 0 : own_part) +
                          (size_t)take_number(in, 0) * (take_choice(in, 4) < 3 ? 8 : 1);
    for (int changes = take_choice(in, NNPOOL_MAX_RANK + 1); changes > 0; changes--)
        tensor->strides[take_choice(in, tensor->rank)] = take_number(in, 0);
    const uint64_t spread = (uint64_t)take_choice(in, 3) + 1;
    for (int i = 0; i < tensor->rank; i++)
        tensor->strides[i] = (int64_t)((uint64_t)tensor->strides[i] * spread);
}

/* In bytes, of the n-th element in row-major order. The library has checked that it fits. */
static size_t place_of(const nnpool_tensor *tensor, int64_t n) {
    int64_t place = 0;
    for (int i = tensor->rank - 1; i >= 0; n /= tensor->shape[i--])
        place += n % tensor->shape[i] * tensor->strides[i];
    return tensor->byte_offset + (size_t)place * nnpool_dtype_size(tensor->dtype);
}

/* A conversion touches neither x nor y. */
static int64_t touched_count(const drawn_call *call, int t) {
    return call->pass == NNPOOL_CONVERT_INDICES && (t == FULL || t == POOLED)
               ? 0
               : element_count(&call->tensors[t]);
}

static bool is_small(const drawn_call *call) {
    for (int t = 0; t < CALL_TENSORS; t++) {
        const nnpool_tensor *tensor = &call->tensors[t];
        const int64_t count = touched_count(call, t);
        if (count > MOST_ELEMENTS ||
            (count && place_of(tensor, count - 1) + nnpool_dtype_size(tensor->dtype) > ARENA_BYTES))
            return false;
    }
    return true;
}

static void require_no_overlap(const drawn_call *call) {
    enum { READ = 1, WRITTEN };
    static unsigned char uses[ARENA_BYTES];
    memset(uses, 0, sizeof uses);
    for (int t = 0; t < CALL_TENSORS; t++) {
        const nnpool_tensor *tensor = &call->tensors[t];
        for (int64_t n = 0; n < touched_count(call, t); n++) {
            unsigned char *use = &uses[place_of(tensor, n)];
            for (size_t i = 0; i < nnpool_dtype_size(tensor->dtype); i++) {
                MUST(use[i] == 0 || (use[i] == READ && !is_output(call, t)));
                use[i] = is_output(call, t) ? WRITTEN : READ;
            }
        }
    }
}

/* Runs the call on row-major copies, and puts their elements where the views have them. */
static void work_out_expected(drawn_call *call) {
    nnpool_tensor views[CALL_TENSORS];
    memcpy(views, call->tensors, sizeof views);
    memcpy(expected, arena, sizeof arena);
    for (int t = 0; t < CALL_TENSORS; t++) {
        nnpool_tensor *dense = &call->tensors[t];
        const size_t size = nnpool_dtype_size(dense->dtype);
        dense->memory = NULL;
        if (touched_count(call, t))
            MUST(nnpool_alloc(host_context(), dense, NNPOOL_CHANNELS_FIRST) == NNPOOL_OK);
        for (int64_t n = 0; dense->memory && n < touched_count(call, t); n++)
            memcpy((char *)dense->memory + (size_t)n * size, arena + place_of(&views[t], n), size);
    }
    MUST(run_call(host_context(), call) == NNPOOL_OK);
    for (int t = 0; t < CALL_TENSORS; t++) {
        nnpool_tensor *dense = &call->tensors[t];
        const size_t size = nnpool_dtype_size(dense->dtype);
        for (int64_t n = 0; dense->memory && n < touched_count(call, t); n++)
            memcpy(expected + place_of(&views[t], n), (char *)dense->memory + (size_t)n * size,
                   size);
        nnpool_free(host_context(), dense);
    }
    memcpy(call->tensors, views, sizeof views);
}

/* No value is a NaN, whose bits a sum need not keep. Many indices name an element. */
static void draw_pattern(unsigned char *bytes) {
    for (unsigned i = 0; i < ARENA_BYTES; i++) {
        const unsigned word = i / 8, noise = (i * 2654435761U >> 20) % 64;
        bytes[i] = (unsigned char)(i % 8 == 0 ? 1 + word % 5 : word % 3 == 0 ? noise : 0);
    }
}

static void fill_arena(void) {
    static unsigned char pattern[ARENA_BYTES];
    if (pattern[0] == 0)
        draw_pattern(pattern);
    memcpy(arena, pattern, sizeof arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    input in = {data, size};
    drawn_call call;
    if (!take_call(&in, &call))
        return 0;
    for (int t = 0; t < CALL_TENSORS; t++) {
        if (call.tensors[t].rank)
            take_view(&in, t, &call.tensors[t]);
    }
    if (!check_plan(&in, &call) || !is_small(&call))
        return 0;
    require_no_overlap(&call);
    fill_arena();
    work_out_expected(&call);
    MUST(run_call(host_context(), &call) == NNPOOL_OK);
    MUST(memcmp(arena, expected, sizeof arena) == 0);
    return 0;
}
