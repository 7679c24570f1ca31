/* Turns a fuzzer's bytes into calls. Zeros, which also follow the last byte, give a valid one. */
#ifndef FUZZ_INPUT_H
#define FUZZ_INPUT_H

#include "problem/problem.h"

#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define MUST(condition)                                                            \
    do {                                                                           \
        if (!(condition)) {                                                        \
            fprintf(stderr, "%s:%d: not %s\n%s\n", __FILE__, __LINE__, #condition, \
                    nnpool_last_error());                                          \
            abort();                                                               \
        }                                                                          \
    } while (0)

typedef struct input {
    const uint8_t *next;
    size_t left;
} input;

/* Below `count`, which is at most 256. */
int take_choice(input *in, int count);

/* Mostly from `least` to a few more; but also near a power of two, or any 64 bits. */
int64_t take_number(input *in, int64_t least);

enum { FULL, POOLED, INDEX_TENSOR, SECOND_FULL, SAMPLES, CONVERTED, CALL_TENSORS };

/* It points into itself. */
typedef struct drawn_call {
    nnpool_pass pass;
    nnpool_desc pool;
    nnpool_tensor tensors[CALL_TENSORS]; /* of rank 0 if not used */
    nnpool_args args;
} drawn_call;

/* Dense tensors without memory. False if the library refuses the shapes, as it must with a
 * message. */
bool take_call(input *in, drawn_call *call);

bool is_output(const drawn_call *call, int tensor);
int64_t element_count(const nnpool_tensor *tensor);
nnpool_status run_call(nnpool_context *ctx, const drawn_call *call);

/* A context on cpu that lasts as long as the process. */
nnpool_context *host_context(void);

/* True for NNPOOL_OK. Any other status must be a refusal. */
bool is_accepted(nnpool_status status);

/* If the call is valid, plans it for a device of the input's choosing and checks the plan. */
bool check_plan(input *in, const drawn_call *call);

#endif
