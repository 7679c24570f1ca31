#include "error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Room for the beginning of a compiler's log. */
static _Thread_local char message[4096];

void nnp_set_message(const char *format, ...) {
    char text[sizeof message];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    memcpy(message, text, strlen(text) + 1);
}

const char *nnpool_last_error(void) {
    return message;
}

const char *nnpool_status_name(nnpool_status status) {
    static const char *const names[] = {"ok",          "invalid",       "unsupported",
                                        "no device",   "out of memory", "compile failed",
                                        "device error"};
    return (size_t)status < sizeof names / sizeof *names ? names[status] : "unknown";
}

const char *nnpool_version(void) {
    return NNPOOL_VERSION;
}
