/* The plan of a command's job, and the result that its runs give. */
#include "base/files.h"
#include "base/units.h"
#include "consumers/command/worker/runs.h"
#include "model/drive_knobs.h"
#include "stats/series.h"

/* Upper bounds. Without --time, the runs' own length sets a shorter one. */
#define DEFAULT_TIME_USEC HOUR
#define DEFAULT_MAX_WRITE_BYTES (16 * GIB)

/* As an export takes them. A client could report anything. */
#define MOST_BYTES_PER_USEC (100.0 * GIB / SEC)

static bool lists_word(const char *list, const char *word) {
    char words[128];
    char *rest = NULL;
    TEXT_SET(words, list);
    for (char *each = strtok_r(words, " []", &rest); each; each = strtok_r(NULL, " []", &rest))
        if (streq(each, word))
            return true;
    return false;
}

static int check_values(const Knob *knob, DriveKnob which, const char *folder, Error *error) {
    char offered[128];
    file_read_text(PATH("%s/%s", folder, knob->name), offered, sizeof offered);
    for (const char *const *value = knob->choices; *value; value++) {
        if (which == DRIVE_SCHEDULER && !lists_word(offered, *value))
            return fail(
                error, EINVAL,
                "the drive has no scheduler \"%s\"; it offers %s, and modprobe may add more",
                *value, offered);
        if (which != DRIVE_SCHEDULER && parse_count(*value, &(uint64_t){0}) < 0)
            return fail(error, EINVAL, "%s takes plain whole numbers, and \"%s\" is not one",
                        knob->name, *value);
    }
    return 0;
}

static int check_drive_knob(const Device *device, const Knob *knob, DriveKnob which,
                            WarningList *warnings, Error *error) {
    CLEANUP(string_list_clear) StringList folders = {0};
    must_succeed(drive_knob_find("/sys", device, which, &folders));
    if (folders.n == 0)
        return fail(error, ENOTSUP, "%s has no %s to set", device->name, knob->name);
    FOR_EACH(folder, folders) {
        int r = check_values(knob, which, *folder, error);
        if (r < 0)
            return r;
    }
    char now[QUEUE_VALUE_SIZE];
    const char *first = knob->choices[knob->default_value];
    drive_knob_read(device, which, now);
    if (!streq(now, first))
        must_succeed(add_warning(warnings, "not_present",
                                 "the drive's %s is %s, but the gain is over the first value, %s",
                                 knob->name, now, first));
    return 0;
}

static int plan_command(const PlanInput *input, JobPlan *plan, Needs *ret, Error *error) {
    const JobSpec *job = input->job;
    const KnobSet *knobs = job->inputs.command.present.knobs;
    for (DriveKnob which = 0; which < DRIVE_KNOB_END; which++) {
        int k = knobs_find(knobs, drive_knob_names[which]);
        int r = k < 0 ? 0
                      : check_drive_knob(&input->locations[0].device, &knobs->items[k], which,
                                         &plan->summary.warnings, error);
        if (r < 0)
            return r;
    }
    if (job->type == JOB_TYPE_CHECK && !job->known.read.bytes_per_second &&
        !job->known.write.bytes_per_second)
        return fail(error, ENOTSUP,
                    "the command never touched the drive when it was tuned, so there is no rate to "
                    "check; tune it again with --cold");
    *ret = (Needs){.time_usec = DEFAULT_TIME_USEC, .write_bytes = DEFAULT_MAX_WRITE_BYTES};
    return 0;
}

static uint64_t whole_run(void *state, size_t stream, Setting setting, double wanted_bytes) {
    (void)setting, (void)wanted_bytes;
    const Runs *runs = state;
    return runs->workload->streams[stream].bytes;
}

/* Each knob at this share of the way from its lowest value to its highest. */
static Setting setting_at(const KnobSet *knobs, double share) {
    Setting setting = knobs_defaults(knobs);
    for (size_t k = 0; k < knobs->n; k++) {
        size_t n = knob_count_searched(&knobs->items[k]);
        setting.values[k] = (uint32_t)lround(share * (double)(n - 1));
    }
    return setting;
}

static int open_command(Runner *runner, OpenWorkload *ret, Error *error) {
    (void)error;
    const JobSpec *job = runner->job;
    const KnobSet *knobs = job->inputs.command.present.knobs;
    Runs *runs = must(calloc(1, sizeof *runs));
    *runs = (Runs){.runner = runner,
                   .workload = ret,
                   .job = &job->inputs.command,
                   .latest_end_usec = runner->end_usec};
    /* A check follows the direction that has the most bytes. */
    bool checks_writes = job->known.write.bytes_per_second > job->known.read.bytes_per_second;
    *ret = (OpenWorkload){
        .work = {.run = runs_do_trial, .state = runs},
        .streams = {{.name = "run",
                     .direction = checks_writes ? DIRECTION_WRITE : DIRECTION_READ,
                     .bytes = MIB,
                     .first_speed = 1}},
        .n_streams = 1,
        .trial_bytes = whole_run,
        .run_usec = runs_predict_usec,
        /* An early fast leader lets slow runs be stopped early. */
        .guesses = {setting_at(knobs, 0.67), setting_at(knobs, 1)},
    };
    return 0;
}

/* The runs that chose a setting flatter it, so only fresh ones count where there are any. */
static Phase phase_to_count(const Runs *runs, Setting setting) {
    FOR_EACH(record, runs->records)
        if (record_is_finished(record, setting) && record->phase == PHASE_GAIN)
            return PHASE_GAIN;
    return PHASE_SEARCH;
}

typedef struct Summary {
    size_t n, n_on_drive;
    Series scores, speeds[DIRECTION_END];
    double score;
} Summary;

static void summarize(const Runs *runs, Setting setting, Summary *summary) {
    Phase phase = phase_to_count(runs, setting);
    /* Of a rate, the mean that total work over total time gives is the harmonic one. */
    double power = runs->job->score == SCORE_HIGHEST ? -1 : 1;
    double sum = 0;
    FOR_EACH(record, runs->records) {
        if (!record_is_finished(record, setting) || record->phase != phase ||
            summary->n == MOST_ROUNDS)
            continue;
        summary->scores.values[summary->n] = record->score;
        sum += pow(record->score, power);
        FOR_EACH_DIRECTION(d) {
            uint64_t bytes = record->drive_bytes[d];
            double speed = fmin((double)bytes / record->run_usec, MOST_BYTES_PER_USEC);
            if (bytes >= LEAST_DRIVE_BYTES)
                series_add_speed(&summary->speeds[d], summary->n, bytes, speed);
        }
        summary->n_on_drive += record_used_drive(record);
        summary->n++;
    }
    summary->score = summary->n > 0 ? pow(sum / (double)summary->n, power) : 0;
}

/* Zeros unless most runs had I/O in that direction. */
static Rate rate_of(const Summary *summary, Direction direction) {
    const Series *speeds = &summary->speeds[direction];
    double logs[MOST_ROUNDS];
    size_t n = series_logs(speeds, NULL, logs);
    if (2 * n <= summary->n)
        return (Rate){0};
    Rate rate = series_rate(speeds, series_margin(speeds));
    for (size_t i = 0; i < n; i++)
        rate.peak = fmax(rate.peak, exp(logs[i]) * SEC / (double)rate.bytes_per_second);
    rate.peak = fmin(rate.peak, MOST_ROUNDS);
    return rate;
}

static void warn_of_failures(const Runs *runs) {
    size_t n = 0;
    const Record *first = NULL;
    FOR_EACH(record, runs->records) {
        if (record->end != TRIAL_FAILED)
            continue;
        first = first ?: record;
        n++;
    }
    if (first)
        runner_warn(runs->runner, "ruled_out",
                    "%zu setting%s failed or hung, and %s ruled out; the first was %s", n,
                    PLURAL(n), n == 1 ? "was" : "were", SETTING_TEXT(first->setting));
}

static int conclude_command(Runner *runner, void *state, size_t directory, Result *result,
                            Error *error) {
    const Runs *runs = state;
    if (runner_was_busy(runner))
        runner_warn(runner, "busy",
                    "other programs used this device during the job, so the figures may be low");
    if (runner->job->type == JOB_TYPE_CHECK)
        return 0;

    Summary pick = {0};
    Summary present = {0};
    summarize(runs, result->setting, &pick);
    summarize(runs, runs->job->present, &present);
    if (pick.n == 0)
        return fail(error, ENOTSUP, "no setting ran to its end; raise --time or --run-timeout");
    result->read = rate_of(&pick, DIRECTION_READ);
    result->write = rate_of(&pick, DIRECTION_WRITE);
    Ratio score = ratio_with_margin(log(pick.score), series_margin(&pick.scores));
    CommandResult *found = &result->details.command_result;
    *found = (CommandResult){
        .score = score.ratio, .low = score.low, .high = score.high, .present_score = present.score};
    drive_knob_read(&runner->setup.input.locations[directory].device, DRIVE_READ_AHEAD,
                    found->read_ahead_kb);

    warn_of_failures(runs);
    if (2 * pick.n_on_drive <= pick.n)
        runner_warn(runner, "no_io",
                    "%zu of this setting's %zu runs never touched the drive, so they measured the "
                    "page cache, the CPU or another drive; if the command reads files here, name "
                    "them with --cold",
                    pick.n - pick.n_on_drive, pick.n);
    return 0;
}

static void close_command(void *state) {
    Runs *runs = state;
    free(runs->records.items);
    free(runs);
}

const WorkloadOps command_workload = {
    .plan = plan_command,
    .open = open_command,
    .conclude = conclude_command,
    .close = close_command,
    .buffered = true,
};
