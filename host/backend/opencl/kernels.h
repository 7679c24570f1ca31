/* The OpenCL back end's kernels: building and enqueueing them. */
#ifndef NNP_OPENCL_KERNELS_H
#define NNP_OPENCL_KERNELS_H

#include "loader.h"

nnpool_status nnp_opencl_compile(nnp_session *session, const char *source, const char *entry,
                                 nnp_kernel **kernel, nnp_binary *binary);
nnpool_status nnp_opencl_load(nnp_session *session, const nnp_binary *binary, const char *entry,
                              nnp_kernel **kernel);
void nnp_opencl_unload(nnp_session *session, nnp_kernel *kernel);
int nnp_opencl_group_limit(const nnp_kernel *kernel);
int nnp_opencl_local_limit(const nnp_kernel *kernel);
nnpool_status nnp_opencl_submit(nnp_session *session, const nnp_submission *submission);

#endif
