/* The per-thread message behind nnpool_last_error(). */
#ifndef NNP_ERROR_H
#define NNP_ERROR_H

#include "extensions.h"

#include <nnpool/nnpool.h>

/* The arguments may include nnpool_last_error() itself. */
NNP_COLD NNP_PRINTF(1) void nnp_set_message(const char *format, ...);

/* Quotes a compiler's log, which may be NULL. Gives NNPOOL_UNSUPPORTED if the log says that the
 * kernel is too large for the device, else NNPOOL_COMPILE_FAILED. */
nnpool_status nnp_fail_to_compile(const char *entry, const char *target, const char *log);

/* Sets the message and yields the status. A macro, so that analysers see which. */
#define NNP_FAIL(status, ...) (nnp_set_message(__VA_ARGS__), (status))

#define NNP_FAIL_NO_MEMORY(what) NNP_FAIL(NNPOOL_OUT_OF_MEMORY, "no host memory for %s", what)

#define NNP_TRY(call)                        \
    do {                                     \
        const nnpool_status tried_ = (call); \
        if (tried_ != NNPOOL_OK)             \
            return tried_;                   \
    } while (0)

#define NNP_REQUIRE(condition, ...)                       \
    do {                                                  \
        if (!(condition))                                 \
            return NNP_FAIL(NNPOOL_INVALID, __VA_ARGS__); \
    } while (0)

#endif
