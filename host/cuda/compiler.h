/* NVRTC, opened at run time. It needs neither a driver nor a GPU. */
#ifndef NNP_CUDA_COMPILER_H
#define NNP_CUDA_COMPILER_H

#include "backend.h"

#define NNP_NVRTC_OPTIONS "--std=c++17"

/* Loads $NNPOOL_NVRTC, or else the newest NVRTC up to that major version, since a driver runs no
 * code from a later one. Call it once. Gives NVRTC's version as CUDA writes them: 13000. */
nnpool_status nnp_nvrtc_load(int newest_major, int *version);

/* Compiles to machine code for a compute capability such as 90. */
nnpool_status nnp_nvrtc_compile(const char *source, const char *entry, int capability,
                                nnp_binary *cubin);

#endif
