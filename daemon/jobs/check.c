#include "daemon/jobs/check.h"

#include "base/files.h"
#include "base/numbers.h"
#include "base/text.h"
#include "base/units.h"
#include "daemon/jobs/shortfall.h"
#include "render/contrast.h"
#include "render/tables.h"
#include "stats/rates.h"
#include "stats/trend.h"

#define CHECK_TIME_USEC (5 * SEC)
#define CHECK_WRITE_BYTES GIB

/* A daily check gets past a cliff only if that wears the drive no more than a sweep does. */
#define NEAR_CLIFF_BYTES (2 * GIB)

/* A figure is rough if even half of it would lie within its interval, as after a single trial. */
#define ROUGH_FACTOR 2

int check_make_spec(const Recommendation *found, bool past_cliff, JobSpec *ret, Error *error) {
    if (found->workload.mode == MODE_TOGETHER)
        return fail(error, ENOTSUP,
                    "%s was tuned together with others, and a check measures one drive; sweep it "
                    "alone first",
                    found->device.name);
    if (!setting_is_aio(found->setting))
        return fail(error, ENOTSUP,
                    "a check measures an aio setting, and the profile %s has other knobs",
                    found->workload.profile);
    JobSpec job = {
        .type = JOB_TYPE_CHECK,
        .paths.n = 1,
        .workload = found->workload,
        .training = found->training,
        .time_usec = CHECK_TIME_USEC,
        .max_write_bytes = CHECK_WRITE_BYTES,
        .checked = found->setting,
    };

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
    if (job->time_usec <= time_usec)
        return;
    /* Stopping half-way to a cliff would pass a burst off as the rate beyond it. */
    job->cliff = (Sustained){0};
    job->max_write_bytes = CHECK_WRITE_BYTES;
    job->time_usec = MIN(time_usec, CHECK_TIME_USEC);
}

static bool is_rough(Rate rate) {
    return rate.high > ROUGH_FACTOR * rate.bytes_per_second;
}

/* What another host measured, or other programs slowed, says nothing of this device. Nor does a
 * burst say anything of the rate past a cliff. */
static bool is_evidence(const Run *run, const JobSpec *job) {
    if (run->recommendation.source == SOURCE_IMPORTED || was_busy(&RUN_FIELD(run, warnings)))
        return false;
    /* One rough reading would widen the margin of the next five checks. */
    const Check *check = &run->study.check;
    if (!check->accepted && (is_rough(check->read) || is_rough(check->write)))
        return false;
    /* It may have measured another host's setting. */
    if (check->against[0] && !setting_equal(setting_from_aio(check->aio), job->checked))
        return false;
    bool past_cliff = RUN_FIELD(run, sustained).cliff_bytes > 0;
    return !check->failure[0] && past_cliff == (job->cliff.cliff_bytes > 0);
}

static void keep_evidence(RunList *runs, const JobSpec *job) {
    size_t kept = 0;
    FOR_EACH(run, *runs) {
        if (is_evidence(run, job) && kept < MAX_READINGS - 1)
            runs->items[kept++] = *run;
        else
            Run_clear(run);
    }
    runs->n = kept;
}

static Trend judge(const RunList *past, Rate now, Direction direction) {
    Rate readings[MAX_READINGS];
    for (size_t i = 0; i < past->n; i++)
        readings[i] = run_rate(&past->items[i], direction);
    readings[past->n] = now;
    return trend_judge(readings, past->n + 1);
}

static Trend judge_against(const Reference *reference, Rate now, Direction direction) {
    Rate expected = direction == DIRECTION_READ ? reference->read : reference->write;
    return (Trend){.verdict = falls_short(now, expected) ? CHECK_DROP : CHECK_OK,
                   .of_normal = share_of(now, expected)};
}

static bool is_worse(Trend trend, Trend other) {
    bool bad = check_verdict_is_bad(trend.verdict);
    if (bad != check_verdict_is_bad(other.verdict))
        return bad;
    return trend.of_normal.ratio < other.of_normal.ratio;
}

static void advise_against(Study *study, Direction direction) {
    const Check *check = &study->check;
    const char *share = PATH("%ss run at %.0f%% of those of %s", direction_names[direction],
                             100 * check->of_normal.ratio, check->against);
    if (check->verdict == CHECK_OK)
        TEXT_APPEND(study->advice, "The drive is as fast as expected: %s.", share);
    else if (check->verdict == CHECK_BUSY)
        TEXT_APPEND(study->advice,
                    "There is no verdict: %s, but other programs were using the drive.", share);
    else
        TEXT_APPEND(study->advice, "The drive is slow for its kind: %s; see tunectl doctor.",
                    share);
}

static void advise(Study *study, Direction direction) {
    const Check *check = &study->check;
    const char *share = PATH("%ss run at %.0f%% of normal", direction_names[direction],
                             100 * check->of_normal.ratio);
    if (check->verdict == CHECK_FIRST)
        TEXT_APPEND(study->advice, "These rates are %s, and later checks are held against them.",
                    check->accepted ? "the new normal" : "the first of their kind from this drive");
    else if (check->verdict == CHECK_OK)
        TEXT_SET(study->advice, "The drive shows no loss of speed against its history.");
    else if (check->verdict == CHECK_BUSY)
        TEXT_APPEND(study->advice,
                    "There is no verdict: %s, but other programs were using the drive.", share);
    else
        TEXT_APPEND(study->advice,
                    "%s since %s: %s, and %s; see tunectl doctor, or accept it with --accept.",
                    check->verdict == CHECK_DROP ? "A sudden drop" : "A steady decline",
                    UTC_TEXT(check->since_at), share,
                    study->differences.n ? "the host changed as listed"
                                         : "no known fact of the host changed");
}

/* Whether it looks slow, and passed only for the width of its interval. A history shows how much
 * the drive usually varies, so there only a rough comparison leaves doubt. */
static bool is_in_doubt(Trend trend, bool by_reference) {
    Ratio share = trend.of_normal;
    if (trend.verdict != CHECK_OK || share.ratio >= LEAST_SHARE)
        return false;
    return by_reference || share.high > ROUGH_FACTOR * share.ratio;
}

/* The remedy depends on whose rate adds more to the doubt. */
static void advise_in_doubt(Study *study, Direction direction) {
    const Check *check = &study->check;
    Rate rate = direction == DIRECTION_READ ? check->read : check->write;
    double own_factor = (double)rate.high / (double)rate.bytes_per_second;
    double whole_factor = check->of_normal.high / check->of_normal.ratio;
    const char *cause = "the rates that it is held against are too rough to be sure; a longer "
                        "sweep gives better ones";
    if (square(own_factor) > whole_factor)
        cause = "the trials were too few or too uneven to be sure; check again, and allow more "
                "time if --timeout cut them short";
    TEXT_APPEND(study->advice, "There is no verdict: %ss ran at %.0f%% of normal, but %s.",
                direction_names[direction], 100 * check->of_normal.ratio, cause);
}

/* Says since when the drive is slow, and what has changed since the last normal run. */
static int date_loss(const RunList *past, size_t first_slow, const Host *host, Study *study) {
    const Run *normal = &past->items[first_slow - 1];
    study->check.since_at =
        first_slow < past->n ? RUN_FIELD(normal + 1, measured_at) : study->measured_at;
    return list_differences(&RUN_FIELD(normal, device), &normal->host, &study->device, host,
                            &study->differences);
}

/* By the reference if it has a name, and otherwise by the past. */
static int give_verdict(const RunList *past, const Reference *reference, const Host *host,
                        Study *study) {
    Check *check = &study->check;
    Builder builder = {.study = study};
    Trend worst = {0};
    Direction worst_direction = 0;
    bool in_doubt = false;
    bool by_reference = reference->name[0];
    build_table(&builder, by_reference ? "Against its kind" : "Against the history", "direction",
                "setting");
    FOR_EACH_DIRECTION(d) {
        Rate rate = d == DIRECTION_READ ? check->read : check->write;
        if (rate.bytes_per_second == 0)
            continue;
        Trend trend = by_reference ? judge_against(reference, rate, d) : judge(past, rate, d);
        build_row(&builder, direction_names[d], AIO_TEXT(check->aio), 0, "");
        build_figure(&builder, "bandwidth", figure_of_rate(rate));
        if (trend.verdict != CHECK_FIRST)
            build_figure(&builder, "of normal", figure_of_ratio(trend.of_normal));
        in_doubt |= is_in_doubt(trend, by_reference);
        if (!worst_direction || is_worse(trend, worst)) {
            worst = trend;
            worst_direction = d;
        }
    }
    if (builder.result < 0)
        return builder.result;

    check->verdict = worst.verdict;
    check->of_normal = worst.of_normal;
    if (check_verdict_is_bad(worst.verdict) && was_busy(&study->warnings))
        check->verdict = CHECK_BUSY;
    TEXT_SET(check->against, reference->name);
    if (check->verdict == CHECK_OK && in_doubt) {
        check->verdict = CHECK_BUSY;
        check->inconclusive = true;
        advise_in_doubt(study, worst_direction);
        return 0;
    }
    if (by_reference) {
        check->since_at = check_verdict_is_bad(check->verdict) ? study->measured_at : 0;
        advise_against(study, worst_direction);
        return 0;
    }
    if (check_verdict_is_bad(check->verdict) && past->items &&
        date_loss(past, worst.since, host, study) < 0)
        return -ENOMEM;
    advise(study, worst_direction);
    return 0;
}

static bool is_short_of(const Check *check, const Reference *reference) {
    return falls_short(check->read, reference->read) || falls_short(check->write, reference->write);
}

/* A history shows smaller losses than a reference can, but not that the drive was slow all along.
 * So the reference is left empty unless the drive falls short of it, or has no history. */
static int find_baseline(Store *store, const JobSpec *job, const Study *study, RunList *past,
                         Reference *reference, Error *error) {
    int r = store_list_history(store, study->device.id, &job->workload, past, error);
    if (r < 0)
        return r;
    keep_evidence(past, job);
    r = shortfall_find_standing(store, study->device.id, &job->workload, reference, error);
    if (r == 0 && past->n > 0 && !is_short_of(&study->check, reference))
        *reference = (Reference){0};
    return r;
}

int check_conclude(Store *store, const JobSpec *job, Run *run, Error *error) {
    /* Of what the worker said, only the rates and the warnings are taken. */
    const Study *measured = &run->study;
    SCOPED(Study) study = {
        .kind = KIND_CHECK,
        .measured_at = measured->measured_at,
        .device = measured->device,
        .engine = job->workload.engine,
        .writes_after_bytes = measured->check.write.after_bytes,
        .sustained = job->cliff,
        .check = {.measured_at = measured->measured_at,
                  .accepted = job->accept,
                  .workload = job->workload,
                  .aio = aio_from_setting(job->checked),
                  .read = measured->check.read,
                  .write = measured->check.write},
    };
    study.warnings = run->study.warnings;
    run->study.warnings = (WarningList){0};

    SCOPED(RunsReply) past = {0};
    Reference reference = job->against;
    if (!job->accept && !reference.name[0]) {
        int r = find_baseline(store, job, &study, &past.runs, &reference, error);
        if (r < 0)
            return r;
    }
    if (give_verdict(&past.runs, &reference, &run->host, &study) < 0)
        return fail_memory(error);
    Study_clear(&run->study);
    run->study = study;
    study = (Study){0};
    return 0;
}

/* The device's latest answer with the aio knobs. If there is none, `ret` stays zero. */
static int find_latest_answer(Store *store, const char *device_id, Run *ret, Error *error) {
    AnswerList answers = {0};
    int r = store_list_answers(store, device_id, &answers, error);
    if (r < 0)
        return r;
    uint64_t latest = 0;
    FOR_EACH(answer, answers)
        if (workload_has_aio(&answer->workload))
            latest = MAX(latest, answer->run);
    free(answers.items);
    return latest ? store_get_run(store, latest, ret, error) : 0;
}

int check_prepare_failure(Store *store, const JobSpec *job, const Device *device, Run *ret,
                          Error *error) {
    SCOPED(Run) good = {0};
    int r = find_latest_answer(store, device->id, &good, error);
    bool is_check = job->type == JOB_TYPE_CHECK;
    bool can_describe = good.recommendation.run || (is_check && device->model[0]);
    if (r < 0 || !can_describe)
        return r;
    Setting setting = is_check ? job->checked : good.recommendation.setting;
    *ret = (Run){
        .host = good.host,
        .study = {.kind = KIND_CHECK,
                  .device = device->model[0] ? *device : good.recommendation.device,
                  .check = {.verdict = CHECK_DROP,
                            .workload = is_check ? job->workload : good.recommendation.workload,
                            .aio = aio_from_setting(setting)}},
    };
    TEXT_SET(ret->study.device.id, device->id);
    return 0;
}

void check_set_failure(Run *run, const char *why) {
    Study *study = &run->study;
    study->measured_at = unix_time();
    study->check.measured_at = study->measured_at;
    study->check.since_at = study->measured_at;
    TEXT_SET(study->check.failure, why);
    TEXT_APPEND(study->advice, "The drive is failing: %s; see tunectl doctor.",
                study->check.failure);
}
