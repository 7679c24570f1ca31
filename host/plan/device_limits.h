/* All that the planner knows of a device. */
#ifndef NNP_LIMITS_H
#define NNP_LIMITS_H

typedef struct nnp_limits {
    int group_size;  /* work-items per group */
    int local_bytes; /* local memory per group */
    int compute_units;
    int ptx; /* the compute capability (90 for 9.0) where inline PTX compiles, else 0 */
} nnp_limits;

/* The least that any OpenCL device has, and that the planner can work with. */
enum { NNP_LEAST_LOCAL_BYTES = 1024 };

/* The `ptx` from which a launch can be early: cu/prelude.cu waits from the same one on. */
enum { NNP_EARLY_PTX = 90 };

#endif
