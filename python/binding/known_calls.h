/* The calls that have run, kept so that a repeated one is not checked and shaped again. Between a
 * network's other layers that code has left the host's caches, and takes longer than a launch. */
#ifndef NNPT_KNOWN_CALLS_H
#define NNPT_KNOWN_CALLS_H

#include "call.h"

/* Where calls like this one are kept. */
int nnpt_slot_of(const nnpt_call *call);

/* The bound call that differs from this one only in its inputs' memory, or NULL. No other thread
 * has it until it is kept again. */
nnpt_call *nnpt_take_known(int slot, const nnpt_call *call);

/* Takes over a bound call from malloc(). */
void nnpt_keep_known(int slot, nnpt_call *known);

#endif
