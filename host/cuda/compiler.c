#include "compiler.h"

#include "error.h"
#include "platform.h"

#include <nvrtc.h>

#include <stdio.h>
#include <stdlib.h>

#define FUNCTIONS(X)          \
    X(nvrtcVersion)           \
    X(nvrtcGetErrorString)    \
    X(nvrtcCreateProgram)     \
    X(nvrtcCompileProgram)    \
    X(nvrtcGetProgramLogSize) \
    X(nvrtcGetProgramLog)     \
    X(nvrtcGetCUBINSize)      \
    X(nvrtcGetCUBIN)          \
    X(nvrtcDestroyProgram)

typedef struct nvrtc_api {
    FUNCTIONS(NNP_FUNCTION_POINTER)
} nvrtc_api;

static nvrtc_api nvrtc;

static nnpool_status check(nvrtcResult code, const char *function) {
    if (code == NVRTC_SUCCESS)
        return NNPOOL_OK;
    return NNP_FAIL(code == NVRTC_ERROR_OUT_OF_MEMORY ? NNPOOL_OUT_OF_MEMORY
                                                      : NNPOOL_COMPILE_FAILED,
                    "%s failed with %s", function, nvrtc.nvrtcGetErrorString(code));
}

#define NVRTC(function, ...) check(nvrtc.function(__VA_ARGS__), #function)
#define SYMBOL(function) {#function, offsetof(nvrtc_api, function)},

static bool load_file(const char *file) {
    static const nnp_symbol symbols[] = {FUNCTIONS(SYMBOL)};
    return nnp_load_library(file, symbols, sizeof symbols / sizeof *symbols, &nvrtc);
}

static nnpool_status load_newest(int newest_major) {
    enum { OLDEST_MAJOR = 12 };
    for (int major = newest_major; major >= OLDEST_MAJOR; major--) {
        char file[64];
        (void)snprintf(file, sizeof file, NNP_NVRTC_LIBRARY, major);
        if (load_file(file))
            return NNPOOL_OK;
    }
    return NNP_FAIL(NNPOOL_NO_DEVICE,
                    "no NVRTC of version %d to %d loaded (%s); NNPOOL_NVRTC can name its file",
                    OLDEST_MAJOR, newest_major, nnpool_last_error());
}

nnpool_status nnp_nvrtc_load(int newest_major, int *version) {
    const char *named = getenv("NNPOOL_NVRTC");
    if (!named || !*named)
        NNP_TRY(load_newest(newest_major));
    else if (!load_file(named))
        return NNP_FAIL(NNPOOL_NO_DEVICE, "the NVRTC that NNPOOL_NVRTC names did not load: %s",
                        nnpool_last_error());
    int major = 0;
    int minor = 0;
    NNP_TRY(NVRTC(nvrtcVersion, &major, &minor));
    *version = 1000 * major + 10 * minor;
    return NNPOOL_OK;
}

static nnpool_status fail_with_log(nvrtcProgram program, const char *entry, int capability) {
    size_t size = 0;
    nvrtc.nvrtcGetProgramLogSize(program, &size);
    char *log = calloc(size + 1, 1);
    if (log)
        nvrtc.nvrtcGetProgramLog(program, log);
    nnp_set_message("%s did not compile for sm_%d: %s\n%s", entry, capability, nnpool_last_error(),
                    log ? log : "");
    free(log);
    return NNPOOL_COMPILE_FAILED;
}

static nnpool_status compile_program(nvrtcProgram program, const char *entry, int capability,
                                     nnp_binary *cubin) {
    char architecture[48];
    (void)snprintf(architecture, sizeof architecture, "--gpu-architecture=sm_%d", capability);
    const char *const options[] = {architecture, NNP_NVRTC_OPTIONS};
    if (NVRTC(nvrtcCompileProgram, program, sizeof options / sizeof *options, options) != NNPOOL_OK)
        return fail_with_log(program, entry, capability);
    size_t size = 0;
    NNP_TRY(NVRTC(nvrtcGetCUBINSize, program, &size));
    char *data = malloc(size);
    if (!data)
        return NNP_FAIL_NO_MEMORY("a compiled kernel");
    const nnpool_status status = NVRTC(nvrtcGetCUBIN, program, data);
    if (status == NNPOOL_OK)
        *cubin = (nnp_binary){data, size};
    else
        free(data);
    return status;
}

nnpool_status nnp_nvrtc_compile(const char *source, const char *entry, int capability,
                                nnp_binary *cubin) {
    nvrtcProgram program;
    NNP_TRY(NVRTC(nvrtcCreateProgram, &program, source, entry, 0, NULL, NULL));
    const nnpool_status status = compile_program(program, entry, capability, cubin);
    nvrtc.nvrtcDestroyProgram(&program);
    return status;
}
