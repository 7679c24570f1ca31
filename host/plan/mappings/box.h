/* A staged group's box of tiles, and how it lies in local memory. */
#ifndef NNP_BOX_H
#define NNP_BOX_H

#include "plan/planning.h"

typedef struct nnp_box {
    int64_t tiles[AXES];
    int64_t rasters;
    int64_t budget; /* of local memory, in bytes */
} nnp_box;

/* A box's part of the sources or of the results. */
typedef struct nnp_region {
    int64_t size[AXES]; /* of the whole raster */
    int64_t count[AXES];
} nnp_region;

typedef struct nnp_staging {
    StagedParams params;
    int cut_axis;
    int64_t group_size;
    int64_t local_bytes;
} nnp_staging;

/* NNP_RAW_INDICES. */
bool nnp_stages_raw_indices(const nnp_planning *p);

/* Of an index in local memory. */
int nnp_staged_index_bytes(const nnp_planning *p);

nnp_region nnp_region_of(const nnp_tiling *tiling, const nnp_box *b, bool sources);

/* NNP_CUT_AXIS. */
int nnp_cut_axis(const nnp_planning *p, const nnp_tiling *tiling, const nnp_box *b);

/* Fills in the group's size and all that concerns local memory. */
void nnp_stage(const nnp_planning *p, const nnp_tiling *tiling, const nnp_box *b, nnp_staging *s);

#endif
