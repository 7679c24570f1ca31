/* Stands in for the CUDA back end in a build without it. */
#include "backend/backend.h"
#include "base/error.h"

static nnpool_status list_devices(const nnp_device **devices, size_t *count) {
    *devices = NULL;
    *count = 0;
    return NNP_FAIL(NNPOOL_NO_DEVICE, "CUDA is absent: nnpool was built without it (it needs "
                                      "NNPOOL_CUDA=ON and the toolkit's cuda.h and nvrtc.h)");
}

const nnp_backend nnp_cuda_backend = {.name = "cuda", .list = list_devices};
