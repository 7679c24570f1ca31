/* What the stencil kernels are told. Those make each vector of results from all its taps at once,
 * in registers, and read dense tensors where they lie. Their lanes are floats. */
#ifndef NNP_CPU_STENCIL_H
#define NNP_CPU_STENCIL_H

#include "backend/cpu/vector/kernels.h"

enum {
    NNP_MOST_LANES = NNP_WIDEST_VECTOR / sizeof(float),
    NNP_GROUP_PLACES = 4 /* are made side by side, and share the work of reading a tap's entry */
};

typedef enum nnp_task {
    NNP_AVERAGE, /* of inputs, or of gradients */
    NNP_HIGHEST,
    NNP_HIGHEST_AND_KEY,
    NNP_MATCH, /* adds the taps whose index is their key */
    NNP_FOLLOW /* takes the tap whose key is the result's index */
} nnp_task;

/* How the lanes of a tap lie in the source. */
typedef enum nnp_reading {
    NNP_ADJACENT,
    NNP_PAIRS, /* adjacent, through two whole vectors at each place */
    NNP_EVERY_OTHER,
    NNP_PICKED,
    NNP_TWO_PHASES /* adjacent, for the even results of two vectors and again for the odd ones */
} nnp_reading;

/* A key is the index that names a tap's input. For plane indices, it counts from its vector's. */
typedef struct nnp_tap {
    int32_t keys[NNP_MOST_LANES];
    int64_t offset;
    const int32_t *picks;  /* each lane's place, from that offset */
    const int32_t *absent; /* -1 for a lane that lacks the tap, and 0; or NULL if none lacks it */
} nnp_tap;

/* The taps that many vectors have in common, in row-major order of their sources. Two phases have
 * two patterns, one after the other. */
typedef struct nnp_pattern {
    const nnp_tap *taps, *end;
    int lanes;                     /* that are results, in all phases */
    int64_t least_from, most_from; /* of a vector that reads nothing outside the source */
    float divisors[NNP_MOST_LANES];
} nnp_pattern;

/* Where some vectors lie: in the results, in the source, and in their plane's indices. The first
 * is the lowest in the source, and the last the highest. One may be there twice. */
typedef struct nnp_group {
    uint32_t to[NNP_GROUP_PLACES], from[NNP_GROUP_PLACES];
    int32_t key[NNP_GROUP_PLACES];
} nnp_group;

/* Groups with one pattern. */
typedef struct nnp_patch {
    const nnp_pattern *pattern;
    const nnp_group *groups, *end;
} nnp_patch;

typedef struct nnp_bytes {
    uintptr_t first, end;
} nnp_bytes;

/* Whole cache lines on their way from a buffer to a tensor. */
typedef struct nnp_drain {
    char *to, *end;
    const char *from;
} nnp_drain;

/* Keeps memory busy while a kernel computes: with each group it fetches a little of what comes
 * next, and writes a little of what came before. */
typedef struct nnp_pump {
    nnp_bytes fetched;
    const nnp_bytes *next, *last;
    uintptr_t pace;      /* the bytes fetched for each group */
    nnp_drain drains[2]; /* for values and for indices */
} nnp_pump;

typedef struct nnp_stencil {
    const nnp_patch *patches;
    int64_t patch_count;
    nnp_bytes source, indices; /* whole tensors */
    int64_t from, to, key;     /* what the groups count from */
    void *results;             /* from `to` on, as are the keys */
    int32_t *keys;
    int picked_vectors;  /* that the lanes of a tap span */
    bool multiplies;     /* the divisors are reciprocals */
    bool may_overflow;   /* set if a sum of gradients, or any lane beside them, was not finite */
    bool sums_gradients; /* some result has several */
    bool streams;        /* the results, which groups must then cover in whole cache lines */
    nnp_pump pump;
} nnp_stencil;

typedef void nnp_stencil_kernel(nnp_stencil *stencil);

typedef struct nnp_stencil_form {
    nnp_task task;
    nnpool_dtype dtype;
    nnpool_dtype index_dtype; /* 0 unless indices are read */
    nnp_reading reading;
} nnp_stencil_form;

/* Two vectors of bf16 are the halves of one of words. Such a kernel's results are no floats. */
static inline bool nnp_packs_results(nnp_stencil_form form) {
    return form.dtype == NNPOOL_BF16 &&
           (form.reading == NNP_PAIRS || form.reading == NNP_TWO_PHASES);
}

/* Gives NULL for a form that has no kernel. That is so in all instruction sets or in none. */
typedef nnp_stencil_kernel *nnp_stencil_finder(nnp_stencil_form form);

#endif
