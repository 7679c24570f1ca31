/* What each index layout means for a problem: its numbering, and the types that hold it. */
#ifndef NNP_INDEX_LAYOUTS_H
#define NNP_INDEX_LAYOUTS_H

#include "shared_geometry.h"

#include <nnpool/nnpool.h>

static inline bool nnp_is_index_layout(nnpool_index_layout layout) {
    return (unsigned)layout <= NNPOOL_INTERLEAVED_BATCH_INDICES;
}

/* Its divider is the host's. */
Numbering nnp_numbering(nnpool_index_layout layout, const Pool *pool, int64_t channels);

nnpool_status nnp_narrowest_index(nnpool_index_layout layout, const Pool *pool, int64_t batch,
                                  int64_t channels, nnpool_dtype *dtype);

/* Refuses a type that the layout does not have, or that is too narrow. */
nnpool_status nnp_check_index_type(const char *name, nnpool_dtype dtype, nnpool_index_layout layout,
                                   const Pool *pool, int64_t batch, int64_t channels);

#endif
