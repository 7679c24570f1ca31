/* Covers a piece of a stencil's results with patches. */
#ifndef NNP_CPU_PATCHES_H
#define NNP_CPU_PATCHES_H

#include "pieces.h"

/* Pieces that lie alike towards the borders and the periods have the same cover. */
typedef struct nnp_cover {
    int64_t likeness[DIM_CHANNEL];
    nnp_patch *patches;
    int64_t patch_count, group_count;
} nnp_cover;

enum { NNP_KEPT_COVERS = 32 };

/* The covers that a thread has made lately. */
typedef struct nnp_covers {
    nnp_cover kept[NNP_KEPT_COVERS];
    int64_t made;
    int64_t most_patches, most_groups; /* of each */
} nnp_covers;

/* For pieces of that size or less. Their patches and groups follow the struct in memory. */
int64_t nnp_covers_bytes(const nnp_frame *frame, const nnp_patterns *patterns,
                         const nnp_piece *largest);
void nnp_begin_covers(const nnp_frame *frame, const nnp_patterns *patterns,
                      const nnp_piece *largest, nnp_covers *covers);

/* Sets the stencil's patches, and what they count from in the source and in the keys. Returns how
 * many groups they have. */
int64_t nnp_cover_piece(const nnp_frame *frame, const nnp_patterns *patterns,
                        const nnp_piece *piece, nnp_covers *covers, nnp_stencil *stencil);

#endif
