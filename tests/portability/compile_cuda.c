/* Compiles the CUDA program on stdin as the library would, for one compute capability. */
#include "backend/cuda/compiler.h"

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    enum { NEWEST_MAJOR = 13 };
    char *source = NULL;
    size_t capacity = 0;
    if (argc != 2 || getdelim(&source, &capacity, '\0', stdin) <= 0) {
        printf("usage: %s CAPABILITY < PROGRAM\n", argv[0]);
        free(source);
        return EXIT_FAILURE;
    }
    int version;
    nnp_binary cubin = {0};
    const bool compiled = nnp_nvrtc_load(NEWEST_MAJOR, &version) == NNPOOL_OK &&
                          nnp_nvrtc_compile(source, "the program", (int)strtol(argv[1], NULL, 10),
                                            &cubin) == NNPOOL_OK;
    if (!compiled)
        printf("%s\n", nnpool_last_error());
    free(cubin.data);
    free(source);
    return compiled ? EXIT_SUCCESS : EXIT_FAILURE;
}
