/* Holds a drive against others of its kind, for when it has no history to be held against. */
#include "base/files.h"
#include "base/text.h"
#include "base/units.h"
#include "daemon/jobs/check.h"
#include "stats/loss.h"

Reference reference_of(const Result *result, const char *name) {
    Reference reference = {.read = result->read, .write = result->write};
    TEXT_SET(reference.name, name);
    return reference;
}

static Reference find_in_answer(Store *store, const char *device_id, const Result *answer) {
    if (!answer->run || store_last_accepted(store, device_id, &answer->workload) > answer->run)
        return (Reference){0};
    if (answer->source == SOURCE_IMPORTED)
        return reference_of(answer, PATH("the imported run %ju", (uintmax_t)answer->run));
    return answer->short_of;
}

Reference shortfall_find_standing(Store *store, const char *device_id, const Workload *workload) {
    SCOPED(Result) answer = {0};
    store_find_answer(store, device_id, workload, "", &answer);
    return find_in_answer(store, device_id, &answer);
}

static Reference find_expected(Store *store, const JobSpec *job, const Device *device) {
    SCOPED(Result) answer = {0};
    store_find_answer(store, device->id, &job->workload, job->inputs.program_folder, &answer);
    Reference standing = find_in_answer(store, device->id, &answer);
    if (standing.name[0])
        return standing;
    /* A drive with a result of its own is for checks to judge. */
    if (job->against.name[0] || (answer.run && !was_busy(&answer.warnings)))
        return job->against;

    SCOPED(Result) like = {0};
    store_find_like(store, device, &job->workload, &like);
    if (!like.run)
        return (Reference){0};
    return reference_of(&like, PATH("run %ju, on another drive of its kind", (uintmax_t)like.run));
}

void shortfall_note(Store *store, const JobSpec *job, Result *found) {
    /* Two grids, or two sets of drives, have one workload and need not have the same rates. */
    if (job->workload.mode == MODE_GRID || job->workload.mode == MODE_TOGETHER ||
        was_busy(&found->warnings))
        return;
    Reference expected = find_expected(store, job, &found->device);
    FOR_EACH_DIRECTION(d) {
        Rate rate = d == DIRECTION_READ ? found->read : found->write;
        Rate wanted = d == DIRECTION_READ ? expected.read : expected.write;
        if (!falls_short(rate, wanted))
            continue;
        found->short_of = expected;
        if (add_warning(&found->warnings, "slow_for_kind",
                        "%ss run at %s, which is %.0f%% of the %s of %s; see tunectl doctor",
                        direction_names[d], RATE_TEXT(rate.bytes_per_second),
                        100 * share_of(rate, wanted).ratio, RATE_TEXT(wanted.bytes_per_second),
                        expected.name) < 0)
            store_fail(store, ENOMEM, "out of memory");
    }
}
