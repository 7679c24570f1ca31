#include "error.h"

#include <stdarg.h>
#include <stdbool.h>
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

/* Neither OpenCL nor NVRTC has a code for this: their compilers only say so. */
static bool blames_resources(const char *log) {
    static const char *const phrases[] = {
        "uses too much",              /* NVIDIA: shared data, local data */
        "Register allocation failed", /* NVIDIA */
        "ran out of registers",       /* LLVM */
        "exceeds limit",              /* LLVM for AMD: local memory, stack frame */
        "limit exceeded",             /* likewise, in older versions */
        "scratch space exceeds",      /* Intel */
    };
    for (size_t i = 0; i < sizeof phrases / sizeof *phrases; i++) {
        if (strstr(log, phrases[i]))
            return true;
    }
    return false;
}

nnpool_status nnp_fail_to_compile(const char *entry, const char *target, const char *log) {
    return NNP_FAIL(log && blames_resources(log) ? NNPOOL_UNSUPPORTED : NNPOOL_COMPILE_FAILED,
                    "%s did not compile for %s:\n%s", entry, target,
                    log && *log ? log : "(the compiler gave no log)");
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
