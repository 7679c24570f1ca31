/* Makes kernels for some rows out of plain loops, which the compiler vectorises. */
#ifndef NNP_CPU_ROWS_H
#define NNP_CPU_ROWS_H

#include "lanes.h"

/* Calls an inline function for each row, with constant steps of 1 where it can. */
#define FOR_EACH_ROW(given, To, From, function, ...)                                              \
    for (int64_t row = 0; row < (given).rows; row++) {                                            \
        To *to_ = (To *)(given).to + row * (given).to_pitch;                                      \
        const From *from_ = (const From *)(given).from + row * (given).from_pitch;                \
        if ((given).to_step == 1 && (given).from_step == 1)                                       \
            function(__VA_ARGS__, to_, 1, from_, 1, (given).count);                               \
        else                                                                                      \
            function(__VA_ARGS__, to_, (given).to_step, from_, (given).from_step, (given).count); \
    }

/* Defines a function of some rows that takes each element through a function or a cast. */
#define CONVERSION(name, To, From, convert)                                                   \
    NNP_INLINE void name##_row(int unused, To to[restrict], int64_t to_step,                  \
                               const From from[restrict], int64_t from_step, int64_t count) { \
        (void)unused;                                                                         \
        for (int64_t i = 0; i < count; i++)                                                   \
            to[i * to_step] = convert(from[i * from_step]);                                   \
    }                                                                                         \
    static void name(nnp_rows rows) {                                                         \
        FOR_EACH_ROW(rows, To, From, name##_row, 0)                                           \
    }

typedef void conversion(nnp_rows rows);

#endif
