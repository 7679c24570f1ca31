/* A context's loaded kernels, which stay until it closes: a captured graph may hold them. */
#ifndef NNP_KERNEL_CACHE_H
#define NNP_KERNEL_CACHE_H

#include "base/platform.h"
#include "bundle.h"

typedef struct nnp_cached_kernel {
    nnp_kernel *kernel;          /* NULL if it is too large for the device */
    _Atomic nnp_verdict verdict; /* sound from the start, where the back end tests none */
    /* The rest is the cache's own. */
    struct nnp_cached_kernel *next;
    nnp_text key;      /* is kept until there is a verdict to write beside it */
    nnp_binary binary; /* likewise, or for a bundle */
    nnp_family family;
    nnp_constants constants;
    int fixed_words; /* 0 unless the arguments are compiled in */
    Coord fixed[];
} nnp_cached_kernel;

typedef struct nnp_kernel_cache {
    nnp_session *session;
    char *folder; /* of the disk cache, or NULL */
    uint64_t most_disk_bytes;
    nnp_bundle bundle;
    bool keeps_binaries;
    nnp_mutex mutex;
    nnp_cached_kernel *kernels;
} nnp_kernel_cache;

/* Destroy the cache even if this fails. */
nnpool_status nnp_kernel_cache_init(nnp_kernel_cache *cache, nnp_session *session,
                                    const nnpool_options *options);
void nnp_kernel_cache_destroy(nnp_kernel_cache *cache);

/* How far to go for a kernel that is not loaded. */
typedef enum nnp_effort {
    NNP_LOOK_UP,     /* to the bundle alone: else it is NULL, as is one that is untested */
    NNP_BUILD,       /* read it from disk or compile it, unless it has proved too large before */
    NNP_BUILD_ANYWAY /* for a kernel that no other can stand in for */
} nnp_effort;

/* Finds a step's kernel, and counts any building in the report. Gives NNPOOL_UNSUPPORTED for one
 * that is too large for the device. */
nnpool_status nnp_get_kernel(nnp_kernel_cache *cache, const nnp_step *step, bool fixed,
                             nnp_effort effort, nnpool_report *report, nnp_cached_kernel **found);

/* Of several threads' verdicts on one kernel, the first stands. */
void nnp_record_verdict(nnp_kernel_cache *cache, nnp_cached_kernel *tested, nnp_verdict verdict);

/* For a cache that keeps its binaries. */
nnpool_status nnp_bundle_kernels(nnp_kernel_cache *cache, nnp_bundle *bundle);

#endif
