/* The host's unit of work: some channels of one batch item. That is one channel, or many where
 * channels are innermost, so that memory is walked in order in either layout. */
#ifndef NNP_CPU_BLOCK_H
#define NNP_CPU_BLOCK_H

#include "elements.h"
#include "problem/problem.h"

enum { BLOCK_CHANNELS = 64 };

typedef struct block {
    const nnp_problem *problem;
    Pool pool;            /* with the samples of the block's one channel, if it has any */
    void *first[TENSORS]; /* each tensor's element at the block's item and first channel */
    const void *first_x;
    int64_t item;
    int64_t channel;
    int channels;
} block;

static inline int64_t offset_by(const Strides *strides, int c, const Coord at[AXES]) {
    return c * strides->channel + at[AXIS_D] * strides->spatial[AXIS_D] +
           at[AXIS_H] * strides->spatial[AXIS_H] + at[AXIS_W] * strides->spatial[AXIS_W];
}

static inline int64_t offset_of(const block *b, int tensor, int c, const Coord at[AXES]) {
    return offset_by(&b->problem->strides[tensor], c, at);
}

static inline double source_at(const block *b, int c, const Coord at[AXES]) {
    return load_value(b->problem->dtype, b->first[SOURCE], offset_of(b, SOURCE, c, at));
}

static inline double x_at(const block *b, int c, const Coord at[AXES]) {
    return load_value(b->problem->dtype, b->first_x, offset_by(&b->problem->x_strides, c, at));
}

/* An Lp's gradient, from that of x's magnitude. */
static inline double with_sign_of(double x, double gradient) {
    return x == 0 || gradient == 0 ? 0 : x > 0 ? gradient : x < 0 ? -gradient : x;
}

static inline int64_t index_at(const block *b, int c, const Coord at[AXES]) {
    return load_index(b->problem->index_bytes, b->first[INDICES], offset_of(b, INDICES, c, at));
}

static inline void set_index(const block *b, int c, const Coord at[AXES], int64_t index) {
    store_index(b->problem->index_bytes, b->first[INDICES], offset_of(b, INDICES, c, at), index);
}

static inline void set_result(const block *b, int c, const Coord at[AXES], double value) {
    const int64_t offset = offset_of(b, RESULT, c, at);
    if (b->problem->accumulate)
        value += load_value(b->problem->dtype, b->first[RESULT], offset);
    store_value(b->problem->dtype, b->first[RESULT], offset, value);
}

/* A double would round these. */
static inline int64_t int64_at(const block *b, int c, const Coord at[AXES]) {
    return ((const int64_t *)b->first[SOURCE])[offset_of(b, SOURCE, c, at)];
}

static inline void copy_to_result(const block *b, int c, const Coord to[AXES],
                                  const Coord from[AXES]) {
    if (b->problem->dtype == NNPOOL_I64)
        ((int64_t *)b->first[RESULT])[offset_of(b, RESULT, c, to)] = int64_at(b, c, from);
    else
        set_result(b, c, to, source_at(b, c, from));
}

/* A box of coordinates is walked in row-major order:
 *     for (live = enter(); live; live = advance()) */

static inline bool enter(const Range box[AXES], Coord at[AXES]) {
    bool filled = true;
    for (int a = 0; a < AXES; a++) {
        at[a] = box[a].first;
        filled = filled && box[a].first < box[a].end;
    }
    return filled;
}

static inline bool advance(const Range box[AXES], Coord at[AXES]) {
    for (int a = AXES - 1; a >= 0; a--) {
        at[a] += box[a].step;
        if (at[a] < box[a].end)
            return true;
        at[a] = box[a].first;
    }
    return false;
}

/* norm.c: an Lp pool at a finite p, for one result of each channel. */
void nnp_cpu_take_norm(const block *b, const Coord window[AXES], const Range inputs[AXES]);
void nnp_cpu_take_norm_gradients(const block *b, const Coord element[AXES],
                                 const Range windows[AXES]);

/* rounding.c: an average of integers, from their sum less their zero points. */
double nnp_cpu_rounded_average(const Quantisation *quantisation, double sum, double divisor);

/* indices.c, for one window of each channel. */
void nnp_cpu_convert(const block *b, const Coord window[AXES]);
Finding nnp_cpu_check_window(const block *b, const Coord window[AXES]);

#endif
