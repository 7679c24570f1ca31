#include "loader.h"

#include "base/error.h"
#include "quirks.h"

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
    CODE(CL_MISALIGNED_SUB_BUFFER_OFFSET, NNPOOL_INVALID),
    CODE(CL_INVALID_OPERATION, NNPOOL_INVALID), /* a copy that a buffer's flags forbid */
    CODE(CL_DEVICE_NOT_AVAILABLE, NNPOOL_NO_DEVICE),
    CODE(CL_COMPILER_NOT_AVAILABLE, NNPOOL_COMPILE_FAILED),
    CODE(CL_BUILD_PROGRAM_FAILURE, NNPOOL_COMPILE_FAILED),
    CODE(CL_INVALID_BINARY, NNPOOL_COMPILE_FAILED),
    CODE(CL_INVALID_BUILD_OPTIONS, NNPOOL_COMPILE_FAILED),
    CODE(CL_INVALID_VALUE, NNPOOL_DEVICE_ERROR),
    CODE(CL_OUT_OF_RESOURCES, NNPOOL_DEVICE_ERROR),
    CODE(CL_INVALID_COMMAND_QUEUE, NNPOOL_DEVICE_ERROR), /* NVIDIA's word for a kernel's fault */
    CODE(CL_INVALID_WORK_GROUP_SIZE, NNPOOL_DEVICE_ERROR),
    CODE(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, NNPOOL_DEVICE_ERROR),
};

nnpool_status nnp_opencl_fail(cl_int code, const char *function) {
    for (size_t i = 0; i < sizeof codes / sizeof *codes; i++) {
        if (codes[i].code == code)
            return NNP_FAIL(codes[i].status, "%s failed with %s", function, codes[i].name);
    }
    return NNP_FAIL(NNPOOL_DEVICE_ERROR, "%s failed with OpenCL error %d", function, code);
}

/* ---- Describing a device ---- */

#define ASK(id, what, answer) NNP_CL(clGetDeviceInfo, id, what, sizeof(answer), &(answer), NULL)

/* For a query that is deprecated or an extension's: 0 if the device does not know it. */
static nnpool_status ask_if_known(cl_device_id id, cl_device_info what, cl_uint *answer) {
    *answer = 0;
    const cl_int code = nnp_cl.clGetDeviceInfo(id, what, sizeof *answer, answer, NULL);
    return code == CL_INVALID_VALUE ? NNPOOL_OK : nnp_opencl_check(code, "clGetDeviceInfo");
}

/* Asks the platform if one is given, else the device. */
static nnpool_status ask_bytes(cl_platform_id platform, cl_device_id id, cl_uint what, size_t size,
                               void *answer, size_t *needed) {
    return platform ? NNP_CL(clGetPlatformInfo, platform, what, size, answer, needed)
                    : NNP_CL(clGetDeviceInfo, id, what, size, answer, needed);
}

/* An answer may be of any length. It is the caller's to free, also on failure. */
static nnpool_status ask_whole(cl_platform_id platform, cl_device_id id, cl_uint what,
                               void **answer) {
    size_t size = 0;
    *answer = NULL;
    NNP_TRY(ask_bytes(platform, id, what, 0, NULL, &size));
    *answer = calloc(size + sizeof(size_t), 1);
    return *answer ? ask_bytes(platform, id, what, size, *answer, NULL)
                   : NNP_FAIL_NO_MEMORY("a device's description");
}

static nnpool_status ask_text(cl_platform_id platform, cl_device_id id, cl_uint what, char *text,
                              size_t size) {
    void *whole;
    const nnpool_status status = ask_whole(platform, id, what, &whole);
    if (status == NNPOOL_OK)
        (void)snprintf(text, size, "%s", (char *)whole + strspn(whole, " "));
    free(whole);
    return status;
}

static nnpool_status text_holds(cl_device_id id, cl_device_info what, const char *part,
                                bool *holds) {
    void *whole;
    const nnpool_status status = ask_whole(NULL, id, what, &whole);
    *holds = status == NNPOOL_OK && strstr(whole, part);
    free(whole);
    return status;
}

/* An older driver lacks functions that the ICD loader would jump to all the same. */
static nnpool_status require_features(cl_device_id id, const char *name) {
    static const cl_uint one = 1;
    cl_bool available, compiles, little_endian;
    bool is_1_0, is_1_1, embedded, has_int64 = true;
    NNP_TRY(ASK(id, CL_DEVICE_AVAILABLE, available));
    NNP_TRY(ASK(id, CL_DEVICE_COMPILER_AVAILABLE, compiles));
    NNP_TRY(ASK(id, CL_DEVICE_ENDIAN_LITTLE, little_endian));
    NNP_TRY(text_holds(id, CL_DEVICE_VERSION, "OpenCL 1.0 ", &is_1_0));
    NNP_TRY(text_holds(id, CL_DEVICE_VERSION, "OpenCL 1.1 ", &is_1_1));
    NNP_TRY(text_holds(id, CL_DEVICE_PROFILE, "EMBEDDED_PROFILE", &embedded));
    if (embedded)
        NNP_TRY(text_holds(id, CL_DEVICE_EXTENSIONS, "cles_khr_int64", &has_int64));
    const char *fault = !available                                 ? "is not available"
                        : !compiles                                ? "has no compiler"
                        : is_1_0 || is_1_1                         ? "is older than OpenCL 1.2"
                        : !has_int64                               ? "has no 64-bit integers"
                        : little_endian != *(const cl_uchar *)&one ? "has another byte order"
                                                                   : NULL;
    return fault ? NNP_FAIL(NNPOOL_NO_DEVICE, "%s %s", name, fault) : NNPOOL_OK;
}

/* Vendors by their numbers on the PCI bus. */
enum { AMD = 0x1002, NVIDIA = 0x10de, INTEL = 0x8086, QUALCOMM = 0x5143 };

static int at_most_int(cl_ulong number) {
    return number < INT32_MAX ? (int)number : INT32_MAX;
}

static nnpool_status describe_limits(cl_device_id id, nnp_limits *limits) {
    size_t group;
    cl_ulong local_bytes;
    cl_uint compute_units, vendor, major = 0, minor = 0;
    NNP_TRY(ASK(id, CL_DEVICE_MAX_WORK_GROUP_SIZE, group));
    NNP_TRY(ASK(id, CL_DEVICE_LOCAL_MEM_SIZE, local_bytes));
    NNP_TRY(ASK(id, CL_DEVICE_MAX_COMPUTE_UNITS, compute_units));
    NNP_TRY(ASK(id, CL_DEVICE_VENDOR_ID, vendor));
    if (vendor == NVIDIA) {
        NNP_TRY(ask_if_known(id, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV, &major));
        NNP_TRY(ask_if_known(id, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV, &minor));
    }
    void *per_dimension;
    const nnpool_status status = ask_whole(NULL, id, CL_DEVICE_MAX_WORK_ITEM_SIZES, &per_dimension);
    if (status == NNPOOL_OK && *(size_t *)per_dimension < group)
        group = *(size_t *)per_dimension;
    free(per_dimension);
    *limits = (nnp_limits){.group_size = at_most_int(group),
                           .local_bytes = at_most_int(local_bytes) - NNP_OPENCL_SPARE_LOCAL_BYTES,
                           .compute_units = at_most_int(compute_units),
                           .compute_capability = (int)(10 * major + minor),
                           .inline_ptx = major > 0};
    return status;
}

static nnpool_status describe_driver(cl_device_id id, nnp_device *device) {
    cl_platform_id platform;
    char platform_name[128];
    char version[128];
    char driver[120];
    NNP_TRY(
        NNP_CL(clGetDeviceInfo, id, CL_DEVICE_PLATFORM, sizeof(cl_platform_id), &platform, NULL));
    NNP_TRY(ask_text(platform, id, CL_PLATFORM_NAME, platform_name, sizeof platform_name));
    NNP_TRY(ask_text(NULL, id, CL_DEVICE_VERSION, version, sizeof version));
    NNP_TRY(ask_text(NULL, id, CL_DRIVER_VERSION, driver, sizeof driver));
    (void)snprintf(device->driver, sizeof device->driver, "%s %s, %s", platform_name, driver,
                   version);
    return NNPOOL_OK;
}

static nnpool_status describe_kind(cl_device_id id, nnp_device *device) {
    cl_device_type type;
    cl_device_fp_config f64;
    cl_uint unified_memory;
    NNP_TRY(ASK(id, CL_DEVICE_TYPE, type));
    NNP_TRY(ASK(id, CL_DEVICE_DOUBLE_FP_CONFIG, f64));
    NNP_TRY(ASK(id, CL_DEVICE_GLOBAL_MEM_SIZE, device->info.memory_bytes));
    NNP_TRY(ASK(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE, device->largest_buffer));
    NNP_TRY(ASK(id, CL_DEVICE_GLOBAL_MEM_CACHE_SIZE, device->info.cache_bytes));
    NNP_TRY(ask_if_known(id, CL_DEVICE_HOST_UNIFIED_MEMORY, &unified_memory));
    device->info.is_gpu = (type & CL_DEVICE_TYPE_GPU) != 0;
    device->info.has_f64 = f64 != 0;
    device->discrete = !unified_memory;
    return NNPOOL_OK;
}

static nnpool_status describe_maker(cl_device_id id, nnp_device *device) {
    enum { WAVEFRONT_WIDTH_AMD = 0x4043 };
    cl_device_type type;
    cl_uint vendor, wave = 0;
    NNP_TRY(ASK(id, CL_DEVICE_TYPE, type));
    NNP_TRY(ASK(id, CL_DEVICE_VENDOR_ID, vendor));
    if (vendor == AMD && device->info.is_gpu)
        NNP_TRY(ask_if_known(id, WAVEFRONT_WIDTH_AMD, &wave));
    device->wave = (int)wave;
    /* Oclgrind, which simulates a GPU, claims to be of every type. */
    device->maker = type & CL_DEVICE_TYPE_CPU && !device->info.is_gpu ? "cpu"
                    : vendor == NVIDIA                                ? "nvidia"
                    : vendor == AMD                                   ? "amd"
                    : vendor == QUALCOMM                              ? "qualcomm"
                    : vendor == INTEL                                 ? "intel"
                                                                      : "";
    return NNPOOL_OK;
}

nnpool_status nnp_opencl_describe(cl_device_id id, nnp_device *device) {
    *device =
        (nnp_device){.info.backend = NNPOOL_OPENCL, .handle = (intptr_t)id, .selector = "opencl"};
    NNP_TRY(ask_text(NULL, id, CL_DEVICE_NAME, device->name, sizeof device->name));
    NNP_TRY(require_features(id, device->name));
    NNP_TRY(ask_text(NULL, id, CL_DEVICE_VENDOR, device->vendor, sizeof device->vendor));
    NNP_TRY(describe_limits(id, &device->limits));
    NNP_TRY(describe_driver(id, device));
    NNP_TRY(describe_kind(id, device));
    NNP_TRY(describe_maker(id, device));
    device->info.compute_units = device->limits.compute_units;
    nnp_opencl_apply_quirks(device);
    for (const nnp_device *listed = found.devices; listed < found.devices + found.count; listed++) {
        if (listed->handle == device->handle) {
            device->number = listed->number;
            memcpy(device->selector, listed->selector, sizeof device->selector);
        }
    }
    nnp_link_device_strings(device);
    return NNPOOL_OK;
}

/* ---- Listing them ---- */

static void note_why_none(const char *context) {
    (void)snprintf(found.why_none, sizeof found.why_none, "%s: %s", context, nnpool_last_error());
}

/* What cannot be used is passed over. */
static void add_devices_of(cl_platform_id platform) {
    cl_device_id ids[MOST_DEVICES];
    cl_uint count = 0;
    const cl_int code =
        nnp_cl.clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MOST_DEVICES, ids, &count);
    if (code == CL_DEVICE_NOT_FOUND)
        return;
    if (nnp_opencl_check(code, "clGetDeviceIDs") != NNPOOL_OK) {
        note_why_none("a platform does not list its devices");
        return;
    }
    for (cl_uint i = 0; i < count && i < MOST_DEVICES && found.count < MOST_DEVICES; i++) {
        nnp_device *device = &found.devices[found.count];
        if (nnp_opencl_describe(ids[i], device) != NNPOOL_OK) {
            note_why_none("no device can be used");
            continue;
        }
        device->number = (int)found.count++;
        (void)snprintf(device->selector, sizeof device->selector, "opencl:%d", device->number);
    }
}

#define SYMBOL(function) {#function, offsetof(nnp_opencl_api, function)},

static void find_devices(void) {
    static const nnp_symbol symbols[] = {NNP_OPENCL_FUNCTIONS(SYMBOL)};
    if (!nnp_load_library(NNP_OPENCL_LIBRARY, symbols, sizeof symbols / sizeof *symbols, &nnp_cl)) {
        note_why_none("its ICD loader did not load");
        return;
    }
    cl_platform_id platforms[MOST_PLATFORMS];
    cl_uint count = 0;
    const cl_int code = nnp_cl.clGetPlatformIDs(MOST_PLATFORMS, platforms, &count);
    if (code == CL_PLATFORM_NOT_FOUND_KHR) {
        count = 0;
    } else if (nnp_opencl_check(code, "clGetPlatformIDs") != NNPOOL_OK) {
        note_why_none("its platforms cannot be listed");
        return;
    }
    (void)snprintf(found.why_none, sizeof found.why_none, "%s",
                   count ? "no platform has a device" : "no platform (driver) is installed");
    for (cl_uint i = 0; i < count && i < MOST_PLATFORMS; i++)
        add_devices_of(platforms[i]);
}

nnpool_status nnp_opencl_list(const nnp_device **devices, size_t *count) {
    static nnp_once once = NNP_ONCE_INIT;
    nnp_run_once(&once, find_devices);
    *devices = found.devices;
    *count = found.count;
    return found.count ? NNPOOL_OK
                       : NNP_FAIL(NNPOOL_NO_DEVICE, "OpenCL is absent: %s", found.why_none);
}
