/* A file is one or more parts, each for one device: a header, a planning, and kernels. A kernel is
 * a record, its fixed arguments, its binary, and at least one zero. All begin on multiples of 8
 * bytes.
 */
#include "bundle.h"

#include "base/error.h"
#include "base/files.h"
#include "base/hash.h"
#include "source.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#define MAGIC "nnpool bundle\n"
enum { FORMAT = 1, ALIGNMENT = 8 };

/* Every version reads this much of every other's part, to pass over it or to name it. */
typedef struct header {
    char magic[16];
    uint64_t format;
    uint64_t bytes;    /* of the whole part */
    uint64_t checksum; /* of all of it that follows */
    uint64_t fingerprint;
    char version[32];
    char device[656];
    char builder[384];
} header;

typedef struct planning {
    int group_size, local_bytes, compute_units, inline_ptx;
    nnp_profile profile;
} planning;

typedef struct record {
    uint32_t family, verdict, fixed_words, binary_bytes;
    nnp_constants constants;
} record;

enum { CHECKED_FROM = offsetof(header, fingerprint) };

static size_t aligned(size_t bytes) {
    return (size_t)round_up((int64_t)bytes, ALIGNMENT);
}

/* A profile's fields are part of a bundle too. */
static uint64_t fingerprint(void) {
    uint64_t sum = nnp_source_fingerprint();
    for (int i = 0; i < nnp_parameter_count; i++)
        sum = 3 * sum + nnp_hash(nnp_parameters[i].name, strlen(nnp_parameters[i].name));
    return sum;
}

/* Machine code from CUDA serves a whole architecture. OpenCL promises nothing of the kind. */
static header header_for(const nnp_device *device) {
    header h = {MAGIC, FORMAT, .fingerprint = fingerprint(), .version = NNPOOL_VERSION};
    if (device->info.backend == NNPOOL_CUDA)
        (void)snprintf(h.device, sizeof h.device, "CUDA sm_%d", device->limits.compute_capability);
    else
        (void)snprintf(h.device, sizeof h.device, "OpenCL %s (%s)", device->name, device->driver);
    memcpy(h.builder, device->driver, sizeof h.builder);
    return h;
}

/* ---- Writing ---- */

static void append_padded(nnp_bundle *bundle, const void *bytes, size_t count, size_t room) {
    static const char zeros[ALIGNMENT];
    if (count)
        nnp_append_bytes(bundle, bytes, count);
    nnp_append_bytes(bundle, zeros, aligned(room) - count);
}

void nnp_start_bundle(nnp_bundle *bundle, const nnp_device *device,
                      const nnp_plan_options *options) {
    const header h = header_for(device);
    const nnp_limits *limits = &options->limits;
    const planning p = {limits->group_size, limits->local_bytes, limits->compute_units,
                        limits->inline_ptx, *options->profile};
    append_padded(bundle, &h, sizeof h, sizeof h);
    append_padded(bundle, &p, sizeof p, sizeof p);
}

void nnp_add_to_bundle(nnp_bundle *bundle, const nnp_bundled_kernel *kernel) {
    const record r = {kernel->family, kernel->verdict, (uint32_t)kernel->fixed_words,
                      (uint32_t)kernel->binary.size, kernel->constants};
    const size_t fixed_bytes = r.fixed_words * sizeof(Coord);
    append_padded(bundle, &r, sizeof r, sizeof r);
    append_padded(bundle, kernel->fixed, fixed_bytes, fixed_bytes);
    append_padded(bundle, kernel->binary.data, r.binary_bytes, r.binary_bytes + 1);
}

static nnpool_status write_and_rename(const nnp_bundle *bundle, const char *draft,
                                      const char *path) {
    FILE *file = fopen(draft, "wb");
    NNP_REQUIRE(file, "cannot write %s: %s", draft, strerror(errno));
    const bool written = fwrite(bundle->chars, 1, bundle->length, file) == bundle->length;
    if (fclose(file) == 0 && written && nnp_rename_over(draft, path))
        return NNPOOL_OK;
    const int cause = errno;
    (void)remove(draft);
    return NNP_FAIL(NNPOOL_INVALID, "cannot write %s: %s", path, strerror(cause));
}

/* Through a draft, so that a failure leaves an earlier bundle whole. */
nnpool_status nnp_save_bundle(nnp_bundle *bundle, const char *path) {
    if (bundle->failed)
        return NNP_FAIL_NO_MEMORY("a bundle");
    NNP_REQUIRE(nnp_is_plain_or_absent(path), "cannot write %s: it is not a plain file", path);
    header *h = (header *)bundle->chars;
    h->bytes = bundle->length;
    h->checksum = nnp_hash(bundle->chars + CHECKED_FROM, bundle->length - CHECKED_FROM);
    nnp_text draft = {0};
    nnp_append(&draft, "%s.draft", path);
    const nnpool_status status = draft.failed ? NNP_FAIL_NO_MEMORY("a bundle's path")
                                              : write_and_rename(bundle, draft.chars, path);
    free(draft.chars);
    return status;
}

/* ---- Reading ---- */

void nnp_read_bundle_planning(const nnp_bundle *bundle, nnp_limits *limits, nnp_profile *profile) {
    const planning *p = (const planning *)(bundle->chars + aligned(sizeof(header)));
    limits->group_size = p->group_size;
    limits->local_bytes = p->local_bytes;
    limits->compute_units = p->compute_units;
    limits->inline_ptx = p->inline_ptx != 0;
    *profile = p->profile;
}

const char *nnp_bundle_builder(const nnp_bundle *bundle) {
    return ((const header *)bundle->chars)->builder;
}

bool nnp_find_in_bundle(const nnp_bundle *bundle, nnp_bundled_kernel *kernel) {
    size_t at = aligned(sizeof(header)) + aligned(sizeof(planning));
    while (at < bundle->length) {
        const record *r = (const record *)(bundle->chars + at);
        const size_t fixed_at = at + aligned(sizeof *r);
        const size_t binary_at = fixed_at + r->fixed_words * sizeof(Coord);
        at = binary_at + aligned(r->binary_bytes + 1);
        if (r->family == kernel->family && (int)r->fixed_words == kernel->fixed_words &&
            memcmp(&r->constants, &kernel->constants, sizeof r->constants) == 0 &&
            memcmp(bundle->chars + fixed_at, kernel->fixed, binary_at - fixed_at) == 0) {
            kernel->verdict = (nnp_verdict)r->verdict;
            kernel->binary = (nnp_binary){bundle->chars + binary_at, r->binary_bytes};
            return true;
        }
    }
    return false;
}

/* The bytes may have any alignment. */
static nnpool_status read_header(const char *name, const char *bytes, size_t left, header *h) {
    NNP_REQUIRE(left >= sizeof MAGIC && memcmp(bytes, MAGIC, sizeof MAGIC) == 0,
                "%s is no bundle of nnpool's, or has other bytes after one", name);
    NNP_REQUIRE(left >= sizeof *h, "%s is cut short", name);
    memcpy(h, bytes, sizeof *h);
    NNP_REQUIRE(h->bytes <= left, "%s is cut short", name);
    NNP_REQUIRE(h->bytes >= sizeof *h &&
                    h->checksum == nnp_hash(bytes + CHECKED_FROM, h->bytes - CHECKED_FROM),
                "%s is damaged: its checksum fails", name);
    return NNPOOL_OK;
}

static nnpool_status take_part(const char *name, const char *bytes, size_t size,
                               const nnp_device *device, nnp_bundle *bundle) {
    const header wanted = header_for(device);
    char others[2048] = "";
    size_t at = 0;
    do {
        header h;
        NNP_TRY(read_header(name, bytes + at, size - at, &h));
        const bool same_version = strcmp(h.version, wanted.version) == 0;
        const bool same_build =
            same_version && h.format == FORMAT && h.fingerprint == wanted.fingerprint;
        if (same_build && strcmp(h.device, wanted.device) == 0) {
            nnp_append_bytes(bundle, bytes + at, h.bytes);
            return bundle->failed ? NNP_FAIL_NO_MEMORY("a bundle") : NNPOOL_OK;
        }
        const size_t used = strlen(others);
        (void)snprintf(others + used, sizeof others - used, "%s%snnpool %s on %s",
                       at ? ", and " : "", same_version && !same_build ? "another build of " : "",
                       h.version, h.device);
        at += h.bytes;
    } while (at < size);
    return NNP_FAIL(NNPOOL_UNSUPPORTED,
                    "%s is for %s. This is nnpool %s on %s, which needs a bundle of its own", name,
                    others, wanted.version, wanted.device);
}

static nnpool_status read_file(const char *path, nnp_text *whole) {
    FILE *file = fopen(path, "rb");
    NNP_REQUIRE(file, "cannot open the bundle %s: %s", path, strerror(errno));
    char piece[4096];
    do
        nnp_append_bytes(whole, piece, fread(piece, 1, sizeof piece, file));
    while (!feof(file) && !ferror(file) && !whole->failed);
    const nnpool_status status =
        ferror(file)    ? NNP_FAIL(NNPOOL_INVALID, "cannot read %s: %s", path, strerror(errno))
        : whole->failed ? NNP_FAIL_NO_MEMORY("a bundle")
                        : NNPOOL_OK;
    (void)fclose(file);
    return status;
}

nnpool_status nnp_read_bundle(const nnp_device *device, const nnpool_options *options,
                              nnp_bundle *bundle) {
    if (options->bundle)
        return take_part("options.bundle", options->bundle, options->bundle_size, device, bundle);
    if (!options->bundle_path)
        return NNPOOL_OK;
    nnp_text whole = {0};
    nnpool_status status = read_file(options->bundle_path, &whole);
    if (status == NNPOOL_OK)
        status = take_part(options->bundle_path, whole.chars, whole.length, device, bundle);
    free(whole.chars);
    return status;
}
