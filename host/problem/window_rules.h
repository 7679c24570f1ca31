/* Lays a descriptor's windows over an input. */
#ifndef NNP_WINDOW_RULES_H
#define NNP_WINDOW_RULES_H

#include "shared_geometry.h"

#include <nnpool/nnpool.h>

/* An axis, kernel, stride, dilation or pad is below this, so that products of two fit 63 bits. */
#define NNP_SIZE_LIMIT (INT64_C(1) << 31)

/* `desc` has been through nnp_read_desc(), and `size` has its dims spatial sizes. Axes that it does
 * not have come first in the result, as unit axes. Fails if a window would hold no input. */
nnpool_status nnp_lay_windows(const nnpool_desc *desc, const int64_t *size, Pool *pool);

/* The same for an unpool or its gather, where `pooled` windows are given and need not fit `size`.
 * Returns whether they do; if not, `pool` has adaptive windows that serve only for their sizes. */
bool nnp_lay_window_hint(const nnpool_desc *desc, const int64_t *size, const int64_t *pooled,
                         Pool *pool);

/* The input size that `windows` sliding windows along the i-th axis cover exactly. */
int64_t nnp_covered_size(const nnpool_desc *desc, int i, int64_t windows);

/* Completes fractional windows, whose arithmetic has the precision of their samples. */
void nnp_set_paces(Pool *pool, int sample_bytes);

#endif
