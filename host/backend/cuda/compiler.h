/* NVRTC, opened at run time. It needs neither a driver nor a GPU. */
#ifndef NNP_CUDA_COMPILER_H
#define NNP_CUDA_COMPILER_H

#include "backend/backend.h"

#define NNP_NVRTC_OPTIONS "--std=c++17"

/* For "%d.%d", of a version as CUDA writes them. */
#define NNP_MAJOR_AND_MINOR(version) (version) / 1000, (version) % 1000 / 10

/* Loads $NNPOOL_NVRTC, or else the newest NVRTC up to that major version, since a driver runs no
 * code from a later one. Gives NVRTC's version as CUDA writes them: 13000. A failure changes
 * nothing. No other thread may be compiling. */
nnpool_status nnp_nvrtc_load(int newest_major, int *version);

/* That of the latest load, or 0. */
int nnp_nvrtc_version(void);

/* The newest compute capability, up to the given one, that NVRTC knows; or 0. */
int nnp_nvrtc_target(int capability);

/* Compiles to machine code for a compute capability such as 90. For one that is newer than NVRTC,
 * gives PTX, which the driver translates. */
nnpool_status nnp_nvrtc_compile(const char *source, const char *entry, int capability,
                                nnp_binary *binary);

#endif
