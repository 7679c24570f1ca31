/* A checked call: its problem, and the memory that it works on. */
#ifndef NNP_PROBLEM_CALL_H
#define NNP_PROBLEM_CALL_H

#include "base/error.h"
#include "problem.h"

/* Where a caller's memory handle points. Two addresses compare only within one space. */
typedef struct nnp_location {
    uintptr_t space;
    uint64_t address;
    uint64_t bytes; /* from the address to the allocation's end; UINT64_MAX if unknown */
    int skew; /* kernels may find the memory at the address, or at one so much greater modulo 16 */
    bool read_only, write_only; /* to kernels */
} nnp_location;

/* A checked view, and where it lies. */
typedef struct nnp_view {
    const char *name;
    const nnpool_tensor *given; /* the caller's */
    nnpool_tensor tensor;
    int64_t elements;
    int64_t span_bytes;    /* from its first element to the end of its last */
    nnp_location location; /* of the first element */
} nnp_view;

typedef struct nnp_call {
    nnp_problem problem;
    nnpool_args args;
    nnp_view view[NNP_CALL_BUFFERS]; /* memory is NULL for what the pass does not use */
} nnp_call;

/* Refuses a workspace that is given and smaller than `bytes`. */
static inline nnpool_status nnp_check_workspace(const nnpool_args *args, size_t bytes) {
    NNP_REQUIRE(!args->workspace || args->workspace_size >= bytes,
                "workspace_size = %zu is too small: this call needs %zu bytes",
                args->workspace_size, bytes);
    return NNPOOL_OK;
}

#endif
