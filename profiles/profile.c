#include "profiles/profile.h"

#define PROFILE(name) extern const Profile name##_profile;
#include "base/text.h"
#include "profiles/profiles.def" // NOLINT(readability-redundant-declaration)
#undef PROFILE

#define PROFILE(name) &name##_profile,
const Profile *const profiles[] = {
#include "profiles/profiles.def"
    NULL,
};

const Profile *profile_find(const char *name) {
    if (!name[0])
        return &transfer_profile;
    for (const Profile *const *profile = profiles; *profile; profile++)
        if (streq((*profile)->name, name))
            return *profile;
    return NULL;
}

int profile_check(const char *name, Error *error) {
    if (profile_find(name))
        return 0;
    char known[256] = "";
    for (const Profile *const *profile = profiles; *profile; profile++)
        TEXT_APPEND(known, "%s%s", known[0] ? ", " : "", (*profile)->name);
    return fail(error, EINVAL, "there is no profile \"%s\"; there are: %s", name, known);
}

static const KnobSet *find_own_knobs(const Profile *profile, const char *name) {
    if (streq(profile->knobs->name, name))
        return profile->knobs;
    for (const KnobSet *const *older = profile->older_knobs; older && *older; older++)
        if (streq((*older)->name, name))
            return *older;
    return NULL;
}

const KnobSet *profile_find_knobs(const char *name) {
    for (const Profile *const *profile = profiles; *profile; profile++) {
        const KnobSet *knobs = find_own_knobs(*profile, name);
        if (knobs)
            return knobs;
    }
    return NULL;
}

bool profile_has_knobs(const Profile *profile, const KnobSet *knobs) {
    return knobs && find_own_knobs(profile, knobs->name) == knobs;
}

static int compare_numbers(uint32_t a, uint32_t b) {
    return (a > b) - (a < b);
}

static uint32_t count_changed(Setting setting) {
    uint32_t changed = 0;
    for (size_t k = 0; k < setting.knobs->n; k++)
        changed += setting.values[k] != setting.knobs->items[k].default_value;
    return changed;
}

static int compare_by_declaration(Setting a, Setting b) {
    const KnobSet *knobs = a.knobs;
    int order = compare_numbers(!setting_is_default(a), !setting_is_default(b));
    for (size_t k = 0; order == 0 && k < knobs->n; k++)
        if (knobs->items[k].cost)
            order = compare_numbers(a.values[k], b.values[k]);
    if (order == 0)
        order = compare_numbers(count_changed(a), count_changed(b));
    for (size_t k = 0; order == 0 && k < knobs->n; k++)
        order = compare_numbers(a.values[k], b.values[k]);
    return order;
}

static int compare_settings(const void *a, const void *b, void *userdata) {
    const Profile *profile = userdata;
    if (profile->compare)
        return profile->compare(*(const Setting *)a, *(const Setting *)b);
    return compare_by_declaration(*(const Setting *)a, *(const Setting *)b);
}

void profile_sort(const Profile *profile, SettingList *settings) {
    if (settings->n == 0)
        return;
    qsort_r(settings->items, settings->n, sizeof(Setting), compare_settings, (void *)profile);
    size_t kept = 1;
    FOR_EACH(setting, *settings)
        if (!setting_equal(*setting, settings->items[kept - 1]))
            settings->items[kept++] = *setting;
    settings->n = kept;
}
