#include "daemon/jobs/shortfall.h"

#include "base/files.h"
#include "base/text.h"
#include "base/units.h"
#include "stats/rates.h"

Reference reference_of(const Result *result, const char *name) {
    Reference reference = {.read = result->read, .write = result->write};
    TEXT_SET(reference.name, name);
    return reference;
}

static int find_in_answer(Store *store, const char *device_id, const Result *answer, Reference *ret,
                          Error *error) {
    uint64_t accepted = 0;
    int r = store_last_accepted(store, device_id, &answer->workload, &accepted, error);
    if (r < 0 || accepted > answer->run)
        return r;
    if (answer->source == SOURCE_IMPORTED)
        *ret = reference_of(answer, PATH("the imported run %ju", (uintmax_t)answer->run));
    else
        *ret = answer->short_of;
    return 0;
}

int shortfall_find_standing(Store *store, const char *device_id, const Workload *workload,
                            Reference *ret, Error *error) {
    SCOPED(Result) answer = {0};
    int r = store_find_answer(store, device_id, workload, NULL, &answer, error);
    if (r < 0 || !answer.run)
        return r;
    return find_in_answer(store, device_id, &answer, ret, error);
}

static int find_expected(Store *store, const JobSpec *job, const Device *device, Reference *ret,
                         Error *error) {
    SCOPED(Result) answer = {0};
    int r = store_find_answer(store, device->id, &job->workload, job->inputs.program_folder,
                              &answer, error);
    if (r == 0 && answer.run)
        r = find_in_answer(store, device->id, &answer, ret, error);
    if (r < 0 || ret->name[0])
        return r;
    *ret = job->against;
    /* A drive with a result of its own is for checks to judge. */
    if (ret->name[0] || (answer.run && !was_busy(&answer.warnings)))
        return 0;

    SCOPED(Result) like = {0};
    r = store_find_like(store, device, &job->workload, &like, error);
    if (r < 0)
        return r == -ENODATA ? 0 : r;
    *ret = reference_of(&like, PATH("run %ju, on another drive of its kind", (uintmax_t)like.run));
    return 0;
}

int shortfall_note(Store *store, const JobSpec *job, Result *found, Error *error) {
    /* Two grids, or two sets of drives, have one workload and need not have the same rates. */
    if (job->workload.mode == MODE_GRID || job->workload.mode == MODE_TOGETHER ||
        was_busy(&found->warnings))
        return 0;
    Reference expected = {0};
    int r = find_expected(store, job, &found->device, &expected, error);
    if (r < 0)
        return r;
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
            return fail_memory(error);
    }
    return 0;
}
