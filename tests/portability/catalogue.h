/* The kernels that the planner picks for a GPU, which need not be in this machine. */
#ifndef TESTS_CATALOGUE_H
#define TESTS_CATALOGUE_H

#include "../internal/internal.h"

typedef struct gpu {
    const char *name; /* as its compiler has it */
    nnpool_backend backend;
    nnp_limits limits;
    bool has_f64;
    const char *profile; /* the built-in one that it gets */
} gpu;

#define GPU_NAMES "gfx90a|gfx942|gfx1030|gfx1100|gfx1201|radeonsi|freedreno|asahi|dg2|tgllp|sm_NN"
bool find_gpu(const char *name, gpu *found);

typedef struct listed_kernel {
    nnp_step step;
    bool fixed_shape;
    uint64_t hash;    /* of its constants */
    char origin[400]; /* the first problem that needed it */
} listed_kernel;

typedef struct catalogue {
    const gpu *device;
    listed_kernel *kernels; /* from malloc; no two are alike */
    size_t count;
} catalogue;

/* These fail the running test if anything goes wrong. */

/* Every cell of a workloads file, in every type, with both kinds of indices and of fixed shape. */
typedef void plan_visitor(void *state, const nnp_plan *plan, bool fixed_shape, const char *origin);
void plan_workloads(const gpu *device, const char *path, plan_visitor *visit, void *state);
void list_workloads(catalogue *list, const char *path);

/* The tests' forced layouts, and random windows over large tensors. */
void list_test_cases(catalogue *list);

#endif
