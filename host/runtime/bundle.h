/* Kernels that ship with a program. docs/bundles.md describes the file. */
#ifndef NNP_BUNDLE_H
#define NNP_BUNDLE_H

#include "disk_cache.h"
#include "plan/plan.h"

typedef struct nnp_bundled_kernel {
    nnp_family family;
    nnp_constants constants;
    int fixed_words; /* 0 unless the arguments are compiled in */
    const Coord *fixed;
    nnp_verdict verdict;
    nnp_binary binary; /* borrowed; empty for a kernel that is too large for the device */
} nnp_bundled_kernel;

/* A bundle's part for one device. It is empty if `chars` is NULL, which is otherwise yours to free.
 */
typedef nnp_text nnp_bundle;

/* Leaves the bundle empty if the options name none. */
nnpool_status nnp_read_bundle(const nnp_device *device, const nnpool_options *options,
                              nnp_bundle *bundle);

/* The planner is a pure function, so with these it asks for just the bundle's kernels. */
void nnp_read_bundle_planning(const nnp_bundle *bundle, nnp_limits *limits, nnp_profile *profile);

/* The driver and compiler that built it. */
const char *nnp_bundle_builder(const nnp_bundle *bundle);

/* Looks for the kernel's family, constants and arguments, and sets its other fields. */
bool nnp_find_in_bundle(const nnp_bundle *bundle, nnp_bundled_kernel *kernel);

/* Writing begins with an empty one. */
void nnp_start_bundle(nnp_bundle *bundle, const nnp_device *device,
                      const nnp_plan_options *options);
void nnp_add_to_bundle(nnp_bundle *bundle, const nnp_bundled_kernel *kernel);
nnpool_status nnp_save_bundle(nnp_bundle *bundle, const char *path);

#endif
