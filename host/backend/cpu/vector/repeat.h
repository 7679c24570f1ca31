/* Writes elements of any type several times over. */
#ifndef NNP_CPU_REPEAT_H
#define NNP_CPU_REPEAT_H

#include "lanes.h"

NNP_INLINE void repeat_as(int bytes, char *to, const char *from, int64_t count, int64_t times) {
    typedef uint64_t Words NNP_VECTOR(VECTOR_BYTES);
    for (int64_t i = 0; i < count; i++, to += times * bytes) {
        uint16_t half;
        uint32_t single;
        uint64_t word;
        memcpy(bytes == 2   ? (void *)&half
               : bytes == 4 ? (void *)&single
                            : &word,
               from + i * bytes, (size_t)bytes);
        const Words vector = (Words){0} + (bytes == 2   ? half * (UINT64_MAX / UINT16_MAX)
                                           : bytes == 4 ? single * (UINT64_MAX / UINT32_MAX)
                                                        : word);
        for (int64_t at = 0; at < times * bytes; at += VECTOR_BYTES)
            memcpy(to + at, &vector, sizeof vector);
    }
}

static void repeat(char *to, const char *from, int64_t count, int bytes, int64_t times) {
    if (bytes == 2)
        repeat_as(2, to, from, count, times);
    else if (bytes == 4)
        repeat_as(4, to, from, count, times);
    else
        repeat_as(8, to, from, count, times);
}

#endif
