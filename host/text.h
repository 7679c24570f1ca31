/* A growing string, and the hash that the caches use. */
#ifndef NNP_TEXT_H
#define NNP_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Start from {0} and free `chars`. Once an allocation has failed, appending does nothing. */
typedef struct nnp_text {
    char *chars;
    size_t length;
    size_t capacity;
    bool failed;
} nnp_text;

__attribute__((format(printf, 2, 3))) void nnp_append(nnp_text *text, const char *format, ...);

/* Fast and well mixed, but no defence against forgery. */
uint64_t nnp_hash(const void *data, size_t size);

#endif
