/* A file is the binary, a byte for the verdict, the whole key, and a hash of those three. It is
 * named by the key's hash, but used only if its key is the same to the byte. */
#include "disk_cache.h"

#include "base/error.h"
#include "base/files.h"
#include "base/hash.h"
#include "base/trim.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static nnp_text path_of(const char *folder, const nnp_text *key) {
    nnp_text path = {0};
    nnp_append(&path, "%s/%016" PRIx64 ".bin", folder, nnp_hash(key->chars, key->length));
    return path;
}

static bool is_intact(const char *file, size_t size, const nnp_text *key) {
    uint64_t hash;
    if (size <= 1 + key->length + sizeof hash)
        return false;
    const size_t hashed = size - sizeof hash;
    memcpy(&hash, file + hashed, sizeof hash);
    return hash == nnp_hash(file, hashed) &&
           memcmp(file + hashed - key->length, key->chars, key->length) == 0;
}

bool nnp_disk_cache_read(const char *folder, const nnp_text *key, nnp_binary *binary,
                         nnp_verdict *verdict) {
    const nnp_text path = path_of(folder, key);
    size_t size = 0;
    char *file = path.failed ? NULL : nnp_read_own_file(path.chars, &size);
    free(path.chars);
    if (!file || !is_intact(file, size, key)) {
        free(file);
        return false;
    }
    *binary = (nnp_binary){file, size - 1 - key->length - sizeof(uint64_t)};
    *verdict = (nnp_verdict)file[binary->size];
    file[binary->size] = '\0'; /* for a driver whose binary is text */
    return true;
}

void nnp_disk_cache_write(const char *folder, const nnp_text *key, const nnp_binary *binary,
                          nnp_verdict verdict) {
    const nnp_text path = path_of(folder, key);
    const size_t hashed = binary->size + 1 + key->length;
    char *file = malloc(hashed + sizeof(uint64_t));
    if (file && !path.failed) {
        memcpy(file, binary->data, binary->size);
        file[binary->size] = (char)verdict;
        memcpy(file + binary->size + 1, key->chars, key->length);
        const uint64_t hash = nnp_hash(file, hashed);
        memcpy(file + hashed, &hash, sizeof hash);
        nnp_write_own_file(path.chars, file, hashed + sizeof hash);
    }
    free(file);
    free(path.chars);
}

nnpool_status nnp_disk_cache_limit(uint64_t *most_bytes) {
    enum { USUAL_MIB = 1024 };
    const char *text = getenv("NNPOOL_CACHE_MIB");
    *most_bytes = (uint64_t)USUAL_MIB << 20;
    if (!text || !*text)
        return NNPOOL_OK;
    char *end;
    const long long mib = strtoll(text, &end, 10);
    NNP_REQUIRE(!*end && mib >= 1 && mib <= INT32_MAX,
                "NNPOOL_CACHE_MIB = \"%s\" must be a whole number of MiB, from 1 on", text);
    *most_bytes = (uint64_t)mib << 20;
    return NNPOOL_OK;
}

static bool is_kernel_file(const char *name) {
    enum { DIGITS = 16 };
    return strspn(name, "0123456789abcdef") == DIGITS && strcmp(name + DIGITS, ".bin") == 0;
}

void nnp_disk_cache_trim(const char *folder, uint64_t most_bytes) {
    nnp_trim_folder(folder, is_kernel_file, most_bytes);
}
