/* Reads a tap of a few vectors: from a tensor's type to lanes, and from its order to theirs. */
#ifndef NNP_CPU_STENCIL_TAPS_H
#define NNP_CPU_STENCIL_TAPS_H

#include "operations.h"
#include "stencil.h"

typedef nnp_stencil_form Form;
typedef uint32_t Bits NNP_VECTOR(VECTOR_BYTES);

enum { MOST_VECTORS = 2 * NNP_GROUP_PLACES };

/* Addresses are integers here, since a guarded vector's may lie outside its tensor. */
typedef struct Tensor {
    nnpool_dtype dtype;
    bool holds_indices;
    const nnp_bytes *guard; /* NULL if no vector reaches past either end */
} Tensor;

NNP_INLINE uintptr_t bytes_of(nnpool_dtype dtype) {
    return dtype == NNPOOL_I64                        ? 8
           : dtype == NNPOOL_F32                      ? 4
           : dtype == NNPOOL_U8 || dtype == NNPOOL_I8 ? 1
                                                      : 2;
}

NNP_INLINE Positions load_integers(const void *from) {
    Positions vector;
    memcpy(&vector, from, sizeof vector);
    return vector;
}

/* An index that 32 bits cannot hold becomes negative, and so is no input's key. */
NNP_INLINE Reals load_long_indices(const char *from) {
    const Reals low = (Reals)load_integers(from), high = (Reals)load_integers(from + VECTOR_BYTES);
    const Positions evens = (Positions)evens_of(low, high), odds = (Positions)odds_of(low, high);
    const bool little_endian = *(const char *)&(int){1};
    return reordered((Reals)(little_endian ? evens | (odds != 0) : odds | (evens != 0)));
}

/* Indices come as the bits of integers. */
NNP_INLINE Reals load_adjacent(Tensor t, uintptr_t address) {
    char within[LANES * sizeof(int64_t)];
    const char *from = t.guard ? within : (const char *)address;
    if (t.guard) {
        const intptr_t first = greater((intptr_t)(t.guard->first - address), 0);
        const intptr_t end =
            lesser((intptr_t)(t.guard->end - address), LANES * (intptr_t)bytes_of(t.dtype));
        memset(within, 0, sizeof within);
        if (first < end)
            memcpy(within + first, (const char *)(address + (uintptr_t)first),
                   (size_t)(end - first));
    }
    switch (t.dtype) {
    case NNPOOL_BF16:
        return (Reals)((Bits)load_shorts(from) << 16);
    case NNPOOL_F16:
        return load_halves(from);
    case NNPOOL_U8:
        return t.holds_indices ? (Reals)load_bytes(from) : NNP_CONVERT(load_bytes(from), Reals);
    case NNPOOL_I8:
        return NNP_CONVERT(load_signed_bytes(from), Reals);
    case NNPOOL_I64:
        return load_long_indices(from);
    default:
        return (Reals)load_integers(from);
    }
}

/* With AVX, every other narrow element is the low half of a wider one. */
NNP_INLINE bool takes_low_halves(Form form) {
    return VECTOR_BYTES > 16 && (form.dtype == NNPOOL_BF16 || form.dtype == NNPOOL_U8);
}

/* Between the order of the results and that in which their taps are read, in either direction. */
NNP_INLINE Reals in_other_order(Form form, Reals lanes) {
    return form.reading == NNP_EVERY_OTHER && !takes_low_halves(form) ? reordered(lanes) : lanes;
}

NNP_INLINE Positions load_map(Form form, const int32_t *lanes) {
    return (Positions)in_other_order(form, (Reals)load_integers(lanes));
}

NNP_INLINE Reals load_alternate(Form form, Tensor t, uintptr_t address) {
    if (takes_low_halves(form) && !t.guard)
        return t.dtype == NNPOOL_BF16
                   ? (Reals)((Bits)load_integers((const void *)address) << 16)
                   : NNP_CONVERT(load_shorts((const void *)address) & UINT8_MAX, Reals);
    const Reals evens =
        evens_of(load_adjacent(t, address), load_adjacent(t, address + LANES * bytes_of(t.dtype)));
    return takes_low_halves(form) ? reordered(evens) : evens;
}

/* `address` is that of the tap's offset. */
NNP_INLINE Reals load_tap(Form form, Tensor t, uintptr_t address, const nnp_tap *tap) {
    const Reals lanes = form.reading == NNP_EVERY_OTHER ? load_alternate(form, t, address)
                                                        : load_adjacent(t, address);
    return form.reading == NNP_PICKED ? picked(lanes, load_integers(tap->picks)) : lanes;
}

/* Gives picked vectors the lanes that lie in the so-manyth vector of the source. */
NNP_INLINE void pick_further(Tensor t, const uintptr_t *addresses, int count, const nnp_tap *tap,
                             int vector, Reals *vectors) {
    const Positions picks = load_integers(tap->picks);
    const Choice beyond =
        exceeds(NNP_CONVERT(picks, Reals), all_reals((float)(vector * LANES - 1)));
    NNP_UNROLL
    for (int v = 0; v < count; v++) {
        const uintptr_t past =
            (uintptr_t)(tap->offset + (int64_t)vector * LANES) * bytes_of(t.dtype);
        vectors[v] =
            choose(beyond, picked(load_adjacent(t, addresses[v] + past), picks), vectors[v]);
    }
}

#endif
