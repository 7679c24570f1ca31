/* What the host passes to the kernels that take one axis to a launch. Also compiles as C11.
 *
 * They see a tensor as lines along that axis; axial/lines.h has the picture. */
#ifndef NNP_KERNEL_LINE_PARAMS_H
#define NNP_KERNEL_LINE_PARAMS_H

#include "params.h"

/* A line's number has a digit for the channels, each other axis and the phase, or fewer where
 * neighbours merge. What is left above them is the batch item. */
enum { LINE_DIGITS = 4 };

/* What a digit adds to: the line's offset in each tensor, its part of a plane index, its phase. */
enum { LINE_POSITION = TENSORS, LINE_PHASE, LINE_TERMS };

typedef struct {
    Axis axis;
    Coord divisor; /* these three are the Pool's */
    Coord counts_padding;
    Number power;
    Divider hop;    /* the stride over its gcd with the dilation */
    Divider period; /* the dilation over that gcd */
    Divider weight; /* what a step along the axis adds to an index */
    Divider phases;

    Coord lines;
    Coord digits;
    Divider radix[LINE_DIGITS];
    Coord term[LINE_DIGITS * LINE_TERMS];
    Coord step[TENSORS]; /* elements between neighbours along the axis */

    /* A group's work-items, the fastest digit first, and the groups along a line: */
    Divider lanes;
    Divider blocks;
    Coord rows;
    Divider segments;

    Coord segment;     /* results to a segment */
    Coord block;       /* sources to a block */
    Coord reach;       /* blocks beyond a work-item's own that it looks at */
    Coord most_totals; /* that a work-item of the sweep joins one by one */
    Coord staged;      /* sources of each line in local memory */
    Coord pitch;       /* from one staged line to the next */
} LineParams;

#endif
