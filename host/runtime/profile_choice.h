/* Which profile a context plans by: the one that it names, else the user's own for the device, else
 * the built-in one. */
#ifndef NNP_PROFILE_CHOICE_H
#define NNP_PROFILE_CHOICE_H

#include "backend/backend.h"
#include "plan/profile_text.h"

nnp_traits nnp_traits_of(const nnp_device *device);

/* Appends where the user's profile for the device is kept, or nothing if the user has no home. */
void nnp_append_user_profile_path(nnp_text *path, const nnp_traits *device);

/* Appends the profile's name, or its file's path, to `origin`. */
nnpool_status nnp_choose_profile(const nnp_device *device, const nnpool_options *options,
                                 nnp_profile *profile, nnp_text *origin);

#endif
