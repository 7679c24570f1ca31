/* A growing string. */
#ifndef NNP_TEXT_H
#define NNP_TEXT_H

#include "extensions.h"

#include <stdbool.h>
#include <stddef.h>

/* Start from {0} and free `chars`. Once an allocation has failed, appending does nothing. */
typedef struct nnp_text {
    char *chars;
    size_t length;
    size_t capacity;
    bool failed;
} nnp_text;

NNP_PRINTF(2) void nnp_append(nnp_text *text, const char *format, ...);

/* As "%s" would, but fast enough for whole programs. */
void nnp_append_string(nnp_text *text, const char *string);

/* They may be any bytes, and a zero still follows them. */
void nnp_append_bytes(nnp_text *text, const void *bytes, size_t count);

#endif
