/* Any text as a selector, on a machine with no CUDA and three OpenCL devices. */
#include "input.h"

#include "api/devices.h"
#include "base/error.h"

#include <ctype.h>
#include <string.h>

static nnp_device opencl_devices[] = {
    {.number = 0, .selector = "opencl:0", .name = "Processor", .vendor = "Intel(R)"},
    {.number = 1, .selector = "opencl:1", .name = "Iris", .info.is_gpu = 1, .driver = "NEO 23.1"},
    {.number = 2, .selector = "opencl:2", .name = "gfx1030", .info.is_gpu = 1, .discrete = true}};

static nnpool_status list_opencl(const nnp_device **devices, size_t *count) {
    *devices = opencl_devices;
    *count = sizeof opencl_devices / sizeof *opencl_devices;
    for (size_t i = 0; i < *count; i++)
        nnp_link_device_strings(&opencl_devices[i]);
    return NNPOOL_OK;
}

/* It takes the place of the library's own table. */
const nnp_backend nnp_opencl_backend = {.name = "opencl", .list = list_opencl};

static const nnp_device *select_device(const char *selector, nnpool_status *status) {
    const nnp_device *device = NULL;
    *status = nnp_select_device(selector, false, &device);
    if (*status == NNPOOL_OK) {
        MUST(device);
        return device;
    }
    MUST(*status == NNPOOL_INVALID || *status == NNPOOL_NO_DEVICE);
    MUST(strstr(nnpool_last_error(), "CUDA is absent") ||
         strstr(nnpool_last_error(), "opencl:2 (gfx1030), cpu (host)"));
    return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *given = strndup(size ? (const char *)data : "", size);
    char *respelt = malloc(size + sizeof " \t\n");
    MUST(given && respelt);
    snprintf(respelt, size + sizeof " \t\n", " \t%s\n", given);
    for (char *letter = respelt; *letter; letter++) {
        const int c = (unsigned char)*letter;
        *letter = (char)(islower(c) ? toupper(c) : tolower(c));
    }
    nnpool_status status, again;
    unsetenv("NNPOOL_DEVICE");
    const nnp_device *device = select_device(given, &status);
    MUST(select_device(respelt, &again) == device && again == status);
    MUST(!device || select_device(device->selector, &again) == device);
    free(given);
    free(respelt);
    return 0;
}
