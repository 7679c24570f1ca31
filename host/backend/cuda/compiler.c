#include "compiler.h"

#include "base/error.h"
#include "base/platform.h"

#include <nvrtc.h>

#include <stdio.h>
#include <stdlib.h>

#define FUNCTIONS(X)             \
    X(nvrtcVersion)              \
    X(nvrtcGetNumSupportedArchs) \
    X(nvrtcGetSupportedArchs)    \
    X(nvrtcGetErrorString)       \
    X(nvrtcCreateProgram)        \
    X(nvrtcCompileProgram)       \
    X(nvrtcGetProgramLogSize)    \
    X(nvrtcGetProgramLog)        \
    X(nvrtcGetCUBINSize)         \
    X(nvrtcGetCUBIN)             \
    X(nvrtcGetPTXSize)           \
    X(nvrtcGetPTX)               \
    X(nvrtcDestroyProgram)

enum { OLDEST_MAJOR = 12, MOST_TARGETS = 256 };

typedef struct nvrtc_library {
    FUNCTIONS(NNP_FUNCTION_POINTER)
    int version;
    int target_count;
    int targets[MOST_TARGETS]; /* compute capabilities, ascending */
} nvrtc_library;

static nvrtc_library loaded;

static nnpool_status check(const nvrtc_library *nvrtc, nvrtcResult code, const char *function) {
    if (code == NVRTC_SUCCESS)
        return NNPOOL_OK;
    return NNP_FAIL(code == NVRTC_ERROR_OUT_OF_MEMORY ? NNPOOL_OUT_OF_MEMORY
                                                      : NNPOOL_COMPILE_FAILED,
                    "%s failed with %s", function, nvrtc->nvrtcGetErrorString(code));
}

#define NVRTC(nvrtc, function, ...) check(nvrtc, (nvrtc)->function(__VA_ARGS__), #function)
#define SYMBOL(function) {#function, offsetof(nvrtc_library, function)},

static bool load_file(const char *file, nvrtc_library *nvrtc) {
    static const nnp_symbol symbols[] = {FUNCTIONS(SYMBOL)};
    return nnp_load_library(file, symbols, sizeof symbols / sizeof *symbols, nvrtc);
}

static nnpool_status load_newest(int newest_major, nvrtc_library *nvrtc) {
    for (int major = newest_major; major >= OLDEST_MAJOR; major--) {
        char file[64];
        (void)snprintf(file, sizeof file, NNP_NVRTC_LIBRARY, major);
        if (load_file(file, nvrtc))
            return NNPOOL_OK;
    }
    return NNP_FAIL(NNPOOL_NO_DEVICE,
                    "no NVRTC of version %d to %d loaded (%s); NNPOOL_NVRTC can name its file",
                    OLDEST_MAJOR, newest_major, nnpool_last_error());
}

nnpool_status nnp_nvrtc_load(int newest_major, int *version) {
    nvrtc_library nvrtc;
    const char *named = getenv("NNPOOL_NVRTC");
    if (!named || !*named)
        NNP_TRY(load_newest(newest_major, &nvrtc));
    else if (!load_file(named, &nvrtc))
        return NNP_FAIL(NNPOOL_NO_DEVICE, "the NVRTC that NNPOOL_NVRTC names did not load: %s",
                        nnpool_last_error());
    int major = 0;
    int minor = 0;
    NNP_TRY(NVRTC(&nvrtc, nvrtcVersion, &major, &minor));
    if (major < OLDEST_MAJOR || major > newest_major)
        return NNP_FAIL(NNPOOL_NO_DEVICE,
                        "NVRTC is of version %d.%d, and this driver needs one of %d to %d", major,
                        minor, OLDEST_MAJOR, newest_major);
    NNP_TRY(NVRTC(&nvrtc, nvrtcGetNumSupportedArchs, &nvrtc.target_count));
    if (nvrtc.target_count > MOST_TARGETS)
        return NNP_FAIL(NNPOOL_NO_DEVICE, "NVRTC lists %d kinds of GPU", nvrtc.target_count);
    NNP_TRY(NVRTC(&nvrtc, nvrtcGetSupportedArchs, nvrtc.targets));
    *version = nvrtc.version = 1000 * major + 10 * minor;
    loaded = nvrtc;
    return NNPOOL_OK;
}

int nnp_nvrtc_version(void) {
    return loaded.version;
}

int nnp_nvrtc_target(int capability) {
    int target = 0;
    for (int i = 0; i < loaded.target_count && loaded.targets[i] <= capability; i++)
        target = loaded.targets[i];
    return target;
}

static nnpool_status compile_program(nvrtcProgram program, const char *entry, const char *target) {
    char architecture[64];
    (void)snprintf(architecture, sizeof architecture, "--gpu-architecture=%s", target);
    const char *const options[] = {architecture, NNP_NVRTC_OPTIONS};
    const nnpool_status status =
        NVRTC(&loaded, nvrtcCompileProgram, program, sizeof options / sizeof *options, options);
    if (status != NNPOOL_COMPILE_FAILED)
        return status;
    size_t size = 0;
    char *log =
        loaded.nvrtcGetProgramLogSize(program, &size) == NVRTC_SUCCESS ? calloc(size + 1, 1) : NULL;
    if (log)
        loaded.nvrtcGetProgramLog(program, log);
    const nnpool_status cause =
        nnp_fail_to_compile(entry, target, log && *log ? log : nnpool_last_error());
    free(log);
    return cause;
}

static nnpool_status copy_binary(nvrtcProgram program, bool is_ptx, nnp_binary *binary) {
    size_t size = 0;
    NNP_TRY(is_ptx ? NVRTC(&loaded, nvrtcGetPTXSize, program, &size)
                   : NVRTC(&loaded, nvrtcGetCUBINSize, program, &size));
    char *data = malloc(size);
    if (!data)
        return NNP_FAIL_NO_MEMORY("a compiled kernel");
    const nnpool_status status = is_ptx ? NVRTC(&loaded, nvrtcGetPTX, program, data)
                                        : NVRTC(&loaded, nvrtcGetCUBIN, program, data);
    if (status == NNPOOL_OK)
        *binary = (nnp_binary){data, size};
    else
        free(data);
    return status;
}

nnpool_status nnp_nvrtc_compile(const char *source, const char *entry, int capability,
                                nnp_binary *binary) {
    const int known = nnp_nvrtc_target(capability);
    const bool is_ptx = known != 0 && known != capability;
    char target[32];
    (void)snprintf(target, sizeof target, "%s_%d", is_ptx ? "compute" : "sm",
                   is_ptx ? known : capability);
    nvrtcProgram program;
    NNP_TRY(NVRTC(&loaded, nvrtcCreateProgram, &program, source, entry, 0, NULL, NULL));
    nnpool_status status = compile_program(program, entry, target);
    if (status == NNPOOL_OK)
        status = copy_binary(program, is_ptx, binary);
    loaded.nvrtcDestroyProgram(&program);
    return status;
}
