/* Checks on one tensor view, and on whether views share memory. */
#ifndef NNP_VIEW_H
#define NNP_VIEW_H

#include "backend.h"

/* Far beyond any memory, and low enough that sums of a few spans fit 63 bits. */
#define NNP_SPAN_LIMIT (INT64_C(1) << 59)

/* A checked view, and where it lies. */
typedef struct nnp_view {
    const char *name;
    nnpool_tensor tensor;
    int64_t elements;
    int64_t span_bytes;    /* from its first element to the end of its last */
    nnp_location location; /* of the first element */
} nnp_view;

/* Copies a caller's tensor, checking its rank and shape alone. */
nnpool_status nnp_read_shape(const char *name, const nnpool_tensor *given, nnpool_tensor *tensor);

/* Checks that a shape is a pool's: a batch axis or none, channels, and dims sizes of 1 or more. */
nnpool_status nnp_check_pool_shape(const char *name, const nnpool_tensor *tensor, int dims);

/* Copies a caller's tensor and checks all of it but its memory. */
nnpool_status nnp_read_view(const char *name, const nnpool_tensor *given, nnp_view *view);

/* Finds a view's memory, which must be aligned and hold it. NULL passes for an empty view, and
 * where `may_be_null`. */
nnpool_status nnp_locate_view(nnpool_context *ctx, void *stream, nnp_view *view, bool may_be_null);

/* Of a located view's first element, in bytes, up to 16. */
static inline int nnp_alignment_of(const nnp_view *view) {
    const uint64_t bits = view->location.address | (uint64_t)view->location.skew | 16;
    return (int)(bits & (~bits + 1));
}

/* Each is true only when proven. The search is exact, but gives up on views so tangled that it
 * would take long. */
bool nnp_overlaps_itself(const nnp_view *view);
bool nnp_views_overlap(const nnp_view *a, const nnp_view *b);

#endif
