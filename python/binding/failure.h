/* Why a thread's latest call failed. */
#ifndef NNPT_FAILURE_H
#define NNPT_FAILURE_H

#include "binding.h"

__attribute__((cold, format(printf, 2, 3))) nnpool_status nnpt_fail(nnpool_status status,
                                                                    const char *format, ...);

/* Passes on the status of a call of the library, and keeps its message. */
nnpool_status nnpt_checked(nnpool_status status);

#define NNPT_TRY(call)                           \
    do {                                         \
        const nnpool_status try_status = (call); \
        if (try_status != NNPOOL_OK)             \
            return try_status;                   \
    } while (0)

#endif
