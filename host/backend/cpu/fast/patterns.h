/* Sorts a stencil's results by the taps that they have, first along each axis and then in all.
 *
 * An axis is counted in units. Those are pixels, but along W with few channels they are a row's
 * elements, as many as a vector has in all its phases. */
#ifndef NNP_CPU_PATTERNS_H
#define NNP_CPU_PATTERNS_H

#include "backend/cpu/vector/stencil/stencil.h"
#include "frame.h"

/* With fewer channels, a vector's lanes run along the row. */
enum { NNP_LEAST_LANE_CHANNELS = 8 };

/* Units that are a period apart and have the same taps. */
typedef struct nnp_kind {
    int64_t unit, units;
    nnp_pattern phases[2]; /* along this axis alone */
} nnp_kind;

typedef struct nnp_sorted_axis {
    int64_t units, period;
    Range uncut;                 /* the units that no border cuts */
    int64_t unit_results;        /* in elements of the results */
    int64_t from_step, key_step; /* over a period */
    nnp_kind *kinds;
    int kind_count;
} nnp_sorted_axis;

typedef struct nnp_patterns {
    nnp_sorted_axis axis[AXES];
    nnp_pattern *of_kinds; /* row-major in the axes' kinds, and then by phase */
    int lanes, phases;
    int place_lanes; /* of a pixel's channels */
    bool multiplies; /* their divisors are reciprocals */
    int picked_vectors;
    void *memory[2]; /* for the owner to free() */
} nnp_patterns;

static inline bool nnp_has_lanes_along_rows(const nnp_frame *frame) {
    return frame->results.of[DIM_CHANNEL] < NNP_LEAST_LANE_CHANNELS;
}

nnp_reading nnp_reading_of(const nnp_frame *frame);

/* An upper bound of the taps in all patterns, whatever the lanes. */
int64_t nnp_most_listed_taps(const nnp_frame *frame);

/* The frame's windows must slide, and its tensors be dense. Returns false without memory. */
bool nnp_find_patterns(const nnp_frame *frame, nnp_reading reading, int lanes,
                       nnp_patterns *patterns);

#endif
