#include "model/stale.h"

#include "base/files.h"
#include "base/units.h"

int stale_note_change(StringList *reasons, const char *what, const char *then, const char *now) {
    if (!then[0] || !now[0] || streq(then, now))
        return 0;
    return string_list_add(reasons, PATH("%s changed from \"%s\" to \"%s\"", what, then, now));
}

/* "6.1" of "6.1.0-18-amd64". */
static const char *kernel_series(const char *release, char buffer[PATH_MAX]) {
    size_t length = strspn(release, "0123456789");
    if (release[length] == '.')
        length += 1 + strspn(release + length + 1, "0123456789");
    return path_format(buffer, "%.*s", (int)length, release);
}

#define SERIES(release) kernel_series((release), (char[PATH_MAX]){0})
#define SIZE_IF_KNOWN(bytes) ((bytes) ? SIZE_TEXT(bytes) : "")

static int note_changed_facts(Result *result, const Present *present) {
    const Device *then = &result->device, *now = present->device;
    bool skips_queue = consumer_of(&result->workload)->judges_queue;
    const struct {
        const char *what, *then, *now;
    } facts[] = {
        {"the firmware", then->firmware, now->firmware},
        {"the array's layout", then->layout, now->layout},
        {"the array's members", then->members, now->members},
        {"the sector size", SIZE_IF_KNOWN(then->sector_size), SIZE_IF_KNOWN(now->sector_size)},
        {"the capacity", SIZE_IF_KNOWN(then->size_bytes), SIZE_IF_KNOWN(now->size_bytes)},
        {"the filesystem", then->filesystem, now->filesystem},
        {"the queue settings", skips_queue ? "" : then->queue, now->queue},
        {"the kernel series", SERIES(result->kernel), SERIES(present->kernel)},
    };
    int r = 0;
    for (size_t i = 0; r == 0 && i < LENGTH(facts); i++)
        r = stale_note_change(&result->stale_reasons, facts[i].what, facts[i].then, facts[i].now);
    return r;
}

static int note_aio_events(Result *result, const Present *present) {
    uint64_t events = result_aio_events(result);
    if (!present->aio_max_nr || events <= present->aio_max_nr)
        return 0;
    return string_list_add(&result->stale_reasons,
                           PATH("it needs up to %ju aio events, and fs.aio-max-nr is now %ju",
                                (uintmax_t)events, (uintmax_t)present->aio_max_nr));
}

static int note_program_change(Result *result, const Present *present) {
    const char *name = consumer_of(&result->workload)->program;
    const Program *then = result_program(result);
    if (present->program_major && present->program_major != then->major)
        return string_list_add(&result->stale_reasons,
                               PATH("it is for %s %u, and %u is installed now", name, then->major,
                                    present->program_major));
    /* An import may well arrive before its program does. */
    if (present->program_gone && result->source != SOURCE_IMPORTED)
        return string_list_add(&result->stale_reasons,
                               PATH("%s %u is no longer in %s", name, then->major, then->folder));
    return 0;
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
    int r = note_changed_facts(result, present);
    if (r == 0)
        r = note_aio_events(result, present);
    if (r == 0)
        r = note_program_change(result, present);
    const Consumer *consumer = consumer_of(&result->workload);
    if (r == 0 && consumer->note_changes)
        r = consumer->note_changes(result, present);
    if (r == 0 && present->fault)
        r = string_list_add(&result->stale_reasons, PATH(FAILING_REASON "%s", present->fault));
    return r < 0 ? r : stale_check_age(result, present->time, present->max_age_usec);
}
