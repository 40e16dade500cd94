#include "daemon/jobs/check.h"

#include "base/files.h"
#include "base/numbers.h"
#include "base/units.h"
#include "render/contrast.h"
#include "render/tables.h"
#include "stats/loss.h"

#define CHECK_TIME_USEC (5 * SEC)
#define CHECK_WRITE_BYTES GIB

/* A daily check gets past a cliff only if that wears the drive no more than a sweep does. */
#define NEAR_CLIFF_BYTES (2 * GIB)

/* A check under this share of the level is where a slide began. */
#define SLIDE_SHARE 0.97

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

/* What the device still has to reach for this workload: the rates of an imported answer, or those
 * that its answer fell short of. Zeros if there are none, or a check was accepted since. */
static Reference shortfall_find_standing(Store *store, const char *device_id,
                                         const Workload *workload) {
    SCOPED(Result) answer = {0};
    store_find_answer(store, device_id, workload, "", &answer);
    return find_in_answer(store, device_id, &answer);
}

static Reference find_expected(Store *store, const JobSpec *job, const Device *device) {
    SCOPED(Result) answer = {0};
    store_find_answer(store, device->id, &job->workload, inputs_variant(&job->inputs), &answer);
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
    /* Two grids, two sets of drives, or two programs of one name have one workload and need not
     * have the same rates. */
    if (job->workload.mode == MODE_GRID || job->workload.mode == MODE_TOGETHER ||
        workload_runs_in_client(&job->workload) || was_busy(&found->warnings))
        return;
    Reference expected = find_expected(store, job, &found->device);
    FOR_EACH_DIRECTION(d) {
        Rate rate = RATE_OF(found, d);
        Rate wanted = RATE_OF(&expected, d);
        if (!falls_short(rate, wanted))
            continue;
        found->short_of = expected;
        store_check_memory(
            store, add_warning(&found->warnings, "slow_for_kind",
                               "%ss run at %s, which is %.0f%% of the %s of %s; see tunectl doctor",
                               direction_names[d], RATE_TEXT(rate.bytes_per_second),
                               100 * share_of(rate, wanted).ratio,
                               RATE_TEXT(wanted.bytes_per_second), expected.name));
    }
}

int check_make_spec(const Result *found, bool past_cliff, JobSpec *ret, Error *error) {
    if (found->workload.mode == MODE_TOGETHER)
        return fail(error, ENOTSUP,
                    "%s was tuned together with others, and a check measures one drive; sweep it "
                    "alone first",
                    found->device.name);
    const Consumer *consumer = consumer_of(&found->workload);
    JobSpec job = {
        .type = JOB_TYPE_CHECK,
        .paths.n = 1,
        .workload = found->workload,
        .inputs = found->inputs,
        .known = *found,
        .time_usec = consumer->check_usec ?: CHECK_TIME_USEC,
        .max_write_bytes = consumer->check_write_bytes ?: CHECK_WRITE_BYTES,
        .checked = found->setting,
        .confirm_usec = LONGEST_WATCH_USEC - CHECK_TIME_USEC,
    };

    result_name_program(found, &job.inputs);
    const Sustained *cliff = &found->sustained;
    if (cliff->cliff_bytes > 0 && (cliff->cliff_bytes <= NEAR_CLIFF_BYTES || past_cliff)) {
        uint64_t bytes = bytes_past_cliff(cliff);
        job.cliff = *cliff;
        job.max_write_bytes += cliff->direction == DIRECTION_WRITE ? bytes : 0;
        job.time_usec = MIN(job.time_usec + usec_past_cliff(cliff), MAX_TIME_USEC);
    }
    *ret = job;
    return 0;
}

void check_fit_time(JobSpec *job, uint64_t time_usec) {
    if (job->time_usec > time_usec) {
        /* Stopping half-way to a cliff would pass a burst off as the rate beyond it. */
        job->cliff = (Sustained){0};
        job->max_write_bytes = CHECK_WRITE_BYTES;
        job->time_usec = MIN(time_usec, CHECK_TIME_USEC);
    }
    job->confirm_usec = MIN(job->confirm_usec, time_usec - job->time_usec);
}

/* What another host measured, or other programs slowed, says nothing of this device. Nor does a
 * burst say anything of the rate past a cliff, or one setting of another. */
static bool is_evidence(const Run *run, const JobSpec *job) {
    const Check *check = &run->study.check;
    if (run->result.source == SOURCE_IMPORTED || check->verdict == CHECK_FAILED ||
        (was_busy(&RUN_FIELD(run, warnings)) && !check->accepted))
        return false;
    bool past_cliff = RUN_FIELD(run, sustained).cliff_bytes > 0;
    return setting_equal(run_setting(run), job->checked) &&
           past_cliff == (job->cliff.cliff_bytes > 0);
}

/* Leaves the run that set the drive's level, and then the checks since. The level is that of the
 * latest sweep or accepted check, or else of the first check. */
static void keep_evidence(RunList *runs, const JobSpec *job) {
    size_t kept = 0;
    FOR_EACH(run, *runs) {
        if (!is_evidence(run, job)) {
            Run_clear(run);
            continue;
        }
        while (kept > 0 && (!run_is_study(run) || run->study.check.accepted)) {
            kept--;
            Run_clear(&runs->items[kept]);
        }
        runs->items[kept++] = *run;
    }
    runs->n = kept;
}

static Expected read_past(Store *store, const JobSpec *job, RunList *past) {
    const char *device_id = job->device_ids.items[0];
    Expected expected = {.of_kind = job->against};
    if (job->accept)
        return expected;
    store_list_history(store, device_id, &job->workload, past);
    keep_evidence(past, job);
    if (job->against.name[0])
        return expected;
    if (past->n > 0) {
        expected.level = (Reference){.read = run_rate(past->items, DIRECTION_READ),
                                     .write = run_rate(past->items, DIRECTION_WRITE)};
        TEXT_SET(expected.level.name, PATH("run %ju", (uintmax_t)RUN_FIELD(past->items, run)));
    }
    expected.of_kind = shortfall_find_standing(store, device_id, &job->workload);
    return expected;
}

Expected check_find_expected(Store *store, const JobSpec *job) {
    SCOPED(RunList) past = {0};
    return read_past(store, job, &past);
}

/* How the check stands against one reference. */
typedef struct Standing {
    const Reference *reference;
    Loss loss;
    Direction direction; /* The worse one. */
    Ratio shares[DIRECTION_END];
} Standing;

static Standing judge(const Reference *reference, double least_share, const RunList *past,
                      const Check *check) {
    Standing standing = {.reference = reference};
    FOR_EACH_DIRECTION(d) {
        Rate level = reference_rate(reference, d);
        if (level.bytes_per_second == 0 || RATE_OF(check, d).bytes_per_second == 0)
            continue;
        Rate readings[MAX_HISTORY + 1];
        size_t n = 0;
        FOR_EACH(run, *past)
            if (run_is_study(run))
                readings[n++] = run_rate(run, d);
        readings[n++] = RATE_OF(check, d);
        Loss loss = loss_judge(level, least_share, readings, n);
        standing.shares[d] = loss_share(level, RATE_OF(check, d), loss);
        bool is_lower = standing.shares[d].ratio < standing.shares[standing.direction].ratio;
        if (!standing.direction || loss > standing.loss || (loss == standing.loss && is_lower)) {
            standing.loss = loss;
            standing.direction = d;
        }
    }
    return standing;
}

static double share_of_level(const Run *run, const Standing *standing) {
    Direction d = standing->direction;
    return share_of(run_rate(run, d), reference_rate(standing->reference, d)).ratio;
}

/* Says whether the loss came in one step, since when, and what has changed since the last normal
 * run. */
static int date_loss(const RunList *past, const Standing *standing, const Host *host,
                     Study *study) {
    Check *check = &study->check;
    size_t first_slow = past->n;
    while (first_slow > 1 && past->items[first_slow - 1].study.check.verdict != CHECK_OK)
        first_slow--;
    size_t first_lower = first_slow;
    while (first_lower > 1 && share_of_level(&past->items[first_lower - 1], standing) < SLIDE_SHARE)
        first_lower--;
    double step = check->of_normal.ratio / share_of_level(&past->items[first_slow - 1], standing);
    if (first_lower < first_slow && step > LEAST_OWN_SHARE) {
        check->verdict = CHECK_DECLINE;
        first_slow = first_lower;
    }
    const Run *normal = &past->items[first_slow - 1];
    if (first_slow < past->n)
        check->since_at = RUN_FIELD(normal + 1, measured_at);
    return list_differences(&RUN_FIELD(normal, device), &normal->host, &study->device, host,
                            &study->differences);
}

static const char *share_text(const Check *check, const Standing *standing, char buffer[PATH_MAX]) {
    return path_format(buffer, "%ss run at %.0f%% of %s%s", direction_names[standing->direction],
                       100 * check->of_normal.ratio, check->against[0] ? "those of " : "normal",
                       check->against);
}

static void advise(Study *study, const Standing *standing) {
    const Check *check = &study->check;
    const char *share = share_text(check, standing, (char[PATH_MAX]){0});
    if (check->verdict == CHECK_FIRST)
        TEXT_APPEND(study->advice, "These rates are %s, and later checks are held against them.",
                    check->accepted ? "the new normal" : "the first of their kind from this drive");
    else if (check->verdict == CHECK_OK && check->of_normal.ratio < LEAST_SHARE)
        TEXT_APPEND(study->advice,
                    "The speed is uneven: on average %s, but at its best the drive shows no loss.",
                    share);
    else if (check->verdict == CHECK_OK && check->against[0])
        TEXT_APPEND(study->advice, "The drive is as fast as expected: %s.", share);
    else if (check->verdict == CHECK_OK)
        TEXT_APPEND(study->advice, "The drive shows no loss of speed against %s.",
                    standing->reference->name);
    else if (check->verdict == CHECK_BUSY)
        TEXT_APPEND(study->advice,
                    "There is no verdict: %s, but other programs were using the drive.", share);
    else if (check->verdict == CHECK_INCONCLUSIVE)
        TEXT_APPEND(study->advice,
                    "There is no verdict yet: %s, but for too short a time to rule out noise; "
                    "check again, since checks add up.",
                    share);
    else if (check->against[0])
        TEXT_APPEND(study->advice, "The drive is slow for its kind: %s; see tunectl doctor.",
                    share);
    else
        TEXT_APPEND(study->advice,
                    "%s since %s: %s, and %s; see tunectl doctor, or accept it with --accept.",
                    check->verdict == CHECK_DROP ? "A sudden drop" : "A steady decline",
                    UTC_TEXT(check->since_at), share,
                    study->differences.n ? "the host changed as listed"
                                         : "no known fact of the host changed");
}

static int tabulate(const Standing *standing, Study *study) {
    const Check *check = &study->check;
    Builder builder = {.study = study};
    build_table(&builder, check->against[0] ? "Against its kind" : "Against its level", "direction",
                "setting");
    FOR_EACH_DIRECTION(d) {
        if (RATE_OF(check, d).bytes_per_second == 0)
            continue;
        build_row(&builder, direction_names[d], SETTING_TEXT(check->setting), 0, "");
        build_figure(&builder, "bandwidth", figure_of_rate(RATE_OF(check, d)));
        if (standing->shares[d].ratio > 0)
            build_figure(&builder, "of normal", figure_of_ratio(standing->shares[d]));
    }
    return builder.result;
}

static CheckVerdict verdict_of(const Standing *standing, const Study *study) {
    if (!standing->direction)
        return CHECK_FIRST;
    if (standing->loss == LOSS_NONE)
        return CHECK_OK;
    if (was_busy(&study->warnings))
        return CHECK_BUSY;
    return standing->loss == LOSS_PROVEN ? CHECK_DROP : CHECK_INCONCLUSIVE;
}

static int give_verdict(const RunList *past, const Expected *expected, const Host *host,
                        Study *study) {
    Check *check = &study->check;
    Standing own = judge(&expected->level, LEAST_OWN_SHARE, past, check);
    Standing of_kind = judge(&expected->of_kind, LEAST_SHARE, past, check);
    /* The drive's own level shows smaller losses, but not that it was slow all along. */
    bool by_kind =
        of_kind.direction && (!own.direction || (of_kind.loss && of_kind.loss >= own.loss));
    const Standing *standing = by_kind ? &of_kind : &own;
    check->verdict = verdict_of(standing, study);
    check->inconclusive = check->verdict == CHECK_INCONCLUSIVE;
    check->of_normal = standing->shares[standing->direction];
    if (by_kind)
        TEXT_SET(check->against, expected->of_kind.name);
    if (check->verdict == CHECK_DROP)
        check->since_at = study->measured_at;
    if (check->verdict == CHECK_DROP && !by_kind && past->n > 0 &&
        date_loss(past, standing, host, study) < 0)
        return -ENOMEM;
    advise(study, standing);
    return tabulate(standing, study);
}

void check_conclude(Store *store, const JobSpec *job, Run *run) {
    /* Of what the worker said, only the rates and the warnings are taken. */
    const Study *measured = &run->study;
    Study study = {
        .kind = KIND_CHECK,
        .measured_at = measured->measured_at,
        .device = measured->device,
        .engine = job->workload.engine,
        .writes_after_bytes = measured->check.write.after_bytes,
        .sustained = job->cliff,
        .check = {.measured_at = measured->measured_at,
                  .accepted = job->accept,
                  .workload = job->workload,
                  .setting = job->checked,
                  .read = measured->check.read,
                  .write = measured->check.write},
    };
    study.warnings = TAKE_STRUCT(run->study.warnings);
    Study_clear(&run->study);
    run->study = study;

    SCOPED(RunList) past = {0};
    Expected expected = read_past(store, job, &past);
    store_check_memory(store, give_verdict(&past, &expected, &run->host, &run->study));
}

void check_add_failure(Store *store, const JobSpec *job, const Device *device, const char *why,
                       RunList *runs) {
    SCOPED(Run) latest = {0};
    store_find_latest_run(store, device->id, &latest);
    /* After a restart, a queued job knows no more of its device than the id. */
    const Device *known = device->model[0] ? device : &RUN_FIELD(&latest, device);
    Run *run = known->model[0] ? store_allocated(store, LIST_APPEND(*runs)) : NULL;
    if (!run)
        return;
    uint64_t now = unix_time();
    Study *study = &run->study;
    run->host = latest.host;
    *study = (Study){.kind = KIND_CHECK,
                     .measured_at = now,
                     .device = *known,
                     .check = {.verdict = CHECK_FAILED,
                               .measured_at = now,
                               .since_at = now,
                               .workload = job->workload,
                               .setting = job->checked}};
    TEXT_SET(study->device.id, device->id);
    TEXT_SET(study->check.failure, why);
    TEXT_APPEND(study->advice, "The drive is failing: %s; see tunectl doctor.",
                study->check.failure);
}
