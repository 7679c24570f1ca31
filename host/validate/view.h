/* Checks on one tensor view. */
#ifndef NNP_VIEW_H
#define NNP_VIEW_H

#include "backend/backend.h"

/* Far beyond any memory, and low enough that sums of a few spans fit 63 bits. */
#define NNP_SPAN_LIMIT (INT64_C(1) << 59)

/* Copies a caller's tensor, checking its rank and shape alone. */
nnpool_status nnp_read_shape(const char *name, const nnpool_tensor *given, nnpool_tensor *tensor);

/* Checks that a shape is a pool's: a batch axis or none, channels, and dims sizes of 1 or more. */
nnpool_status nnp_check_pool_shape(const char *name, const nnpool_tensor *tensor, int dims);

/* Copies a caller's tensor and checks all of it but its memory. */
nnpool_status nnp_read_view(const char *name, const nnpool_tensor *given, nnp_view *view);

/* Finds a view's memory, which must be aligned and hold it. NULL passes for an empty view, and
 * where `may_be_null`. */
nnpool_status nnp_locate_view(nnp_session *session, void *stream, nnp_view *view, bool may_be_null);

/* Of a located view's first element, in bytes, up to 16. */
static inline int nnp_alignment_of(const nnp_view *view) {
    const uint64_t bits = view->location.address | (uint64_t)view->location.skew | 16;
    return (int)(bits & (~bits + 1));
}

#endif
