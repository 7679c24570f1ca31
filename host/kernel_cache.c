#include "kernel_cache.h"

#include "disk_cache.h"
#include "error.h"
#include "source.h"

#include <stdlib.h>
#include <string.h>

typedef struct nnp_cached_kernel {
    struct nnp_cached_kernel *next;
    nnp_kernel *kernel; /* NULL if it is too large for the device */
    nnp_family family;
    nnp_constants constants;
    int fixed_words; /* 0 unless the arguments are compiled in */
    Coord fixed[];
} entry;

nnpool_status nnp_kernel_cache_init(nnp_kernel_cache *cache, const nnp_backend *backend,
                                    nnp_session *session, const char *folder) {
    *cache = (nnp_kernel_cache){.backend = backend, .session = session};
    nnp_mutex_init(&cache->mutex);
    if (!folder)
        folder = getenv("NNPOOL_CACHE_DIR");
    nnp_text path = {0};
    if (!folder)
        nnp_append_user_cache_dir(&path);
    else if (*folder)
        nnp_append_string(&path, folder);
    cache->folder = path.chars;
    return path.failed ? NNP_FAIL_NO_MEMORY("the cache's path") : NNPOOL_OK;
}

static void discard(const nnp_kernel_cache *cache, entry *e) {
    if (e->kernel)
        cache->backend->unload(cache->session, e->kernel);
    free(e);
}

void nnp_kernel_cache_destroy(nnp_kernel_cache *cache) {
    for (entry *e = cache->kernels, *next; e; e = next) {
        next = e->next;
        discard(cache, e);
    }
    nnp_mutex_destroy(&cache->mutex);
    free(cache->folder);
}

/* An entry never changes once it is listed, and the newest comes first. */
static const entry *find(const nnp_kernel_cache *cache, const nnp_step *step, int fixed_words) {
    for (const entry *e = cache->kernels; e; e = e->next) {
        if (e->family == step->family && e->fixed_words == fixed_words &&
            memcmp(&e->constants, &step->constants, sizeof e->constants) == 0 &&
            memcmp(e->fixed, step->params.words, (size_t)fixed_words * sizeof(Coord)) == 0)
            return e;
    }
    return NULL;
}

/* The key ends with the program, from `source_start` on. */
static nnpool_status load_or_compile(const nnp_kernel_cache *cache, const char *entry_name,
                                     const nnp_text *key, size_t source_start,
                                     nnpool_report *report, nnp_kernel **kernel) {
    nnp_binary binary = {0};
    if (cache->folder && nnp_disk_cache_read(cache->folder, key, &binary)) {
        const nnpool_status status =
            cache->backend->load(cache->session, &binary, entry_name, kernel);
        free(binary.data);
        binary = (nnp_binary){0};
        if (status == NNPOOL_OK) {
            report->kernels_loaded++;
            return NNPOOL_OK;
        }
    }
    NNP_TRY(cache->backend->compile(cache->session, key->chars + source_start, entry_name, kernel,
                                    cache->folder ? &binary : NULL));
    report->kernels_compiled++;
    if (binary.data)
        nnp_disk_cache_write(cache->folder, key, &binary);
    free(binary.data);
    return NNPOOL_OK;
}

static nnpool_status build(const nnp_kernel_cache *cache, const nnp_step *step, bool fixed,
                           nnpool_report *report, nnp_kernel **kernel) {
    const nnp_device *device = &cache->session->device;
    nnp_text key = {0};
    nnp_append(&key, "%s\n%s\n%s\n%s\n", device->vendor, device->name, device->driver,
               device->compile_options);
    const size_t source_start = key.length;
    nnp_append_constants(&key, step, fixed);
    nnp_append_program(&key, step->family, device->info.backend);
    const nnpool_status status = key.failed ? NNP_FAIL_NO_MEMORY("a kernel's source")
                                            : load_or_compile(cache, nnp_entry_name(step->family),
                                                              &key, source_start, report, kernel);
    free(key.chars);
    return status;
}

/* Compiling holds no lock, so another thread may have built the same kernel meanwhile. */
static nnp_kernel *keep_first(nnp_kernel_cache *cache, const nnp_step *step, entry *built) {
    nnp_lock(&cache->mutex);
    const entry *kept = find(cache, step, built->fixed_words);
    if (!kept || (!kept->kernel && built->kernel)) {
        built->next = cache->kernels;
        kept = cache->kernels = built;
    }
    nnp_unlock(&cache->mutex);
    if (kept != built)
        discard(cache, built);
    return kept->kernel;
}

nnpool_status nnp_get_kernel(nnp_kernel_cache *cache, const nnp_step *step, bool fixed,
                             nnp_effort effort, nnpool_report *report, nnp_kernel **kernel) {
    const int fixed_words = fixed ? step->param_words : 0;
    nnp_lock(&cache->mutex);
    const entry *known = find(cache, step, fixed_words);
    nnp_unlock(&cache->mutex);
    *kernel = known ? known->kernel : NULL;
    if (known && !*kernel && effort != NNP_BUILD_ANYWAY)
        return NNP_FAIL(NNPOOL_UNSUPPORTED, "%s is too large for %s", nnp_entry_name(step->family),
                        cache->session->device.name);
    if (*kernel || effort == NNP_LOOK_UP)
        return NNPOOL_OK;

    const size_t fixed_bytes = (size_t)fixed_words * sizeof(Coord);
    entry *built = malloc(sizeof *built + fixed_bytes);
    if (!built)
        return NNP_FAIL_NO_MEMORY("a kernel");
    *built =
        (entry){.family = step->family, .constants = step->constants, .fixed_words = fixed_words};
    memcpy(built->fixed, step->params.words, fixed_bytes);
    const nnpool_status status = build(cache, step, fixed, report, &built->kernel);
    if (status == NNPOOL_OK || status == NNPOOL_UNSUPPORTED)
        *kernel = keep_first(cache, step, built);
    else
        free(built);
    return status;
}
