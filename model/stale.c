#include "model/stale.h"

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
    if (release[length] == '.')
        length += 1 + strspn(release + length + 1, "0123456789");
    return (int)length;
}

static int note_series_change(StringList *reasons, const char *then, const char *now) {
    return note_change(reasons, "the kernel series", PATH("%.*s", series_length(then), then),
                       PATH("%.*s", series_length(now), now));
}

#define SIZE_IF_KNOWN(bytes) ((bytes) ? SIZE_TEXT(bytes) : "")

static int note_device_changes(StringList *reasons, const Device *then, const Device *now) {
    const struct {
        const char *what, *then, *now;
    } facts[] = {
        {"the firmware", then->firmware, now->firmware},
        {"the array's layout", then->layout, now->layout},
        {"the array's members", then->members, now->members},
        {"the sector size", SIZE_IF_KNOWN(then->sector_size), SIZE_IF_KNOWN(now->sector_size)},
        {"the capacity", SIZE_IF_KNOWN(then->size_bytes), SIZE_IF_KNOWN(now->size_bytes)},
        {"the filesystem", then->filesystem, now->filesystem},
        {"the queue settings", then->queue, now->queue},
    };
    int r = 0;
    for (size_t i = 0; r == 0 && i < LENGTH(facts); i++)
        r = note_change(reasons, facts[i].what, facts[i].then, facts[i].now);
    return r;
}

/* Reasons why DeepSpeed could not run with the setting. */
static int note_hazards(Result *result, const Present *present) {
    const Workload *workload = &result->workload;
    StringList *reasons = &result->stale_reasons;
    if (workload->engine != ENGINE_LIBAIO)
        return 0;
    Aio aio = aio_from_setting(result->setting);
    uint64_t events =
        aio_events(aio, workload->ranks * (uint32_t)MAX(result->together.devices.n, 1));
    if (present->aio_max_nr && events > present->aio_max_nr &&
        string_list_add(reasons, PATH("it needs up to %ju aio events, and fs.aio-max-nr is now %ju",
                                      (uintmax_t)events, (uintmax_t)present->aio_max_nr)) < 0)
        return -ENOMEM;

    /* A job's own sweep has ruled this out for its tensors, and a grid is the user's choice. */
    uint32_t sector_size = result->device.sector_size;
    if (aio.threads <= 1 || sector_size <= DEEPSPEED_ALIGNMENT || workload->consumer[0] ||
        workload->mode == MODE_GRID)
        return 0;
    return string_list_add(
        reasons, PATH("it has %u threads, with which DeepSpeed may abort on sectors of %s",
                      aio.threads, SIZE_TEXT(sector_size)));
}

static int note_postgres_changes(Result *result, const Present *present) {
    const PostgresResult *then = &result->postgres;
    StringList *reasons = &result->stale_reasons;
    int r = 0;
    if (present->postgres_major && present->postgres_major != then->server.major)
        r = string_list_add(reasons, PATH("it is for PostgreSQL %u, and %u is installed now",
                                          then->server.major, present->postgres_major));
    /* An import may well arrive before PostgreSQL does. */
    else if (present->postgres_gone && result->source != SOURCE_IMPORTED)
        r = string_list_add(reasons, PATH("PostgreSQL %u is no longer in %s", then->server.major,
                                          then->server.bindir));
    if (r < 0 || !then->readahead_known || !present->readahead_known)
        return r;
    return note_change(reasons, "the readahead", SIZE_TEXT(then->readahead_bytes),
                       SIZE_TEXT(present->readahead_bytes));
}

int stale_check_age(Result *result, uint64_t time, uint64_t max_age_usec) {
    StringList *reasons = &result->stale_reasons;
    const char *reason = PATH("it is older than %s (max_age)", DURATION_TEXT(max_age_usec));
    bool too_old = max_age_usec && less_by(time, result->measured_at) > max_age_usec / SEC;
    if (too_old && !string_list_has(reasons, reason) && string_list_add(reasons, reason) < 0)
        return -ENOMEM;
    result->status = reasons->n > 0 ? STATUS_STALE : STATUS_FRESH;
    return 0;
}

int stale_check(Result *result, const Present *present) {
    StringList *reasons = &result->stale_reasons;
    int r = note_device_changes(reasons, &result->device, present->device);
    if (r == 0)
        r = note_series_change(reasons, result->kernel, present->kernel);
    if (r == 0)
        r = note_hazards(result, present);
    if (r == 0)
        r = note_postgres_changes(result, present);
    if (r == 0 && present->fault)
        r = string_list_add(reasons, PATH("the drive is failing: %s", present->fault));
    return r < 0 ? r : stale_check_age(result, present->time, present->max_age_usec);
}
