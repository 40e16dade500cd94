/* Finds the surveys in an export, one for each kind of drive, and asks them about a job. */
#include "consumers/deepspeed/client/client.h"
#include "consumers/deepspeed/survey/advice.h"

typedef LIST(Surveyed) Drives;

static bool is_of_kind(const Result *result, const Device *device) {
    return !device_kind_differs(&result->device, device);
}

/* One that covers the ranks comes first. Another serves to say what is missing. */
static const Result *choose_survey(const Export *export, const Device *device, Query query,
                                   uint32_t ranks) {
    Choice covering = {.query = query}, any = {.query = query};
    FOR_EACH(exported, export->results) {
        const Result *result = &exported->result;
        if (result->details.survey.rows.n == 0 || !is_of_kind(result, device))
            continue;
        choice_offer(&any, result);
        if (survey_ranks(&result->details.survey) >= ranks)
            choice_offer(&covering, result);
    }
    return covering.best ?: any.best;
}

/* A cliff counts for more than any stretch without one, and a longer stretch for more than a
 * shorter. */
static Sustained find_sustained(const Export *export, const Result *surveyed) {
    Sustained best = surveyed->details.survey.sustained;
    FOR_EACH(exported, export->results) {
        const Result *result = &exported->result;
        const Sustained *other = &result->sustained;
        if (!streq(result->device.id, surveyed->device.id) || result->status == STATUS_STALE ||
            was_busy(&result->warnings) || other->direction != DIRECTION_WRITE || best.cliff_bytes)
            continue;
        if (other->cliff_bytes || other->total_bytes > best.total_bytes)
            best = *other;
    }
    return best;
}

static bool has_kind(const Drives *drives, const Device *device) {
    FOR_EACH(drive, *drives)
        if (is_of_kind(drive->result, device))
            return true;
    return false;
}

int deepspeed_forecast(const Export *export, const Subject *subject, Result *ret, Error *error) {
    Query query = {.workload = subject->workload};
    query.workload.job = (WorkloadJob){0};
    query.workload.ranks = 0;
    Drives drives = {0};
    FOR_EACH(exported, export->results) {
        const Device *device = &exported->result.device;
        if (exported->result.details.survey.rows.n == 0 || has_kind(&drives, device))
            continue;
        const Result *survey = choose_survey(export, device, query, subject->workload.ranks);
        if (survey)
            *LIST_ADD(drives) = (Surveyed){survey, find_sustained(export, survey)};
    }
    AUTO_FREE Surveyed *owned = drives.items;
    if (!owned)
        return -ENOENT;
    /* A job always names its ranks. With no job, any number will do that all the drives have. */
    uint32_t ranks = subject->workload.ranks ?: MAX_RANKS;
    FOR_EACH(drive, drives)
        if (!subject->workload.ranks)
            ranks = MIN(ranks, survey_ranks(&drive->result->details.survey));
    int r = survey_advise(owned, drives.n, &subject->inputs.training, ranks, ret, error);
    if (r < 0)
        return r;
    FOR_EACH(drive, drives)
        FOR_EACH(reason, drive->result->stale_reasons)
            if (!string_list_has(&ret->stale_reasons, *reason))
                strings_add(&ret->stale_reasons, *reason);
    ret->status = ret->stale_reasons.n > 0 ? STATUS_STALE : STATUS_FRESH;
    return 0;
}
