#include "kernel_cache.h"

#include "base/error.h"
#include "base/files.h"
#include "source.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

typedef nnp_cached_kernel entry;

nnpool_status nnp_kernel_cache_init(nnp_kernel_cache *cache, nnp_session *session,
                                    const char *folder) {
    *cache = (nnp_kernel_cache){.session = session};
    nnp_mutex_init(&cache->mutex);
    NNP_TRY(nnp_disk_cache_limit(&cache->most_disk_bytes));
    if (!folder)
        folder = getenv("NNPOOL_CACHE_DIR");
    nnp_text path = {0};
    if (!folder)
        nnp_append_user_folder(&path, NNP_CACHE_FOLDER);
    else if (*folder)
        nnp_append_string(&path, folder);
    cache->folder = path.chars;
    return path.failed ? NNP_FAIL_NO_MEMORY("the cache's path") : NNPOOL_OK;
}

static void drop_key_and_binary(entry *e) {
    free(e->key.chars);
    free(e->binary.data);
    e->key = (nnp_text){0};
    e->binary = (nnp_binary){0};
}

static void discard(const nnp_kernel_cache *cache, entry *e) {
    drop_key_and_binary(e);
    if (e->kernel)
        cache->session->backend->unload(cache->session, e->kernel);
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

/* Only an entry's verdict changes once it is listed, and the newest comes first. */
static entry *find(const nnp_kernel_cache *cache, const nnp_step *step, int fixed_words) {
    for (entry *e = cache->kernels; e; e = e->next) {
        if (e->family == step->family && e->fixed_words == fixed_words &&
            memcmp(&e->constants, &step->constants, sizeof e->constants) == 0 &&
            memcmp(e->fixed, step->params.words, (size_t)fixed_words * sizeof(Coord)) == 0)
            return e;
    }
    return NULL;
}

static bool load_from_disk(const nnp_kernel_cache *cache, entry *e) {
    nnp_verdict verdict;
    if (!cache->folder || !nnp_disk_cache_read(cache->folder, &e->key, &e->binary, &verdict))
        return false;
    if (cache->session->backend->load(cache->session, &e->binary, nnp_entry_name(e->family),
                                      &e->kernel) == NNPOOL_OK) {
        e->verdict = verdict;
        return true;
    }
    free(e->binary.data);
    e->binary = (nnp_binary){0};
    return false;
}

static void write_to_disk(const nnp_kernel_cache *cache, const entry *e) {
    if (e->binary.data)
        nnp_disk_cache_write(cache->folder, &e->key, &e->binary, e->verdict);
}

/* An untested kernel is written too: one that turns out not to fit its plan never gets a verdict.
 */
static nnpool_status build(const nnp_kernel_cache *cache, const nnp_step *step,
                           nnpool_report *report, entry *e) {
    enum { FILE_FORMAT = 2 };
    const nnp_device *device = &cache->session->device;
    nnp_append(&e->key, "%d\n%s\n%s\n%s\n%s\n", FILE_FORMAT, device->vendor, device->name,
               device->driver, device->compile_options);
    const size_t source_start = e->key.length;
    nnp_append_constants(&e->key, step, e->fixed_words > 0);
    nnp_append_program(&e->key, step, device->info.backend);
    if (e->key.failed)
        return NNP_FAIL_NO_MEMORY("a kernel's source");
    if (load_from_disk(cache, e)) {
        report->kernels_loaded++;
        return NNPOOL_OK;
    }
    NNP_TRY(cache->session->backend->compile(cache->session, e->key.chars + source_start,
                                             nnp_entry_name(e->family), &e->kernel,
                                             cache->folder ? &e->binary : NULL));
    report->kernels_compiled++;
    e->verdict = cache->session->backend->open_aside ? NNP_UNTESTED : NNP_SOUND;
    write_to_disk(cache, e);
    if (cache->folder)
        nnp_disk_cache_trim(cache->folder, cache->most_disk_bytes);
    return NNPOOL_OK;
}

/* Compiling holds no lock, so another thread may have built the same kernel meanwhile. */
static entry *keep_first(nnp_kernel_cache *cache, const nnp_step *step, entry *built) {
    if (!built->kernel || built->verdict != NNP_UNTESTED)
        drop_key_and_binary(built);
    nnp_lock(&cache->mutex);
    entry *kept = find(cache, step, built->fixed_words);
    if (!kept || (!kept->kernel && built->kernel)) {
        built->next = cache->kernels;
        kept = cache->kernels = built;
    }
    nnp_unlock(&cache->mutex);
    if (kept != built)
        discard(cache, built);
    return kept;
}

nnpool_status nnp_get_kernel(nnp_kernel_cache *cache, const nnp_step *step, bool fixed,
                             nnp_effort effort, nnpool_report *report, entry **found) {
    const int fixed_words = fixed ? step->param_words : 0;
    nnp_lock(&cache->mutex);
    entry *known = find(cache, step, fixed_words);
    nnp_unlock(&cache->mutex);
    *found = NULL;
    if (known && !known->kernel && effort != NNP_BUILD_ANYWAY)
        return NNP_FAIL(NNPOOL_UNSUPPORTED, "%s is too large for %s", nnp_entry_name(step->family),
                        cache->session->device.name);
    if (known && known->kernel && (effort != NNP_LOOK_UP || known->verdict != NNP_UNTESTED))
        *found = known;
    if (*found || effort == NNP_LOOK_UP)
        return NNPOOL_OK;

    const size_t fixed_bytes = (size_t)fixed_words * sizeof(Coord);
    entry *built = calloc(1, sizeof *built + fixed_bytes);
    if (!built)
        return NNP_FAIL_NO_MEMORY("a kernel");
    built->family = step->family;
    built->constants = step->constants;
    built->fixed_words = fixed_words;
    memcpy(built->fixed, step->params.words, fixed_bytes);
    const nnpool_status status = build(cache, step, report, built);
    if (status == NNPOOL_OK || status == NNPOOL_UNSUPPORTED)
        *found = keep_first(cache, step, built);
    else
        discard(cache, built);
    return status;
}

void nnp_record_verdict(nnp_kernel_cache *cache, entry *tested, nnp_verdict verdict) {
    nnp_verdict none = NNP_UNTESTED;
    if (atomic_compare_exchange_strong(&tested->verdict, &none, verdict)) {
        write_to_disk(cache, tested);
        drop_key_and_binary(tested);
    }
}
