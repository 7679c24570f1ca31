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
    const int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    text->failed = text->failed || length < 0 || !reserve(text, (size_t)length + 1);
    if (text->failed)
        return;
    va_start(arguments, format);
    (void)vsnprintf(text->chars + text->length, (size_t)length + 1, format, arguments);
    va_end(arguments);
    text->length += (size_t)length;
}

void nnp_append_string(nnp_text *text, const char *string) {
    nnp_append_bytes(text, string, strlen(string));
}

void nnp_append_bytes(nnp_text *text, const void *bytes, size_t count) {
    text->failed = text->failed || !reserve(text, count + 1);
    if (text->failed)
        return;
    memcpy(text->chars + text->length, bytes, count);
    text->length += count;
    text->chars[text->length] = '\0';
}
