#include "loader.h"

#include "error.h"

#include <CL/cl_ext.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_PLATFORMS = 32, MOST_DEVICES = 64 };

nnp_opencl_api nnp_cl;

static struct {
    nnp_device devices[MOST_DEVICES];
    size_t count;
    char why_none[512];
} found;

#define CODE(name, status) \
    { #name, name, status }

static const struct {
    const char *name;
    cl_int code;
    nnpool_status status;
} codes[] = {
    CODE(CL_MEM_OBJECT_ALLOCATION_FAILURE, NNPOOL_OUT_OF_MEMORY),
    CODE(CL_OUT_OF_HOST_MEMORY, NNPOOL_OUT_OF_MEMORY),
    CODE(CL_INVALID_BUFFER_SIZE, NNPOOL_OUT_OF_MEMORY),

    CODE(CL_INVALID_CONTEXT, NNPOOL_INVALID),
    CODE(CL_INVALID_MEM_OBJECT, NNPOOL_INVALID),
    CODE(CL_INVALID_EVENT_WAIT_LIST, NNPOOL_INVALID),
    CODE(CL_DEVICE_NOT_AVAILABLE, NNPOOL_NO_DEVICE),
    CODE(CL_COMPILER_NOT_AVAILABLE, NNPOOL_COMPILE_FAILED),
    CODE(CL_BUILD_PROGRAM_FAILURE, NNPOOL_COMPILE_FAILED),
    CODE(CL_INVALID_BINARY, NNPOOL_COMPILE_FAILED),
    CODE(CL_OUT_OF_RESOURCES, NNPOOL_DEVICE_ERROR),
    CODE(CL_INVALID_COMMAND_QUEUE, NNPOOL_DEVICE_ERROR), /* NVIDIA's word for a kernel's fault */
    CODE(CL_INVALID_WORK_GROUP_SIZE, NNPOOL_DEVICE_ERROR),
    CODE(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, NNPOOL_DEVICE_ERROR),
};

nnpool_status nnp_opencl_check(cl_int code, const char *function) {
    if (code == CL_SUCCESS)
        return NNPOOL_OK;
    for (size_t i = 0; i < sizeof codes / sizeof *codes; i++) {
        if (codes[i].code == code)
            return NNP_FAIL(codes[i].status, "%s failed with %s", function, codes[i].name);
    }
    return NNP_FAIL(NNPOOL_DEVICE_ERROR, "%s failed with OpenCL error %d", function, code);
}

/* Each of these gives 0 or "" for what a device does not answer. */

static cl_ulong wide_number(cl_device_id id, cl_device_info what) {
    cl_ulong number = 0;
    nnp_cl.clGetDeviceInfo(id, what, sizeof number, &number, NULL);
    return number;
}

static cl_uint number(cl_device_id id, cl_device_info what) {
    cl_uint value = 0;
    nnp_cl.clGetDeviceInfo(id, what, sizeof value, &value, NULL);
    return value;
}

static void copy_text(cl_device_id id, cl_device_info what, char *text, size_t size) {
    char whole[1024] = "";
    nnp_cl.clGetDeviceInfo(id, what, sizeof whole - 1, whole, NULL);
    (void)snprintf(text, size, "%s", whole + strspn(whole, " "));
}

static nnpool_status describe_limits(cl_device_id id, nnp_limits *limits) {
    enum { NVIDIA = 0x10de, RESERVED_LOCAL_BYTES = 64, MOST_DIMENSIONS = 16 };
    size_t group = 0;
    size_t per_dimension[MOST_DIMENSIONS] = {0};
    NNP_TRY(NNP_CL(clGetDeviceInfo, id, CL_DEVICE_MAX_WORK_GROUP_SIZE, sizeof group, &group, NULL));
    NNP_TRY(NNP_CL(clGetDeviceInfo, id, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizeof per_dimension,
                   per_dimension, NULL));
    const cl_ulong local_bytes = wide_number(id, CL_DEVICE_LOCAL_MEM_SIZE);
    *limits = (nnp_limits){.group_size = (int)(group < per_dimension[0] ? group : per_dimension[0]),
                           /* A compiler may take a few bytes for itself. */
                           .local_bytes = (int)(local_bytes < INT32_MAX ? local_bytes : INT32_MAX) -
                                          RESERVED_LOCAL_BYTES,
                           .compute_units = (int)number(id, CL_DEVICE_MAX_COMPUTE_UNITS)};
    if (number(id, CL_DEVICE_VENDOR_ID) == NVIDIA)
        limits->ptx = (int)(10 * number(id, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV) +
                            number(id, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV));
    return NNPOOL_OK;
}

static nnpool_status describe_driver(cl_device_id id, nnp_device *device) {
    cl_platform_id platform = NULL;
    char platform_name[128] = "";
    char version[128];
    char driver[120];
    NNP_TRY(
        NNP_CL(clGetDeviceInfo, id, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform, NULL));
    nnp_cl.clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof platform_name - 1, platform_name,
                             NULL);
    copy_text(id, CL_DEVICE_VERSION, version, sizeof version);
    copy_text(id, CL_DRIVER_VERSION, driver, sizeof driver);
    (void)snprintf(device->driver, sizeof device->driver, "%s %s, %s", platform_name, driver,
                   version);
    return NNPOOL_OK;
}

nnpool_status nnp_opencl_describe(cl_device_id id, nnp_device *device) {
    *device = (nnp_device){.handle = (intptr_t)id,
                           .selector = "opencl",
                           .discrete = !number(id, CL_DEVICE_HOST_UNIFIED_MEMORY)};
    NNP_TRY(describe_limits(id, &device->limits));
    NNP_TRY(describe_driver(id, device));
    device->info =
        (nnpool_device){.backend = NNPOOL_OPENCL,
                        .is_gpu = (wide_number(id, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_GPU) != 0,
                        .has_f64 = wide_number(id, CL_DEVICE_DOUBLE_FP_CONFIG) != 0,
                        .compute_units = device->limits.compute_units,
                        .memory_bytes = wide_number(id, CL_DEVICE_GLOBAL_MEM_SIZE),
                        .cache_bytes = wide_number(id, CL_DEVICE_GLOBAL_MEM_CACHE_SIZE)};
    copy_text(id, CL_DEVICE_NAME, device->name, sizeof device->name);
    copy_text(id, CL_DEVICE_VENDOR, device->vendor, sizeof device->vendor);
    size_t place = 0;
    while (place < found.count && found.devices[place].handle != device->handle)
        place++;
    if (place < found.count)
        memcpy(device->selector, found.devices[place].selector, sizeof device->selector);
    nnp_link_device_strings(device);
    return NNPOOL_OK;
}

/* A platform without devices, or a device without a compiler, is passed over. */
static void add_devices_of(cl_platform_id platform) {
    cl_device_id ids[MOST_DEVICES];
    cl_uint count = 0;
    if (nnp_cl.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MOST_DEVICES, ids, &count) !=
        CL_SUCCESS)
        return;
    for (cl_uint i = 0; i < count && i < MOST_DEVICES && found.count < MOST_DEVICES; i++) {
        nnp_device *device = &found.devices[found.count];
        if (number(ids[i], CL_DEVICE_AVAILABLE) && number(ids[i], CL_DEVICE_COMPILER_AVAILABLE) &&
            nnp_opencl_describe(ids[i], device) == NNPOOL_OK)
            (void)snprintf(device->selector, sizeof device->selector, "opencl:%u",
                           (unsigned)found.count++);
    }
}

#define SYMBOL(function) {#function, offsetof(nnp_opencl_api, function)},

static void find_devices(void) {
    static const nnp_symbol symbols[] = {NNP_OPENCL_FUNCTIONS(SYMBOL)};
    if (!nnp_load_library(NNP_OPENCL_LIBRARY, symbols, sizeof symbols / sizeof *symbols, &nnp_cl)) {
        (void)snprintf(found.why_none, sizeof found.why_none, "its ICD loader did not load: %s",
                       nnpool_last_error());
        return;
    }
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint count = 0;
    if (nnp_cl.clGetPlatformIDs(MOST_PLATFORMS, platforms, &count) != CL_SUCCESS)
        count = 0;
    for (cl_uint i = 0; i < count && i < MOST_PLATFORMS; i++)
        add_devices_of(platforms[i]);
    (void)snprintf(found.why_none, sizeof found.why_none, "%s",
                   count ? "no platform has a device" : "no platform (driver) is installed");
}

nnpool_status nnp_opencl_list(const nnp_device **devices, size_t *count) {
    static nnp_once once = NNP_ONCE_INIT;
    nnp_run_once(&once, find_devices);
    *devices = found.devices;
    *count = found.count;
    return found.count ? NNPOOL_OK
                       : NNP_FAIL(NNPOOL_NO_DEVICE, "OpenCL is absent: %s", found.why_none);
}
