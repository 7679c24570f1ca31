/* The fake ICD loader's platforms and devices. */
#include "opencl.h"

#include <CL/cl_ext.h>
#include <string.h>

enum { MOST_PLATFORMS = 2 };

static char platforms[MOST_PLATFORMS], devices[FAKE_MOST_GPUS];

cl_int injected(const char *function) {
    if (!fake_strikes(true, function))
        return CL_SUCCESS;
    return fault.kind == VENDOR_MEMORY ? CL_OUT_OF_HOST_MEMORY : CL_OUT_OF_RESOURCES;
}

cl_int answer(reply to, const void *value, size_t size) {
    if (to.value && to.room < size)
        return CL_INVALID_VALUE;
    if (to.value)
        memcpy(to.value, value, size);
    if (to.size)
        *to.size = size;
    return CL_SUCCESS;
}

static cl_int answer_text(reply to, const char *text) {
    return answer(to, text, strlen(text) + 1);
}

static cl_platform_id last_platform(void) {
    return (cl_platform_id)&platforms[fake.opencl.platforms - 1];
}

cl_int clGetPlatformIDs(cl_uint num_entries, cl_platform_id *found, cl_uint *num_platforms) {
    MAY_FAIL();
    *num_platforms = (cl_uint)fake.opencl.platforms;
    for (cl_uint i = 0; i < *num_platforms && i < num_entries; i++)
        found[i] = (cl_platform_id)&platforms[i];
    return *num_platforms ? CL_SUCCESS : CL_PLATFORM_NOT_FOUND_KHR;
}

cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info what, size_t room, void *value,
                         size_t *size) {
    MAY_FAIL();
    if (platform != last_platform())
        return CL_INVALID_PLATFORM;
    return what == CL_PLATFORM_NAME ? answer_text((reply){room, value, size}, fake.opencl.platform)
                                    : CL_INVALID_VALUE;
}

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint num_entries,
                      cl_device_id *found, cl_uint *num_devices) {
    MAY_FAIL();
    if (platform != last_platform() || !(type & CL_DEVICE_TYPE_GPU) || !fake.opencl.devices)
        return CL_DEVICE_NOT_FOUND;
    *num_devices = (cl_uint)fake.opencl.devices;
    for (cl_uint i = 0; i < *num_devices && i < num_entries; i++)
        found[i] = (cl_device_id)&devices[i];
    return CL_SUCCESS;
}

/* Of two devices, the first is integrated. */
cl_int clGetDeviceInfo(cl_device_id device, cl_device_info what, size_t room, void *value,
                       size_t *size) {
    MAY_FAIL();
    const reply to = {room, value, size};
    switch (what) {
    case CL_DEVICE_NAME:
        return answer_text(to, fake.opencl.name);
    case CL_DEVICE_VENDOR:
        return answer_text(to, "Nobody Inc.");
    case CL_DEVICE_VERSION:
        return answer_text(to, fake.opencl.version);
    case CL_DRIVER_VERSION:
        return answer_text(to, fake.opencl.driver);
    case CL_DEVICE_PROFILE:
        return answer_text(to, fake.opencl.profile);
    case CL_DEVICE_EXTENSIONS:
        return answer_text(to, fake.opencl.extensions);
    case CL_DEVICE_PLATFORM:
        return ANSWER(to, cl_platform_id, last_platform());
    case CL_DEVICE_TYPE:
        return ANSWER(to, cl_device_type, CL_DEVICE_TYPE_GPU);
    case CL_DEVICE_VENDOR_ID:
        return ANSWER(to, cl_uint, 1);
    case CL_DEVICE_AVAILABLE:
    case CL_DEVICE_ENDIAN_LITTLE:
        return ANSWER(to, cl_bool, CL_TRUE);
    case CL_DEVICE_COMPILER_AVAILABLE:
        return ANSWER(to, cl_bool, !fake.opencl.lacks_compiler);
    case CL_DEVICE_HOST_UNIFIED_MEMORY:
        return ANSWER(to, cl_bool, device != (cl_device_id)&devices[fake.opencl.devices - 1]);
    case CL_DEVICE_DOUBLE_FP_CONFIG:
        return ANSWER(to, cl_device_fp_config, fake.opencl.lacks_f64 ? 0 : CL_FP_FMA);
    case CL_DEVICE_MAX_COMPUTE_UNITS:
        return ANSWER(to, cl_uint, FAKE_UNITS);
    case CL_DEVICE_MAX_WORK_GROUP_SIZE:
        return ANSWER(to, size_t, FAKE_GROUP_SIZE);
    case CL_DEVICE_MAX_WORK_ITEM_SIZES:
        return answer(to, (size_t[]){FAKE_GROUP_SIZE, 1, 1}, 3 * sizeof(size_t));
    case CL_DEVICE_LOCAL_MEM_SIZE:
        return ANSWER(to, cl_ulong, FAKE_LOCAL_BYTES);
    case CL_DEVICE_GLOBAL_MEM_SIZE:
        return ANSWER(to, cl_ulong, fake.opencl.memory_bytes);
    case CL_DEVICE_MAX_MEM_ALLOC_SIZE:
        return ANSWER(to, cl_ulong, fake.opencl.memory_bytes / 4);
    case CL_DEVICE_GLOBAL_MEM_CACHE_SIZE:
        return ANSWER(to, cl_ulong, 1 << 20);
    default:
        return CL_INVALID_VALUE;
    }
}
