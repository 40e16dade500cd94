#include "consumers/deepspeed/worker/survey.h"

#include "base/numbers.h"
#include "base/units.h"
#include "consumers/deepspeed/survey/advice.h"
#include "consumers/deepspeed/survey/usual.h"
#include "consumers/deepspeed/worker/table.h"
#include "measure/strategies/confirm.h"
#include "measure/strategies/saturate.h"
#include "measure/strategies/strategy.h"

/* The default budgets: for one rank, and for each further number of ranks or each further rank. */
#define SURVEY_USEC (60 * SEC)
#define LEVEL_USEC (40 * SEC)
#define SURVEY_WRITE_BYTES (8 * GIB)

/* The trials take this share of the default budgets, and no more of larger ones. So all that a user
 * adds goes to looking for the cliff. */
#define TRIALS_TIME_SHARE 0.75
#define TRIALS_WRITE_SHARE 0.62

/* Shares of what the soak leaves. The table gets the rest. */
#define SEARCH_SHARE 0.25
#define SMALL_SEARCH_SHARE 0.2
#define CLOSING_SHARE 0.1

/* The cache's size is an estimate, so the trials keep out of the last of it. */
#define TRUSTED_CACHE_SHARE 0.7

enum { MOST_SETTINGS = 14, COMMON_GUESSES = 4 };

/* What the searches pass over, and some jobs need. On 4 KiB sectors a job may be held to one or two
 * threads, and must then fill a fast drive by depth. Small files may want many small requests. Each
 * is timed only if the drive moves its window within this time. */
static const Aio spares[] = {
    {.block_size = MIB,
     .queue_depth = 32,
     .threads = 2,
     .single_submit = true,
     .overlap_events = true},
    {.block_size = MIB,
     .queue_depth = 128,
     .threads = 1,
     .single_submit = true,
     .overlap_events = true},
    {.block_size = 64 * KIB,
     .queue_depth = 64,
     .threads = 8,
     .single_submit = true,
     .overlap_events = true},
};
#define SPARE_WINDOW_USEC (30.0 * MSEC)

static uint64_t default_usec(uint32_t ranks) {
    return SURVEY_USEC + LEVEL_USEC * (table_count_levels(ranks) - 1);
}

static uint64_t default_write_bytes(uint32_t ranks) {
    return SURVEY_WRITE_BYTES + DEFAULT_WRITE_BYTES * (ranks - 1);
}

void survey_plan(uint32_t ranks, Needs *needs) {
    needs->spreads_writes = true;
    needs->time_usec = default_usec(ranks);
    needs->write_bytes = default_write_bytes(ranks);
    needs->write_usec = 0;
}

static uint64_t share_of(double share, uint64_t amount) {
    return (uint64_t)(share * (double)amount);
}

/* The table is of the drive before its cliff, which is what a small job meets. */
static void keep_off_cliff(Training *training, const Sustained *cliff) {
    double drain = (double)cliff->sustained_bytes_per_second;
    double cache_bytes =
        (double)cliff->cliff_bytes * (1 - drain / (double)cliff->burst_bytes_per_second);
    if (cache_bytes > 0 && drain > 0)
        training->pace = (Pace){.room_bytes = TRUSTED_CACHE_SHARE * cache_bytes,
                                .drain_speed = drain / SEC,
                                .level_bytes = cache_bytes,
                                .level_usec = runner_now(training->runner)};
}

int survey_begin(Training *training, Error *error) {
    Runner *runner = training->runner;
    uint64_t trials_usec =
        share_of(TRIALS_TIME_SHARE, MIN(runner->time_usec, default_usec(training->ranks)));
    uint64_t trials_bytes = share_of(
        TRIALS_WRITE_SHARE, MIN(runner->max_write_bytes, default_write_bytes(training->ranks)));
    SoakBudget budget = {.end_usec = less_by(runner->end_usec, trials_usec),
                         .write_bytes = runner->max_write_bytes - trials_bytes};
    CLEANUP(sweep_done) Sweep sweep;
    sweep_init(&sweep, runner, training->workload, error);
    Sustained sustained = {0};
    int settled = saturate_find_cliff(&sweep, runner->plan->bulk, budget, &sustained);
    if (settled < 0)
        return settled;
    /* A job overwrites its files, and so do the trials. */
    training->spread_bytes = 0;
    training->soaked_bytes = sustained.cliff_bytes ?: runner->cost.written_bytes;
    keep_off_cliff(training, &sustained);
    if (sustained.cliff_bytes && !settled) {
        runner_warn(runner, "unsettled",
                    "writes slowed after %s, and their rate had not settled when the budget ran "
                    "out; raise --time and --max-write",
                    SIZE_TEXT(sustained.cliff_bytes));
        sustained = (Sustained){0};
    }
    training->soaked = sustained;

    uint64_t left_usec = runner_time_left(runner);
    uint64_t left_bytes = runner_writes_left(runner);
    OpenWorkload *workload = training->workload;
    workload->confirms = true;
    workload->reserved_usec = left_usec - share_of(SEARCH_SHARE, MIN(left_usec, trials_usec));
    workload->reserved_write_bytes =
        left_bytes - share_of(SEARCH_SHARE, MIN(left_bytes, trials_bytes));
    return 0;
}

static void add_setting(const Runner *runner, SettingList *list, Setting setting) {
    bool is_planned = false;
    FOR_EACH(candidate, runner->plan->candidates)
        is_planned |= setting_equal(*candidate, setting);
    FOR_EACH(known, *list)
        is_planned &= !setting_equal(*known, setting);
    if (is_planned && list->n < MOST_SETTINGS)
        *LIST_ADD(*list) = setting;
}

/* By the search's own trials. No setting if it tried none that has few enough threads. */
static Setting fastest_for(const Training *training, LoadCache *loads, uint32_t most_threads) {
    Setting fastest = {0};
    double least_seconds = INFINITY;
    FOR_EACH(timings, training->timings) {
        const StepCurves *curves = &timings->curves;
        if (timings->setting.threads > most_threads || curves->alone[DIRECTION_READ].n == 0 ||
            (loads->job->optimizer.element_bytes && curves->alone[DIRECTION_WRITE].n == 0))
            continue;
        double seconds = forecast_step(load_cache_get(loads, timings->setting), curves).seconds;
        if (seconds < least_seconds) {
            fastest = setting_from_aio(timings->setting);
            least_seconds = seconds;
        }
    }
    return fastest;
}

static void use_usual_job(Training *training, size_t index) {
    TrainingJob_clear(&training->usual);
    training->usual = usual_job(index, training->ranks);
    memset(&training->loads, 0, sizeof training->loads);
    training->loads.job = &training->usual;
    training->loads.ranks = training->ranks;
}

/* One thread is all that most jobs can have on 4 KiB sectors. */
static void add_winners(Training *training, size_t job, SettingList *chosen) {
    use_usual_job(training, job);
    add_setting(training->runner, chosen, fastest_for(training, &training->loads, 1));
    add_setting(training->runner, chosen, fastest_for(training, &training->loads, MAX_THREADS));
}

/* A small file is too short to fill a queue of large blocks, so it wants other settings than the
 * shortlist has. Reads cause no wear, and take little time. */
static int search_small_files(Training *training, Setting standing, Setting *ret, Error *error) {
    Runner *runner = training->runner;
    OpenWorkload workload = *training->workload;
    use_usual_job(training, SMALL_FILES_JOB);
    training_list_streams(training, runner->best_speed, &workload);
    uint64_t left_usec = runner_time_left(runner);
    workload.reserved_usec =
        left_usec - share_of(SMALL_SEARCH_SHARE, MIN(left_usec, default_usec(training->ranks)));
    workload.shortlisted = NULL;
    training->timings.n = 0;
    StrategyResult result = {0};
    int r = strategy_search(runner, &workload, standing, &result, error);
    Explanation_clear(&result.explanation);
    *ret = result.setting;
    return r;
}

/* Those that matter most come first, since a short budget may leave the last ones untimed. */
static int choose_settings(Training *training, Setting searched, SettingList *chosen,
                           Error *error) {
    Runner *runner = training->runner;
    double best_speed = runner->best_speed;
    CLEANUP(setting_list_clear) SettingList for_mixed = {0};
    add_winners(training, MIXED_FILES_JOB, &for_mixed);
    Setting for_small = {0};
    int r = search_small_files(training, searched, &for_small, error);
    if (r < 0)
        return r;
    add_setting(runner, chosen, knobs_defaults(&aio_knobs));
    add_setting(runner, chosen, searched);
    add_setting(runner, chosen, for_small);
    /* These are timed on every drive, so that several kinds of node have some in common. */
    for (size_t i = 0; i < COMMON_GUESSES; i++)
        add_setting(runner, chosen, training->workload->guesses[i]);
    FOR_EACH(setting, for_mixed)
        add_setting(runner, chosen, *setting);
    add_winners(training, SMALL_FILES_JOB, chosen);
    for (size_t i = 0; i < LENGTH(spares); i++)
        if ((double)aio_window_bytes(spares[i]) <= SPARE_WINDOW_USEC * best_speed)
            add_setting(runner, chosen, setting_from_aio(spares[i]));

    use_usual_job(training, MIXED_FILES_JOB);
    training_list_streams(training, best_speed, training->workload);
    runner->best = searched;
    runner->best_speed = best_speed;
    return 0;
}

static int take_general_advice(const Training *training, Result *found, Error *error) {
    Surveyed drive = {.result = found, .sustained = found->details.survey.sustained};
    SCOPED(Result) advice = {0};
    int r = survey_advise(&drive, 1, &(TrainingJob){0}, training->ranks, &advice, error);
    if (r < 0)
        return fail(error, ENOTSUP,
                    "the budgets ran out before any setting was timed with %u rank%s; raise --time "
                    "or --max-write",
                    training->ranks, PLURAL(training->ranks));
    found->setting = advice.setting;
    found->gain_over_default = advice.gain_over_default;
    found->read = advice.read;
    found->write = advice.write;
    return 0;
}

/* A check holds the drive against these rates, so they are measured as it measures them. */
static int measure_rates(Training *training, Result *found, Error *error) {
    Runner *runner = training->runner;
    OpenWorkload workload = *training->workload;
    workload.confirms = false;
    workload.reserved_usec = runner_time_left(runner) / 2;
    workload.reserved_write_bytes = runner_writes_left(runner) / 2;
    CLEANUP(sweep_done) Sweep sweep;
    sweep_init(&sweep, runner, &workload, error);
    FOR_EACH_STREAM(s, &sweep)
        sweep.speeds[s] =
            (double)RATE_OF(found, workload.streams[s].direction).bytes_per_second / SEC;
    Rate rates[MAX_STREAMS] = {0};
    int r = confirm_rates(&sweep, found->setting, false, rates);
    if (r < 0)
        return r;
    found->read = rate_of_direction(&workload, rates, DIRECTION_READ);
    found->write = rate_of_direction(&workload, rates, DIRECTION_WRITE);
    return 0;
}

int survey_conclude(Training *training, Result *found, Error *error) {
    const Sustained *sustained = &training->soaked;
    Runner *runner = training->runner;
    Survey *survey = &found->details.survey;
    survey->searched = aio_from_setting(found->setting);
    survey->sustained = *sustained;
    survey->written_bytes = training->soaked_bytes;
    if (sustained->cliff_bytes)
        found->sustained = *sustained;

    CLEANUP(setting_list_clear)
    SettingList settings = {0};
    int r = choose_settings(training, found->setting, &settings, error);
    if (r < 0)
        return r;
    uint64_t usec = MIN(runner_time_left(runner), default_usec(training->ranks));
    uint64_t bytes = MIN(runner_writes_left(runner), default_write_bytes(training->ranks));
    TableBudget budget = {.end_usec = runner_now(runner) + share_of(1 - 2 * CLOSING_SHARE, usec),
                          .write_bytes = share_of(1 - 2 * CLOSING_SHARE, bytes)};
    runner->expected_end_usec = runner_now(runner) + usec;
    r = table_measure(training, &settings, budget, survey, error);
    if (r == 0)
        r = take_general_advice(training, found, error);
    if (r == 0)
        r = measure_rates(training, found, error);
    if (r == 0)
        r = table_measure_new_files(training, survey, error);
    return r;
}
