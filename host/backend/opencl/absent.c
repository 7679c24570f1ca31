/* Stands in for the OpenCL back end in a build without it. */
#include "backend/backend.h"
#include "base/error.h"

static nnpool_status list_devices(const nnp_device **devices, size_t *count) {
    *devices = NULL;
    *count = 0;
    return NNP_FAIL(NNPOOL_NO_DEVICE, "OpenCL is absent: nnpool was built without it (it needs "
                                      "NNPOOL_OPENCL=ON and the header CL/cl.h)");
}

const nnp_backend nnp_opencl_backend = {.name = "opencl", .list = list_devices};
