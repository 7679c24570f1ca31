/* The host's tensors on the device that $NNPOOL_DEVICE names. */
#ifndef NNPT_STAGING_H
#define NNPT_STAGING_H

#include "call.h"

/* Copies the inputs there and the results back. The views are left without usable memory. */
nnpool_status nnpt_submit_staged(nnpt_call *call);

#endif
