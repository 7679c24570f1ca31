/* Reads the arguments of ATen's pooling operators. Whatever ATen would refuse is refused here or by
 * the library, so that the caller can let ATen raise its own error. */
#ifndef NNPT_ATEN_ARGUMENTS_H
#define NNPT_ATEN_ARGUMENTS_H

#include "call.h"

/* What each argument of a schema is. The list ends with a 0. Tensors come first here, then lists:
 * nnpt_free_arguments() tells them apart by that order. */
typedef enum nnpt_argument {
    NNPT_ARG_X = 1,
    NNPT_ARG_DY,
    NNPT_ARG_INDICES,
    NNPT_ARG_KERNEL,
    NNPT_ARG_STRIDE,
    NNPT_ARG_PADDING,
    NNPT_ARG_DILATION,
    NNPT_ARG_OUTPUT,
    NNPT_ARG_CEIL_MODE,
    NNPT_ARG_COUNTS_PADDING,
    NNPT_ARG_DIVISOR
} nnpt_argument;

/* Which inputs ATen gives channels-last results, if they are so themselves. */
typedef enum nnpt_keeps_format { NNPT_OF_NONE, NNPT_OF_BATCHES, NNPT_OF_ALL } nnpt_keeps_format;

typedef struct nnpt_schema {
    const nnpt_argument *arguments;
    nnpool_op op;
    nnpool_windows windows;
    int dims;
    nnpt_keeps_format keeps_format;
    bool is_composite; /* a max pool that ATen makes from the one with indices, and drops those */
} nnpt_schema;

/* Fills in a call's request and inputs. The stack stays as it is. */
nnpool_status nnpt_read_arguments(const nnpt_schema *schema, const nnpt_boxed *stack,
                                  nnpt_call *call);

void nnpt_free_arguments(const nnpt_schema *schema, const nnpt_boxed *stack);

#endif
