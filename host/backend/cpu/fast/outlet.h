/* Takes consecutive pieces of a tensor past the cache, in whole lines. A piece drains from one
 * buffer while the next is made in the other. */
#ifndef NNP_CPU_OUTLET_H
#define NNP_CPU_OUTLET_H

#include "backend/cpu/vector/stencil/stencil.h"

typedef struct nnp_outlet {
    const nnp_kernels *kernels;
    nnp_drain *drain;
    char *room, *other_room; /* each has a cache line before it */
    char *to;                /* where the bytes go that do not drain yet */
    int64_t held;            /* so many lie before the room, and wait for the rest of their line */
} nnp_outlet;

/* Starts to drain the bytes that were put in the room, and makes new room. */
void nnp_send_piece(nnp_outlet *outlet, int64_t bytes);

/* Writes all that is left. */
void nnp_close_outlet(nnp_outlet *outlet);

#endif
