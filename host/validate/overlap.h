/* Whether views share memory. */
#ifndef NNP_OVERLAP_H
#define NNP_OVERLAP_H

#include "problem/call.h"

/* Each is true only when proven. The search is exact, but gives up on views so tangled that it
 * would take long. */
bool nnp_overlaps_itself(const nnp_view *view);
bool nnp_views_overlap(const nnp_view *a, const nnp_view *b);

#endif
