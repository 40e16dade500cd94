/* A profile is a consumer: the knobs that it takes, and which of their settings are the plainest.
 */
#pragma once

#include "base/error.h"
#include "profiles/knobs.h"

enum { PROFILE_NAME_SIZE = 24 };

typedef struct Profile {
    const char *name; /* As in `tunectl sweep --for NAME`. */
    const KnobSet *knobs;
    /* Optional: the sets of the consumer's older versions, up to a NULL. */
    const KnobSet *const *older_knobs;
    const char *rank_noun; /* Optional: the consumer's word for a rank, such as "client". */
    /* Optional: negative if `a` is plainer than `b`. Without it, the defaults come first, then the
     * lowest values of the knobs that have a cost, and then the fewest knobs changed. */
    int (*compare)(Setting a, Setting b);
} Profile;

/* One long transfer, as ds_nvme_tune measures it. It is the profile of a workload that names none.
 */
extern const Profile transfer_profile;

/* The table of profiles.def, up to a NULL. */
extern const Profile *const profiles[];

/* NULL if there is none of this name. The empty name stands for the transfer. */
const Profile *profile_find(const char *name);

/* -EINVAL, with a list of the profiles, if there is none of this name. */
int profile_check(const char *name, Error *error);

/* The knob set of this name, of any profile. NULL if there is none. */
const KnobSet *profile_find_knobs(const char *name);

bool profile_has_knobs(const Profile *profile, const KnobSet *knobs);

/* Sorts the settings from the plainest, and drops those that are there twice. */
void profile_sort(const Profile *profile, SettingList *settings);
