#include "daemon/registry/stale.h"

#include "base/files.h"
#include "base/units.h"

static int note_change(StringList *reasons, const char *what, const char *then, const char *now) {
    if (!then[0] || !now[0] || streq(then, now))
        return 0;
    return string_list_add(reasons, PATH("%s changed from \"%s\" to \"%s\"", what, then, now));
}

/* "6.1" of "6.1.0-18-amd64". */
static int series_length(const char *release) {
    size_t length = strspn(release, "0123456789");
    return (int)(release[length] == '.' ? length + 1 + strspn(release + length + 1, "0123456789")
                                        : length);
}

int stale_check(Recommendation *recommendation, const Present *present) {
    const Device *then = &recommendation->device, *now = present->device;
    const char *const changes[][3] = {
        {"the firmware", then->firmware, now->firmware},
        {"the array's layout", then->layout, now->layout},
        {"the array's members", then->members, now->members},
        {"the sector size", then->sector_size ? PATH("%u", then->sector_size) : "",
         now->sector_size ? PATH("%u", now->sector_size) : ""},
        {"the capacity", then->size_bytes ? SIZE_TEXT(then->size_bytes) : "",
         now->size_bytes ? SIZE_TEXT(now->size_bytes) : ""},
        {"the filesystem", then->filesystem, now->filesystem},
        {"the queue settings", then->queue, now->queue},
        {"the kernel series",
         PATH("%.*s", series_length(recommendation->kernel), recommendation->kernel),
         PATH("%.*s", series_length(present->kernel), present->kernel)},
    };
    StringList *reasons = &recommendation->stale_reasons;
    int r = 0;
    for (size_t i = 0; r == 0 && i < LENGTH(changes); i++)
        r = note_change(reasons, changes[i][0], changes[i][1], changes[i][2]);

    const Workload *workload = &recommendation->workload;
    uint64_t events =
        aio_events(aio_from_setting(recommendation->setting),
                   workload->ranks * (uint32_t)MAX(recommendation->together.devices.n, 1));
    if (r == 0 && workload->engine == ENGINE_LIBAIO && present->aio_max_nr &&
        events > present->aio_max_nr)
        r = string_list_add(reasons,
                            PATH("it needs up to %ju aio events, and fs.aio-max-nr is now %ju",
                                 (uintmax_t)events, (uintmax_t)present->aio_max_nr));
    if (r == 0 && present->max_age_usec &&
        less_by(present->time, recommendation->measured_at) > present->max_age_usec / SEC)
        r = string_list_add(
            reasons, PATH("it is older than %s (max_age)", DURATION_TEXT(present->max_age_usec)));
    recommendation->status = reasons->n > 0 ? STATUS_STALE : STATUS_FRESH;
    return r;
}
