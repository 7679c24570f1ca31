/* How a problem's tensors lie in memory, as far as the tuned kernels can follow. */
#ifndef NNP_RASTERS_H
#define NNP_RASTERS_H

#include "problem/problem.h"

/* Where a batch item has gaps, apart from those between pixels. */
typedef enum nnp_gaps {
    NNP_NO_GAPS,
    NNP_RASTER_GAPS, /* only between its channels' planes */
    NNP_ROW_GAPS     /* between rows or depths, and perhaps there too */
} nnp_gaps;

/* Tensors that all have channels first or all last, seen as rasters (see kernel/shared/params.h).
 */
typedef struct nnp_rasters {
    bool channels_last;
    int64_t channels;       /* per raster */
    int64_t count;          /* in all */
    int64_t pitch[TENSORS]; /* elements between pixels */
    nnp_gaps gaps[TENSORS];
    Pitches pitches[TENSORS]; /* along the problem's own axes: see nnp_pitches_of() */
    int pitched;              /* NNP_PITCHED */
    bool packed;              /* every pitch is `channels` */
    bool evenly_spaced;       /* each item's rasters go on where those of the one before end */
    bool one_item;            /* packed, and no gaps anywhere else either */
    int components; /* the most channels that one aligned access can move in every tensor */
} nnp_rasters;

bool nnp_find_rasters(const nnp_problem *problem, nnp_rasters *rasters);

/* The tensor's bit of NNP_PITCHED. */
int nnp_pitched_bit(const nnp_problem *problem, int tensor);

/* The most components, up to `most`, that keep every access to one tensor aligned. */
int nnp_aligned_components(const nnp_problem *problem, int tensor, int64_t pitch, int most);

#endif
