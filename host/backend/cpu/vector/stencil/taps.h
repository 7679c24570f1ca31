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

NNP_INLINE bool is_little_endian(void) {
    return *(const char *)&(int){1};
}

/* An index that 32 bits cannot hold becomes negative, and so is no input's key. */
NNP_INLINE Reals load_long_indices(const char *from) {
    const Reals low = (Reals)load_integers(from), high = (Reals)load_integers(from + VECTOR_BYTES);
    const Positions evens = (Positions)evens_of(low, high), odds = (Positions)odds_of(low, high);
    return reordered((Reals)(is_little_endian() ? evens | (odds != 0) : odds | (evens != 0)));
}

/* Indices come as the bits of integers. */
NNP_INLINE Reals widened(Tensor t, const char *from) {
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
    return widened(t, from);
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

/* Adjacent bf16 values, or their window indices, as the low and the high halves of each two. */
NNP_INLINE void load_split(Tensor t, uintptr_t address, Reals halves[2]) {
    const void *from = (const void *)address;
    const Bits both = (Bits)(t.holds_indices ? load_shorts(from) : load_integers(from));
    halves[0] = (Reals)(t.holds_indices ? both & UINT8_MAX : both << 16);
    halves[1] = (Reals)(t.holds_indices ? both >> 8 : both & 0xffff0000);
}

#if VECTOR_BYTES == 16

NNP_INLINE int32_t element_bits(Tensor t, uintptr_t address) {
    const size_t bytes = bytes_of(t.dtype);
    union {
        uint8_t u8;
        uint16_t u16;
        int32_t i32;
        int64_t i64;
    } element = {.i64 = 0};
    if (!t.guard || (address >= t.guard->first && address < t.guard->end))
        memcpy(&element, (const void *)address, bytes);
    return bytes == 1   ? element.u8
           : bytes == 2 ? element.u16
           : bytes == 4 ? element.i32
                        : (int32_t)element.i64 | -(element.i64 != (int32_t)element.i64);
}

NNP_INLINE Reals load_picked(Tensor t, uintptr_t address, const int32_t *picks) {
    int32_t bits[LANES];
    UNROLL_FULLY
    for (int lane = 0; lane < LANES; lane++)
        bits[lane] = element_bits(t, address + (uintptr_t)picks[lane] * bytes_of(t.dtype));
    const Positions lanes = {bits[0], bits[1], bits[2], bits[3]};
    switch (t.dtype) {
    case NNPOOL_BF16:
        return (Reals)((Bits)lanes << 16);
    case NNPOOL_F16:
        return load_halves((uint16_t[]){bits[0], bits[1], bits[2], bits[3]});
    case NNPOOL_U8:
        return t.holds_indices ? (Reals)lanes : NNP_CONVERT(lanes, Reals);
    case NNPOOL_I8:
        return NNP_CONVERT((lanes ^ 0x80) - 0x80, Reals);
    default:
        return (Reals)lanes;
    }
}

#endif

/* Reads a tap of `count` vectors, whose places have those addresses. `span` is how many vectors of
 * the source their lanes are picked from. */
NNP_INLINE void load_tap(Form form, Tensor t, const uintptr_t *addresses, int count,
                         const nnp_tap *tap, int span, Reals *vectors) {
    const uintptr_t offset = (uintptr_t)tap->offset * bytes_of(t.dtype);
    if (form.reading == NNP_PAIRS && nnp_packs_results(form)) {
        load_split(t, addresses[0] + offset, vectors);
        return;
    }
    if (form.reading != NNP_PICKED) {
        UNROLL_FULLY
        for (int v = 0; v < count; v++)
            vectors[v] = form.reading == NNP_EVERY_OTHER
                             ? load_alternate(form, t, addresses[v] + offset)
                             : load_adjacent(t, addresses[v] + offset);
        return;
    }
#if VECTOR_BYTES == 16
    (void)span;
    UNROLL_FULLY
    for (int v = 0; v < count; v++)
        vectors[v] = load_picked(t, addresses[v] + offset, tap->picks);
#else
    const Positions picks = load_integers(tap->picks);
    UNROLL_FULLY
    for (int v = 0; v < count; v++)
        vectors[v] = picked(load_adjacent(t, addresses[v] + offset), picks);
    for (int past = LANES; past < span * LANES; past += LANES) {
        const Choice beyond = exceeds(NNP_CONVERT(picks, Reals), all_reals((float)(past - 1)));
        const uintptr_t further = offset + (uintptr_t)past * bytes_of(t.dtype);
        UNROLL_FULLY
        for (int v = 0; v < count; v++)
            vectors[v] =
                choose(beyond, picked(load_adjacent(t, addresses[v] + further), picks), vectors[v]);
    }
#endif
}

#endif
