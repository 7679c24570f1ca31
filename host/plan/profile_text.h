/* Profiles as text, which docs/tuning.md describes, and those that are built in. */
#ifndef NNP_PROFILE_TEXT_H
#define NNP_PROFILE_TEXT_H

#include "base/text.h"
#include "profile.h"

#include <nnpool/nnpool.h>

/* What a profile can be for, from the general to the particular. */
enum { NNP_BY_BACKEND, NNP_BY_VENDOR, NNP_BY_ARCHITECTURE, NNP_BY_DEVICE, NNP_TRAITS };

/* A device's traits, or those that a profile asks for, where "" is any. */
typedef struct nnp_traits {
    char of[NNP_TRAITS][256];
} nnp_traits;

extern const char *const nnp_trait_names[NNP_TRAITS];

/* Sets the parameters that the text has, and leaves the others. `origin` names it in an error. */
nnpool_status nnp_parse_profile(const char *text, const char *origin, nnp_traits *wanted,
                                nnp_profile *profile);

/* The first trait that the device lacks, or NNP_TRAITS. */
int nnp_first_mismatch(const nnp_traits *wanted, const nnp_traits *device);

/* The parameters that differ from `base`. Without one, all of them, each under what it trades. */
void nnp_append_profile(nnp_text *text, const nnp_traits *traits, const nnp_profile *profile,
                        const nnp_profile *base);
void nnp_append_value(nnp_text *text, const nnp_profile *profile, const nnp_parameter *parameter);

/* The files of profiles/, by name. The last has none. */
typedef struct nnp_built_in {
    const char *name;
    const char *text;
} nnp_built_in;
extern const nnp_built_in nnp_built_ins[];

/* The defaults, under each built-in profile that the device matches, the most particular on top.
 * Gives the name of that one. */
const char *nnp_profile_for(const nnp_traits *device, nnp_profile *profile);

/* A built-in profile as a device that it asks for would get it. Gives false if there is none. */
bool nnp_profile_named(const char *name, nnp_profile *profile);

#endif
