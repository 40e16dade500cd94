#include "consumers/postgres/worker/screening.h"

#include "base/numbers.h"
#include "consumers/postgres/worker/rounds.h"

/* A setting is ruled out once a scan seems to keep less than its share of the baseline's speed. The
 * allowance is for noise, in logs, and shrinks as the setting gets more trials. */
#define NOISE_ALLOWANCE 0.1
#define CACHED_NOISE_ALLOWANCE 0.2 /* They depend on where the scheduler puts each process. */
#define PROMISING_SHARE 0.7        /* Of the best speed so far. */

/* A setting must seem this much faster than the baseline to be worth more trials. */
#define HOPEFUL_GAIN 1.03

/* Hopefuls this close count as equals. */
#define EQUAL_RATIO 1.01

/* The final rounds add more. */
enum { MOST_CACHED_TRIALS = 2 };

static Record *find_record(const Screening *screening, Setting setting) {
    FOR_EACH(record, screening->records)
        if (setting_equal(record->setting, setting))
            return record;
    return NULL;
}

double record_speed(const Record *record, Scan scan) {
    return exp(record->log_speed_sums[scan] / record->trials[scan]);
}

double record_cold_speed(const Record *record) {
    return sqrt(record_speed(record, SCAN_SEQUENTIAL) * record_speed(record, SCAN_BITMAP));
}

static double share_kept(const Screening *screening, const Record *record, Scan scan) {
    if (record->trials[scan] == 0)
        return 1;
    return record_speed(record, scan) / record_speed(screening->records.items, scan);
}

static bool is_ruled_out(const Screening *screening, const Record *record, Scan scan) {
    double allowance = scan_is_cached(scan) ? CACHED_NOISE_ALLOWANCE : NOISE_ALLOWANCE;
    allowance /= sqrt(MAX(record->trials[scan], 1U));
    return share_kept(screening, record, scan) * exp(allowance) < least_share(scan);
}

/* The lowest share of the baseline's speed in the cached scans or in the others, if that rules the
 * setting out; and otherwise 0. */
static double harmful_share(const Screening *screening, const Record *record, bool cached) {
    double lowest = 0;
    FOR_EACH_SCAN(scan) {
        double share = share_kept(screening, record, scan);
        if (scan_is_cached(scan) == cached && is_ruled_out(screening, record, scan))
            lowest = lowest > 0 ? fmin(lowest, share) : share;
    }
    return lowest;
}

/* A setting that slows one scan too much counts as that much slower than the baseline, whatever it
 * does for the others. So the search, which knows of no scans, never picks it. */
static double speed_for_search(const Screening *screening, const Record *record, double speed) {
    double share = harmful_share(screening, record, false);
    if (share == 0 && !postgres_prefers_cold(&screening->database->runner->job->inputs))
        share = harmful_share(screening, record, true);
    return share > 0 ? fmin(speed, share * record_cold_speed(screening->records.items)) : speed;
}

/* The other scans take time, and matter only for a setting that might be advised. */
static PgTrial make_trial(const Screening *screening, const Record *record) {
    PgTrial trial = {.database = screening->database, .scans = COLD_SCANS};
    if (!screening->has_all_tables || (record && record != screening->records.items &&
                                       record->trials[SCAN_CACHED_BITMAP] >= MOST_CACHED_TRIALS))
        return trial;
    trial.scans = ALL_SCANS;
    if (screening->records.n > 0 && record != screening->records.items)
        trial.least_speed = HOPEFUL_GAIN * record_cold_speed(screening->records.items);
    return trial;
}

static int measure(Screening *screening, const TrialRequest *request, Sample *ret, Error *error) {
    Record *record = find_record(screening, request->setting);
    PgTrial trial = make_trial(screening, record);
    int r = postgres_trial_run(&trial, request, ret, error);
    if (r < 0 || ret->error[0])
        return r;

    record = record ?: LIST_ADD(screening->records);
    record->setting = request->setting;
    FOR_EACH_SCAN(scan) {
        if (trial.speeds[scan] <= 0)
            continue;
        record->trials[scan]++;
        record->log_speed_sums[scan] += log(trial.speeds[scan]);
    }
    screening->trial_usec = (double)ret->usec;
    if (record == screening->records.items && trial.speeds[SCAN_CACHED_BITMAP] > 0)
        screening->whole_trial_usec = (double)ret->usec;
    screening->best_speed = fmax(screening->best_speed, record_cold_speed(record));
    if (screening->database->runner->job->type == JOB_TYPE_SWEEP)
        ret->speed = speed_for_search(screening, record, ret->speed);
    return 0;
}

/* The search would not come back to a setting that is ruled out. So one stall of a cold scan must
 * not do that to a setting that could otherwise win: its first trial is then made again. */
int screening_run(Screening *screening, const TrialRequest *request, Sample *ret, Error *error) {
    int r = measure(screening, request, ret, error);
    if (r < 0 || ret->error[0] || screening->database->runner->job->type != JOB_TYPE_SWEEP)
        return r;
    const Record *record = find_record(screening, request->setting);
    double least_speed = fmax(PROMISING_SHARE * screening->best_speed,
                              HOPEFUL_GAIN * record_cold_speed(screening->records.items));
    bool slows_one = is_ruled_out(screening, record, SCAN_SEQUENTIAL) ||
                     is_ruled_out(screening, record, SCAN_BITMAP);
    if (record->trials[SCAN_BITMAP] > 1 || !slows_one || record_cold_speed(record) < least_speed)
        return 0;

    /* It is the newest record, since it has one trial. */
    screening->records.n--;
    Sample first = *ret;
    *ret = (Sample){0};
    r = measure(screening, request, ret, error);
    ret->bytes += first.bytes;
    ret->usec += first.usec;
    ret->moved[0][DIRECTION_READ] += first.moved[0][DIRECTION_READ];
    return r;
}

/* Every trial takes about as long, and the search predicts that from its bytes. */
uint64_t screening_trial_bytes(const Screening *screening, Setting setting) {
    const Record *record = find_record(screening, setting);
    return (uint64_t)ceil(screening->trial_usec *
                          (record ? record_cold_speed(record) : screening->best_speed));
}

static int run_own_trial(void *state, const TrialRequest *request, Sample *ret, Error *error) {
    return screening_run(state, request, ret, error);
}

int screening_measure(Screening *screening, Phase phase, Setting setting, Error *error) {
    TrialRequest request = {.phase = phase,
                            .direction = DIRECTION_READ,
                            .setting = setting,
                            .bytes = 1,
                            .deadline_usec = UINT64_MAX};
    Work work = {.run = run_own_trial, .state = screening};
    Sample sample;
    int r = runner_trial(screening->database->runner, work, request, &sample, error);
    if (r < 0 || find_record(screening, setting))
        return MIN(r, 0);
    return fail(error, ENOTSUP, "PostgreSQL could not be measured with %s%s%s",
                SETTING_TEXT(setting), sample.error[0] ? ": " : "", sample.error);
}

typedef struct Family {
    IoMethod method;
    uint32_t workers, concurrency, combine_bytes;
} Family;

static bool is_of_family(Setting setting, const Family *family) {
    const uint32_t *values = setting.values;
    if (values[PG_EFFECTIVE_IO_CONCURRENCY] != family->concurrency ||
        (postgres_has_knob(setting, PG_IO_COMBINE_LIMIT) &&
         values[PG_IO_COMBINE_LIMIT] != (family->combine_bytes ?: DEFAULT_COMBINE_BYTES)))
        return false;
    return !postgres_has_knob(setting, PG_IO_METHOD) ||
           (values[PG_IO_METHOD] == family->method &&
            (!family->workers || values[PG_IO_WORKERS] == family->workers));
}

void screening_guess(Screening *screening) {
    static const Family before_18[MAX_GUESSES] = {
        {.concurrency = 64}, {.concurrency = 16}, {.concurrency = 4}};
    static const Family of_18[MAX_GUESSES] = {
        {.method = IO_METHOD_WORKER, .workers = 32, .concurrency = 64},
        {.method = IO_METHOD_IO_URING, .concurrency = 64},
        {.method = IO_METHOD_WORKER, .workers = 8, .concurrency = 16},
        {.method = IO_METHOD_SYNC, .concurrency = 64},
        {.method = IO_METHOD_WORKER, .workers = 3, .concurrency = 16},
        {.method = IO_METHOD_IO_URING, .concurrency = 64, .combine_bytes = MIB},
    };
    const Database *database = screening->database;
    const Family *families =
        postgres_has_knob(database->baseline, PG_IO_METHOD) ? of_18 : before_18;
    size_t n = 0;
    for (size_t i = 0; i < MAX_GUESSES && families[i].concurrency; i++) {
        FOR_EACH(candidate, database->runner->plan->candidates) {
            if (!is_of_family(*candidate, &families[i]))
                continue;
            screening->guesses[n++] = *candidate;
            break;
        }
    }
}

Setting screening_untried_guess(const Screening *screening) {
    for (size_t i = 0; i < MAX_GUESSES; i++)
        if (screening->guesses[i].knobs && !find_record(screening, screening->guesses[i]))
            return screening->guesses[i];
    return (Setting){0};
}

static void insert_hopeful(HopefulList *list, Hopeful hopeful) {
    LIST_ADD(*list);
    size_t at = list->n - 1;
    for (; at > 0 && EQUAL_RATIO * list->items[at - 1].gain < hopeful.gain; at--)
        list->items[at] = list->items[at - 1];
    list->items[at] = hopeful;
}

HopefulList screening_list_hopefuls(const Screening *screening) {
    HopefulList list = {0};
    FOR_EACH(candidate, screening->database->runner->plan->candidates) {
        const Record *record = find_record(screening, *candidate);
        if (!record || harmful_share(screening, record, false) > 0)
            continue;
        Hopeful hopeful = {
            .setting = *candidate,
            .gain = record_cold_speed(record) / record_cold_speed(screening->records.items),
            .cached_share = fmin(share_kept(screening, record, SCAN_CACHED_SEQUENTIAL),
                                 share_kept(screening, record, SCAN_CACHED_BITMAP)),
            .slows_cached = harmful_share(screening, record, true) > 0};
        if (hopeful.gain > HOPEFUL_GAIN)
            insert_hopeful(&list, hopeful);
    }
    return list;
}

void screening_warn_of_given_up(const Screening *screening, double gain) {
    double speed = gain * record_cold_speed(screening->records.items);
    const Record *fastest = NULL;
    Scan slowed = 0;
    FOR_EACH(record, screening->records) {
        FOR_EACH_SCAN(scan) {
            if (scan_is_cached(scan) || !is_ruled_out(screening, record, scan) ||
                record_cold_speed(record) <= speed)
                continue;
            speed = record_cold_speed(record);
            fastest = record;
            slowed = scan;
        }
    }
    if (fastest)
        runner_warn(screening->database->runner, "slower_scan",
                    "a setting that is faster on the whole (%s) was given up, because it made the "
                    "%s scan take %.0f%% longer",
                    SETTING_TEXT(fastest->setting), scan_names[slowed],
                    100 * (1 / share_kept(screening, fastest, slowed) - 1));
}
