#include "text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool reserve(nnp_text *text, size_t more) {
    if (text->length + more <= text->capacity)
        return true;
    const size_t capacity = 2 * (text->length + more);
    char *chars = realloc(text->chars, capacity);
    if (!chars)
        return false;
    text->chars = chars;
    text->capacity = capacity;
    return true;
}

void nnp_append(nnp_text *text, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    /* Whole programs come as "%s", which vsnprintf() would measure a byte at a time. */
    const long length = strcmp(format, "%s") == 0 ? (long)strlen(va_arg(arguments, const char *))
                                                  : vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    text->failed = text->failed || length < 0 || !reserve(text, (size_t)length + 1);
    if (text->failed)
        return;
    va_start(arguments, format);
    (void)vsnprintf(text->chars + text->length, (size_t)length + 1, format, arguments);
    va_end(arguments);
    text->length += (size_t)length;
}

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
