#include "sized.h"

#include "base/error.h"

#include <string.h>

nnpool_status nnp_check_sized(const char *name, const void *given, size_t least) {
    enum { IMPLAUSIBLE_SIZE = 4096 };
    NNP_REQUIRE(given, "%s is NULL", name);
    const size_t size = *(const size_t *)given;
    NNP_REQUIRE(size >= least && size < IMPLAUSIBLE_SIZE,
                "%s.struct_size = %zu is not that struct's size; make it with its NNPOOL_ macro",
                name, size);
    return NNPOOL_OK;
}

nnpool_status nnp_read_any_size(const char *name, const void *given, size_t least, void *copy,
                                size_t size) {
    NNP_TRY(nnp_check_sized(name, given, least));
    const size_t given_size = *(const size_t *)given;
    for (size_t byte = size; byte < given_size; byte++) {
        if (((const unsigned char *)given)[byte] != 0)
            return NNP_FAIL(NNPOOL_UNSUPPORTED,
                            "%s (struct_size %zu) sets a field at byte %zu that is newer than "
                            "nnpool " NNPOOL_VERSION,
                            name, given_size, byte);
    }
    const size_t known = given_size < size ? given_size : size;
    memcpy(copy, given, known);
    if (known < size)
        memset((char *)copy + known, 0, size - known);
    return NNPOOL_OK;
}
