#include "known_calls.h"

#include "base/hash.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* Each holds its latest call. There is no lock for a forked child to find held. */
enum { SLOTS = 1024 };
static _Atomic(nnpt_call *) slots[SLOTS];

/* A tensor's type, shape and strides. */
enum { FORM_BYTES = offsetof(nnpool_tensor, memory) };

int nnpt_slot_of(const nnpt_call *call) {
    const nnpool_tensor *source = &call->views[NNPT_SOURCE].tensor;
    const uint64_t parts[] = {nnp_hash(&call->request, sizeof call->request),
                              nnp_hash(source, FORM_BYTES), source->byte_offset,
                              (uintptr_t)call->ctx};
    return (int)(nnp_hash(parts, sizeof parts) % SLOTS);
}

static bool is_alike(const nnpt_call *a, const nnpt_call *b) {
    /* A request starts as zeros, padding too.
     * NOLINTNEXTLINE(*-suspicious-memory-comparison,cert-exp42-c,cert-flp37-c) */
    bool alike = a->ctx == b->ctx && memcmp(&a->request, &b->request, sizeof a->request) == 0;
    for (int role = 0; alike && role < NNPT_RESULT; role++) {
        const nnpt_view *ours = &a->views[role], *theirs = &b->views[role];
        alike = memcmp(&ours->tensor, &theirs->tensor, FORM_BYTES) == 0 &&
                ours->tensor.byte_offset == theirs->tensor.byte_offset && ours->gpu == theirs->gpu;
    }
    return alike;
}

static void forget(nnpt_call *known) {
    if (known)
        free(known->bound);
    free(known);
}

nnpt_call *nnpt_take_known(int slot, const nnpt_call *call) {
    nnpt_call *known = atomic_exchange(&slots[slot], NULL);
    if (known && is_alike(known, call))
        return known;
    forget(known);
    return NULL;
}

void nnpt_keep_known(int slot, nnpt_call *known) {
    forget(atomic_exchange(&slots[slot], known));
}
