/* The margins that a crop leaves around each plane of a view. The view with them is its frame. */
#ifndef BENCH_MARGINS_H
#define BENCH_MARGINS_H

#include <nnpool/nnpool.h>

/* In pixels, on each spatial axis. Zero for a view that is not cropped. */
typedef struct bench_margins {
    int32_t before[NNPOOL_MAX_DIMS], after[NNPOOL_MAX_DIMS];
} bench_margins;

/* `width` all around, and one more column on the side that makes the view begin at an odd pixel of
 * its frame. None if `width` is 0. */
bench_margins bench_choose_margins(const nnpool_tensor *view, int32_t width);

/* The elements from the start of the frame to that of the view, which has the frame's strides. */
size_t bench_margin_offset(const nnpool_tensor *view, const bench_margins *margins);

/* The frame's shape, with all else as in the view. */
nnpool_tensor bench_widen(const nnpool_tensor *view, const bench_margins *margins);

/* Moves `count` dense planes of the view's sizes apart, in place, into dense planes of the frame's.
 * Every bit of the margins is set. */
void bench_insert_margins(void *planes, size_t count, const nnpool_tensor *view,
                          const bench_margins *margins);

#endif
