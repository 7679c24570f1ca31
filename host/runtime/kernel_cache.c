#include "kernel_cache.h"

#include "base/error.h"
#include "base/files.h"
#include "source.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

typedef nnp_cached_kernel entry;

nnpool_status nnp_kernel_cache_init(nnp_kernel_cache *cache, nnp_session *session,
                                    const nnpool_options *options) {
    *cache = (nnp_kernel_cache){.session = session, .keeps_binaries = options->for_bundle != 0};
    nnp_mutex_init(&cache->mutex);
    NNP_TRY(nnp_disk_cache_limit(&cache->most_disk_bytes));
    NNP_TRY(nnp_read_bundle(&session->device, options, &cache->bundle));
    const char *folder = options->cache_dir ? options->cache_dir : getenv("NNPOOL_CACHE_DIR");
    nnp_text path = {0};
    if (!folder)
        nnp_append_user_folder(&path, NNP_CACHE_FOLDER);
    else if (*folder)
        nnp_append_string(&path, folder);
    cache->folder = path.chars;
    return path.failed ? NNP_FAIL_NO_MEMORY("the cache's path") : NNPOOL_OK;
}

static void drop_key_and_binary(const nnp_kernel_cache *cache, entry *e) {
    free(e->key.chars);
    e->key = (nnp_text){0};
    if (cache->keeps_binaries)
        return;
    free(e->binary.data);
    e->binary = (nnp_binary){0};
}

static void discard(const nnp_kernel_cache *cache, entry *e) {
    free(e->key.chars);
    free(e->binary.data);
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
    free(cache->bundle.chars);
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
    if (cache->folder && e->key.chars && e->binary.data)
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
    NNP_TRY(cache->session->backend->compile(
        cache->session, e->key.chars + source_start, nnp_entry_name(e->family), &e->kernel,
        cache->folder || cache->keeps_binaries ? &e->binary : NULL));
    report->kernels_compiled++;
    e->verdict = cache->session->backend->open_aside ? NNP_UNTESTED : NNP_SOUND;
    write_to_disk(cache, e);
    if (cache->folder)
        nnp_disk_cache_trim(cache->folder, cache->most_disk_bytes);
    return NNPOOL_OK;
}

static nnpool_status refuse_as_too_large(const nnp_kernel_cache *cache, nnp_family family) {
    return NNP_FAIL(NNPOOL_UNSUPPORTED, "%s is too large for %s", nnp_entry_name(family),
                    cache->session->device.name);
}

static nnpool_status load_from_bundle(const nnp_kernel_cache *cache,
                                      const nnp_bundled_kernel *bundled, nnpool_report *report,
                                      entry *e) {
    nnp_session *session = cache->session;
    if (bundled->binary.size == 0)
        return refuse_as_too_large(cache, e->family);
    const nnpool_status status =
        session->backend->load(session, &bundled->binary, nnp_entry_name(e->family), &e->kernel);
    if (status != NNPOOL_OK)
        return NNP_FAIL(status, "the bundle's %s, built by %s, does not load on %s: %s",
                        nnp_entry_name(e->family), nnp_bundle_builder(&cache->bundle),
                        session->device.driver, nnpool_last_error());
    e->verdict = bundled->verdict;
    report->kernels_loaded++;
    if (!cache->keeps_binaries)
        return NNPOOL_OK;
    nnp_text copy = {0};
    nnp_append_bytes(&copy, bundled->binary.data, bundled->binary.size);
    e->binary = (nnp_binary){copy.chars, copy.length};
    return copy.failed ? NNP_FAIL_NO_MEMORY("a kernel") : NNPOOL_OK;
}

/* Compiling holds no lock, so another thread may have built the same kernel meanwhile. */
static entry *keep_first(nnp_kernel_cache *cache, const nnp_step *step, entry *built) {
    if (!built->kernel || built->verdict != NNP_UNTESTED)
        drop_key_and_binary(cache, built);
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
        return refuse_as_too_large(cache, step->family);
    if (known && known->kernel && (effort != NNP_LOOK_UP || known->verdict != NNP_UNTESTED))
        *found = known;
    nnp_bundled_kernel bundled = {.family = step->family,
                                  .constants = step->constants,
                                  .fixed_words = fixed_words,
                                  .fixed = step->params.words};
    const bool is_bundled = !*found && nnp_find_in_bundle(&cache->bundle, &bundled);
    if (*found || (effort == NNP_LOOK_UP && !is_bundled))
        return NNPOOL_OK;

    const size_t fixed_bytes = (size_t)fixed_words * sizeof(Coord);
    entry *built = calloc(1, sizeof *built + fixed_bytes);
    if (!built)
        return NNP_FAIL_NO_MEMORY("a kernel");
    built->family = step->family;
    built->constants = step->constants;
    built->fixed_words = fixed_words;
    memcpy(built->fixed, step->params.words, fixed_bytes);
    const nnpool_status status = is_bundled ? load_from_bundle(cache, &bundled, report, built)
                                            : build(cache, step, report, built);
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
        drop_key_and_binary(cache, tested);
    }
}

nnpool_status nnp_bundle_kernels(nnp_kernel_cache *cache, nnp_bundle *bundle) {
    nnp_lock(&cache->mutex);
    const entry *newest = cache->kernels;
    nnp_unlock(&cache->mutex);
    NNP_REQUIRE(newest, "the context has no kernels to write: prepare its calls first");
    for (const entry *e = newest; e; e = e->next) {
        if (e->kernel && !e->binary.data)
            return NNP_FAIL(NNPOOL_UNSUPPORTED, "the driver %s gives no binary of %s",
                            cache->session->device.driver, nnp_entry_name(e->family));
        nnp_add_to_bundle(bundle, &(nnp_bundled_kernel){e->family, e->constants, e->fixed_words,
                                                        e->fixed, e->verdict, e->binary});
    }
    return NNPOOL_OK;
}
