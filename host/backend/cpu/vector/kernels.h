/* The loops that are compiled once for each instruction set, behind a table.
 *
 * They compute in lanes of floats, of doubles or of ranks (ranks/), each lane by itself and in an
 * order that only the geometry decides. So a result does not depend on how many lanes a vector has.
 * Pitches and steps are in elements. */
#ifndef NNP_CPU_KERNELS_H
#define NNP_CPU_KERNELS_H

#include "fetch.h"
#include "problem/shared_geometry.h"

#include <nnpool/nnpool.h>

enum { NNP_WIDEST_VECTOR = 64, NNP_CACHE_LINE = 64 }; /* in bytes */

/* ---- Moving elements ------------------------------------------------------------------------- */

typedef enum nnp_mapping {
    NNP_COPY,
    NNP_ADD, /* to what is there */
    NNP_SUBTRACT,
    NNP_SUBTRACT_FROM, /* the operand */
    NNP_MULTIPLY,
    NNP_DIVIDE,
    NNP_MAGNITUDE,
    NNP_SQUARE,
    NNP_ROOT,
    /* For an Lp's gradients, which are what is there: */
    NNP_DIVIDE_BY_NORMS,
    NNP_TAKE_SIGNS,   /* of x */
    NNP_MULTIPLY_BY_X /* where both are other than 0 */
} nnp_mapping;

typedef struct nnp_rows {
    void *to;
    const void *from;
    int64_t rows, to_pitch, from_pitch;
    int64_t count, to_step, from_step; /* of a row's elements */
    nnpool_dtype dtype;                /* of the side that is not lanes */
    nnp_mapping mapping;
    double operand;
    bool is_exact;        /* narrowing has nothing to round */
    nnp_fetcher *fetcher; /* which transposing ticks */
} nnp_rows;

typedef void nnp_row_kernel(const nnp_rows *rows);

/* Dense rows of sums. Element i of row r has the divisor of_row[r] * of_element[i], which are
 * lanes, unless those are NULL. */
typedef struct nnp_sums {
    void *values;
    int64_t rows, count;
    const void *of_row, *of_element;
    int64_t bound; /* of the magnitude of sums of integers */
} nnp_sums;

/* ---- Reducing one axis ----------------------------------------------------------------------- */

typedef enum nnp_join {
    NNP_SUM,
    NNP_LONG_SUM, /* keeps what its additions round away */
    NNP_MAX,
    NNP_FIRST_ARGMAX, /* also writes where each maximum is */
    NNP_LATER_ARGMAX  /* and adds that to the position that an earlier axis found for it */
} nnp_join;

/* Evenly spaced results along an axis, each of which joins as many evenly spaced taps. */
typedef struct nnp_stretch {
    int64_t result, result_step, results;
    int64_t first;   /* the first result's first tap */
    int64_t advance; /* from there to the next result's */
    int64_t taps;
    int64_t position; /* of that first tap */
    int64_t head;     /* for a scan: the taps from there to the start of a block */
} nnp_stretch;

/* Both sides are `lines` of an axis, at each of whose coordinates lie `width` adjacent elements. */
typedef struct nnp_sweep {
    void *to;
    const void *from;
    int64_t lines, to_line, from_line;
    int64_t to_pitch, from_pitch;
    int64_t width;

    const nnp_stretch *stretches;
    int64_t stretch_count;
    int64_t tap_step;
    int64_t fresh_taps; /* about so many of a result's are new to it */
    nnp_join join;
    double divisor; /* of sums, or 0. A fold takes none */
    nnp_fetcher *fetcher;

    int64_t positions_at;        /* from a value to its position, on both sides */
    int64_t tap_position;        /* what a step to the next tap adds to a position */
    int64_t coordinate_position; /* and what moving a window by one coordinate adds */

    int64_t block; /* a scan's taps to a block */
    void *stack;   /* NNP_STACK_BYTES for each of those */
} nnp_sweep;

enum {
    NNP_STACK_BYTES = 4 * NNP_WIDEST_VECTOR,
    NNP_LONGEST_STRAND_ROW = 256, /* in elements */
    NNP_GROUP_TAPS = 8            /* are joined one after another; more go by groups of so many */
};

typedef enum nnp_method {
    NNP_BY_TAPS, /* joins each result's taps, with lanes across the width */
    NNP_BY_SCAN, /* likewise, with three joins for a result however many its taps */
    NNP_BY_FOLD, /* has lanes across the taps, which must be adjacent in memory */
    NNP_METHODS
} nnp_method;

/* ---- Following indices ----------------------------------------------------------------------- */

/* Above this, an estimate of a quotient in floats may be off by more than 1. */
enum { NNP_MOST_QUOTIENT = 1 << 19 };

/* A scatter has so many elements before its target for what misses it, and so needs no branch. */
enum { NNP_MISSES = 16 };

/* By window: the digits from `least` on, `count` of them, name elements of the target, and `offset`
 * is that of the first. Along W, each channel has an entry of its own. */
typedef struct nnp_aim_axis {
    const uint32_t *least, *count, *offset;
    int64_t windows;
    uint32_t radix;
    uint32_t spacing; /* only every so many of those digits do */
    uint32_t step;    /* what one more adds to an offset */
} nnp_aim_axis;

/* Turns a dense box of indices into offsets in a target. Those that name none of its elements get
 * negative ones, down to -NNP_MISSES. Both arrays have a vector to spare, as do the tables for W,
 * with counts of 0. */
typedef struct nnp_aim {
    const int32_t *indices;
    int32_t *offsets;
    uint32_t first_plane, planes, plane_stride;
    nnp_aim_axis axis[AXES];
    int outermost; /* the axes before it have one element */
    nnp_fetcher *fetcher;
} nnp_aim;

typedef enum nnp_landing { NNP_LAST_STAYS, NNP_PILE_UP, NNP_PILE_UP_HIGH } nnp_landing;

typedef struct nnp_scatter {
    void *to;
    const void *from;
    const int32_t *offsets;
    int64_t count;
    nnp_landing landing;
    void *lost; /* for a high pile, laid out as `to`: what its additions round away */
    nnp_fetcher *fetcher;
} nnp_scatter;

/* ---- The table ------------------------------------------------------------------------------- */

/* One for ranks has only what a forward pass with NNP_MAX needs. */
typedef struct nnp_kernels {
    nnpool_dtype dtype; /* of a lane */
    int lanes;

    nnp_row_kernel *widen, *narrow; /* values of another type to lanes, and back */
    nnp_row_kernel *map;            /* lanes to lanes */
    nnp_row_kernel *read_indices;   /* to int32, and -1 where that cannot hold them */
    nnp_row_kernel *write_indices;  /* from positions */
    void (*divide)(const nnp_sums *sums);
    /* The same for integers, which may instead have one divisor for all. */
    void (*round_averages)(const nnp_sums *sums, int64_t divisor, const Quantisation *quantisation);

    /* Writes each of `count` elements of so many bytes `times` times, and up to a vector more. */
    void (*repeat)(char *to, const char *from, int64_t count, int bytes, int64_t times);

    /* As memcpy, but past the cache. Other threads may miss the bytes until end_streams(). */
    void (*stream)(char *to, const char *from, size_t bytes);
    void (*end_streams)(void);

    /* Up to `lanes` rows of adjacent elements become a vector for each column, and back. The
     * vectors need room for `lanes` more. */
    nnp_row_kernel *rows_to_lanes, *lanes_to_rows;
    void (*reduce[NNP_METHODS])(const nnp_sweep *sweep);
    /* By taps, for dense lines that keep their length and fill a vector between them. The sweep
     * has only the stretch that no border cuts, of at most NNP_GROUP_TAPS taps. Its join is no
     * long sum, and no later argmax, since W comes first where there are positions. */
    void (*reduce_strand)(const nnp_sweep *sweep);

    int64_t (*aim)(const nnp_aim *aim); /* returns how many indices hit */
    void (*scatter)(const nnp_scatter *scatter);
    /* The other way, for elements of so many bytes. A negative offset gives 0. */
    void (*gather)(const nnp_scatter *gather, int bytes);
} nnp_kernels;

#endif
