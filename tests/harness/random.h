/* SplitMix64: the same numbers on every platform, so that a seed replays a failure anywhere. */
#ifndef TESTS_RANDOM_H
#define TESTS_RANDOM_H

#include <stdbool.h>
#include <stdint.h>

typedef struct rng {
    uint64_t state;
} rng;

static inline uint64_t random_bits(rng *random) {
    uint64_t bits = random->state += 0x9e3779b97f4a7c15u;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9u;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebu;
    return bits ^ (bits >> 31);
}

/* Both ends are included. */
static inline int64_t random_between(rng *random, int64_t low, int64_t high) {
    return high <= low ? low : low + (int64_t)(random_bits(random) % (uint64_t)(high - low + 1));
}

static inline bool one_in(rng *random, int64_t n) {
    return random_between(random, 1, n) == 1;
}

/* In [0, 1). */
static inline double random_fraction(rng *random) {
    return (double)(random_bits(random) >> 11) * 0x1p-53;
}

#define RANDOM_ELEMENT(random, array) \
    ((array)[random_bits(random) % (sizeof(array) / sizeof((array)[0]))])

#endif
