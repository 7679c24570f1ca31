/* The hash that the caches use. */
#ifndef NNP_HASH_H
#define NNP_HASH_H

#include <stddef.h>
#include <stdint.h>

/* Fast and well mixed, but no defence against forgery. */
uint64_t nnp_hash(const void *data, size_t size);

#endif
