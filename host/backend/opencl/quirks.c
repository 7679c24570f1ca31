#include "quirks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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

/* Where a device has none, Mesa 26.2 cannot link that of LLVM 22's libclc; 25.0 can link its own.
 * No query tells which devices have one, so only those that are known to are trusted. */
static bool lacks_fma(const nnp_device *device) {
    return rusticl_version(device) >= 2600 && !strstr(device->name, "radeonsi") &&
           !strstr(device->name, "Apple");
}

/* On Mesa 26.2, other forms of the kernels keep a GPU's variables out of scratch memory; see
 * cl/prelude.cl and kernel/shared/long_division.h. llvmpipe has no use for them, and crashes on
 * some such kernels. */
static bool shuns_scratch(const nnp_device *device) {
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
    /* Some drivers print warnings that nobody asked for, unless told -w. */
    (void)snprintf(device->compile_options, sizeof device->compile_options,
                   "-cl-std=CL1.2 -w%s%s%s%s",
                   loses_copied_stores(device) ? " -DNNP_LOSES_COPIED_STORES" : "",
                   lacks_fma(device) ? " -DNNP_LACKS_FMA" : "",
                   shuns_scratch(device) ? " -DNNP_SHUNS_SCRATCH" : "",
                   needs_long_offsets(device) ? " -cl-intel-greater-than-4GB-buffer-required" : "");
    if (ends_long_loops(device))
        device->loop_turns = UINT16_MAX;
    /* It claims a quarter of its memory, and serves all of it. */
    if (after_platform(device, "NVIDIA CUDA"))
        device->largest_buffer = device->info.memory_bytes;
}
