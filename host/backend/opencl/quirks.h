/* What particular OpenCL drivers need, and that no query tells. docs/devices.md has the evidence.
 */
#ifndef NNP_OPENCL_QUIRKS_H
#define NNP_OPENCL_QUIRKS_H

#include "backend/backend.h"

/* Sets a described device's compile options and loop limit, and corrects its largest buffer. */
void nnp_opencl_apply_quirks(nnp_device *device);

#endif
