/* Arithmetic on each element of some rows. These are plain loops, which the compiler vectorises. */
#ifndef NNP_CPU_MAP_H
#define NNP_CPU_MAP_H

#include "rows.h"

NNP_INLINE Real mapped(nnp_mapping mapping, Real operand, const Real *to, const Real *from) {
    switch (mapping) {
    case NNP_ADD:
        return *to + *from;
    case NNP_SUBTRACT:
        return *from - operand;
    case NNP_SUBTRACT_FROM:
        return operand - *from;
    case NNP_MULTIPLY:
        return *from * operand;
    case NNP_DIVIDE:
        return *from / operand;
    case NNP_MAGNITUDE:
        return (Real)fabs(*from);
    case NNP_SQUARE:
        return *from * *from;
    case NNP_ROOT:
        return (Real)sqrt(*from);
    case NNP_DIVIDE_BY_NORMS:
        return *to / *from;
    case NNP_TAKE_SIGNS:
        return *to == 0 || *from == 0 ? 0 : *from > 0 ? *to : *from < 0 ? -*to : *from;
    case NNP_MULTIPLY_BY_X:
        return *to == 0 || *from == 0 ? 0 : *to * *from;
    default:
        return *from;
    }
}

/* `to` may be `from`. */
NNP_INLINE void map_row(nnp_mapping mapping, Real operand, Real *to, int64_t to_step,
                        const Real *from, int64_t from_step, int64_t count) {
    NNP_INDEPENDENT_TURNS
    for (int64_t i = 0; i < count; i++)
        to[i * to_step] = mapped(mapping, operand, &to[i * to_step], &from[i * from_step]);
}

NNP_INLINE void map_rows(nnp_mapping mapping, nnp_rows r) {
    FOR_EACH_ROW(r, Real, Real, map_row, mapping, (Real)r.operand)
}

static void map(const nnp_rows *rows) {
#define CASE(mapping)             \
    case mapping:                 \
        map_rows(mapping, *rows); \
        break;
    switch (rows->mapping) {
        CASE(NNP_COPY)
        CASE(NNP_ADD)
        CASE(NNP_SUBTRACT)
        CASE(NNP_SUBTRACT_FROM)
        CASE(NNP_MULTIPLY)
        CASE(NNP_DIVIDE)
        CASE(NNP_MAGNITUDE)
        CASE(NNP_SQUARE)
        CASE(NNP_ROOT)
        CASE(NNP_DIVIDE_BY_NORMS)
        CASE(NNP_TAKE_SIGNS)
        CASE(NNP_MULTIPLY_BY_X)
    }
#undef CASE
}

#endif
