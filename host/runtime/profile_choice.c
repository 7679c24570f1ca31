#include "profile_choice.h"

#include "base/error.h"
#include "base/files.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

nnp_traits nnp_traits_of(const nnp_device *device) {
    enum { BYTES = sizeof(((nnp_traits *)0)->of[0]) };
    nnp_traits traits = {0};
    (void)snprintf(traits.of[NNP_BY_BACKEND], BYTES, "%s",
                   device->info.backend == NNPOOL_CUDA ? "cuda" : "opencl");
    (void)snprintf(traits.of[NNP_BY_VENDOR], BYTES, "%s", device->maker);
    if (device->limits.compute_capability)
        (void)snprintf(traits.of[NNP_BY_ARCHITECTURE], BYTES, "sm_%d",
                       device->limits.compute_capability);
    else if (device->wave)
        (void)snprintf(traits.of[NNP_BY_ARCHITECTURE], BYTES, "wave%d", device->wave);
    /* As a profile's line gives it back: some drivers pad the name. */
    int length = (int)strlen(device->name);
    while (length > 0 && device->name[length - 1] == ' ')
        length--;
    (void)snprintf(traits.of[NNP_BY_DEVICE], BYTES, "%.*s", length, device->name);
    return traits;
}

void nnp_append_user_profile_path(nnp_text *path, const nnp_traits *device) {
    enum { LONGEST_NAME = 200 };
    static const char kept[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";
    if (!nnp_append_user_folder(path, NNP_CONFIG_FOLDER))
        return;
    nnp_append(path, "/%s", device->of[NNP_BY_BACKEND]);
    char name[LONGEST_NAME + 1];
    (void)snprintf(name, sizeof name, "%.*s", LONGEST_NAME, device->of[NNP_BY_DEVICE]);
    for (const char *word = name; *(word += strcspn(word, kept)); word += strspn(word, kept))
        nnp_append(path, "-%.*s", (int)strspn(word, kept), word);
    nnp_append_string(path, ".profile");
}

/* Lays the file's values over the profile's. */
static nnpool_status read_file(const char *path, FILE *file, const nnp_traits *device,
                               nnp_profile *profile) {
    enum { MOST_BYTES = 1 << 16 };
    char *text = calloc(MOST_BYTES + 2, 1);
    if (!text)
        return NNP_FAIL_NO_MEMORY("a profile");
    const size_t bytes = fread(text, 1, MOST_BYTES + 1, file);
    nnp_traits wanted = {0};
    const nnpool_status status =
        ferror(file) ? NNP_FAIL(NNPOOL_INVALID, "cannot read %s: %s", path, strerror(errno))
        : bytes > MOST_BYTES || strlen(text) < bytes
            ? NNP_FAIL(NNPOOL_INVALID, "%s is no profile: those are UTF-8 text of %d bytes at most",
                       path, MOST_BYTES)
            : nnp_parse_profile(text, path, &wanted, profile);
    free(text);
    NNP_TRY(status);
    const int trait = nnp_first_mismatch(&wanted, device);
    NNP_REQUIRE(trait == NNP_TRAITS,
                "%s is for the %s \"%s\", and this one is \"%s\"; delete its \"%s\" line to use it "
                "all the same",
                path, nnp_trait_names[trait], wanted.of[trait], device->of[trait],
                nnp_trait_names[trait]);
    return NNPOOL_OK;
}

/* Sets `*found` to whether there is such a file. A folder that this user may not enter has none. */
static nnpool_status try_file(const char *path, const nnp_traits *device, nnp_profile *profile,
                              bool *found) {
    *found = nnp_file_exists(path);
    if (!*found)
        return NNPOOL_OK;
    FILE *file = fopen(path, "rb");
    NNP_REQUIRE(file, "cannot open the profile %s: %s", path, strerror(errno));
    const nnpool_status status = read_file(path, file, device, profile);
    (void)fclose(file);
    return status;
}

static nnpool_status read_named(const char *name, const nnp_traits *device, nnp_profile *profile) {
    nnp_profile built_in;
    bool found = nnp_profile_named(name, &built_in);
    if (found)
        *profile = built_in;
    else
        NNP_TRY(try_file(name, device, profile, &found));
    if (found)
        return NNPOOL_OK;
    nnp_set_message("the profile \"%s\" is no file, and none of: default", name);
    for (const nnp_built_in *other = nnp_built_ins; other->name; other++)
        nnp_set_message("%s, %s", nnpool_last_error(), other->name);
    return NNPOOL_INVALID;
}

nnpool_status nnp_choose_profile(const nnp_device *device, const nnpool_options *options,
                                 nnp_profile *profile, nnp_text *origin) {
    const nnp_traits traits = nnp_traits_of(device);
    const bool disguised = options->no_inline_ptx && device->limits.inline_ptx;
    const char *built_in = nnp_profile_for(disguised ? &(nnp_traits){0} : &traits, profile);
    const char *name = options->profile ? options->profile : getenv("NNPOOL_PROFILE");
    nnpool_status status = NNPOOL_OK;
    bool found = name && *name;
    if (found) {
        nnp_append_string(origin, name);
        status = read_named(name, &traits, profile);
    } else if (!name && !disguised) {
        nnp_text path = {0};
        nnp_append_user_profile_path(&path, &traits);
        origin->failed = path.failed;
        if (path.chars && !path.failed)
            status = try_file(path.chars, &traits, profile, &found);
        if (found)
            nnp_append_string(origin, path.chars);
        free(path.chars);
    }
    if (!found)
        nnp_append_string(origin, built_in);
    return origin->failed ? NNP_FAIL_NO_MEMORY("a profile's name") : status;
}
