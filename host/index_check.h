/* The index check, on any back end. */
#ifndef NNP_INDEX_CHECK_H
#define NNP_INDEX_CHECK_H

#include "problem.h"

/* Makes a call that has indices into their check, runs that and waits for it. */
nnpool_status nnp_check_indices(nnpool_context *ctx, nnp_call *call, nnpool_report *report);

#endif
