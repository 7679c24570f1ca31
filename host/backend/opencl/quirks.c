#include "quirks.h"

#include <stdlib.h>
#include <string.h>

/* Some drivers print warnings that nobody asked for, unless told -w. */
#define USUAL_OPTIONS "-cl-std=CL1.2 -w"
#define LOSES_STORES " -DNNP_LOSES_COPIED_STORES"
#define LACKS_FMA " -DNNP_LACKS_FMA"
#define INLINES_LATE " -DNNP_INLINES_LATE"

/* The driver's description begins with its platform's name. Gives what follows that, or NULL. */
static const char *after_platform(const nnp_device *device, const char *platform) {
    const size_t length = strlen(platform);
    return strncmp(device->driver, platform, length) == 0 ? device->driver + length : NULL;
}

/* 2500 for Mesa 25.0, and 0 for another driver. */
static long rusticl_version(const nnp_device *device) {
    const char *version = after_platform(device, "rusticl ");
    if (!version)
        return 0;
    char *rest;
    const long major = strtol(version, &rest, 10);
    return 100 * major + (*rest == '.' ? strtol(rest + 1, NULL, 10) : 0);
}

/* Mesa 22.3 and 26.2 are free of this fault, and 25.0 has it. See cl/prelude.cl. */
static bool loses_copied_stores(const nnp_device *device) {
    return rusticl_version(device) >= 2300 && rusticl_version(device) < 2602;
}

/* Mesa 26.2 does with the libclc of LLVM 22, and 25.0 does not. See cl/prelude.cl. */
static bool lacks_fma(const nnp_device *device) {
    return strstr(device->name, "llvmpipe") && rusticl_version(device) >= 2600;
}

/* On Mesa 26.2, this keeps a GPU's structs out of scratch memory. See cl/prelude.cl. */
static bool inlines_late(const nnp_device *device) {
    return device->info.is_gpu && rusticl_version(device) >= 2602;
}

/* Mesa 22.3 does, and 25.0 does not. */
static bool ends_long_loops(const nnp_device *device) {
    return strstr(device->name, "llvmpipe") && rusticl_version(device) < 2500;
}

/* Intel's compiler takes offsets for 32-bit numbers unless it is told otherwise. The largest
 * allocation is no guide, since a caller can ask that driver for a buffer beyond it. */
static bool needs_long_offsets(const nnp_device *device) {
    return device->info.is_gpu && after_platform(device, "Intel(R) OpenCL") &&
           device->info.memory_bytes > UINT32_MAX;
}

void nnp_opencl_apply_quirks(nnp_device *device) {
    device->compile_options = USUAL_OPTIONS;
    if (lacks_fma(device))
        device->compile_options = USUAL_OPTIONS LACKS_FMA;
    if (loses_copied_stores(device))
        device->compile_options =
            lacks_fma(device) ? USUAL_OPTIONS LOSES_STORES LACKS_FMA : USUAL_OPTIONS LOSES_STORES;
    if (inlines_late(device))
        device->compile_options = USUAL_OPTIONS INLINES_LATE;
    if (needs_long_offsets(device))
        device->compile_options = USUAL_OPTIONS " -cl-intel-greater-than-4GB-buffer-required";
    if (ends_long_loops(device))
        device->loop_turns = UINT16_MAX;
    /* It claims a quarter of its memory, and serves all of it. */
    if (after_platform(device, "NVIDIA CUDA"))
        device->largest_buffer = device->info.memory_bytes;
}
