/* The OpenCL back end's buffers. backend.h describes each function. */
#ifndef NNP_OPENCL_MEMORY_H
#define NNP_OPENCL_MEMORY_H

#include "loader.h"

nnpool_status nnp_opencl_alloc(nnp_session *session, size_t bytes, void **memory);
void nnp_opencl_free(nnp_session *session, void *memory);
nnpool_status nnp_opencl_locate(nnp_session *session, void *stream, const char *name, void *memory,
                                nnp_location *location);
nnpool_status nnp_opencl_upload(nnp_session *session, void *memory, size_t offset, const void *host,
                                size_t bytes);
nnpool_status nnp_opencl_download(nnp_session *session, void *stream, void *memory, size_t offset,
                                  void *host, size_t bytes);

#endif
