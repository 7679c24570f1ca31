/* The host's tensors on the device that $NNPOOL_DEVICE names. */
#ifndef NNPT_STAGING_H
#define NNPT_STAGING_H

#include "call.h"

bool nnpt_is_staged(const nnpt_call *call);

/* Copies the inputs there and the results back. The call need not be bound. */
nnpool_status nnpt_submit_staged(const nnpt_call *call);

#endif
