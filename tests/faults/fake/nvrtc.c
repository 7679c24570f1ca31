/* A fake NVRTC of version FAKE_NVRTC_MAJOR. */
#include "machine.h"

#include <nvrtc.h>
#include <stdlib.h>
#include <string.h>

enum { PROGRAM = 0x27c00001 };

#if FAKE_NVRTC_MAJOR == 12
static const int capabilities[] = {50, 70, 75, 80, 90};
#else
static const int capabilities[] = {75, 80, 90, 100, 120};
#endif

enum { CAPABILITIES = sizeof capabilities / sizeof *capabilities };

typedef struct program_object {
    int tag;
    const char *source; /* borrowed until it is compiled */
    const char *log;
    fake_code code;
} program_object;

static nvrtcResult injected(const char *function) {
    if (!fake_strikes(true, function))
        return NVRTC_SUCCESS;
    return fault.kind == VENDOR_MEMORY ? NVRTC_ERROR_OUT_OF_MEMORY : NVRTC_ERROR_INTERNAL_ERROR;
}

static nvrtcResult answer(const char *function, void *to, const void *value, size_t size) {
    const nvrtcResult code = injected(function);
    if (code == NVRTC_SUCCESS)
        memcpy(to, value, size);
    return code;
}

#define ANSWER(to, type, value) answer(__func__, to, &(type){value}, sizeof(type))

const char *nvrtcGetErrorString(nvrtcResult result) {
    return result == NVRTC_ERROR_OUT_OF_MEMORY ? "NVRTC_ERROR_OUT_OF_MEMORY" : "NVRTC_ERROR";
}

nvrtcResult nvrtcVersion(int *major, int *minor) {
    *minor = 0;
    return ANSWER(major, int, FAKE_NVRTC_MAJOR);
}

nvrtcResult nvrtcGetNumSupportedArchs(int *count) {
    return ANSWER(count, int, CAPABILITIES);
}

nvrtcResult nvrtcGetSupportedArchs(int *supported) {
    return answer(__func__, supported, capabilities, sizeof capabilities);
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram *made, const char *source, const char *name,
                               int header_count, const char *const *headers,
                               const char *const *header_names) {
    if (!name || header_count || headers || header_names)
        return NVRTC_ERROR_INVALID_INPUT;
    const nvrtcResult code = injected(__func__);
    if (code != NVRTC_SUCCESS)
        return code;
    program_object *program = fake_create(sizeof *program, PROGRAM);
    program->source = source;
    program->log = "";
    *made = (nvrtcProgram)program;
    return code;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram *program) {
    fake_destroy(*program);
    return injected(__func__);
}

static bool is_known(const char *target) {
    const long capability = strtol(strchr(target, '_') + 1, NULL, 10);
    bool known = false;
    for (int i = 0; i < CAPABILITIES; i++)
        known = known || capabilities[i] == capability;
    return known;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram handle, int count, const char *const *options) {
    static const char prefix[] = "--gpu-architecture=";
    program_object *program = (program_object *)handle;
    const nvrtcResult code = injected(__func__);
    if (code != NVRTC_SUCCESS)
        return code;
    if (count < 1 || strncmp(options[0], prefix, strlen(prefix)) != 0 || !is_known(options[0]))
        return NVRTC_ERROR_INVALID_OPTION;
    const char *log = fake_build(program->source, options[0] + strlen(prefix), &program->code);
    program->log = log ? log : "";
    return log ? NVRTC_ERROR_COMPILATION : NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, size_t *size) {
    return ANSWER(size, size_t, strlen(((program_object *)program)->log) + 1);
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram handle, char *log) {
    const program_object *program = (program_object *)handle;
    return answer(__func__, log, program->log, strlen(program->log) + 1);
}

/* A virtual architecture has no machine code. */
static size_t cubin_size(nvrtcProgram program) {
    return strncmp(((program_object *)program)->code.target, "sm_", 3) ? 0 : sizeof(fake_code);
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, size_t *size) {
    return ANSWER(size, size_t, cubin_size(program));
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char *cubin) {
    return answer(__func__, cubin, &((program_object *)program)->code, cubin_size(program));
}

nvrtcResult nvrtcGetPTXSize(nvrtcProgram program, size_t *size) {
    return ANSWER(size, size_t, sizeof((program_object *)program)->code);
}

nvrtcResult nvrtcGetPTX(nvrtcProgram program, char *ptx) {
    return answer(__func__, ptx, &((program_object *)program)->code, sizeof(fake_code));
}
