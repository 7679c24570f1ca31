#include "failure.h"

#include <stdarg.h>
#include <stdio.h>

nnpt_failure *nnpool_torch_failure(void) {
    static _Thread_local nnpt_failure latest;
    return &latest;
}

nnpool_status nnpt_fail(nnpool_status status, const char *format, ...) {
    nnpt_failure *failure = nnpool_torch_failure();
    failure->status = status;
    failure->wanted_bytes = 0;
    failure->bad_index = false;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(failure->message, sizeof failure->message, format, arguments);
    va_end(arguments);
    return status;
}

nnpool_status nnpt_checked(nnpool_status status) {
    return status == NNPOOL_OK ? status : nnpt_fail(status, "%s", nnpool_last_error());
}
