/* A call too large for the host to hold or to check, made by stacking copies of a small case. Only
 * some of these bands are filled and checked, each with data of its own: the first, the last, those
 * around each place where an offset passes a power of two, and a few at random. The rest of the
 * memory keeps what it held, which no result in those bands depends on. */
#ifndef TESTS_STACK_H
#define TESTS_STACK_H

#include "call.h"

typedef enum stacking {
    AS_BATCH_ITEMS, /* the case has one batch item */
    AS_ROWS         /* it has one 2-D plane, whose windows neither overlap nor pad along H */
} stacking;

/* Stacks the case, in the order of its input view, until its full tensor has more than so many
 * elements. A forward pass with indices has them checked too. */
void check_stack(nnpool_context *ctx, const test_case *band, stacking way, int64_t elements);

/* The processes of a build take turns to hold huge tensors, and compile between their turns. */
void begin_turn(void);
void end_turn(void);

/* Frees the memory of a check that failed, before its context closes. */
void release_failed_stack(void);

/* So many elements of a dense tensor, in memory order. */
nnpool_tensor run_of(const nnpool_tensor *tensor, int64_t first, int64_t count);

#endif
