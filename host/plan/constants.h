/* What sets one kernel apart from another: its family, and the constants that are compiled in. */
#ifndef NNP_CONSTANTS_H
#define NNP_CONSTANTS_H

#include "problem/shared_geometry.h"

/* Each has a header of its name in include/kernel/. A tiled one is a routine, and needs a mapping.
 * An axial one takes one axis to a launch. */
#define NNP_ELEMENTWISE_FAMILIES(X) \
    X(GENERIC, generic)             \
    X(GATHER, gather)               \
    X(SCATTER, scatter)             \
    X(UNPOOL, unpool)               \
    X(FILL, fill)                   \
    X(BROADCAST, broadcast)         \
    X(REPACK, repack)               \
    X(CONVERT, convert)             \
    X(CHECK, check)
#define NNP_TILED_FAMILIES(X) \
    X(SLIDE, slide)           \
    X(ROUTE, route)           \
    X(REDUCE, reduce)         \
    X(SPREAD, spread)         \
    X(TRICKLE, trickle)
#define NNP_AXIAL_FAMILIES(X) \
    X(SWEEP, sweep)           \
    X(FUNNEL, funnel)
#define NNP_EACH_FAMILY(X) \
    NNP_ELEMENTWISE_FAMILIES(X) NNP_TILED_FAMILIES(X) NNP_AXIAL_FAMILIES(X) X(TALLY, tally)

#define NNP_FAMILY_ENUMERATOR(NAME, name) NNP_##NAME,
typedef enum nnp_family { NNP_EACH_FAMILY(NNP_FAMILY_ENUMERATOR) NNP_FAMILIES } nnp_family;

#define NNP_FAMILY_BIT(NAME, name) | 1U << NNP_##NAME

static inline bool nnp_is_axial(nnp_family family) {
    return ((0 NNP_AXIAL_FAMILIES(NNP_FAMILY_BIT)) >> family & 1) != 0;
}

static inline bool nnp_is_tiled(nnp_family family) {
    return ((0 NNP_TILED_FAMILIES(NNP_FAMILY_BIT)) >> family & 1) != 0;
}

/* In a kernel, `strip` is the macro NNP_STRIP, and taps[AXIS_W] is NNP_TAPS_W. A header's name says
 * where in include/kernel/ a constant is explained. */
/* clang-format off */
#define NNP_EACH_CONSTANT(ONE, PER_AXIS)                                                         \
    ONE(ptx)               /* the compute capability (90 for 9.0) if inline PTX is used, else 0 */ \
    ONE(long_coords)       /* coord.h */                                                         \
    ONE(value_bytes)                                                                             \
    ONE(bf16)                                                                                    \
    ONE(integers)                                                                                \
    ONE(is_signed)         /* of integers */                                                     \
    ONE(long_sums)         /* values.h */                                                        \
    ONE(quantised)         /* rounding.h */                                                      \
    ONE(index_bytes)       /* 0 for none */                                                      \
    ONE(converted_bytes)   /* of a conversion's or a repack's result */                            \
    ONE(selects)           /* these two: scores.h */                                             \
    ONE(min)                                                                                     \
    ONE(norm)              /* params.h */                                                        \
    ONE(small_powers)      /* scaled.h */                                                        \
    ONE(backward)          /* results are shaped as the pool's input */                          \
    ONE(unpool)                                                                                  \
    ONE(accumulate)                                                                              \
    ONE(indices_only)      /* a forward pass that writes no values */                            \
    ONE(one_divisor)       /* Pool.divisor is not 0 */                                           \
    ONE(unit_axes)         /* a bit per axis that the problem lacks */                           \
    ONE(windows)           /* geometry.h */                                                      \
    ONE(fractional)                                                                              \
    ONE(patch_axes)        /* patch.h */                                                         \
    PER_AXIS(taps)         /* these three are 0 where they are arguments */                      \
    PER_AXIS(stride)                                                                             \
    PER_AXIS(dilation)                                                                           \
    PER_AXIS(slots)        /* these two: tile.h */                                               \
    PER_AXIS(results)                                                                            \
    ONE(resident)          /* these two: cu/prelude.cu */                                         \
    ONE(resident_wide)                                                                           \
    ONE(components)        /* values.h */                                                        \
    ONE(pitched)           /* rows, depths or planes have gaps between them */                   \
    ONE(staged)            /* these three: staged.h */                                           \
    ONE(channels)                                                                                \
    ONE(cut_axis)                                                                                \
    ONE(raw_indices)       /* transfer.h */                                                      \
    ONE(strip)             /* these six: reduce.h */                                             \
    ONE(one_strip)         /* covers any row of a window */                                      \
    ONE(vector_along_w)                                                                          \
    ONE(team)                                                                                    \
    ONE(writes_parts)                                                                            \
    ONE(reads_parts)                                                                             \
    ONE(hop)               /* cells.h; 0 where it is an argument */                              \
    ONE(rounds)            /* boxed/box.h */                                                     \
    ONE(merges)            /* these two: tally.h */                                              \
    ONE(limbs)                                                                                   \
    ONE(if_flagged)        /* unpool.h and generic.h */                                          \
    ONE(clears)            /* scatter.h */
/* clang-format on */

#define NNP_ONE_FIELD(name) int name;
#define NNP_FIELD_PER_AXIS(name) int name[AXES];
typedef struct nnp_constants {
    NNP_EACH_CONSTANT(NNP_ONE_FIELD, NNP_FIELD_PER_AXIS)
} nnp_constants;

/* REAL_BYTES in kernel/core/values.h. */
static inline int nnp_real_bytes(const nnp_constants *constants) {
    return constants->value_bytes == 8 || constants->long_sums ? 8 : 4;
}

/* PACKED_EXTREME in kernel/core/operators.h. */
static inline bool nnp_is_packed(const nnp_constants *constants) {
    return constants->selects && !constants->index_bytes && constants->value_bytes == 2 &&
           !constants->integers && constants->ptx >= 80;
}

#endif
