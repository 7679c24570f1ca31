/* A context's loaded kernels, which stay until it closes: a captured graph may hold them. */
#ifndef NNP_KERNEL_CACHE_H
#define NNP_KERNEL_CACHE_H

#include "plan/plan.h"
#include "platform.h"

typedef struct nnp_kernel_cache {
    const nnp_backend *backend;
    nnp_session *session;
    char *folder; /* of the disk cache, or NULL */
    nnp_mutex mutex;
    struct nnp_cached_kernel *kernels;
} nnp_kernel_cache;

/* `folder` is nnpool_options.cache_dir. Destroy the cache even if this fails. */
nnpool_status nnp_kernel_cache_init(nnp_kernel_cache *cache, const nnp_backend *backend,
                                    nnp_session *session, const char *folder);
void nnp_kernel_cache_destroy(nnp_kernel_cache *cache);

/* Finds a step's kernel. One that is not loaded is read from disk or compiled, and counted in the
 * report; unless `may_build` is false, which gives NULL. */
nnpool_status nnp_get_kernel(nnp_kernel_cache *cache, const nnp_step *step, bool fixed,
                             bool may_build, nnpool_report *report, nnp_kernel **kernel);

#endif
