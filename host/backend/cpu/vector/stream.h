/* Copies that bypass the cache. A plain store first reads its line from memory, so these nearly
 * halve what a large result costs. */
#ifndef NNP_CPU_STREAM_H
#define NNP_CPU_STREAM_H

#include "lanes.h"

static void stream(char *to, const char *from, size_t bytes) {
    const size_t head = (size_t)lesser((int64_t)(-(uintptr_t)to % NNP_CACHE_LINE), (int64_t)bytes);
    const size_t end = bytes - (bytes - head) % NNP_CACHE_LINE;
    if (head > 0)
        memcpy(to, from, head);
    for (size_t at = head; at < end; at += VECTOR_BYTES) {
        Reals vector;
        memcpy(&vector, from + at, sizeof vector);
        stream_vector(to + at, vector);
    }
    if (end < bytes)
        memcpy(to + end, from + end, bytes - end);
}

#endif
