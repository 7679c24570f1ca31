/* Recent calls, with their results' shapes, so that a repeated one is not checked again. Between a
 * network's other layers the checking code leaves the host's caches, and is then slow. */
#ifndef NNPT_KNOWN_CALLS_H
#define NNPT_KNOWN_CALLS_H

#include "call.h"

/* Where calls like this one are kept. */
int nnpt_slot_of(const nnpt_call *call);

/* The known call that differs from this one only in its inputs' memory, or NULL. No other thread
 * has it until it is kept again. */
nnpt_call *nnpt_take_known(int slot, const nnpt_call *call);

/* Takes over a call from malloc(). */
void nnpt_keep_known(int slot, nnpt_call *known);

#endif
