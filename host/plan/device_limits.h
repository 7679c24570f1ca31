/* All that the planner knows of a device. */
#ifndef NNP_LIMITS_H
#define NNP_LIMITS_H

#include <stdbool.h>

typedef struct nnp_limits {
    int group_size;  /* work-items per group */
    int local_bytes; /* local memory per group */
    int compute_units;
    int compute_capability; /* of an NVIDIA GPU, 90 for 9.0; else 0 */
    bool inline_ptx;        /* kernels may use that GPU's own instructions */
} nnp_limits;

/* NNP_PTX. */
static inline int nnp_ptx_level(const nnp_limits *limits) {
    return limits->inline_ptx ? limits->compute_capability : 0;
}

/* The least that any OpenCL device has, and that the planner can work with. */
enum { NNP_LEAST_LOCAL_BYTES = 1024 };

/* The level from which a launch can be early: cu/prelude.cu waits from the same one on. */
enum { NNP_EARLY_PTX = 90 };

#endif
