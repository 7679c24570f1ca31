/* How a problem's tensors lie in memory, as far as the tuned kernels can follow. */
#ifndef NNP_RASTERS_H
#define NNP_RASTERS_H

#include "problem/problem.h"

typedef struct nnp_planning nnp_planning;

/* Tensors that all have one of the two dense layouts, seen as rasters (see kernel/shared/params.h).
 */
typedef struct nnp_rasters {
    bool channels_last;
    int64_t channels;       /* per raster */
    int64_t count;          /* in all */
    int64_t pitch[TENSORS]; /* elements between pixels */
    bool packed;            /* every pitch is `channels` */
    bool one_item;          /* packed, and no gaps between batch items either */
    int components;         /* the most channels that one aligned access can move in every tensor */
} nnp_rasters;

bool nnp_find_rasters(const nnp_problem *problem, nnp_rasters *rasters);

/* The most components, up to `most`, that keep every access to one tensor aligned. */
int nnp_aligned_components(const nnp_problem *problem, int tensor, int64_t pitch, int most);

/* Channels first, the components of a vector along a row if every window begins and ends on one;
 * else 1. */
int nnp_components_along_rows(const nnp_planning *p);

/* Whether such windows are best read straight from global memory. */
bool nnp_has_vector_windows(const nnp_planning *p);

#endif
