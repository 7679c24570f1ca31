#include "hash.h"

#include <string.h>

static uint64_t mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
    return hash ^ hash >> 29;
}

uint64_t nnp_hash(const void *data, size_t size) {
    const unsigned char *bytes = data;
    uint64_t words[4]; /* in separate chains, whose multiplications overlap */
    uint64_t chains[4] = {size, 1, 2, 3};
    for (; size >= sizeof words; size -= sizeof words, bytes += sizeof words) {
        memcpy(words, bytes, sizeof words);
        for (int i = 0; i < 4; i++)
            chains[i] = mix(chains[i], words[i]);
    }
    uint64_t hash = mix(mix(mix(chains[0], chains[1]), chains[2]), chains[3]);
    for (; size > 0; size--)
        hash = mix(hash, *bytes++);
    return hash;
}
