/* Runs a request on PyTorch's tensors, into new ones. */
#ifndef NNPT_PASSES_H
#define NNPT_PASSES_H

#include "call.h"

enum { NNPT_MOST_RESULTS = NNPT_ROLES - NNPT_RESULT };

/* The call has its request and its inputs. Results are NULL where there are none, or if it fails.
 */
nnpool_status nnpt_run(nnpt_call *call, nnpt_tensor *results[NNPT_MOST_RESULTS]);

#endif
