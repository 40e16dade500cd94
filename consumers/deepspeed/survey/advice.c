#include "consumers/deepspeed/survey/advice.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "consumers/deepspeed/step/needs.h"
#include "consumers/deepspeed/step/summary.h"
#include "consumers/deepspeed/survey/usual.h"
#include "consumers/deepspeed/sustained.h"
#include "model/names.h"
#include "stats/estimate.h"

/* Settings tie if they are this close, and the measurements are sure enough to show that. */
#define TIE_MARGIN 0.015
#define MOST_TIE_ERROR 0.02

/* A first step is cheaper if it saves this share of the other's extra time, and of a step. */
#define CHEAPER_SHARE 0.25

/* The forecast's own relative standard error, beside that of the measurements; and that of a
 * number of ranks between two measured ones. */
#define FORECAST_ERROR 0.03
#define BETWEEN_RANKS_ERROR 0.05

/* A neighbour's load outlasts a round, and a median leaves out the stalls that a job meets. So the
 * rounds understate the error by about this factor, as found on simulated drives. */
#define PERSISTENCE 3.0

/* One job on one drive. */
typedef struct Case {
    const Surveyed *drive;
    LoadCache *loads;
    bool stands_for_any; /* The real tensors are unknown. */
} Case;

typedef struct Prediction {
    StepCurves curves;
    double new_seconds_per_byte;
    double burst_seconds; /* 0 if the setting was not measured, or cannot run. */
    StepBaseline lasting;
    double error; /* Relative, of the measurements alone. */
} Prediction;

static void scale_curve(SizeCurve *curve, double factor) {
    for (size_t i = 0; i < curve->n; i++) {
        curve->points[i].seconds *= factor;
        curve->points[i].lone_seconds *= factor;
    }
    curve->seconds_per_byte *= factor;
}

static double direction_seconds(const StepLoad *load, const StepCurves *curves, Direction d) {
    StepCurves alone = {0};
    alone.alone[d] = curves->alone[d];
    return forecast_step(load, &alone).seconds;
}

/* A file's time stays level while the drive has room for more ranks, and then grows in proportion
 * to them. Both are straight lines between logarithms. */
static StepCurves curves_between(RowPair rows, uint32_t ranks, const StepLoad *load) {
    StepCurves curves = survey_row_curves(rows.more);
    if (rows.fewer == rows.more)
        return curves;
    StepCurves fewer = survey_row_curves(rows.fewer);
    double weight =
        log((double)rows.more->ranks / ranks) / log((double)rows.more->ranks / rows.fewer->ranks);
    FOR_EACH_DIRECTION(d) {
        double more_seconds = direction_seconds(load, &curves, d);
        double factor =
            more_seconds > 0 ? pow(direction_seconds(load, &fewer, d) / more_seconds, weight) : 1;
        scale_curve(&curves.alone[d], factor);
        scale_curve(&curves.paired[d], factor);
    }
    return curves;
}

/* Older kernels run a write that is not whole pages only when no other is in flight. */
static void slow_unaligned_writes(const SurveyRow *row, const StepLoad *load, StepCurves *curves) {
    if (load->unaligned_bytes == 0 || row->unaligned_seconds_per_byte == 0)
        return;
    double slowdown = fmax(row->unaligned_seconds_per_byte / row->write.seconds_per_byte, 1);
    double share = load->unaligned_bytes / step_load_bytes(load, DIRECTION_WRITE);
    scale_curve(&curves->alone[DIRECTION_WRITE], 1 + share * (slowdown - 1));
    scale_curve(&curves->paired[DIRECTION_WRITE], 1 + share * (slowdown - 1));
}

static StepBasis basis_of(const Case *c, Aio setting, const Prediction *prediction) {
    return (StepBasis){.job = c->loads->job,
                       .ranks = c->loads->ranks,
                       .setting = setting,
                       .load = load_cache_get(c->loads, setting),
                       .curves = &prediction->curves,
                       .new_seconds_per_byte = prediction->new_seconds_per_byte};
}

static bool can_run(const Case *c, Aio setting) {
    const TrainingJob *job = c->stands_for_any ? &(TrainingJob){0} : c->loads->job;
    return !load_is_refused(job, load_cache_get(c->loads, setting), setting,
                            c->drive->result->device.sector_size);
}

static Prediction predict(const Case *c, Aio setting) {
    const Survey *survey = &c->drive->result->details.survey;
    RowPair rows = survey_find(survey, setting, c->loads->ranks);
    if (!rows.more || !can_run(c, setting))
        return (Prediction){0};
    const StepLoad *load = load_cache_get(c->loads, setting);
    Prediction found = {.curves = curves_between(rows, c->loads->ranks, load),
                        .new_seconds_per_byte = rows.more->new_seconds_per_byte};
    slow_unaligned_writes(rows.more, load, &found.curves);
    found.burst_seconds = forecast_step(load, &found.curves).seconds;
    if (found.burst_seconds <= 0)
        return (Prediction){0};

    StepBasis basis = basis_of(c, setting, &found);
    StepBaseline burst = step_baseline(&basis, found.burst_seconds);
    found.lasting = step_past_cliff(burst, load->write_bursts, &c->drive->sustained);
    double write_share = burst.write_seconds / burst.seconds;
    found.error = hypot((1 - write_share) * survey->read_error, write_share * survey->write_error);
    return found;
}

/* A setting that can run in every case. */
typedef struct Contender {
    Aio setting;
    double loss;        /* In its worst case: its time over that of the best setting there. */
    double first_steps; /* In its worst case: the first step's extra time, in steps. */
} Contender;

typedef struct Contest {
    LIST(Case) cases;
    LIST(Contender) contenders; /* From the simplest. */
    double error;               /* Of the difference between two of them. */
} Contest;

static double best_seconds(const Case *c) {
    double best = INFINITY;
    FOR_EACH(row, c->drive->result->details.survey.rows) {
        bool is_once =
            row == survey_find(&c->drive->result->details.survey, row->aio, c->loads->ranks).more;
        double seconds = is_once ? predict(c, row->aio).lasting.seconds : 0;
        if (seconds > 0)
            best = fmin(best, seconds);
    }
    return best;
}

static void enter_contenders(Contest *contest, const Survey *survey) {
    CLEANUP(setting_list_clear) SettingList settings = {0};
    FOR_EACH(row, survey->rows)
        *LIST_ADD(settings) = setting_from_aio(row->aio);
    consumer_sort(consumer_find(TRAINING_CONSUMER), &settings);
    FOR_EACH(setting, settings)
        LIST_ADD(contest->contenders)->setting = aio_from_setting(*setting);

    FOR_EACH(c, contest->cases) {
        double best = best_seconds(c);
        size_t kept = 0;
        FOR_EACH(contender, contest->contenders) {
            Prediction found = predict(c, contender->setting);
            if (found.burst_seconds == 0)
                continue;
            contender->loss = fmax(contender->loss, found.lasting.seconds / best);
            contender->first_steps =
                fmax(contender->first_steps, found.lasting.first_extra_seconds / best);
            contest->error = fmax(contest->error, M_SQRT2 * found.error);
            contest->contenders.items[kept++] = *contender;
        }
        contest->contenders.n = kept;
    }
}

static bool has_cheaper_first_step(const Contender *a, const Contender *b) {
    return b->first_steps - a->first_steps > CHEAPER_SHARE * fmax(b->first_steps, 1);
}

/* The search compared settings in turns, and stands up to noise better than the table does. So its
 * pick gives way only to a setting that is clearly faster, or clearly as fast and cheaper. */
static const Contender *choose(const Contest *contest, Aio searched) {
    const Contender *leader = contest->contenders.items;
    FOR_EACH(contender, contest->contenders)
        if (contender->loss < leader->loss)
            leader = contender;
    double best_loss = leader->loss;
    if (contest->error > MOST_TIE_ERROR) {
        FOR_EACH(contender, contest->contenders)
            if (aio_equal(contender->setting, searched) &&
                contender->loss <= best_loss * (1 + NORMAL_95 * contest->error))
                return contender;
        return leader;
    }
    const Contender *pick = NULL;
    FOR_EACH(contender, contest->contenders)
        if (contender->loss <= best_loss * (1 + TIE_MARGIN) &&
            (!pick || has_cheaper_first_step(contender, pick)))
            pick = contender;
    return pick ?: leader;
}

static Ratio with_interval(double value, double error) {
    double factor = exp(NORMAL_95 * error);
    return (Ratio){.ratio = value, .low = value / factor, .high = value * factor};
}

static double whole_error(const Case *c, Aio setting, const Prediction *found) {
    RowPair rows = survey_find(&c->drive->result->details.survey, setting, c->loads->ranks);
    return hypot(PERSISTENCE * found->error,
                 rows.fewer == rows.more ? FORECAST_ERROR : BETWEEN_RANKS_ERROR);
}

static StepBaseline burst_baseline(const Case *c, Aio setting) {
    if (!setting.threads)
        return (StepBaseline){0};
    Prediction found = predict(c, setting);
    StepBasis basis = basis_of(c, setting, &found);
    return step_baseline(&basis, found.burst_seconds);
}

static Rate rate_of(double bytes, double seconds, double error) {
    if (seconds <= 0)
        return (Rate){0};
    Ratio rate = with_interval(fmax(bytes / seconds, 1), error);
    return (Rate){.bytes_per_second = (uint64_t)rate.ratio,
                  .low = (uint64_t)rate.low,
                  .high = (uint64_t)rate.high};
}

static void set_rates(Result *result, double error) {
    const Step *step = &result->details.step;
    double write_seconds = 0;
    FOR_EACH(stream, step->streams)
        write_seconds += stream->write_seconds;
    result->read = rate_of((double)step->read_bytes, step->seconds - write_seconds, error);
    result->write = rate_of((double)step->written_bytes, write_seconds, error);
}

/* The survey's result, as if the job had been swept there. */
static Result result_of(const Case *c, Aio pick) {
    const TrainingJob *job = c->loads->job;
    Result result = {0};
    must_succeed(schema_copy(&Result_schema, c->drive->result, &result));
    Details_clear(&result.details);
    must_succeed(schema_copy(&TrainingJob_schema, job, &result.inputs.training));
    consumer_of(&result.workload)->identify(&result.inputs, &result.workload.job);
    result.workload.ranks = c->loads->ranks;
    result.setting = setting_from_aio(pick);
    result.sustained = c->drive->sustained;

    Prediction found = predict(c, pick);
    double error = whole_error(c, pick, &found);
    Ratio seconds = with_interval(found.burst_seconds, error);
    Step *step = &result.details.step;
    *step = (Step){.seconds = seconds.ratio,
                   .low = seconds.low,
                   .high = seconds.high,
                   .defaults = burst_baseline(c, AIO_DEFAULTS),
                   .present = burst_baseline(c, job->present),
                   .measured_write_bytes = c->drive->result->details.survey.written_bytes};
    StepBasis basis = basis_of(c, pick, &found);
    step_summarize(&basis, step);
    step_add_variants(job, basis.ranks, pick, result.device.sector_size, &found.curves, step);
    result.gain_over_default = with_interval(step->defaults.seconds / step->seconds,
                                             aio_equal(pick, AIO_DEFAULTS) ? 0 : M_SQRT2 * error);
    /* The soak ran with another setting than the job's, so only a cliff says anything of its step.
     */
    step_complete(&result, result.sustained.cliff_bytes
                               ? &result.sustained
                               : &(Sustained){.direction = DIRECTION_WRITE,
                                              .total_bytes = result.sustained.total_bytes});
    set_rates(&result, error);
    return result;
}

static void list_settings(const Contest *contest, const Contender *pick, LeaderList *list) {
    FOR_EACH(contender, contest->contenders)
        *LIST_ADD(*list) =
            (Leader){.setting = setting_from_aio(contender->setting),
                     .of_best = with_interval(1 / contender->loss, contest->error / M_SQRT2),
                     .tied = contender->loss <= pick->loss * (1 + TIE_MARGIN)};
}

static void list_kinds(const Contest *contest, size_t cases_each, Aio pick, KindStepList *kinds) {
    for (size_t i = 0; i < contest->cases.n; i += cases_each) {
        const Case *c = &contest->cases.items[i];
        SCOPED(Result) result = result_of(c, pick);
        KindStep *kind = LIST_ADD(*kinds);
        TEXT_SET(kind->kind, KIND_TEXT(&result.device));
        kind->gain_over_default = result.gain_over_default;
        kind->of_best = 1;
        for (const Case *each = c; each < c + cases_each; each++)
            kind->of_best =
                fmin(kind->of_best, best_seconds(each) / predict(each, pick).lasting.seconds);
        if (!c->stands_for_any)
            kind->step = TAKE_STRUCT(result.details.step);
    }
}

static int fail_no_setting(const Contest *contest, Error *error) {
    FOR_EACH(c, contest->cases) {
        const Result *surveyed = c->drive->result;
        if (isfinite(best_seconds(c)))
            continue;
        uint32_t ranks = c->loads->ranks;
        if (survey_find(&surveyed->details.survey, AIO_DEFAULTS, ranks).more)
            return fail_every_setting(c->loads->job, ranks, surveyed->device.sector_size, error);
        return fail(error, ENODATA,
                    "the survey of %s measured up to %u rank%s, and not %u; run tunectl sweep DIR "
                    "--for deepspeed --ranks %u there",
                    KIND_TEXT(&surveyed->device), survey_ranks(&surveyed->details.survey),
                    PLURAL(survey_ranks(&surveyed->details.survey)), ranks, ranks);
    }
    return fail(error, ENOTSUP,
                "no setting that was measured on every kind of node runs this job "
                "on all of them; choose one kind with --mount");
}

static int answer(const Contest *contest, size_t cases_each, Result *ret, Error *error) {
    if (contest->cases.n == 0 || contest->contenders.n == 0)
        return fail_no_setting(contest, error);
    const Case *slowest = contest->cases.items;
    const Contender *pick = choose(contest, slowest->drive->result->details.survey.searched);
    for (const Case *c = slowest; c < contest->cases.items + contest->cases.n; c += cases_each)
        if (predict(c, pick->setting).lasting.seconds >
            predict(slowest, pick->setting).lasting.seconds)
            slowest = c;

    Result result = result_of(slowest, pick->setting);
    FromSurvey *from = &result.details.from_survey;
    from->ranks = survey_ranks(&slowest->drive->result->details.survey);
    list_settings(contest, pick, &from->settings);
    if (contest->cases.n > cases_each)
        list_kinds(contest, cases_each, pick->setting, &from->kinds);
    if (slowest->stands_for_any) {
        Inputs_clear(&result.inputs);
        Step_clear(&result.details.step);
        result.workload.job = (WorkloadJob){0};
        must_succeed(schema_copy(&Survey_schema, &slowest->drive->result->details.survey,
                                 &result.details.survey));
    } else {
        training_check_buffers(slowest->loads->job, slowest->loads->ranks, pick->setting,
                               &result.warnings);
    }
    *ret = result;
    return 0;
}

int survey_advise(const Surveyed *drives, size_t n_drives, const TrainingJob *job, uint32_t ranks,
                  Result *ret, Error *error) {
    bool for_any = !training_is_set(job);
    size_t n_jobs = for_any ? USUAL_JOBS : 1;
    SCOPED(TrainingJobList) usual = {0};
    for (size_t i = 0; for_any && i < USUAL_JOBS; i++)
        *LIST_ADD(usual) = usual_job(i, ranks);
    AUTO_FREE LoadCache *loads = must(calloc(n_jobs, sizeof *loads));
    Contest contest = {0};
    for (size_t d = 0; d < n_drives; d++) {
        for (size_t i = 0; i < n_jobs; i++) {
            loads[i].job = for_any ? &usual.items[i] : job;
            loads[i].ranks = ranks;
            *LIST_ADD(contest.cases) =
                (Case){.drive = &drives[d], .loads = &loads[i], .stands_for_any = for_any};
        }
    }
    enter_contenders(&contest, &drives[0].result->details.survey);
    int r = answer(&contest, n_jobs, ret, error);
    free(contest.cases.items);
    free(contest.contenders.items);
    return r;
}
